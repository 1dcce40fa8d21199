"""The large planes of a scene: tables, floors and walls."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pcl_ga._native import scene as native
from pcl_ga.core.cloud import Floats
from pcl_ga.core.transforms import dot
from pcl_ga.core.voxels import Mask, Voxels, connected_components

BACKGROUND_AREA = 0.1  # m²; more than a face of any object that one hand lifts
MAX_PLANES = 8
MARGIN = 0.02  # metres around what was seen of a plane
MIN_COSINE = 0.9  # between a plane's normal and those of its voxels
SAMPLE_SIZE, HYPOTHESES = 1500, 100


@dataclass(frozen=True, eq=False)
class Plane:
    origin: Floats
    axes: Floats
    """Two rows along the plane, then its normal, which faces the sensor"""
    half_size: Floats | float = np.inf
    """Of the rectangle around the origin that the surface was seen in"""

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
        return points @ self.axes[:2].T - self.origin @ self.axes[:2].T

    def levels(self, voxels: Voxels) -> Floats:
        """Heights in units of the depth noise."""
        return self.heights(voxels.points) / voxels.noise

    def is_near(self, voxels: Voxels, level: float) -> Mask:
        """Within the rectangle only: carried on, a shelf would slice what stands before it."""
        near = np.abs(self.levels(voxels)) < level
        rows = np.flatnonzero(near)
        inside = np.abs(self.footprints(voxels.points.take(rows, axis=0))) < self.half_size
        near[rows] = inside[:, 0] & inside[:, 1]
        return near

    def faces_like(self, voxels: Voxels) -> Mask:
        return voxels.normals @ self.normal > MIN_COSINE

    def holds(self, voxels: Voxels) -> Mask:
        return self.is_near(voxels, 1) & self.faces_like(voxels)


def find_planes(
    voxels: Voxels, viewpoint: Floats, min_area: float = BACKGROUND_AREA
) -> Iterator[Plane]:
    """The planes with a connected piece of `min_area` or more, by RANSAC, fullest first."""
    random = np.random.default_rng(0)
    for _ in range(MAX_PLANES):
        if len(voxels) * voxels.leaf**2 < min_area:
            return
        rows = random.integers(len(voxels), size=SAMPLE_SIZE)
        plane = _fullest_plane(voxels.select(rows), viewpoint)
        held = plane.holds(voxels)
        if held.sum() * voxels.leaf**2 < min_area / 2:
            return
        tile = 3 * voxels.leaf
        tiles, areas = _tiles(plane.footprints(voxels.points[held]), tile)
        if areas.max() >= min_area:
            yield _bounded(plane, tiles[areas >= min_area / 10])
        voxels = voxels.select(np.flatnonzero(~held))


def _fullest_plane(sample: Voxels, viewpoint: Floats) -> Plane:
    origins, normals = sample.points[:HYPOTHESES], sample.normals[:HYPOTHESES]
    near = np.abs(normals @ sample.points.T - dot(origins, normals)[:, None]) < sample.noise
    votes = near & (normals @ sample.normals.T > MIN_COSINE)
    held = votes[votes.sum(axis=1).argmax()]
    plane = Plane.through(origins, viewpoint)
    for _ in range(4):
        if held.any():
            plane = Plane.through(sample.points[held], viewpoint)
            held = plane.holds(sample)
    return plane


def _tiles(footprints: Floats, tile: float) -> tuple[Floats, NDArray[np.floating]]:
    """Each covered tile, and the area of its connected piece: box tops don't add up to a table."""
    flat = np.pad(footprints, ((0, 0), (0, 1)))
    tiles = native.group_means(flat, *native.number_voxels(flat, tile))
    pieces = connected_components(native.near_pairs(tiles, 1.5 * tile), len(tiles))
    return tiles[:, :2], np.bincount(pieces)[pieces] * tile**2


def _bounded(plane: Plane, footprints: Floats) -> Plane:
    low, high = footprints.min(axis=0), footprints.max(axis=0)
    middle = plane.origin + (low + high) / 2 @ plane.axes[:2]
    return Plane(middle, plane.axes, (high - low) / 2 + MARGIN)
