"""The poses of many views that best agree with the motions measured between them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pcl_ga.core.cloud import Mask
from pcl_ga.core.transforms import (
    Poses,
    Vectors,
    inverse,
    pose_from,
    rigid_transforms,
    rotations_from_vectors,
)

STEPS = 6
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
    from scipy.sparse import coo_array, diags
    from scipy.sparse.linalg import spsolve

    sources, targets, motions, information, leniency = map(np.array, zip(*links, strict=True))
    points = np.trace(information[:, 3:, 3:], axis1=1, axis2=2) + 1e-9
    columns = 6 * np.column_stack([sources, targets]).repeat(6, axis=1) + np.tile(np.arange(6), 2)
    places = np.broadcast_arrays(columns[:, :, None], columns[:, None])
    size = 6 * len(poses)
    # About a distant origin, a turn is far from linear.
    shifts = pose_from(np.tile(np.eye(3), (len(poses), 1, 1)), centres)
    poses, motions = inverse(shifts) @ poses, inverse(shifts[targets]) @ motions @ shifts[sources]
    centring = _adjoints(shifts[targets])
    information = centring.swapaxes(1, 2) @ information @ centring
    damping = diags(STIFFNESS * np.tile(np.repeat([ARM**2, 1], 3), len(poses)))
    for step in range(STEPS):
        between = poses[targets] @ inverse(poses[sources])
        residuals = _twists(between @ inverse(motions))[..., None]
        squared = (
            (residuals.swapaxes(1, 2) @ information @ residuals).ravel() / points / leniency**2
        )
        scale = tolerance * max(8 / 2**step, 1)  # at first, a link that closes a loop is far off
        by_source = -_adjoints(between) * is_free[sources, None, None]
        jacobians = np.concatenate([by_source, np.eye(6) * is_free[targets, None, None]], axis=2)
        robustness = (1 + squared / scale**2)[:, None, None] ** 2  # Geman and McClure's
        weighted = jacobians.swapaxes(1, 2) @ information / robustness
        blocks = (weighted @ jacobians).ravel(), (places[0].ravel(), places[1].ravel())
        system = coo_array(blocks, (size, size)) + damping
        gradient = np.bincount(columns.ravel(), (weighted @ residuals).ravel(), size)
        turns, moves = np.split(-spsolve(system.tocsc(), gradient).reshape(-1, 6), 2, axis=1)
        poses = pose_from(rotations_from_vectors(turns), moves) @ poses
    return shifts @ poses


def prior(source: int, target: int, motion: Poses, centre: Vectors) -> Link:
    """The link for a camera's motion that was measured on the scene or by a robot. It fixes the
    turn of a round object, and leaves the last millimetres about its `centre` to the surface."""
    shift = _adjoints(rigid_transforms(centre, np.zeros(3), np.eye(3))[None])[0]
    information = np.diag(np.repeat([PRIOR_TURN * ARM**2, PRIOR_SHIFT], 3))
    return Link(source, target, motion, shift.T @ information @ shift, leniency=10)


def _twists(motions: Poses) -> Vectors:
    from scipy.spatial.transform import Rotation

    return np.hstack([Rotation.from_matrix(motions[:, :3, :3]).as_rotvec(), motions[:, :3, 3]])


def _adjoints(motions: Poses) -> Vectors:
    """What each motion makes of a small turn and shift."""
    rotations, crossing = motions[:, :3, :3], np.cross(np.eye(3), motions[:, None, :3, 3])
    return np.block([[rotations, 0 * rotations], [crossing @ rotations, rotations]])
