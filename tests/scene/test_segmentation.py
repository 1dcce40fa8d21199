from dataclasses import replace

import numpy as np
import pytest
from scene.tabletop import (
    TABLE,
    WALL,
    assert_objects_are,
    awkward_clouds,
    ball,
    box,
    can,
    cluttered,
    frame,
    iou,
)
from scipy.spatial.transform import Rotation

from pcl_ga.core.cloud import Cloud
from pcl_ga.errors import InputError
from pcl_ga.io import read, read_fields
from pcl_ga.scene.scores import Scores, score
from pcl_ga.scene.segmentation.pipeline import METHODS, segment


@pytest.fixture(scope="module")
def scene():
    return cluttered()


def test_separates_stacked_objects_and_the_table(scene):
    cloud, truth = scene
    found = segment(cloud)
    assert_objects_are(found, truth, [2, 3, 4], 0.95)
    assert iou(found.labels == found.support, truth == 1) > 0.9  # its front edge is apart
    assert found.support in found.background


def test_needs_no_colour_order_or_depth_axis(scene):
    cloud, truth = scene
    motion = np.eye(4)
    motion[:3, :3], motion[:3, 3] = Rotation.from_rotvec([1, -2, 0.5]).as_matrix(), (3, -1, 2)
    order = np.random.default_rng(0).permutation(len(cloud))
    found = segment(replace(cloud, colors=None).select(order).transformed(motion))
    assert_objects_are(found, truth[order], [2, 3, 4])


def test_far_noisy_objects_stay_whole():
    cloud, truth = cluttered(distance=1.4)
    assert_objects_are(segment(cloud), truth, [2, 3, 4], 0.85)


def test_voxels_grow_for_a_sparse_cloud(scene):
    cloud, truth = scene
    rows = np.random.default_rng(0).choice(len(cloud), len(cloud) // 25, replace=False)
    assert_objects_are(segment(cloud.select(rows)), truth[rows], [2, 3, 4], 0.8)


def test_without_a_table_all_are_objects():
    cloud, truth = frame(box(-0.12, 0, (0.1, 0.1, 0.03)), can(0.1, 0))
    found = segment(cloud)
    assert found.support is None
    assert_objects_are(found, truth, [1, 2])


def test_a_wall_is_background_but_not_the_support():
    cloud, truth = frame(TABLE, WALL, ball(0, 0), can(0.15, 0), elevation=25, distance=1)
    found = segment(cloud)
    assert_objects_are(found, truth, [3, 4])
    assert iou(found.labels == found.support, truth == 1) > 0.8


def test_parts_of_one_colour_are_one_object():
    tints = [(0.5, 0.4, 0.3), (0.2, 0.3, 0.8), (0.2, 0.3, 0.8)]
    cloud, truth = frame(TABLE, can(0, 0, 0.06, 0.08), can(0, 0, 0.02, 0.04, on=0.08), tints=tints)
    found = segment(cloud)
    assert len(np.unique(found.labels[found.object_labels > 0])) == 2
    assert_objects_are(found, np.minimum(truth, 2), [2])


def test_a_mug_includes_its_inside():
    angle, height = (grid.ravel() for grid in np.mgrid[0 : 2 * np.pi : 0.03, 0:0.1:0.0015])
    wall = np.column_stack([0.04 * np.cos(angle), 0.04 * np.sin(angle), height])
    outside = wall[:, 1] < -0.008
    inside = (wall[:, 1] > 0.008) & (height > 0.1 - 1.4 * wall[:, 1])
    found = segment(Cloud.from_arrays(wall[outside | inside], viewpoint=(0, -0.6, 0.5)))
    assert found.labels.max() == 2
    assert (found.object_labels == 1).all()


def test_labels_go_back_to_the_source(scene):
    cloud, _ = scene
    found = segment(cloud)
    in_source = found.source_labels()
    assert in_source.shape == (640 * 480,)
    assert np.array_equal(np.flatnonzero(in_source), cloud.source_index)
    wholes = found.source_labels(whole_objects=True)
    for label, part in found.objects().items():
        assert np.array_equal(part.source_index, np.flatnonzero(wholes == label))


def test_spectral_clusters_find_objects_that_stand_apart():
    cloud, truth = frame(TABLE, box(-0.12, 0), can(0.1, 0))
    scores = score(segment(cloud, method="spectral").labels, truth, true_background=[1])
    assert scores.mean_iou > 0.75


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("cloud", awkward_clouds(), ids=lambda cloud: cloud.name)
def test_awkward_clouds_get_labels_quietly(cloud, method, capfd, recwarn):
    found = segment(cloud, method=method)
    assert found.labels.shape == (len(cloud),)
    assert found.labels.min() == 1
    assert len(cloud) > 2 or found.objects() == {}
    assert capfd.readouterr() == ("", "")
    assert not recwarn


def test_refuses_an_unknown_method(scene):
    with pytest.raises(InputError, match="auto, spectral"):
        segment(scene[0], method="magic")


def test_real_scenes(real_data):
    total = Scores()
    for file in sorted((real_data / "mosd").glob("*.pcd")):
        labels = segment(read(file)).source_labels()
        total += score(labels, read_fields(file)["label"], true_background=range(10))
    assert total.mean_iou > 0.94
    assert total.found_share > 0.93
