import numpy as np
import pytest
from PIL import Image

import pcl_ga
from pcl_ga.core.cloud import Cloud
from pcl_ga.datasets.simulated import simulate_frame
from pcl_ga.descriptors import load_recipe
from pcl_ga.errors import InputError
from pcl_ga.report.clouds import plot_keypoints, plot_overlay, plot_scene
from pcl_ga.report.rendering import EMPTY, Rendering
from pcl_ga.report.signature import plot_signature

pytestmark = pytest.mark.filterwarnings("error")

RED, GREEN, BLUE, GREY = (255, 0, 0), (0, 255, 0), (0, 0, 255), (90, 90, 90)


def card(depth=1.0):
    """A square facing a z-depth camera: red at the top left, green top right, grey below."""
    x, y = (values.ravel() for values in np.meshgrid(*[np.linspace(-0.1, 0.1, 40)] * 2))
    colors = np.where((y > 0)[:, None], GREY, np.where((x < 0)[:, None], RED, GREEN))
    return Cloud.from_arrays(np.c_[x, y, np.full_like(x, depth)], colors)


def pixels(path):
    with Image.open(path) as image:
        return np.asarray(image.convert("RGB")).astype(int)


def where_changed(before, after):
    """The middle of what differs above the caption, as fractions of the height and width."""
    changed = (pixels(before) != pixels(after)).any(axis=2)[:-44]
    return np.argwhere(changed).mean(axis=0) / changed.shape


@pytest.mark.parametrize(
    "axes",
    [
        pytest.param([[1, 0, 0], [0, 1, 0], [0, 0, 1]], id="z is depth"),
        pytest.param([[1, 0, 0], [0, 0, 1], [0, -1, 0]], id="y is depth and z is up"),
        pytest.param([[0, 0, 1], [-1, 0, 0], [0, -1, 0]], id="x is depth and z is up"),
        pytest.param([[1, 0, 0], [0, -1, 0], [0, 0, -1]], id="-z is depth and y is up"),
    ],
)
def test_a_cloud_is_drawn_upright_unmirrored_and_without_holes(axes):
    transform = np.eye(4)
    transform[:3, :3], transform[:3, 3] = axes, (5, -3, 2)
    rendering = Rendering(card().transformed(transform), 200)
    image = rendering.image()
    quarters = [tuple(image[row, column]) for row in (50, 150) for column in (50, 150)]
    assert quarters == [RED, GREEN, GREY, GREY]
    assert (rendering.shown[10:-10, 10:-10] != EMPTY).all()


def test_near_points_hide_far_ones():
    near, far = card(0.5), card(0.6)
    colors = np.vstack([np.tile(BLUE, (len(far), 1)), near.colors])
    image = Rendering(Cloud.from_arrays(np.vstack([far.points, near.points]), colors), 200).image()
    assert not (image == BLUE).all(axis=2).any()


def test_a_frame_is_drawn_as_its_camera_took_it():
    cloud = simulate_frame([0]).cloud
    drawn = Rendering(cloud, 640).pixels_of(cloud.points[::50])
    taken = np.c_[np.divmod(cloud.source_index[::50], 640)][:, ::-1]
    scale = np.ptp(drawn[:, 0]) / np.ptp(taken[:, 0])
    np.testing.assert_allclose(drawn - drawn[0], scale * (taken - taken[0]), atol=0.01)


def test_keypoints_are_marked_where_they_lie(tmp_path):
    plot_keypoints(card(), np.empty((0, 3)), tmp_path / "none.png")
    plot_keypoints(card(), [[0.054, -0.054, 1]], tmp_path / "one.png")
    middle = where_changed(tmp_path / "none.png", tmp_path / "one.png")
    np.testing.assert_allclose(middle, (0.25, 0.75), atol=0.01)


def test_an_overlay_is_drawn_where_it_lies(tmp_path):
    cloud = card()
    corner = cloud.select((cloud.points[:, 0] < 0) & (cloud.points[:, 1] > 0))
    plot_overlay(cloud, {"behind the sensor": [[0, 0, -1]]}, tmp_path / "none.png")
    plot_overlay(cloud, {"$x_$ 杯\n\x00": corner}, tmp_path / "one.png")
    middle = where_changed(tmp_path / "none.png", tmp_path / "one.png")
    np.testing.assert_allclose(middle, (0.73, 0.27), atol=0.04)


def test_segments_are_tinted_apart(tmp_path):
    cloud = card()
    x, y, _ = cloud.points.T
    labels = np.where(y < 0, 0, np.where(x < 0, 7, 4_000_000_000))
    plot_scene(cloud, labels, tmp_path / "plain.png")
    image = pixels(tmp_path / "plain.png")
    assert tuple(image[300, 300]) == RED
    assert len({GREY, tuple(image[900, 300]), tuple(image[900, 900])}) == 3


@pytest.mark.parametrize(
    "points",
    [
        [[0, 0, 1]],
        [[0, 0, 1]] * 50,
        [[0, 0, 1], [0, 0, -1]],
        np.linspace([0, 0, 1], [0.3, 0, 1], 30),
        [*card().points, [100, 0, 0.001]],
        np.random.default_rng(0).normal(size=(500, 3)),
    ],
    ids=["one point", "duplicates", "either side", "a line", "an outlier", "all around"],
)
def test_odd_clouds_are_still_drawn(points):
    image = Rendering(Cloud.from_arrays(points), 120).image()
    assert max(image.shape) == 120
    assert (image < 255).any()


def test_a_signatures_value_is_drawn_in_its_block_and_ring(tmp_path):
    recipe = load_recipe("v4a")
    signature = np.zeros(recipe.length)
    signature[189] = 1  # the last mean: the second block, at the end of its outer ring
    plot_signature(recipe, signature, tmp_path / "signature.png")
    image = pixels(tmp_path / "signature.png")
    rows, columns = np.nonzero(image[..., 2] - image[..., 0] > 100)
    assert rows.min() > 0.55 * image.shape[0]
    assert columns.min() > 0.95 * image.shape[1]


@pytest.mark.parametrize(
    ("plot", "cause"),
    [
        (lambda path: plot_keypoints(card(), [1, 2], path), r"\(N, 3\)"),
        (lambda path: plot_scene(card(), [1, 2], path), "one a point"),
        (lambda path: plot_signature(load_recipe("v4a"), [1, 2], path), "380"),
        (lambda path: plot_keypoints(card(), [[0, 0, 1]], path.with_suffix(".doc")), r"\.png"),
    ],
)
def test_bad_input_is_refused_and_leaves_no_file(tmp_path, plot, cause):
    with pytest.raises(InputError, match=cause):
        plot(tmp_path / "picture.png")
    assert not list(tmp_path.iterdir())


def test_a_cut_view_is_drawn_from_its_picture_where_depth_is_missing_too():
    depth, color = np.ones((60, 80), np.float32), np.full((60, 80, 3), (200, 0, 0), np.uint8)
    depth[25:35, 35:45] = 0
    frame = pcl_ga.Cloud.from_depth(depth, color, pcl_ga.Intrinsics(500, 500, 40, 30), "frame")
    mask = np.zeros((60, 80), bool)
    mask[20:40, 20:60] = True
    image = pcl_ga.draw_view(frame.cut(mask), 64)
    assert (image[16:48] == (200, 0, 0)).all() and (np.delete(image, np.s_[16:48], 0) == 255).all()
