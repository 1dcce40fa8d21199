"""Voxels, normals and neighbours, by PCL's VoxelGrid, NormalEstimationOMP and KdTreeFLANN."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pcl_ga._native import geometry as native
from pcl_ga._native.points import all_below
from pcl_ga.core.cloud import Cloud, Floats, Indices, as_floats
from pcl_ga.core.transforms import Vectors
from pcl_ga.errors import InputError, require_between

PCL_VERSION = native.PCL_VERSION
MIN_LENGTH, MAX_LENGTH = 1e-4, 100.0  # metres, for leaves and radii
MAX_COORDINATE = 1e5  # keeps cell numbers within 32 bits at the smallest leaf
MAX_PAIRS = 250_000_000  # that are kept in memory
MAX_NORMAL_PAIRS = 5_000_000_000  # that are only visited: about 20 seconds


class Normals(NamedTuple):
    directions: Floats
    """(N, 3) unit vectors that face the viewpoint; NaN with under 3 neighbours"""
    curvatures: Floats


class Neighbours(NamedTuple):
    """The neighbours of query i are `rows[starts[i]:starts[i + 1]]`, in no order."""

    starts: Indices
    rows: Indices
    squared_distances: Floats


def voxel_grid(points: ArrayLike, leaf: float) -> Floats:
    """The centroid of the `points` in each occupied voxel of size `leaf`.

    >>> voxel_grid([[0.25, 0, 0], [0.75, 0, 0], [2, 0, 0]], leaf=1).tolist()
    [[0.5, 0.0, 0.0], [2.0, 0.0, 0.0]]
    """
    return voxel_down_sample(Cloud(_checked(points)), leaf).points


def voxel_down_sample(cloud: Cloud, leaf: float) -> Cloud:
    """One point per occupied voxel, with the voxel's mean position and colour."""
    require_between("the leaf size", leaf, MIN_LENGTH, MAX_LENGTH)
    colors = None if cloud.colors is None else np.ascontiguousarray(cloud.colors, np.uint8)
    if colors is not None and colors.shape != cloud.points.shape:
        raise InputError(f"{cloud.name} needs one colour per point")
    points, colors = native.voxel_grid(_checked(cloud.points), colors, leaf)
    return Cloud(points, colors, cloud.viewpoint, name=cloud.name)


def estimate_normals(
    points: ArrayLike,
    radius: float,
    *,
    at: ArrayLike | None = None,
    viewpoint: ArrayLike = (0, 0, 0),
    threads: int = 1,
) -> Normals:
    """The normals of the surface `points`, at each of them or `at` other places.

    Each is fitted to the points within `radius`, faces the `viewpoint`, and is computed on one of
    so many `threads`.
    """
    require_between("the normal radius", radius, MIN_LENGTH, MAX_LENGTH)
    require_between("threads", threads, 1, 1024)
    surface = _checked(points)
    queries = surface if at is None else _checked(at)
    sensor = _checked(np.reshape(viewpoint, (1, -1)))[0]
    try:
        found = native.estimate_normals(surface, queries, radius, sensor, threads, MAX_NORMAL_PAIRS)
    except OverflowError:
        raise InputError(
            f"normals of radius {radius:g} m would take over {MAX_NORMAL_PAIRS:,} pairs of points; "
            "thin the cloud, or use a smaller radius"
        ) from None
    return Normals(*found)


class KdTree:
    """Neighbour search among fixed points. Threads may share one.

    >>> rows, squared_distances = KdTree([[0, 0, 0], [1, 0, 0]]).nearest([[0.75, 0, 0]])
    >>> rows.tolist(), squared_distances.tolist()
    ([[1]], [[0.0625]])
    """

    def __init__(self, points: ArrayLike) -> None:
        self.points = _checked(points)
        self._tree = native.KdTree(self.points)

    def nearest(self, queries: ArrayLike, k: int = 1) -> tuple[Indices, Floats]:
        """The rows and squared distances of the `k` points nearest to each of the `queries`."""
        places = _checked(queries)
        require_between("k", k, 1, min(len(self.points), MAX_PAIRS // len(places)))
        return self._tree.nearest(places, k)

    def within(self, queries: ArrayLike, radius: float) -> Neighbours:
        """The points strictly nearer than `radius` to each of the `queries`."""
        require_between("the search radius", radius, MIN_LENGTH, MAX_LENGTH)
        try:
            return Neighbours(*self._tree.within(_checked(queries), radius, MAX_PAIRS))
        except OverflowError:
            raise InputError(
                f"the search finds over {MAX_PAIRS:,} pairs; use a smaller radius or fewer queries"
            ) from None


def local_planes(points: Vectors, k: int) -> tuple[Vectors, Floats, Vectors, Vectors]:
    """Each point's `k` nearest, itself first: their offsets from their mean, their squared
    distances, and their variances along their principal axes. The first axis is the normal.

    Unlike `estimate_normals` it needs no radius, and so suits a cloud of any density.
    """
    rows, squared = KdTree(points).nearest(points, k)
    offsets = points[rows] - points[rows].mean(axis=1, keepdims=True)
    spreads, axes = np.linalg.eigh(offsets.swapaxes(1, 2) @ offsets)
    return offsets, squared, spreads / k, axes.swapaxes(1, 2)


def _checked(points: ArrayLike) -> Floats:
    """PCL aborts on NaN and crashes on no points, so neither reaches it."""
    array = as_floats(points)
    if array.ndim != 2 or array.shape[1] != 3 or len(array) == 0:
        raise InputError(f"points must be an (N, 3) array with N > 0, not {array.shape}")
    if not all_below(array, MAX_COORDINATE):
        raise InputError(
            f"points must be finite and within {MAX_COORDINATE:,.0f} m of the origin; "
            "Cloud.from_arrays drops those that are not"
        )
    return array
