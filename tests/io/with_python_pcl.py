"""Checks against python-pcl. test_foreign.py runs this under the Python that has it."""

import numpy as np
import pcl
from numpy.testing import assert_allclose, assert_array_equal

from pcl_ga.core.cloud import Cloud
from pcl_ga.core.geometry import KdTree, voxel_grid
from pcl_ga.io import as_cloud, write

random = np.random.default_rng(0)
points = random.uniform((-0.1, -0.1, 0.7), (0.1, 0.1, 0.8), (2000, 3)).astype(np.float32)
colors = random.integers(256, size=points.shape, dtype=np.uint8)
theirs, queries = pcl.PointCloud(points), pcl.PointCloud(points[:50] + np.float32(0.001))


def check_voxel_grid():
    grid = theirs.make_voxel_grid_filter()
    grid.set_leaf_size(0.02, 0.02, 0.02)
    assert_allclose(voxel_grid(as_cloud(theirs).points, 0.02), grid.filter().to_array(), atol=1e-6)


def check_neighbours():
    their_tree, tree = theirs.make_kdtree_flann(), KdTree(points)
    their_rows, their_squares = their_tree.nearest_k_search_for_cloud(queries, 100)
    rows, squares = tree.nearest(queries.to_array(), 100)
    assert_array_equal(rows, their_rows)
    assert_allclose(squares, their_squares, rtol=1e-6)

    their_rows, their_squares = their_tree.radius_search_for_cloud(queries, 0.02, 100)
    found = tree.within(queries.to_array(), 0.02)
    for query, rows in enumerate(np.split(found.rows, found.starts[1:-1])):
        assert sorted(rows) == sorted(their_rows[query][their_squares[query] > 0])  # 0 is filler


def check_files_and_clouds():
    ours = Cloud.from_arrays(points, colors, viewpoint=(0.5, 0, 0))
    write("ours.pcd", ours, labels=np.arange(len(ours)))
    write("ours.ply", ours)
    coloured = pcl.load_XYZRGB("ours.pcd")
    pcl.save(coloured, "ascii.pcd")
    pcl.save(coloured, "binary.pcd", binary=True)
    pcl.save(coloured, "ascii.ply")
    pcl.save(coloured, "binary.ply", binary=True)
    files = ["ascii.pcd", "binary.pcd", "ascii.ply", "binary.ply"]
    for thing in (coloured, pcl.load_XYZRGBA("ours.pcd"), *files):
        cloud = as_cloud(thing)
        assert_allclose(cloud.points, points, atol=1e-7)
        assert_array_equal(cloud.colors, colors)
        assert_array_equal(cloud.viewpoint, ours.viewpoint)
    assert_array_equal(as_cloud(pcl.load_XYZRGB("ours.ply")).colors, colors)
    with_intensity = pcl.PointCloud_PointXYZI(np.column_stack([points, points[:, 2]]))
    assert as_cloud(with_intensity).colors is None


check_voxel_grid()
check_neighbours()
check_files_and_clouds()
