"""Joint histograms over a view's pixels."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from scipy.spatial.transform import Rotation

import pcl_ga
from pcl_ga import Cloud, InputError, Recipe
from pcl_ga.core.camera import Intrinsics
from pcl_ga.descriptors.joints import JOINT_MEASURES, Joint
from pcl_ga.simulation.augmentation import augmented

SIDE, FOCAL, RANGE, BINS, TABLE = 161, 500, 0.7, 5, (150, 110, 70)
MEASURES = JOINT_MEASURES["pixels"]


def wedge(degrees=0, table=TABLE):
    """A flat view: wide and light at one end, with stripes along it and a hole in its depth."""
    rows, columns = np.indices((SIDE, SIDE)) - SIDE // 2
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    x, y = cos * columns + sin * rows, cos * rows - sin * columns
    mask = (abs(x) < 55) & (y > -12) & (y < 22 + x / 4)
    stripes = 25 * np.sin(y / 2)
    paint = np.dstack([130 + x + stripes, 110 + x - y + stripes, 100 + y + stripes])
    picture = np.where(mask[..., None], paint, table).round().astype(np.uint8)
    depth = np.where(np.hypot(x - 20, y - 5) < 12, 0, RANGE)
    lens = Intrinsics(FOCAL, FOCAL, SIDE // 2, SIDE // 2)
    return Cloud.from_depth(depth, picture, lens, "a wedge").cut(mask)


def bare(view):
    return Cloud.from_arrays(view.points, view.colors)


def expected_values(view):
    """For each pixel of the mask, from the definitions in docs/recipes.md."""

    def size(value, typical):
        return abs(value) / (abs(value) + typical)

    def signed(value, typical):
        return 0.5 + 0.5 * np.sign(value) * size(value, typical)

    def lights(colors):
        red, green, blue = np.moveaxis(np.log1p(np.divide(colors, 48)), -1, 0)
        return np.stack([(red + green + blue) / 3, red - green, blue - (red + green) / 2], axis=-1)

    def beside(down, right):
        rows, columns = np.add(places, (down, right)).T
        return np.where(mask[rows, columns, None], image[rows, columns], own)

    def gradients(reach):
        return beside(reach, 0) - beside(-reach, 0), beside(0, reach) - beside(0, -reach)

    mask, image, pitch = view.mask, lights(view.picture), RANGE / FOCAL
    places, own = np.argwhere(mask), image[mask]
    variances, axes = np.linalg.eigh(np.cov(places.T, bias=True))
    offsets = (places - places.mean(axis=0)) @ axes[:, ::-1]
    shares = offsets / (np.sqrt(variances[::-1]) + 0.5)
    centred, relative = own - own.mean(axis=0), own - lights(TABLE)
    skew = np.square(shares).sum(axis=1) @ shares / len(shares)
    inward = ndimage.distance_transform_edt(mask)[mask]
    has_depth = np.isin(np.arange(mask.size), view.source_index).reshape(mask.shape)
    lengthwise, crosswise = axes[:, ::-1].T @ np.array(gradients(2))[..., 0]

    def towards(values, faint):
        side = values @ shares / len(shares)
        return 0.5 + shares @ side / np.linalg.norm([*side, faint]) / 3.6

    channels = ("lightness", "redness", "blueness")
    return {
        "outline_distance": size(inward * pitch, 0.008),
        "inwardness": inward / inward.max(),
        "centroid_distance": size(np.hypot(*offsets.T) * pitch, 0.04),
        "length": size(offsets[:, 0] * pitch, 0.03),
        "width": size(offsets[:, 1] * pitch, 0.015),
        "length_share": abs(shares[:, 0]) / 2,
        "width_share": abs(shares[:, 1]) / 2,
        "along": 0.5 + shares[:, 0] * skew[0] / np.hypot(skew[0], 0.04) / 3.6,
        "across": 0.5 + shares[:, 1] * skew[1] / np.hypot(skew[1], 0.04) / 3.6,
        "no_depth": 1.0 - ndimage.maximum_filter(has_depth, 3)[mask],
        "towards_light": towards(centred[:, 0], 0.02),
        "towards_red": towards(centred[:, 1] - centred[:, 2], 0.015),
        "lightness": own[:, 0] / np.log1p(255 / 48),
        "redness": signed(own[:, 1], 0.4),
        "blueness": signed(own[:, 2], 0.4),
        **{
            f"centred_{n}": v
            for n, v in zip(channels, signed(centred, [0.2, 0.07, 0.1]).T, strict=True)
        },
        **{
            f"relative_{n}": v
            for n, v in zip(channels, signed(relative, [0.5, 0.2, 0.2]).T, strict=True)
        },
        "grain": size(beside(0, 1) + beside(0, -1) + beside(1, 0) + beside(-1, 0) - 4 * own, 0.06)[
            :, 0
        ],
        "fine_gradient": size(np.hypot(*gradients(1))[:, 0], 0.06),
        "gradient": size(np.hypot(*gradients(3))[:, 0], 0.12),
        "tint_gradient": size(np.linalg.norm(np.hypot(*gradients(3))[:, 1:], axis=1), 0.08),
        "gradient_direction": 0.5
        + 0.5 * (lengthwise**2 - crosswise**2) / (lengthwise**2 + crosswise**2 + 0.03**2),
    }


def over_pixels(*pairs):
    blocks = (
        Joint(measures=pair, bins=(BINS,) * len(pair), over="pixels", pairs=16384) for pair in pairs
    )
    return Recipe(joint=tuple(blocks))


def histograms(view, names):
    return pcl_ga.describe(view, over_pixels(*zip(names, strict=True))).reshape(-1, BINS)


def tents(values):
    return np.maximum(1 - abs(values.clip(0, 1)[:, None] * (BINS - 1) - np.arange(BINS)), 0)


def test_every_pairing_agrees_with_numpy():
    values = expected_values(view := wedge(20))
    assert set(MEASURES) - set(values) == {"outline_direction"}
    for pair in zip(values, np.roll(list(values), 7).tolist(), strict=True):
        first, second = (tents(values[name]) for name in pair)
        found = pcl_ga.describe(view, over_pixels(pair))
        assert_allclose(
            found, (first.T @ second / len(first)).ravel(), atol=0.015, err_msg=str(pair)
        )


def test_most_of_a_long_outline_runs_along_it():
    (shares,) = histograms(wedge(20), ["outline_direction"])
    assert shares[0] > 0.5 > 0.3 > shares[-1] > 0.05


@pytest.mark.parametrize("degrees", [35, 90, 200])
def test_the_sensors_roll_changes_little(degrees):
    changes = abs(histograms(wedge(degrees), MEASURES) - histograms(wedge(10), MEASURES))
    assert changes.mean() < 0.01 and changes.max() < 0.1


def test_a_bare_cloud_may_be_turned_and_shuffled():
    cloud, random, turn = bare(wedge(20)), np.random.default_rng(0), np.eye(4)
    turn[:3, :3] = Rotation.from_rotvec(random.normal(size=3)).as_matrix()
    moved = cloud.select(random.permutation(len(cloud))).transformed(turn)
    assert abs(histograms(moved, MEASURES) - histograms(cloud, MEASURES)).max() < 0.03


def test_a_bare_cloud_gives_nearly_what_its_picture_gives():
    view = wedge(20)
    view = replace(
        view, mask=np.isin(np.arange(view.mask.size), view.source_index).reshape(view.mask.shape)
    )
    names = [name for name in MEASURES if not any(word in name for word in ("relative", "gra"))]
    assert abs(histograms(bare(view), names) - histograms(view, names)).max() < 0.1


def test_only_relative_colours_read_the_surroundings():
    brown, blue = (histograms(wedge(table=table), MEASURES) for table in (TABLE, (20, 40, 200)))
    changed = {name for name, a, b in zip(MEASURES, brown, blue, strict=True) if (a != b).any()}
    assert changed == {"relative_lightness", "relative_redness", "relative_blueness"}


@given(st.integers(0, 999), st.integers(1, 40), st.integers(3, 900), st.floats(0.01, 1))
def test_any_mask_and_any_cloud_give_whole_histograms(seed, height, width, share):
    random = np.random.default_rng(seed)
    mask = random.random((height, width)) < share
    mask[0, :3] = True
    picture = random.integers(256, size=(height, width, 3), dtype=np.uint8)
    depth, lens = random.uniform(0.5, 0.6, mask.shape), Intrinsics(900, 900, width / 2, height / 2)
    view = Cloud.from_depth(depth, picture, lens, "noise").cut(mask)
    for one in view, bare(view), replace(view, mask=np.zeros_like(view.mask)):
        assert_allclose(histograms(one, MEASURES).sum(axis=1), 1, atol=1e-4)


@pytest.mark.parametrize(
    "points",
    [
        np.c_[np.zeros((500, 2)), np.linspace(0.5, 3, 500)],
        np.random.default_rng(0).normal(0, 0.05, (2000, 3)),
        np.random.default_rng(0).uniform(1, 3, (90_000, 3)),
    ],
)
def test_odd_clouds_give_whole_histograms(points):
    cloud = Cloud.from_arrays(points, np.zeros(points.shape, np.uint8))
    assert_allclose(histograms(cloud, MEASURES).sum(axis=1), 1, atol=1e-4)


def test_a_gallery_keeps_what_the_pixels_need(tmp_path):
    views = [wedge(20), wedge(50, (20, 40, 200))]
    pcl_ga.Gallery.build(dict(zip("ab", views, strict=True)), "v2a").save(tmp_path / "g.h5")
    stored = pcl_ga.Gallery.load(tmp_path / "g.h5").view(0)
    assert_allclose(histograms(stored, MEASURES), histograms(views[0], MEASURES), atol=0.005)


def test_a_variation_changes_mask_picture_and_points_alike():
    view = wedge(20)
    for varied in (augmented(view, copy) for copy in range(1, 6)):
        assert_array_equal(varied.picture.reshape(-1, 3)[varied.source_index], varied.colors)
        assert varied.mask.take(varied.source_index).all()
        assert (varied.mask != view.mask).any()


def test_measures_and_settings_must_suit_the_sample():
    with pytest.raises(ValueError, match='grain needs over = "pixels"'):
        Joint(measures=("grain",), bins=(3,))
    with pytest.raises(ValueError, match="ring and pooling"):
        Joint(measures=("grain",), bins=(3,), over="pixels", ring=(0, 0.01))
    with pytest.raises(InputError, match="fit its mask"):
        histograms(replace(wedge(), mask=np.ones((2, 2), bool)), ["grain"])
