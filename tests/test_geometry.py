import copy

import numpy as np
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference import normals_of, squared_distances, voxel_centroids

import pcl_ga
from pcl_ga import Cloud, InputError, KdTree, estimate_normals, voxel_grid

seeds = st.integers(0, 10_000)


def scatter(seed, count=300):
    return np.random.default_rng(seed).uniform(-0.05, 0.05, (count, 3)).astype(np.float32)


def test_values_that_pcl_asserts_for_the_bunny(real_data):
    points = pcl_ga.read(real_data / "pcl-tests" / "bun0.pcd").points
    assert len(voxel_grid(points, 0.02)) == 103
    normal = estimate_normals(points, 0.04).directions[103]
    assert_allclose(normal, [0.36683175, -0.44696972, -0.81587529], atol=1e-4)


@given(seeds, st.sampled_from([0.005, 0.02]), st.sampled_from([0, 100, -9000]))
def test_voxel_grid_agrees_with_numpy_however_far_an_outlier_lies(seed, leaf, outlier):
    points = np.vstack([scatter(seed), np.full((1, 3), outlier, np.float32)])
    assert_allclose(voxel_grid(points, leaf), voxel_centroids(points, leaf), atol=1e-6)


@given(seeds, st.sampled_from([0, 100, -9000]), st.booleans())
def test_normals_agree_with_numpy(seed, outlier, elsewhere):
    points = np.vstack([scatter(seed) * np.float32([1, 1, 0.02]), np.float32([[outlier] * 3])])
    at = points[::7] + np.float32(0.001) if elsewhere else None
    found = estimate_normals(points, 0.02, at=at, viewpoint=(0, 0, 1)).directions
    expected = normals_of(points, points if at is None else at, 0.02, (0, 0, 1))
    assert_allclose(found, expected, atol=2e-3)


def test_normals_do_not_depend_on_threads():
    one, two = (estimate_normals(scatter(0, 3000), 0.01, threads=n).directions for n in (1, 2))
    assert_array_equal(one, two)


@given(seeds)
def test_tree_agrees_with_brute_force(seed):
    points, queries = scatter(seed), scatter(seed + 1, 10)
    squared, tree = squared_distances(queries, points), KdTree(points)
    assert_array_equal(tree.nearest(queries, 3)[0], squared.argsort(axis=1)[:, :3])
    starts, rows, _ = tree.within(queries, 0.02)
    for query, found in enumerate(np.split(rows, starts[1:-1])):
        assert sorted(found) == list(np.flatnonzero(squared[query] < np.float32(0.02**2)))


def test_a_point_exactly_at_the_radius_is_outside():
    assert len(KdTree([[0.5, 0, 0]]).within([[0, 0, 0]], 0.5).rows) == 0


@pytest.mark.parametrize("points", [np.empty((0, 3)), [[np.nan, 0, 1]], [[1e30, 0, 1]], [1, 2, 3]])
@pytest.mark.parametrize(
    "call", [KdTree, lambda p: voxel_grid(p, 0.1), lambda p: estimate_normals(p, 0.1)]
)
def test_what_would_crash_pcl_is_refused(call, points):
    with pytest.raises(InputError, match="points must be"):
        call(points)


@pytest.mark.parametrize("length", [0, -1, np.nan, np.inf])
def test_impossible_lengths_are_refused(length):
    with pytest.raises(InputError, match="leaf size"):
        voxel_grid(scatter(0), length)


def test_normals_that_would_take_hours_are_refused():
    with pytest.raises(InputError, match="smaller radius"):
        estimate_normals(scatter(0, 200_000), 1.0)


def test_unaligned_points_never_reach_native_code():
    points = np.frombuffer(b"." + scatter(0).tobytes(), np.float32, offset=1).reshape(-1, 3)
    assert not points.flags.aligned
    assert Cloud.from_arrays(points).points.flags.aligned
    assert copy.copy(Cloud(points)).points.flags.aligned  # as when Dask delivers one
    assert KdTree(points).points.flags.aligned


def test_a_cloud_keeps_readings_and_where_they_came_from():
    grid = np.float32([[[0, 0, 1], [np.nan, 0, 1]], [[0, 0, 0], [np.inf, 1, 1]], [[1, 0, 2]] * 2])
    cloud = Cloud.from_arrays(grid, np.full(grid.shape, 0.5))
    assert (cloud.source_index.tolist(), cloud.source_shape) == ([0, 4, 5], (3, 2))
    assert cloud.colors.tolist() == [[128] * 3] * 3


def test_millimetres_are_refused_until_they_are_named():
    with pytest.raises(InputError, match='unit="mm"'):
        Cloud.from_arrays([[10, 20, 700]])
    assert_allclose(Cloud.from_arrays([[10, 20, 700]], unit="mm").points, [[0.01, 0.02, 0.7]])
