"""An object's surface in its own frame, ready to be looked for."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from pcl_ga._native import pose as native
from pcl_ga.core.cloud import Cloud, Colors, Floats, as_floats
from pcl_ga.core.geometry import MIN_LENGTH, KdTree, estimate_normals, voxel_down_sample
from pcl_ga.core.mesh import Mesh, is_default_color, sphere_directions
from pcl_ga.core.transforms import (
    Poses,
    Vectors,
    bulge,
    dot,
    norms,
    principal_axes,
    rigid_transforms,
    rotations_from_vectors,
    transform_points,
    unit,
)
from pcl_ga.errors import InputError
from pcl_ga.pose.surfels import (
    COLOR,
    NORMAL,
    POINT,
    Surfels,
    distinct,
    down_sample,
    shuffled,
    surfels_of,
    voters,
)
from pcl_ga.pose.symmetry import IDENTICAL, Symmetry, find_symmetry, partial_overlays

MIN_SURFELS = 30
SURFELS = 5000  # about so many show a printed pattern
FINEST_SPACING = 0.002  # metres; depth cameras resolve no more. Tiny parts get 20 across.
VOTING_SURFELS, FINEST_VOTING_STEP = 400, 0.005  # the table grows with the square of their number
PAIRS_PER_KEY = 64  # a more crowded key, such as a plane's, is sampled
MAX_FACES, TEXELS = 30_000, 256**2  # that are drawn
TILE = 0.95  # spacings from a drawn surfel to its corners, which leaves few holes
HEXAGON = ((0, 1, 2), (2, 3, 4), (4, 5, 0), (0, 2, 4))  # its triangles
PAINT_LEVELS = (45, 235)  # no real surface is as pure as a CAD model's colour may be
ENOUGH_VIEWS = 12
NORMAL_RADIUS = 0.007  # metres; a depth camera's noise spoils normals from less
AREA_PER_SURFEL = 1.45  # squared spacings, as `down_sample` packs them
ONE_SIDED = 0.45  # the length of the mean normal: 0 for a closed surface, over 0.5 for one view
COLOR_CUBE = np.ascontiguousarray(16 * np.indices((16, 16, 16), np.uint8).reshape(3, -1).T + 8)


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
    reverse: ObjectModel | None = None
    """The same view as from its other side, if it may have lost its viewpoint"""

    @classmethod
    def from_mesh(cls, mesh: Mesh) -> ObjectModel:
        """In the frame of the `mesh`."""
        spacing = spacing_for(float(norms(mesh.face_areas).sum()), mesh.diameter)
        surfels = surfels_of(*mesh.surface(spacing / 1.5))
        if _is_even(colors := surfels[COLOR]) and not is_default_color(colors):
            colors.clip(*PAINT_LEVELS, out=colors)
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
    def from_any_side(cls, view: Cloud) -> ObjectModel:
        """A `view` that was moved and saved has often lost its viewpoint, which orients its
        normals. So if the side that it bulges to is another one, it gets a `reverse`."""
        stated = cls.from_view(view)
        side = facing_direction(stated.normals, bulge(stated.points, stated.normals))
        eye = as_floats(stated.centre + 4 * stated.diameter * side)
        if np.mean(dot(stated.normals, eye - stated.points) > 0) > 0.9:
            return stated
        return replace(stated, reverse=cls.from_view(replace(view, viewpoint=eye)))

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
    def shows_color(self) -> bool:
        """Whether its colours tell how it looks. An exporter's even grey does not, nor does paint
        on a cloud, which no camera would give."""
        if not self.is_painted:
            return self.has_color
        return self.mesh is not None and not is_default_color(self.surfels[COLOR])

    @cached_property
    def is_painted(self) -> bool:
        """Whether it has one even colour, as a CAD model may."""
        return self.has_color and _is_even(self.surfels[COLOR])

    @cached_property
    def palette(self) -> Floats:
        """How like its own colours each of `COLOR_CUBE`'s is."""
        return native.likenesses(self.surfels[:32][COLOR].astype(np.uint8), COLOR_CUBE)

    @cached_property
    def surface(self) -> Mesh:
        """What is drawn: its mesh, or a tile for each surfel."""
        if self.mesh is not None:
            mesh = self.mesh.simplified(MAX_FACES)
            if self.is_painted and (colors := self.colors) is not None:
                return Mesh(mesh.vertices, mesh.faces, np.tile(colors[0], (len(mesh.vertices), 1)))
            return mesh if mesh.texture is None else replace(mesh, texture=_reduced(mesh.texture))
        sides, turns = unit(np.cross(self.normals, (0.26, 0.53, 0.81))), np.arange(6) * np.pi / 3
        sides = np.stack([sides, np.cross(self.normals, sides)], axis=1) * TILE * self.spacing
        corners = self.points[:, None] + np.column_stack([np.cos(turns), np.sin(turns)]) @ sides
        faces = 6 * np.arange(len(self))[:, None, None] + HEXAGON
        colors = None if self.colors is None else self.colors.repeat(6, axis=0)
        return Mesh(corners.reshape(-1, 3), faces.reshape(-1, 3).astype(np.int32), colors)

    @cached_property
    def tree(self) -> KdTree:
        return KdTree(self.points)

    @cached_property
    def extremes(self) -> Floats:
        """Its outermost points."""
        return self.points[(as_floats(sphere_directions(40)) @ self.points.T).argmax(axis=1)]

    @cached_property
    def centre(self) -> Vectors:
        return self.points.mean(axis=0, dtype=np.float64)

    def centres(self, poses: Poses) -> Vectors:
        """Where each of the `poses` puts its `centre`."""
        return poses[..., :3, :3] @ self.centre + poses[..., :3, 3]

    def are_apart(self, poses: Poses, pose: Poses, diameters: float = 0.1) -> Vectors:
        """Whether each of the `poses` puts some point over so many `diameters` from where `pose`
        does."""
        gaps = norms(transform_points(poses - pose, self.extremes)).max(axis=-1)
        return gaps > diameters * self.diameter

    def holds(self, pose: Poses | None, point: Vectors, diameters: float = 0.5) -> bool:
        """Whether that `pose` puts its centre within so many `diameters` of the `point`."""
        reach = diameters * self.diameter
        return pose is not None and bool(norms(self.centres(pose) - point) < reach)

    @property
    def readings(self) -> list[ObjectModel]:
        return [self, self.reverse] if self.reverse else [self]

    @cached_property
    def diameter(self) -> float:
        return diameter_of(self.points)

    @property
    def area(self) -> float:
        return len(self) * AREA_PER_SURFEL * self.spacing**2

    @cached_property
    def is_poor(self) -> bool:
        """Whether it may not fit where its object is, as it is of a few or scattered views."""
        placed = np.isfinite(self.view_poses[:, 0, 0])
        return not (self.mesh or (placed.sum() >= ENOUGH_VIEWS and placed.mean() > 0.8))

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
    def turns(self) -> Poses:
        """The motions that a view of it may hardly show: its symmetries, its flips, and those
        that lay much of it on itself, as a quarter turn does with two arms of a tee."""
        axes = principal_axes(self.points)
        along: Vectors = self.points @ axes.T
        middle = (along.min(axis=0) + along.max(axis=0)) @ axes / 2
        flips = rigid_transforms(middle, middle, rotations_from_vectors(np.pi * axes))
        motions = np.concatenate([self.symmetry.near, flips, self._overlays()])
        is_new = distinct(motions, self.surfels, self.diameter, len(motions))
        return motions[np.union1d(is_new, np.arange(len(self.symmetry.near)))]

    def _overlays(self) -> Poses:
        if self.is_poor or len(self.symmetry.axes):
            return np.empty((0, 4, 4))
        samples = voters(self.surfels, self.voting_step)
        motions = self.pair_table.vote(samples, self.surfels[:24], 4, 0)
        return partial_overlays(self.surfels, self.spacing, self.diameter, motions)

    @cached_property
    def shape_turns(self) -> tuple[Poses, Poses]:
        """Those of its turns that change its shape's place, each once; and those that don't."""
        same = self.symmetry.near[self.symmetry.overlaps >= IDENTICAL]
        kept = [np.eye(4)]
        for turn in self.turns:
            if all(self.are_apart(turn @ same, other).all() for other in kept):
                kept.append(turn)
        return np.array(kept), same

    @cached_property
    def telling_part(self) -> ObjectModel | None:
        """What its near symmetries don't lay on the rest, if that is anything."""
        motions = self.symmetry.near[1:][:: 1 + len(self.symmetry.near) // 6]
        if self.symmetry.is_exact or self.is_one_sided:
            return None
        some = self.surfels[:1500]
        _, squared = self.tree.nearest(transform_points(motions, some[POINT]).reshape(-1, 3))
        is_off = squared.reshape(len(motions), -1) > (self.spacing + 0.03 * self.diameter) ** 2
        some = some[is_off.mean(axis=0) > 0.7]
        return replace(self, surfels=some, mesh=None) if len(some) >= MIN_SURFELS / 2 else None

    @cached_property
    def voting_step(self) -> float:
        """A power of √2, so that models of like size share the scene's samples."""
        wanted = math.sqrt(self.area / AREA_PER_SURFEL / VOTING_SURFELS)
        finest = max(min(FINEST_VOTING_STEP, self.diameter / 10), self.spacing)
        return 2 ** (round(2 * math.log2(max(wanted, finest))) / 2)

    @cached_property
    def pair_table(self) -> native.PairTable:
        step = self.voting_step
        paired = down_sample(self.surfels, step)
        return native.PairTable(paired, step, self.diameter, PAIRS_PER_KEY)

    @cached_property
    def without_color(self) -> ObjectModel:
        return replace(self, surfels=surfels_of(self.points, self.normals, None), has_color=False)

    @cached_property
    def cloud(self) -> Cloud:
        return Cloud(as_floats(self.points), self.colors, name=self.name)

    def transformed(self, transform: Poses) -> Cloud:
        """Its points under a 4 × 4 `transform`, such as a `Detection`'s."""
        return self.cloud.transformed(transform)


def facing_direction(normals: Floats, side: Vectors) -> Vectors:
    """Towards that side, the direction from which the fewest normals graze, whatever their sign."""
    directions = sphere_directions(200)
    directions = directions[directions @ unit(side + 1e-6) > 0.7]
    return directions[(1 / (np.abs(directions @ normals[:300].T) + 0.2)).sum(axis=1).argmin()]


def spacing_for(area: float, diameter: float) -> float:
    even = math.sqrt(area / AREA_PER_SURFEL / SURFELS)
    return max(even, min(FINEST_SPACING, diameter / 20), 1e-5)


def diameter_of(points: Floats) -> float:
    """The greatest extent, to a few percent."""
    along = sphere_directions(128)[:64] @ points[:: 1 + len(points) // 2000].T
    return max(float(np.ptp(along, axis=1).max()), 1e-3)


def _is_even(colors: Floats) -> bool:
    return bool(np.ptp(colors, axis=0).max() <= 2)


def _reduced(texture: Colors) -> Colors:
    """Until a drawing shows about every texel, so that fine print does not sparkle."""
    from PIL import Image

    factor = max(round(math.sqrt(texture[..., 0].size / TEXELS)), 1)
    return np.asarray(Image.fromarray(texture).reduce(factor))


def _spacing_of(points: Floats) -> float:
    """The typical distance to a point's fourth neighbour: the side of a grid's cells."""
    _, squared = KdTree(points).nearest(points[:: 1 + len(points) // 200], min(5, len(points)))
    return float(np.median(squared[:, -1])) ** 0.5
