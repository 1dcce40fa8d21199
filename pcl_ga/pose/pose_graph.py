"""The poses of many views that best agree with the motions measured between them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pcl_ga.core.cloud import Indices, Mask
from pcl_ga.core.transforms import (
    Poses,
    Vectors,
    inverse,
    pose_from,
    rigid_transforms,
    rotations_from_vectors,
)

STEPS, PRECISION = 6, 1e-4
STIFFNESS, ARM = 0.05, 0.05  # each view stays put as if so many points, this far out, held it
PRIOR_TURN, PRIOR_SHIFT = 2000, 40  # and so many hold a motion that was measured elsewhere


class Link(NamedTuple):
    source: int
    target: int
    motion: Poses
    """From the source's frame to the target's"""
    information: Vectors
    """(6, 6), of a small turn and shift in the target's frame"""
    leniency: float = 1
    """How many times the usual tolerance it takes to contradict it"""


def relax(
    poses: Poses, links: Sequence[Link], is_free: Mask, centres: Vectors, tolerance: float
) -> Poses:
    """Gauss-Newton on poses from the object's frame to each view's.

    A link loses its weight if the others contradict it by over `tolerance` metres of its surface.
    `centres` are the middles of the views, each in its own frame.
    """
    sources, targets, motions, information, leniency = map(np.array, zip(*links, strict=True))
    points = np.trace(information[:, 3:, 3:], axis1=1, axis2=2) + 1e-9
    equations = _Equations(sources, targets, is_free)
    # About a distant origin, a turn is far from linear.
    shifts = pose_from(np.tile(np.eye(3), (len(poses), 1, 1)), centres)
    poses, motions = inverse(shifts) @ poses, inverse(shifts[targets]) @ motions @ shifts[sources]
    centring = _adjoints(shifts[targets])
    information = centring.swapaxes(1, 2) @ information @ centring
    for step in range(STEPS):
        between = poses[targets] @ inverse(poses[sources])
        residuals = _twists(between @ inverse(motions))[..., None]
        squared = (
            (residuals.swapaxes(1, 2) @ information @ residuals).ravel() / points / leniency**2
        )
        scale = tolerance * max(8 / 2**step, 1)  # at first, a link that closes a loop is far off
        robustness = (1 + squared / scale**2)[:, None, None] ** 2  # Geman and McClure's
        changes = equations.solve(-_adjoints(between), information / robustness, residuals)
        turns, moves = np.split(changes, 2, axis=1)
        poses = pose_from(rotations_from_vectors(turns), moves) @ poses
    return shifts @ poses


class _Equations:
    """The normal equations of the links, in blocks of 6 × 6. Conjugate gradients solve them: a
    view is linked to many, so a factorisation would fill in and take cubic time."""

    def __init__(self, sources: Indices, targets: Indices, is_free: Mask) -> None:
        from scipy.sparse import csr_array

        count, ends = len(is_free), np.concatenate([sources, targets])
        others = np.concatenate([targets, sources])
        self._is_free = is_free[ends, None, None]
        self._sum_by_view = csr_array(
            (np.ones(len(ends)), (ends, np.arange(len(ends)))), (count, len(ends))
        )
        rows, columns = (np.concatenate([some, np.arange(count)]) for some in (ends, others))
        self._order = np.argsort(rows, kind="stable")
        self._layout = columns[self._order], np.searchsorted(rows[self._order], range(count + 1))

    def solve(self, by_source: Vectors, weights: Vectors, residuals: Vectors) -> Vectors:
        """Each view's turn and shift. `by_source` is how a link's residual changes with those of
        its source; with its target's it changes one for one."""
        from scipy.sparse import bsr_array
        from scipy.sparse.linalg import cg

        by_target = np.broadcast_to(np.eye(6), by_source.shape)
        jacobians = np.concatenate([by_source, by_target]) * self._is_free
        weighted = jacobians.swapaxes(1, 2) @ np.tile(weights, (2, 1, 1))
        own = (self._sum_by_view @ (weighted @ jacobians).reshape(-1, 36)).reshape(-1, 6, 6)
        own += np.diag(STIFFNESS * np.repeat([ARM**2, 1], 3))
        across = weighted @ np.roll(jacobians, len(weights), axis=0)
        system = bsr_array((np.concatenate([across, own])[self._order], *self._layout))
        each = np.arange(len(own) + 1)
        jacobi = bsr_array((np.linalg.inv(own), each[:-1], each))
        gradient = self._sum_by_view @ (weighted @ np.tile(residuals, (2, 1, 1)))[..., 0]
        return -cg(system, gradient.ravel(), rtol=PRECISION, M=jacobi)[0].reshape(-1, 6)


def prior(source: int, target: int, motion: Poses, centre: Vectors) -> Link:
    """The link for a camera's motion that was measured on the scene or by a robot. It fixes the
    turn of a round object, and leaves the last millimetres about its `centre` to the surface."""
    shift = _adjoints(rigid_transforms(centre, np.zeros(3), np.eye(3))[None])[0]
    information = np.diag(np.repeat([PRIOR_TURN * ARM**2, PRIOR_SHIFT], 3))
    return Link(source, target, motion, shift.T @ information @ shift, leniency=10)


def _twists(motions: Poses) -> Vectors:
    from scipy.spatial.transform import Rotation

    turns = Rotation.from_matrix(motions[:, :3, :3], assume_valid=True).as_rotvec()
    return np.hstack([turns, motions[:, :3, 3]])


def _adjoints(motions: Poses) -> Vectors:
    """What each motion makes of a small turn and shift."""
    rotations, crossing = motions[:, :3, :3], np.cross(np.eye(3), motions[:, None, :3, 3])
    return np.block([[rotations, 0 * rotations], [crossing @ rotations, rotations]])
