"""The large planes of a scene: tables, floors and walls."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pcl_ga._native import scene as native
from pcl_ga.cloud import Floats
from pcl_ga.scene.voxels import Mask, Voxels, connected_parts, dots

BACKGROUND_AREA = 0.1  # m²; more than a face of any object that one hand lifts
MAX_PLANES = 8
MIN_COSINE = 0.9  # between a plane's normal and those of its voxels
SAMPLE_SIZE, HYPOTHESES = 1500, 100


@dataclass(frozen=True, eq=False)
class Plane:
    origin: Floats
    axes: Floats
    """Two rows along the plane, then its normal, which faces the sensor"""

    @classmethod
    def through(cls, points: Floats, viewpoint: Floats) -> Plane:
        origin = points.mean(axis=0, dtype=np.float64).astype(np.float32)
        offsets = points - origin
        axes = np.linalg.eigh(offsets.T @ offsets)[1].T[::-1]
        return cls(origin, axes if axes[2] @ (viewpoint - origin) >= 0 else -axes)

    @property
    def normal(self) -> Floats:
        return self.axes[2]

    def heights(self, points: Floats) -> Floats:
        return points @ self.normal - self.origin @ self.normal

    def footprints(self, points: Floats) -> Floats:
        """Two coordinates along the plane."""
        return (points - self.origin) @ self.axes[:2].T

    def holds(self, voxels: Voxels, tolerances: Floats) -> Mask:
        near = np.abs(self.heights(voxels.points)) < tolerances
        return near & (voxels.normals @ self.normal > MIN_COSINE)


def depth_tolerances(points: Floats, viewpoint: Floats) -> Floats:
    """How far off a flat surface a depth camera may put each point: noise grows with range²."""
    sight = points - viewpoint
    return np.minimum(0.004 + 0.003 * dots(sight, sight), 0.04)


def find_planes(
    voxels: Voxels, viewpoint: Floats, min_area: float = BACKGROUND_AREA
) -> Iterator[Plane]:
    """The planes with a connected piece of `min_area` or more, by RANSAC, fullest first."""
    random = np.random.default_rng(0)
    tolerances = depth_tolerances(voxels.points, viewpoint)
    for _ in range(MAX_PLANES):
        if len(voxels) * voxels.leaf**2 < min_area:
            return
        rows = random.integers(len(voxels), size=SAMPLE_SIZE)
        plane = _fullest_plane(voxels.select(rows), tolerances[rows], viewpoint)
        held = plane.holds(voxels, tolerances)
        if held.sum() * voxels.leaf**2 < min_area / 2:
            return
        if _largest_area(plane.footprints(voxels.points[held]), 3 * voxels.leaf) >= min_area:
            yield plane
        rest = np.flatnonzero(~held)
        voxels, tolerances = voxels.select(rest), tolerances[rest]


def _fullest_plane(sample: Voxels, tolerances: Floats, viewpoint: Floats) -> Plane:
    origins, normals = sample.points[:HYPOTHESES], sample.normals[:HYPOTHESES]
    near = np.abs(normals @ sample.points.T - dots(origins, normals)[:, None]) < tolerances
    votes = near & (normals @ sample.normals.T > MIN_COSINE)
    held = votes[votes.sum(axis=1).argmax()]
    plane = Plane.through(origins, viewpoint)
    for _ in range(4):
        if held.any():
            plane = Plane.through(sample.points[held], viewpoint)
            held = plane.holds(sample, tolerances)
    return plane


def _largest_area(footprints: Floats, tile: float) -> float:
    """Of one connected piece, so that the tops of several boxes don't add up to a table."""
    flat = np.pad(footprints, ((0, 0), (0, 1)))
    tile_of, count = native.number_voxels(flat, tile)
    tiles = native.group_means(flat, tile_of, count)
    pieces = connected_parts(native.near_pairs(tiles, 1.5 * tile), count)
    return float(np.bincount(pieces).max() * tile**2)
