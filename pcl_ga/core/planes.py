"""The large planes of a scene: tables, floors and walls."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from pcl_ga._native import scene as native
from pcl_ga.core.cloud import Floats, Mask, as_floats
from pcl_ga.core.transforms import dot
from pcl_ga.core.voxels import Voxels, connected_components

BACKGROUND_AREA = 0.1  # m²; more than a face of any object that one hand lifts
MAX_PLANES = 10  # a room's floor and two walls, a table, and a shelf's boards and sides
OUTLINE_MARGIN = 0.02  # metres around what was seen of a plane
MIN_PLANE_COSINE = 0.9  # between a plane's normal and those of its voxels
SAMPLES, HYPOTHESES = 1000, 60  # enough to hit a plane with a tenth of the voxels 99.8% of the time
REFITS = 3  # rounds of growing and bending
DEVIATIONS = 2.8  # of a plane's points about it, within which a point is an inlier
ROUGHNESS_RANGE = 0.5, 4  # of a sensor's noise over a Kinect's
_TURNS = np.radians(np.arange(0, 360, 10))
_DIRECTIONS = np.column_stack([np.cos(_TURNS), np.sin(_TURNS)]).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Outline:
    """A convex outline of points on a plane."""

    reach: Floats
    """How far the points go in each of `directions`"""
    directions: ClassVar[Floats] = _DIRECTIONS

    @classmethod
    def of(cls, footprints: Floats) -> Outline:
        return cls((cls.directions @ footprints.T).max(axis=1))

    @cached_property
    def area(self) -> float:
        step = _TURNS[1]
        sides = np.roll(self.reach, 1) + np.roll(self.reach, -1) - 2 * np.cos(step) * self.reach
        return float(self.reach @ sides / (2 * np.sin(step)))

    @property
    def widths(self) -> Floats:
        return self.reach + np.roll(self.reach, len(self.reach) // 2)

    def margins(self, footprints: Floats) -> Floats:
        """How far within it each point lies; negative outside."""
        return native.margins(as_floats(footprints), self.directions, as_floats(self.reach))

    def surrounded_share(self, footprints: Floats) -> float:
        """The share of the directions from its middle in which there are some of these points."""
        middle = 2 * self.reach @ self.directions / len(self.reach)
        bearings = ((footprints - middle) @ self.directions.T).argmax(axis=1)
        return len(np.unique(bearings)) / len(self.directions)


@dataclass(frozen=True, eq=False)
class Plane:
    origin: Floats
    axes: Floats
    """Two rows along the plane, then its normal, which faces the sensor"""
    outline: Outline | None = None
    """Of what was seen of it"""
    area: float = 0
    """m² of its largest connected region"""
    warp: Floats | None = None
    """Its own height, as a quadratic in the footprint: depth cameras bend planes"""
    roughness: float = 1
    """Its depth noise over the voxels' own figure"""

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
        flat = points @ self.normal - self.origin @ self.normal
        return flat if self.warp is None else flat - self.warp @ self._terms(points)

    def footprints(self, points: Floats) -> Floats:
        """Two coordinates along the plane."""
        return points @ self.axes[:2].T - self.origin @ self.axes[:2].T

    def crossings(self, points: Floats, viewpoint: Floats) -> Floats:
        """The footprints where the sensor's rays to points behind the plane pass through it."""
        rays = points - viewpoint
        shares = (self.origin - viewpoint) @ self.normal / np.minimum(rays @ self.normal, -1e-9)
        return self.footprints(viewpoint + shares[:, None] * rays)

    def levels(self, voxels: Voxels) -> Floats:
        """Heights in units of the depth noise."""
        return self.heights(voxels.points) / (self.roughness * voxels.noise)

    def is_near(self, voxels: Voxels, level: float) -> Mask:
        return self.within(voxels.points, voxels.noise, level)

    def within(self, points: Floats, noise: Floats, level: float) -> Mask:
        """Within the outline only: carried on, a shelf would slice what stands before it."""
        near = np.abs(self.heights(points) / (self.roughness * noise)) < level
        if self.outline is not None:
            rows = np.flatnonzero(near)
            footprints = self.footprints(points.take(rows, axis=0))
            near[rows] = self.outline.margins(footprints) > -OUTLINE_MARGIN
        return near

    def faces_like(self, voxels: Voxels) -> Mask:
        return voxels.normals @ self.normal > MIN_PLANE_COSINE

    def holds(self, voxels: Voxels) -> Mask:
        return self.is_near(voxels, 1) & self.faces_like(voxels)

    def fitted(self, voxels: Voxels, samples: Floats) -> Plane:
        """Bent to its voxels, grown over them, and with its noise measured on a sample of each."""
        alike = self.faces_like(voxels) & (np.abs(self.levels(voxels)) < 2 * ROUGHNESS_RANGE[1])
        rows = np.flatnonzero(alike)
        voxels, samples, plane = voxels.select(rows), samples.take(rows, axis=0), self
        edges, inliers = voxels.within(1.6), self.is_near(voxels, 1)
        for _ in range(REFITS):
            # It grows over all that adjoins it, so a warp can't hide its far end.
            levels = plane.levels(voxels)
            near = np.abs(levels) < 1.5
            region = connected_components(edges[near[edges[:, 0]] & near[edges[:, 1]]], len(voxels))
            inliers = near & (np.bincount(region, inliers)[region] > 0)
            if inliers.sum() < 30:
                break
            rows = np.flatnonzero(inliers)
            outline = Outline.of(plane.footprints(voxels.points.take(rows, axis=0)))
            rows = rows[:: 1 + len(rows) // SAMPLES]
            points, noise = voxels.points[rows], voxels.noise[rows]
            weights = 1 / (noise * np.sqrt(1 + 4 * levels[rows] ** 2))
            plane = replace(plane, warp=None, outline=outline)
            terms = (plane._terms(points) * weights).astype(np.float64)
            heights = plane.heights(points) * weights
            warp = np.linalg.lstsq(terms @ terms.T, terms @ heights)[0]
            plane = replace(plane, warp=warp.astype(np.float32))
            deviation = 1.48 * np.median(np.abs(plane.heights(samples[rows])) / noise)
            plane = replace(
                plane, roughness=float(np.clip(DEVIATIONS * deviation, *ROUGHNESS_RANGE))
            )
        return plane

    def _terms(self, points: Floats) -> Floats:
        """Of the quadratic, which is not carried on far beyond what was seen."""
        limit = np.inf if self.outline is None else self.outline.reach.max()
        along = self.axes[:2]
        x, y = (along @ points.T - (along @ self.origin)[:, None]).clip(-limit, limit)
        return np.array([np.ones_like(x), x, y, x * x, x * y, y * y])


def find_planes(
    voxels: Voxels, viewpoint: Floats, min_area: float = BACKGROUND_AREA
) -> Iterator[Plane]:
    """The planes with a connected region of `min_area` or more, by RANSAC, fullest first."""
    random = np.random.default_rng(0)
    for _ in range(MAX_PLANES):
        if len(voxels) * voxels.leaf**2 < min_area:
            return
        rows = random.integers(len(voxels), size=SAMPLES)
        sample = voxels.select(rows)
        votes = _best_votes(sample)
        if votes.mean() * len(voxels) * voxels.leaf**2 < min_area / 2:
            return
        plane = _refined(sample, votes, viewpoint)
        inliers = plane.holds(voxels)
        if not inliers.any():
            return
        tile = max(0.015, 1.5 * voxels.leaf)
        tiles, areas = _tiles(plane.footprints(voxels.points[inliers]), tile)
        if areas.max() >= min_area:
            outline = Outline.of(tiles[areas >= min(areas.max() / 10, BACKGROUND_AREA / 10)])
            yield replace(plane, outline=outline, area=float(areas.max()))
        voxels = voxels.select(np.flatnonzero(~inliers))


def _best_votes(sample: Voxels) -> Mask:
    """The voxels that lie on the tangent plane, of the first few, that has most."""
    origins, normals = sample.points[:HYPOTHESES], sample.normals[:HYPOTHESES]
    near = np.abs(normals @ sample.points.T - dot(origins, normals)[:, None]) < sample.noise
    votes = near & (normals @ sample.normals.T > MIN_PLANE_COSINE)
    return votes[np.count_nonzero(votes, axis=1).argmax()]


def _refined(sample: Voxels, inliers: Mask, viewpoint: Floats) -> Plane:
    for _ in range(3):
        plane = Plane.through(sample.points.compress(inliers, axis=0), viewpoint)
        if not (inliers := plane.holds(sample)).any():
            break
    return plane


def _tiles(footprints: Floats, tile: float) -> tuple[Floats, NDArray[np.floating]]:
    """Each covered tile, and the area of its connected region: box tops don't add up to a table."""
    flat = np.pad(footprints, ((0, 0), (0, 1)))
    tiles = native.group_means(flat, *native.number_voxels(flat, tile))
    regions = connected_components(native.near_pairs(tiles, 1.5 * tile), len(tiles))
    return tiles[:, :2], np.bincount(regions)[regions] * tile**2
