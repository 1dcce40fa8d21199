"""Select: non-maximum suppression, so that each pixel is explained once."""

import math
from collections.abc import Iterable

import numpy as np

from pcl_ga.core.cloud import Indices
from pcl_ga.detection.hypothesis import Hypothesis

MAX_SHARED = 0.3  # of its pixels, that a hypothesis may share with better ones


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
