"""An object's surface in its own frame, ready to be looked for."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from pcl_ga._native import pose as native
from pcl_ga.core.cloud import Cloud, Colors, Floats
from pcl_ga.core.geometry import MIN_LENGTH, KdTree, estimate_normals, voxel_down_sample
from pcl_ga.core.mesh import Mesh, sphere_directions
from pcl_ga.core.transforms import Poses, Vectors, norms, unit
from pcl_ga.errors import InputError
from pcl_ga.pose.settings import RESOLUTION, VOTING
from pcl_ga.pose.surfels import (
    COLOR,
    NORMAL,
    POINT,
    Surfels,
    down_sample,
    shuffled,
    surfels_of,
)
from pcl_ga.pose.symmetry import Symmetry, find_symmetry

MIN_SURFELS = 30
NORMAL_RADIUS = 0.007  # metres; a depth camera's noise spoils normals from less
AREA_PER_SURFEL = 1.45  # squared spacings, as `down_sample` packs them
ONE_SIDED = 0.45  # the length of the mean normal: 0 for a closed surface, over 0.5 for one view


@dataclass(frozen=True, eq=False, repr=False)
class ObjectModel:
    """A surface in metres, in the object's frame. A gallery's come from `Gallery.model`."""

    surfels: Surfels
    spacing: float
    """Metres between its points"""
    has_color: bool
    name: str = "the model"
    view_poses: Poses = field(default_factory=lambda: np.empty((0, 4, 4)))
    """For each of the object's views in the gallery's order, from the object's frame to the
    view's; NaN for a view that would not register"""
    mesh: Mesh | None = None
    """The one that it was made from, if any"""

    @classmethod
    def from_mesh(cls, mesh: Mesh) -> ObjectModel:
        """In the frame of the `mesh`."""
        spacing = spacing_for(float(norms(mesh.face_areas).sum()), mesh.diameter)
        surfels = surfels_of(*mesh.surface(spacing / 1.5))
        return replace(cls.from_surfels(surfels, spacing, mesh.has_color, mesh.name), mesh=mesh)

    @classmethod
    def from_view(cls, view: Cloud) -> ObjectModel:
        """In the frame of the `view`, with normals that face its viewpoint."""
        diameter, gaps = diameter_of(view.points), _spacing_of(view.points)
        spacing = min(max(spacing_for(diameter**2, diameter), gaps, MIN_LENGTH), diameter)
        thinned = voxel_down_sample(view, max(spacing / 1.5, MIN_LENGTH))
        radius = max(2.2 * spacing, min(NORMAL_RADIUS, diameter / 8))
        normals, _ = estimate_normals(thinned.points, radius, viewpoint=view.viewpoint)
        surfels = surfels_of(thinned.points, normals, thinned.colors)[np.isfinite(normals[:, 0])]
        return cls.from_surfels(surfels, spacing, view.colors is not None, view.name)

    @classmethod
    def from_surfels(
        cls, surfels: Surfels, spacing: float, has_color: bool, name: str
    ) -> ObjectModel:
        """Of `surfels`, thinned to `spacing`. `has_color` and `name` are as the fields."""
        even = down_sample(shuffled(surfels), spacing)
        if len(even) < MIN_SURFELS:
            raise InputError(f"{name} has too little surface to be located; use a fuller view")
        return cls(shuffled(even), spacing, has_color, name)

    def __len__(self) -> int:
        return len(self.surfels)

    def __repr__(self) -> str:
        return f"<ObjectModel {self.name!r}: {len(self):,} points, {self.diameter:.3f} m across>"

    def __reduce__(self) -> tuple[object, ...]:
        return ObjectModel, tuple(getattr(self, name) for name in self.__dataclass_fields__)

    @property
    def points(self) -> Floats:
        return self.surfels[POINT]

    @property
    def normals(self) -> Floats:
        """Outward."""
        return self.surfels[NORMAL]

    @property
    def colors(self) -> Colors | None:
        return np.rint(self.surfels[COLOR]).astype(np.uint8) if self.has_color else None

    @cached_property
    def centre(self) -> Vectors:
        return self.points.mean(axis=0, dtype=np.float64)

    @cached_property
    def diameter(self) -> float:
        return diameter_of(self.points)

    @property
    def area(self) -> float:
        return len(self) * AREA_PER_SURFEL * self.spacing**2

    @cached_property
    def is_one_sided(self) -> bool:
        """Whether it is little more than one view."""
        return bool(norms(self.normals.mean(axis=0)) > ONE_SIDED)

    @cached_property
    def seen_from(self) -> Vectors:
        """The direction that a one-sided model faces; zero for any other."""
        return facing_direction(self.normals, self.normals.mean(axis=0)) * self.is_one_sided

    @cached_property
    def symmetry(self) -> Symmetry:
        return find_symmetry(self.surfels, self.spacing, self.diameter, self.is_one_sided)

    @cached_property
    def voting_step(self) -> float:
        """A power of √2, so that models of like size share the scene's samples."""
        wanted = math.sqrt(self.area / AREA_PER_SURFEL / VOTING.model_surfels)
        finest = max(min(VOTING.finest_step, self.diameter / 10), self.spacing)
        return 2 ** (round(2 * math.log2(max(wanted, finest))) / 2)

    @cached_property
    def pair_table(self) -> native.PairTable:
        step = self.voting_step
        paired = down_sample(self.surfels, step)
        return native.PairTable(paired, step, self.diameter, VOTING.pairs_per_key)

    @cached_property
    def without_color(self) -> ObjectModel:
        return replace(self, surfels=surfels_of(self.points, self.normals, None), has_color=False)

    def transformed(self, transform: Poses) -> Cloud:
        """Its points under a 4 × 4 `transform`, such as a `Location`'s."""
        return Cloud(self.points, self.colors, name=self.name).transformed(transform)


def facing_direction(normals: Floats, side: Vectors) -> Vectors:
    """Towards that side, the direction from which the fewest normals graze, whatever their sign."""
    directions = sphere_directions(200)
    directions = directions[directions @ unit(side + 1e-6) > 0.7]
    return directions[(1 / (np.abs(directions @ normals[:300].T) + 0.2)).sum(axis=1).argmin()]


def spacing_for(area: float, diameter: float) -> float:
    even = math.sqrt(area / AREA_PER_SURFEL / RESOLUTION.model_surfels)
    return max(even, min(RESOLUTION.finest_spacing, diameter / 20), 1e-5)


def diameter_of(points: Floats) -> float:
    """The greatest extent, to a few percent."""
    along = sphere_directions(128)[:64] @ points[:: 1 + len(points) // 2000].T
    return max(float(np.ptp(along, axis=1).max()), 1e-3)


def _spacing_of(points: Floats) -> float:
    """The typical distance to a point's fourth neighbour: the side of a grid's cells."""
    _, squared = KdTree(points).nearest(points[:: 1 + len(points) // 200], min(5, len(points)))
    return float(np.median(squared[:, -1])) ** 0.5
