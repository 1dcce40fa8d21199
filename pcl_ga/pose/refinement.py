"""From rough poses to a few exact, verified ones."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pcl_ga.core.transforms import Poses, distinct, rotation_degrees
from pcl_ga.pose.alignment import align
from pcl_ga.pose.depth_image import DepthImage
from pcl_ga.pose.model import ObjectModel
from pcl_ga.pose.settings import FINAL, FINE, ROUGH
from pcl_ga.pose.symmetry import APART
from pcl_ga.pose.verification import Fit, verify

TIE = 0.06  # of the best merit: symmetric poses nearer than this can't be told apart
VIEW_TIE = 0.2  # the same for a one-sided model, whose poses show different parts of it


def refine(
    model: ObjectModel, image: DepthImage, guesses: Poses, count: int, threads: int = 1
) -> list[Fit]:
    """Up to `count` different fits, best first. Each round spends more on fewer poses."""
    poses = guesses
    for schedule, kept in ((ROUGH, 3 * count), (FINE, count)):
        poses, scores, _ = align(model, image, poses, schedule, threads)
        poses = poses[np.argsort(-scores, kind="stable")[: 8 * kept]]
        poses = poses[distinct(poses, model.points, APART * model.diameter, kept)]
    return sorted(verify(model, image, poses, threads), key=lambda fit: -fit.evidence.merit)


def settle(fit: Fit, preferred: Poses, threads: int = 1) -> Fit:
    """The best of the poses that symmetry makes alike, aligned exactly. Of those that the image
    can't tell apart, it is the one that is turned least from `preferred`."""
    model, image, symmetry = fit.model, fit.image, fit.model.symmetry
    start = align(model, image, fit.pose[None], FINAL).poses[0]
    poses = start @ symmetry.near
    if len(poses) == 1:
        return verify(model, image, poses)[0]
    rivals = verify(model, image, align(model, image, poses, FINE, threads).poses, threads)
    tied = _tied(rivals)
    best = max(tied, key=lambda rival: rival.evidence.merit)
    spread = np.array([rival.pose for rival in [best, *tied]])
    spread = spread[distinct(spread, model.points, APART * model.diameter, len(spread))]
    if len(spread) > 1:
        best = min(
            tied, key=lambda rival: rotation_degrees(rival.pose[:3, :3] @ preferred[:3, :3].T)
        )
    (best,) = verify(model, image, align(model, image, best.pose[None], FINAL).poses)
    if len(spread) > 1 and len(symmetry.axes):
        # ICP rolls a round shape at random, or until two views overlap most.
        (unrolled,) = verify(model, image, symmetry.nearest_turn(best.pose, preferred)[None])
        best = unrolled if unrolled in _tied([best, unrolled]) else best
    others = np.concatenate([best.pose[None], spread])
    others = others[distinct(others, model.points, APART * model.diameter, len(others))[1:]]
    return replace(best, alternatives=others)


def _tied(rivals: list[Fit]) -> list[Fit]:
    merits, tie = np.array([rival.evidence.merit for rival in rivals]), TIE
    if rivals[0].model.is_one_sided:  # its outline is not the object's, and its area varies
        seen = [rival.evidence._replace(seamless=0) for rival in rivals]
        shown = np.array([evidence.exposed for evidence in seen])
        merits = np.array([evidence.merit for evidence in seen]) / np.maximum(
            shown, shown.max() / 2
        )
        tie = VIEW_TIE
    least = merits.max() - tie * abs(merits.max())
    return [rival for rival, merit in zip(rivals, merits, strict=True) if merit >= least]
