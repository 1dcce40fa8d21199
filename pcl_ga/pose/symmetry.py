"""The motions that lay an object's shape on itself, or nearly so."""

from dataclasses import dataclass

import numpy as np

from pcl_ga.core.geometry import KdTree
from pcl_ga.core.mesh import looking_at, sphere_directions
from pcl_ga.core.transforms import (
    Poses,
    Vectors,
    dot,
    perpendicular,
    rigid_transforms,
    rotate_vectors,
    rotation_degrees,
    rotations_from_vectors,
    transform_points,
    unit,
)
from pcl_ga.pose.surfels import NORMAL, POINT, Surfels, distinct

ROUND = 0.035  # of the radius: how far a turn of a radian may lift a round surface off itself
NOISY_ROUND = 0.08  # the same for one view, whose normals are rougher
EXACT, NEAR = 0.95, 0.7  # the shares of the surface that must land on itself
IDENTICAL, PARTIAL = 0.985, 0.5  # the same, for no view to tell, and for some views not to
STEPS = 24  # in which a round shape's turns are listed
SAMPLES, MAX_MOTIONS = 160, 40


@dataclass(frozen=True, eq=False)
class Symmetry:
    """Of the shape alone. Whether colour or a small part tells the poses apart is for each
    frame to say."""

    near: Poses
    """The identity, then each motion that lays most of the surface on itself"""
    overlaps: Vectors
    """The share of the surface that each lays on itself"""
    centre: Vectors
    axes: Vectors
    """(0, 3), (1, 3) or (3, 3): the axes through the centre about which most of it is round"""

    @property
    def transforms(self) -> Poses:
        """The identity and the true symmetries; turns about a round axis in steps of 15°."""
        return self.near[self.overlaps >= EXACT]

    @property
    def is_exact(self) -> bool:
        """Whether no small part, such as a handle, tells any of the motions apart."""
        return bool(self.overlaps.min() >= EXACT)

    def nearest_turn(self, pose: Poses, wanted: Poses) -> Poses:
        """The pose, turned about the round axes to come nearest to `wanted`'s rotation."""
        remainder = pose[:3, :3].T @ wanted[:3, :3]
        if len(self.axes) == 1:
            axis, twist = self.axes[0], remainder - remainder.T
            sine = axis @ twist[(2, 0, 1), (1, 2, 0)]
            angle = np.arctan2(sine, np.trace(remainder) - axis @ remainder @ axis)
            remainder = rotations_from_vectors(angle * axis)
        return pose @ _about(self.centre, remainder) if len(self.axes) else pose


def find_symmetry(surfels: Surfels, spacing: float, diameter: float, one_sided: bool) -> Symmetry:
    points, normals = surfels[POINT].astype(np.float64), surfels[NORMAL].astype(np.float64)
    centre, axes = round_axes(surfels, one_sided)
    turns = np.arange(STEPS)[:, None] * 2 * np.pi / STEPS
    itself = _SelfIcp(surfels, spacing, diameter)
    if len(axes) == 3:
        sides = looking_at(np.zeros(3), sphere_directions(16), 0)[:, :3, :3]
        rotations = rotations_from_vectors(turns[::4] * [0, 0, 1])[:, None] @ sides
        motions = _about(centre, np.concatenate([np.eye(3)[None], *rotations]))
    elif len(axes) == 1:
        motions = _about(centre, rotations_from_vectors(turns * axes[0]))
        flips = _about(centre, rotations_from_vectors(np.pi * _across(axes[0], 1)))
        flips = itself.refined(flips, steps=1)
        if itself.overlaps(flips)[0] >= 0.7 * NEAR:
            motions = np.concatenate([motions, motions @ flips])
    else:
        motions = _about(centre, rotations_from_vectors(_likely_turns(points - centre, normals)))
        motions = itself.best_of(motions)
        for _ in range(2):  # one symmetry after another is a symmetry too
            products = (motions[:, None] @ motions).reshape(-1, 4, 4)
            if len(new := distinct(products, surfels, diameter, MAX_MOTIONS)) > len(motions):
                motions = itself.best_of(products[new])
    return Symmetry(motions, itself.overlaps(motions), centre, axes)


def partial_overlays(surfels: Surfels, spacing: float, diameter: float, rough: Poses) -> Poses:
    """The best of these motions that turn the surface and lay half of it on itself, refined."""
    itself = _SelfIcp(surfels, spacing, diameter)
    motions = rough[rotation_degrees(rough) > 30]
    for least, samples in ((0.6 * PARTIAL, SAMPLES // 4), (PARTIAL, SAMPLES)):
        if not len(motions):
            break
        shares = itself.overlaps(motions, samples)
        rows = np.argsort(-shares, kind="stable")
        motions = motions[rows[(shares[rows] >= least) & (shares[rows] < EXACT)]]
        motions = motions[distinct(motions, surfels, 2 * diameter, MAX_MOTIONS // 3)]
        if least < PARTIAL:
            motions = itself.refined(motions)
    return motions


class _SelfIcp:
    """Point-to-plane ICP of a whole surface onto itself. `align` can't serve: it pairs points by
    projecting them into a depth image, which has only one side."""

    def __init__(self, surfels: Surfels, spacing: float, diameter: float) -> None:
        self.points, self.normals = (surfels[part].astype(np.float64) for part in (POINT, NORMAL))
        self.surfels, self.tree = surfels, KdTree(self.points)
        self.spacing, self.diameter = spacing, diameter

    def overlaps(self, motions: Poses, samples: int = SAMPLES) -> Vectors:
        _, _, heights, is_paired = self._pairs(motions, samples)
        slack = max(0.6 * self.spacing, 0.012 * self.diameter)
        return (is_paired & (np.abs(heights) < slack)).mean(axis=1)

    def best_of(self, motions: Poses) -> Poses:
        """The identity, and the different motions that overlap well once they are aligned."""
        motions = np.concatenate([np.eye(4)[None], motions])
        shares = self.overlaps(motions, SAMPLES // 4)
        motions = motions[np.argsort(-shares, kind="stable")[: np.sum(shares >= 0.8 * NEAR)]]
        motions = motions[distinct(motions, self.surfels, self.diameter, MAX_MOTIONS)]
        motions[1:] = self.refined(motions[1:])
        motions = motions[self.overlaps(motions) >= NEAR]
        return motions[distinct(motions, self.surfels, self.diameter, MAX_MOTIONS)]

    def refined(self, motions: Poses, steps: int = 2) -> Poses:
        for _ in range(steps if len(motions) else 0):
            motions = self._step(motions) @ motions
        return motions

    def _step(self, motions: Poses) -> Poses:
        places, normals, heights, is_paired = self._pairs(motions, SAMPLES)
        pivot = self.points.mean(axis=0)
        slopes = np.concatenate([np.cross(places - pivot, normals) / self.diameter, normals], -1)
        weighted = (slopes * is_paired[..., None]).swapaxes(1, 2)
        steps = np.linalg.solve(weighted @ slopes + 0.05 * np.eye(6), weighted @ heights[..., None])
        turns, shifts = np.split(steps[..., 0], 2, axis=1)
        return rigid_transforms(
            pivot, pivot + shifts, rotations_from_vectors(turns / self.diameter)
        )

    def _pairs(self, motions: Poses, samples: int) -> tuple[Vectors, Vectors, Vectors, Vectors]:
        """Moved points and normals, the surface's heights over them, and whether it is there."""
        places = transform_points(motions, self.points[:samples])
        normals = rotate_vectors(motions, self.normals[:samples])
        rows = self.tree.nearest(places.reshape(-1, 3), 4)[0].reshape(len(motions), -1, 4)
        cosines = dot(self.normals[rows], normals[:, :, None])  # a thin wall has two sides
        rows = np.take_along_axis(rows, (cosines > 0.7).argmax(axis=2)[..., None], 2)[..., 0]
        gaps = self.points[rows] - places
        is_near = dot(gaps, gaps) < (self.spacing + 0.02 * self.diameter) ** 2
        return places, normals, dot(gaps, normals), is_near & (cosines.max(axis=2) > 0.5)


def round_axes(surfels: Surfels, one_sided: bool) -> tuple[Vectors, Vectors]:
    """The rotations that move the surface least off itself (Gelfand and Guibas, 2004). A small
    part, such as a handle, may disagree. Returns a point on the axes, and the axes."""
    points, normals = (surfels[:2000][part].astype(np.float64) for part in (POINT, NORMAL))
    limit = NOISY_ROUND if one_sided else ROUND
    middle = points.mean(axis=0)
    radius = np.sqrt(dot(points - middle, points - middle).mean())
    levers, kept = np.cross(points - middle, normals) / radius, np.ones(len(points), bool)
    for _ in range(4):
        shifts = np.linalg.lstsq(normals[kept], levers[kept], rcond=0.1)[0]
        residuals = levers - normals @ shifts
        costs, axes = np.linalg.eigh(residuals[kept].T @ residuals[kept] / kept.sum())
        lifts = np.abs(residuals @ axes[:, 0])
        kept = lifts <= np.quantile(lifts, 0.85)
    axis, is_round = axes[:, 0], costs < limit**2
    if is_round.all():
        twist = (shifts - shifts.T) / 2
        return middle + radius * twist[(1, 2, 0), (2, 0, 1)], axes.T
    is_flat = np.abs(normals @ axis).mean() > 0.95
    if not is_round[0] or is_flat or costs[0] > 0.2 * costs[1]:
        return middle, np.empty((0, 3))
    return middle - radius * np.cross(axis, shifts @ axis), axis[None]


def _likely_turns(offsets: Vectors, normals: Vectors) -> Vectors:
    """About the principal axes and the commonest normals, as rotation vectors."""
    spreads, principal = np.linalg.eigh(offsets.T @ offsets)
    axes, left = list(principal.T), normals[:400]
    for _ in range(3):  # a cube's principal axes are arbitrary
        if len(left):
            cosines = left @ left.T
            row = cosines[(np.abs(cosines) > 0.98).sum(axis=1).argmax()]
            axes.append(unit((np.sign(row) * (np.abs(row) > 0.98)) @ left))
            left = left[np.abs(row) < 0.8]
    turns = [axis * 2 * np.pi / fold for axis in axes for fold in (2, 3, 4, 5, 6)]
    for axis, (low, high) in zip(principal.T[::2], (spreads[1:], spreads[:2]), strict=True):
        if low > 0.85 * high:
            turns += list(np.pi * _across(axis, 30))
    return np.array(turns)


def _across(axis: Vectors, count: int) -> Vectors:
    """Directions at right angles to the axis, over half a turn."""
    first = perpendicular(axis)
    angles = np.arange(count)[:, None] * np.pi / count
    return np.cos(angles) * first + np.sin(angles) * np.cross(axis, first)


def _about(centre: Vectors, rotations: Vectors) -> Poses:
    return rigid_transforms(centre, centre, rotations)
