"""From rough poses to a few exact, verified ones."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pcl_ga._native import pose as native
from pcl_ga.core.cloud import Indices
from pcl_ga.core.transforms import Poses, inverse, rotation_degrees
from pcl_ga.pose.alignment import align
from pcl_ga.pose.depth_image import DepthImage
from pcl_ga.pose.model import ObjectModel
from pcl_ga.pose.settings import FINAL, FINE, QUICK, ROUGH
from pcl_ga.pose.symmetry import APART
from pcl_ga.pose.verification import Fit, verify

TIE = 0.06  # of the best merit: symmetric poses nearer than this can't be told apart
LOYAL_TIE = 0.12  # the same against a preferred pose, so that noise flips no tracked object
VIEW_TIE = 0.2  # the same for a one-sided model, whose poses show different parts of it


def refine(
    model: ObjectModel,
    image: DepthImage,
    guesses: Poses,
    count: int,
    threads: int = 1,
    groups: Indices | None = None,
) -> list[Fit]:
    """Up to `count` different fits, or so many for each group of guesses; best first.

    Each round spends more on fewer poses.
    """
    poses, gap = guesses, APART * model.diameter
    owners = np.zeros(len(poses), np.int32) if groups is None else groups.astype(np.int32)
    for schedule, kept in ((ROUGH, 3 * count), (FINE, count)):
        if len(poses):
            poses, scores, _ = align(model, image, poses, schedule, threads)
            rows = native.choose_best(model.surfels, poses, scores, owners, kept, gap)
            poses, owners = poses[rows], owners[rows]
    fits = verify(model, image, poses, threads) if len(poses) else []
    return sorted(fits, key=lambda fit: -fit.evidence.merit)


def settle(fit: Fit, preferred: Poses | None = None, threads: int = 1) -> Fit:
    """The best of the poses that symmetry makes alike, aligned exactly.

    Of those that the image can't tell apart, it is the one that is turned least from `preferred`.
    Without that, true symmetries alone are chosen so, from the axes of the scene.
    """
    model, image, symmetry = fit.model, fit.image, fit.model.symmetry
    start = align(model, image, fit.pose[None], FINAL).poses
    if len(symmetry.near) == 1:
        return verify(model, image, start)[0]
    schedule = FINE if len(symmetry.near) <= 8 else QUICK
    poses = align(model, image, start @ symmetry.near, schedule, threads).poses
    tied = _tied(verify(model, image, poses, threads), TIE if preferred is None else LOYAL_TIE)
    wanted = image.from_cloud if preferred is None else preferred
    is_open = len(_apart(model, [one.pose for one in tied])) > 1
    is_free = preferred is not None or model.is_one_sided or symmetry.is_exact
    best = max(tied, key=lambda one: one.evidence.merit)
    if is_open and is_free:
        best = min(tied, key=lambda one: float(rotation_degrees(one.pose @ inverse(wanted))))
    (best,) = verify(model, image, align(model, image, best.pose[None], FINAL).poses)
    if is_open and is_free and len(symmetry.axes):
        # ICP rolls a round shape at random, or until two views overlap most.
        (unrolled,) = verify(model, image, symmetry.nearest_turn(best.pose, wanted)[None])
        best = unrolled if unrolled in _tied([best, unrolled], TIE) else best
    return replace(best, alternatives=_apart(model, [one.pose for one in [best, *tied]])[1:])


def _apart(model: ObjectModel, poses: list[Poses]) -> Poses:
    stack, rows = np.array(poses), np.arange(len(poses), dtype=np.int32)
    order, gap = -rows.astype(np.float32), APART * model.diameter
    return stack[native.choose_best(model.surfels, stack, order, 0 * rows, len(rows), gap)]


def _tied(rivals: list[Fit], tie: float) -> list[Fit]:
    merits = np.array([rival.evidence.merit for rival in rivals])
    if rivals[0].model.is_one_sided:  # its outline is not the object's, and its area varies
        seen = [rival.evidence._replace(seamless=0) for rival in rivals]
        shown = np.array([evidence.exposed for evidence in seen])
        merits = np.array([evidence.merit for evidence in seen]) / np.maximum(
            shown, shown.max() / 2
        )
        tie = VIEW_TIE
    least = merits.max() - tie * abs(merits.max())
    return [rival for rival, merit in zip(rivals, merits, strict=True) if merit >= least]
