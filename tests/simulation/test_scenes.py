import json

import numpy as np
import pytest
from PIL import Image
from scipy.spatial import Delaunay, KDTree

import pcl_ga
from pcl_ga.core.transforms import inverse, rotation_degrees, transform_points
from pcl_ga.datasets.bop import read_bop
from pcl_ga.errors import InputError
from pcl_ga.simulation import solids
from pcl_ga.simulation.furniture import SUPPORTS
from pcl_ga.simulation.random_objects import random_object
from pcl_ga.simulation.scenes import cluttered_frame, video

MESHES = [random_object(number) for number in range(15)]


@pytest.mark.parametrize("support", SUPPORTS)
def test_a_frames_points_lie_on_the_models_at_their_true_poses(support):
    frame = cluttered_frame(MESHES, 1, support=support, stereo=False)
    labels = frame.labels.ravel()[frame.cloud.source_index]
    shown = [placed for placed in frame.objects if placed.visible > 0.5]
    assert len(shown) >= 3
    for placed in shown:
        points = transform_points(inverse(placed.pose), frame.cloud.points[labels == placed.label])
        assert np.median(KDTree(placed.model.surface(0.003).points).query(points)[0]) < 0.005


def test_objects_rest_touch_stack_and_hide_but_never_pass_through_each_other():
    sizes = np.random.default_rng(0).uniform(0.015, 0.06, (12, 3))
    boxes = [solids.box(half, steps=10) for half in sizes]
    stacked = touching = hidden = 0
    for number in range(8):
        frame = cluttered_frame(boxes, number, support="table")
        poses = [frame.camera.pose @ placed.pose for placed in frame.objects]
        vertices = [placed.model.vertices for placed in frame.objects]
        bodies = list(map(transform_points, poses, vertices, strict=False))
        for which, body in enumerate(bodies):
            others = np.vstack(bodies[:which] + bodies[which + 1 :])
            core = transform_points(
                poses[which], vertices[which] - 0.005 * np.sign(vertices[which])
            )
            assert (Delaunay(core[::11]).find_simplex(others) < 0).all()
            base, gap = body[:, 2].min(), KDTree(others).query(body)[0].min()
            assert abs(base) < 0.001 or (base > 0 and gap < 0.008)
            stacked, touching = stacked + (base > 0.01), touching + (base < 0.01 and gap < 0.008)
        hidden += sum(placed.visible < 0.8 for placed in frame.objects)
    assert min(stacked, touching, hidden) >= 4


def test_a_videos_objects_move_smoothly_and_come_and_go():
    frames = video(MESHES, 300, moving_camera=True)
    for first, second in zip(frames[::60], frames[1::60], strict=True):
        for before, after in zip(first.objects, second.objects, strict=True):
            assert (before.name, before.label) == (after.name, after.label)
            assert 0 < np.linalg.norm(after.pose[:3, 3] - before.pose[:3, 3]) < 0.03
            assert rotation_degrees(after.pose @ inverse(before.pose)) < 4
    assert frames[0].objects[-1].visible == 0 < frames[120].objects[-1].visible
    assert frames[217].objects[0].visible == 0 < frames[-1].objects[0].visible
    np.testing.assert_array_equal(frames[7].depth, frames[5:][2].depth)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bop")
    return folder, pcl_ga.simulate(MESHES[:6], folder, scenes=2, jobs=2)


def test_saved_scenes_read_back_as_they_were(saved):
    folder, frames = saved
    for place in (folder, folder / "test", folder / "test/000000"):
        for read, made in zip(read_bop(place).frames, frames, strict=True):
            np.testing.assert_allclose(read.load().points, made.cloud.points, atol=1e-6)
            for instance, placed in zip(read.instances, made.objects, strict=True):
                assert (instance.model.name, instance.visible) == (placed.name, placed.visible)
                np.testing.assert_allclose(instance.pose, placed.pose, atol=1e-9)
    np.testing.assert_allclose(instance.model.mesh.vertices, placed.model.vertices, atol=1e-6)
    np.testing.assert_array_equal(instance.model.mesh.texture, placed.model.texture)
    assert len(pcl_ga.read(folder / "test/000000/rgb/000001.png")) == len(made.cloud)


def test_saved_masks_give_the_visible_shares(saved):
    scene = saved[0] / "test/000000"
    for place, info in enumerate(json.loads((scene / "scene_gt_info.json").read_text())["0"]):
        whole, seen = (
            np.array(Image.open(scene / kind / f"000000_{place:06}.png")) > 0
            for kind in ("mask", "mask_visib")
        )
        assert not (seen & ~whole).any()
        if whole.any() and whole.sum() == whole[1:-1, 1:-1].sum():
            assert seen.sum() / whole.sum() == pytest.approx(info["visib_fract"], abs=0.01)


def test_saved_views_are_a_data_set_with_poses(tmp_path):
    made = pcl_ga.simulate(out=tmp_path / "views", objects=2, views=6)
    loaded = pcl_ga.load_dataset(tmp_path / "views")
    assert (sorted(loaded.objects), loaded.recordings) == (sorted(made.objects), ["1", "2", "3"])
    poses = json.loads((tmp_path / "views/poses.json").read_text())
    np.testing.assert_allclose(poses["carton_1/1/0000.pcd"], made[0].pose)


def test_a_folder_with_content_is_never_written_to(saved):
    before = sorted(saved[0].rglob("*"))
    with pytest.raises(InputError, match="exists already"):
        pcl_ga.simulate(MESHES[:2], saved[0], scenes=1)
    assert sorted(saved[0].rglob("*")) == before


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"scenes": 1, "video": 1}, "not both"),
        ({"scenes": 1, "support": "shelve"}, "did you mean 'shelf'"),
        ({"scenes": 0}, "between"),
        ({"views": 10**6}, "between"),
        ({"moving_camera": True}, "needs `video=`"),
        ({"meshes": []}, "no meshes"),
        ({"meshes": MESHES[:1] * 2}, "its own name"),
    ],
)
def test_bad_requests_are_refused(keywords, cause):
    with pytest.raises(InputError, match=cause):
        pcl_ga.simulate(**keywords)


def test_published_poses_fit_their_frames(real_data):
    for frame in read_bop(real_data / "linemod").frames:
        cloud, (drill,) = frame.load(), frame.instances
        drawn = drill.model.mesh.depth_image(drill.pose, frame.intrinsics, cloud.source_shape)
        depths = drawn.ravel()[cloud.source_index]
        assert np.median(np.abs(depths - cloud.points[:, 2])[depths > 0]) < 0.01
