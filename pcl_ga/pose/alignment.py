"""Lays a model on a scene: ICP from many rough poses at once, and a check of each result."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from pcl_ga.core.cloud import Floats, Indices
from pcl_ga.core.geometry import KdTree
from pcl_ga.core.transforms import (
    Poses,
    Vectors,
    dot,
    rigid_transforms,
    rotate_vectors,
    rotations_from_vectors,
    transform_points,
    unit,
)
from pcl_ga.core.voxels import Mask, Voxels

# Lengths are in voxel leaves, which grow with the model.
FIT_HEIGHT = 0.7  # a point this far off the scene's surface fits by 1/e
FIT_GAP = 1.5  # and one this far from any scene point
OCCLUDER_LEAD = 6  # how far in front of a point something must be to excuse it
MIN_COSINE = 0.7  # between the normals of points that belong together
GRAZING_COSINE = 0.4  # depth cameras lose surfaces that slant more
PULL = 0.02  # of point to point beside point to plane: it settles what could slide
SHADE_WEIGHT = 0.7  # leaves of height that cost as much as one deviation of brightness
SHADE_NOISE = 8.0  # of 255
ROUNDNESS = 0.2  # turning a round shape about its axis costs under this share of any other turn


class Fits(NamedTuple):
    """For each pose."""

    share: Vectors
    """Of the model's points, those that lie on the scene"""
    visible_share: Vectors
    """The same, among those that the scene's sensor should have seen"""
    color_correlation: Vectors
    """The correlation of the colours where it fits; 0 if either side is plain"""


class Target:
    """A scene's voxels, ready for queries."""

    def __init__(self, voxels: Voxels, viewpoint: Floats) -> None:
        self.voxels, self.viewpoint = voxels, viewpoint
        self._tree = KdTree(voxels.points)

    def nearest(self, places: Vectors) -> Indices:
        return self._tree.nearest(places.reshape(-1, 3))[0].reshape(places.shape[:-1])

    @cached_property
    def _sight_lines(self) -> KdTree:
        return KdTree(unit(self.voxels.points - self.viewpoint))

    def hides(self, places: Vectors) -> Mask:
        """Whether the scene has something well in front of each place."""
        sight = places.reshape(-1, 3) - self.viewpoint
        ranges = np.linalg.norm(sight, axis=1)
        rows, squared_angles = self._sight_lines.nearest(unit(sight))
        in_line = np.sqrt(squared_angles[:, 0]) * ranges < self.voxels.leaf
        lead = ranges - np.linalg.norm(self.voxels.points[rows[:, 0]] - self.viewpoint, axis=1)
        return (in_line & (lead > OCCLUDER_LEAD * self.voxels.leaf)).reshape(places.shape[:-1])

    @cached_property
    def shade_slopes(self) -> Vectors:
        """The gradient of brightness along the surface, at each voxel."""
        points, normals, shades = self.voxels.points, self.voxels.normals, _shades(self.voxels)
        around, _ = self._tree.nearest(points, min(9, len(points)))
        steps = points[around] - points[:, None]
        steps -= dot(steps, normals[:, None])[..., None] * normals[:, None]
        spread = steps.swapaxes(1, 2) @ steps + 0.1 * self.voxels.leaf**2 * np.eye(3)
        rises = (shades[around] - shades[:, None])[..., None]
        return np.linalg.solve(spread, steps.swapaxes(1, 2) @ rises)[..., 0]


class _Pairing:
    """Each model point under each pose, with the scene voxel nearest to it."""

    def __init__(self, poses: Poses, model: Voxels, target: Target) -> None:
        self.places = transform_points(poses, model.points)
        self.rows = target.nearest(self.places)
        self.scene = target.voxels.select(self.rows)
        self.turned_normals = rotate_vectors(poses, model.normals)
        self.offsets = (self.scene.points - self.places) / model.leaf
        self.squared_gaps = dot(self.offsets, self.offsets)
        self.heights = dot(self.offsets, self.scene.normals)
        self.agree = dot(self.turned_normals, self.scene.normals) > MIN_COSINE


def refine(
    poses: Poses, model: Voxels, target: Target, reaches: Vectors, use_color: bool = False
) -> Poses:
    """One step of point-to-plane ICP for each reach, in leaves, at which pairs lose their weight.

    With colour, brightness is aligned too, as far as it already agrees (Park et al., 2017).
    """
    for reach in reaches:
        pairs = _Pairing(poses, model, target)
        weights = pairs.agree / (1 + pairs.squared_gaps / reach**2) ** 2
        pivots = pairs.places.mean(axis=1)
        arms = (pairs.places - pivots[:, None]) / model.leaf
        terms = [(pairs.scene.normals, pairs.heights, weights)]
        terms += [
            (np.broadcast_to(axis, arms.shape), pairs.offsets @ axis, PULL * weights)
            for axis in np.eye(3)
        ]
        if use_color:
            terms.append(_shade_term(pairs, model, target, weights))
        system, pulls = 0.01 * np.eye(6), np.zeros((6, 1))
        for directions, misses, trust in terms:
            slopes = np.concatenate([np.cross(arms, directions), directions], axis=-1)
            weighted = (slopes * trust[..., None]).swapaxes(1, 2)
            system, pulls = system + weighted @ slopes, pulls + weighted @ misses[..., None]
        turns, shifts = np.split(np.linalg.solve(system, pulls)[..., 0], 2, axis=1)
        poses = (
            rigid_transforms(pivots, pivots + model.leaf * shifts, rotations_from_vectors(turns))
            @ poses
        )
    return poses


def without_roll(pose: Poses, model: Voxels) -> Poses | None:
    """For a shape of revolution, the pose that puts its axis in the same place by the least turn.

    The axis is that of the rotation which moves the surface least off itself.
    """
    centre = model.points.mean(axis=0)
    levers = np.cross(model.points - centre, model.normals)
    shifts = np.linalg.lstsq(model.normals, levers, rcond=0.1)[0]
    misses = levers - model.normals @ shifts
    costs, axes = np.linalg.eigh(misses.T @ misses)
    axis = axes[:, 0]
    is_flat = np.abs(model.normals @ axis).mean() > MIN_COSINE
    if costs[0] > ROUNDNESS * costs[1] or is_flat:
        return None
    on_axis = centre - np.cross(axis, shifts @ axis)
    turned = pose[:3, :3] @ axis
    swing = unit(np.cross(axis, turned)) * np.arccos(np.clip(axis @ turned, -1, 1))
    return rigid_transforms(
        on_axis, transform_points(pose, on_axis[None])[0], rotations_from_vectors(swing)
    )


def check(poses: Poses, model: Voxels, target: Target) -> Fits:
    pairs = _Pairing(poses, model, target)
    fits = pairs.agree * np.exp(
        -((pairs.heights / FIT_HEIGHT) ** 4) - (pairs.squared_gaps / FIT_GAP**2) ** 2
    )
    facing = dot(pairs.turned_normals, unit(target.viewpoint - pairs.places)) > GRAZING_COSINE
    expected = np.maximum(fits, facing & ~target.hides(pairs.places))
    ours, theirs = (_standardised(voxels.colors, fits) for voxels in (model, pairs.scene))
    color_correlation = _mean(ours * theirs, fits).mean(axis=(1, 2))
    return Fits(
        fits.mean(axis=1), fits.sum(axis=1) / (expected.sum(axis=1) + 1e-9), color_correlation
    )


def _shade_term(
    pairs: _Pairing, model: Voxels, target: Target, weights: Vectors
) -> tuple[Vectors, Vectors, Vectors]:
    slopes = target.shade_slopes[pairs.rows] * model.leaf
    seen = (_shades(pairs.scene) - dot(slopes, pairs.offsets))[..., None]
    ours, theirs = _standardised(_shades(model)[:, None], weights), _standardised(seen, weights)
    color_correlation = np.maximum(_mean(ours * theirs, weights)[..., 0], 0)
    misses = (ours - theirs)[..., 0]
    trust = (SHADE_WEIGHT * color_correlation) ** 2 * weights / (1 + misses**2)
    return slopes / _deviation(seen, weights), misses, trust


def _shades(voxels: Voxels) -> Vectors:
    return voxels.colors.mean(axis=-1)


def _mean(values: Vectors, weights: Vectors) -> Vectors:
    return (weights / (weights.sum(axis=1, keepdims=True) + 1e-9))[:, None] @ values


def _deviation(values: Vectors, weights: Vectors) -> Vectors:
    return np.sqrt(_mean((values - _mean(values, weights)) ** 2, weights) + SHADE_NOISE**2)


def _standardised(values: Vectors, weights: Vectors) -> Vectors:
    """Free of exposure and white balance; near zero for a plain surface."""
    return (values - _mean(values, weights)) / _deviation(values, weights)
