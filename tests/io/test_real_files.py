import numpy as np
import pytest

from pcl_ga.core.geometry import KdTree
from pcl_ga.io import is_cloud_file, read


@pytest.fixture
def files_in(real_data):
    def listed(folder):
        paths = sorted(filter(is_cloud_file, (real_data / folder).rglob("*")))
        assert paths
        return paths

    return listed


def test_odd_files(real_data, refusal):
    same, refused = (
        list((real_data / "odd-files" / kind).iterdir()) for kind in ("same", "refuse")
    )
    assert same and refused
    for cloud in map(read, same):
        assert cloud.centroid.tolist() == [0.125, 0.125, 1], cloud
        assert (len(cloud), cloud.colors.mean(axis=0).tolist()) == (4, [114, 40, 60]), cloud
    assert all(map(refusal, refused))


def test_pcls_own_clouds_load(files_in):
    sizes = {path.name: len(read(path)) for path in files_in("pcl-tests")}
    assert (sizes["bun0.pcd"], sizes["cube.ply"], sizes["milk_color.pcd"]) == (397, 24, 13704)


def test_crops_give_the_published_points_and_colours(files_in):
    pcds = {path.stem: path for path in files_in("washington-pcd")}
    for crop in files_in("washington-crops"):
        rebuilt, published = read(crop), read(pcds[crop.stem.removesuffix("_crop")])
        rows, squared_distances = KdTree(rebuilt.points).nearest(published.points)
        assert squared_distances.max() < 1e-14
        np.testing.assert_array_equal(rebuilt.colors[rows[:, 0]], published.colors)
        assert len(rebuilt) < 1.01 * len(published)


def test_table_frames_are_kinect_clouds(files_in):
    assert [read(path).source_shape for path in files_in("table")] == [(480, 640)] * 3
