"""Select: non-maximum suppression, so that each pixel is explained once."""

import math
from collections.abc import Iterable, Sequence
from itertools import compress

import numpy as np

from pcl_ga.core.cloud import Indices
from pcl_ga.core.transforms import dot, inverse, norms, transform_points
from pcl_ga.detection.hypothesis import Hypothesis, PoseHypothesis
from pcl_ga.pose.surfels import NORMAL, POINT

MAX_SHARED = 0.3  # of its pixels, that a hypothesis may share with better ones
MAX_WITHIN = 0.12  # of its surface, that may lie inside a better one


def best_first[Kind: Hypothesis](hypotheses: Iterable[Kind]) -> list[Kind]:
    """Sure, and large."""
    return sorted(hypotheses, key=lambda one: -one.log_odds - math.log(len(one.pixels) + 1))


def shared_with(
    pixels: Indices, others: Iterable[Hypothesis], size: int
) -> list[tuple[float, float]]:
    """For each of the others, the share of these pixels that it has, and of its own."""
    mask = np.zeros(size, bool)
    mask[pixels] = True
    counts = ((7 * np.count_nonzero(mask[one.pixels[::7]]), len(one.pixels)) for one in others)
    return [(shared / max(len(pixels), 1), shared / max(own, 1)) for shared, own in counts]


def select(hypotheses: Iterable[Hypothesis], least_log_odds: float, size: int) -> list[Hypothesis]:
    """Those that are so sure, and whose pixels no better one explains, of `size` in all."""
    taken, chosen = np.zeros(size, bool), []
    for one in best_first(hypotheses):
        is_sure = one.log_odds >= least_log_odds and not one.dropped_by
        if is_sure and np.count_nonzero(taken[one.pixels]) < MAX_SHARED * len(one.pixels):
            taken[one.pixels] = True
            chosen.append(one)
    return chosen


def apart(accepted: Sequence[Hypothesis]) -> list[Hypothesis]:
    """Without those that reach into a better one: two things can't fill the same space."""
    solids = [one for one in accepted if isinstance(one, PoseHypothesis) and one.model.mesh]
    centres = np.reshape([one.model.centres(one.pose) for one in solids], (-1, 3))
    radii = np.array([one.model.diameter / 2 for one in solids])
    is_kept = np.ones(len(solids), bool)
    for row, one in enumerate(solids):
        is_near = norms(centres[:row] - centres[row]) < 0.8 * (radii[:row] + radii[row])
        rivals = compress(solids, is_near & is_kept[:row])
        is_kept[row] = all(_share_within(one, other) < MAX_WITHIN for other in rivals)
    refused = set(compress(solids, ~is_kept))
    return [one for one in accepted if one not in refused]


def _share_within(one: PoseHypothesis, other: PoseHypothesis) -> float:
    """Of one's surface, what lies deeper in the other than their poses may be off."""
    points = transform_points(inverse(other.pose) @ one.pose, one.model.points[:100])
    nearest = other.model.surfels[other.model.tree.nearest(points, 3)[0]]
    depths = dot(nearest[POINT] - points[:, None], nearest[NORMAL]).min(axis=1)
    return float(np.mean(depths > (one.comparison.slack if one.comparison else 0)))
