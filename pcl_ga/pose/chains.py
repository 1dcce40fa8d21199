"""Aligns each view of a recording with the next, and closes the loops."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from pcl_ga.core.transforms import (
    Poses,
    Vectors,
    inverse,
    rigid_transforms,
    rotation_degrees,
    rotations_from_vectors,
    transform_points,
    unit,
)
from pcl_ga.pose.alignment import WIDE, Schedule, align, best_aligned
from pcl_ga.pose.pose_graph import Link, prior, relax
from pcl_ga.pose.symmetry import round_axes
from pcl_ga.pose.views import LEAST_QUALITY, PreparedView, ViewPoses, qualities_of

GOOD_QUALITY = 0.6  # from which the expected motion is taken without a search
TURN_COST = 200  # degrees off the expected motion that cost a quality of 1, so boxes don't flip
ROLLS = (-45, -30, -20, -10, 10, 20, 30, 45)  # degrees that a round shape may have turned
SAMPLED_PAIRS = 16  # of successive views, that give the usual motion
OVERLAP_COSINE, LINKS = 0.6, 6  # each view is aligned with so many that look from this near
LINK = Schedule(250, 7, 0.08, 0.015, 0.3)


def chain_views(views: list[PreparedView]) -> Iterator[ViewPoses]:
    """Runs of views that each fit the one before."""
    unknown = [
        (before, view) for before, view in pairwise(views) if view.motion_from(before) is None
    ]
    chain, usual = {views[0]: np.eye(4)}, _usual_motion(unknown) if unknown else np.eye(4)
    for before, view in pairwise(views):
        if (known := view.motion_from(before)) is not None:
            chain[view] = known @ chain[before]
            continue
        poses, qualities = _motions(before, view, usual, search=False)
        if qualities[0] <= GOOD_QUALITY:
            poses, qualities = _motions(before, view, usual, search=True)
        if qualities[0] > LEAST_QUALITY:
            chain[view] = poses[0] @ chain[before]
        else:
            yield adjusted(chain, set())
            chain = {view: np.eye(4)}
    yield adjusted(chain, set())


def _usual_motion(pairs: list[tuple[PreparedView, PreparedView]]) -> Poses:
    """The motion in the clouds' frame that suits most successive views, as a turntable's does.
    It carries a mug on while its handle is hidden."""
    pairs = pairs[:: 1 + len(pairs) // SAMPLED_PAIRS]
    motions = np.array(
        [
            view.image.camera.pose @ pose @ before.from_cloud
            for before, view in pairs[::2]
            for pose in _motions(before, view, np.eye(4), search=True)[0][:3]
        ]
    )
    qualities = np.zeros(len(motions))
    for before, view in pairs[::2] + pairs[1::2]:
        poses = view.from_cloud @ motions @ before.image.camera.pose
        qualities += qualities_of(before.patch, view, poses)[0]
        qualities -= rotation_degrees(motions) / TURN_COST / 10
        kept = np.argsort(-qualities, kind="stable")[: max(len(motions) * 2 // 3, 4)]
        motions, qualities = motions[kept], qualities[kept]
    return motions[0]


def _motions(
    before: PreparedView, view: PreparedView, expected: Poses, search: bool
) -> tuple[Poses, Vectors]:
    """Of one view onto the next, best first, and their qualities. Of those that fit alike, the
    expected one wins."""
    patch, image = before.patch, view.image
    guess = view.from_cloud @ expected @ before.image.camera.pose
    found = [align(patch, image, guess[None], LINK).poses]
    if search:
        centred = rigid_transforms(patch.centre, view.patch.centre, guess[:3, :3])
        found.append(best_aligned(patch, image, align(patch, image, centred[None], WIDE).poses, 1))
        centre, axes = round_axes(patch.surfels, one_sided=True)
        for axis in axes[:1]:  # votes can't tell a roll
            rolls = rotations_from_vectors(np.radians(ROLLS)[:, None] * axis)
            rolled = found[-1] @ rigid_transforms(centre, centre, rolls)
            found.append(align(patch, image, rolled, LINK).poses)
        found.append(view.best_poses(patch))
    poses = np.concatenate(found)
    qualities, _ = qualities_of(patch, view, poses)
    order = np.argsort(rotation_degrees(poses @ inverse(guess)) / TURN_COST - qualities)
    return poses[order], qualities[order]


def adjusted(placed: ViewPoses, fixed: set[PreparedView]) -> ViewPoses:
    """Aligns each view with those that look from near it, which closes the loops."""
    views, poses = list(placed), np.array(list(placed.values()))
    is_free = np.array([view not in fixed for view in views])
    is_free[0] &= bool(fixed)
    if not is_free.any():
        return placed
    priors = [
        prior(row, row + 1, motion, view.patch.centre)
        for row, (before, view) in enumerate(pairwise(views))
        if (motion := view.motion_from(before)) is not None
    ]
    for _ in range(2):  # the second time with the loops closed
        links, inverses = priors.copy(), inverse(poses)
        for source, target in _neighbours(views, poses, is_free):
            patch, image = views[source].patch, views[target].image
            motion, information = poses[target] @ inverses[source], np.empty((1, 6, 6))
            aligned = align(patch, image, motion[None], LINK, information)
            if aligned.overlap.inliers[0] > aligned.overlap.violating[0]:
                links.append(Link(source, target, aligned.poses[0], information[0]))
        if links:
            centres = np.array([view.patch.centre for view in views])
            poses = relax(poses, links, is_free, centres, views[0].image.pixel_size)
    return dict(zip(views, poses, strict=True))


def _neighbours(views: list[PreparedView], poses: Poses, is_free: Vectors) -> list[tuple[int, int]]:
    """Each view with the next, and with an even choice of the others that overlap it."""
    centre = transform_points(inverse(poses[0]), views[0].patch.centre[None])
    directions = unit(inverse(poses)[:, :3, 3] - centre)
    pairs, rng = {(row, row + 1) for row in range(len(views) - 1)}, np.random.default_rng(0)
    for row, direction in enumerate(directions):
        near = np.flatnonzero(directions @ direction > OVERLAP_COSINE)
        near = rng.permutation(near[near != row])[:LINKS]
        pairs |= {(other, row) for other in near.tolist()}
    return sorted(pair for pair in pairs if is_free[pair[0]] or is_free[pair[1]])
