"""What speaks for and against a pose of a gallery's object, and how much."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from pcl_ga.core.cloud import Indices
from pcl_ga.detection.pieces import Layout
from pcl_ga.pose import weights
from pcl_ga.pose.verification import Fit, is_free, weighed

LONE_RIVAL = -4  # log-odds that stand in for the rivals that a small gallery lacks


def quick_log_odds(fit: Fit) -> float:
    """By depth and colour alone."""
    return weighed(cues_of(fit), weights.of("quick", fit.compares_color))


def cues_of(fit: Fit) -> dict[str, float]:
    """Beside those of its shape, how its colours differ. Light explains more of a difference the
    more saturated they are."""
    seen = fit.evidence
    ours, theirs = seen.saturation, max(seen.saturation + seen.saturation_gap, 0)
    lacks = min(seen.contrast, 0.4) * (1 - max(seen.pattern, 0))
    other = max(math.log((seen.scene_contrast + 0.1) / (seen.contrast + 0.1)), 0)
    return fit.cues | {
        "tilt": seen.tilt,
        "clear pattern": max(seen.pattern - 0.5, 0) * min(seen.agreeing / 300, 1),
        "size": math.log1p(min(seen.agreeing, 1000)),
        "rare shape": min(seen.agreeing / 400, 1) / len(fit.model.symmetry.near),
        "speck": max(math.log(60 / (seen.agreeing + 1)), 0),
        "hue gap": seen.hue_gap / (0.06 + 0.15 * ours),
        "saturation gap": abs(math.log((ours + 0.08) / (theirs + 0.08))),
        "tint gap": seen.tint_gap / (0.08 + 0.3 * ours),
        "exposure gap": max(abs(seen.log_exposure) - 0.3, 0),
        "lacks pattern": lacks,
        "clearly lacks pattern": lacks * min(seen.agreeing / 600, 1),
        "other pattern": other,
        "plain and alike": fit.cues["like tint"] * math.exp(-lacks / 0.05 - other),
    }


def cues_in_layout(fit: Fit, layout: Layout, plausible: Sequence[Fit]) -> dict[str, float]:
    """A right pose mostly explains the whole of the segments that it touches, or what its
    neighbours among the `plausible` poses leave of them."""

    def by_piece(pixels: Indices) -> np.ndarray:
        return np.bincount(layout.owners[pixels], minlength=len(layout.sizes))

    own = np.zeros(len(layout.owners), bool)
    own[fit.pixels] = True
    neighbours = [other.pixels for other in plausible if is_free(other, own)]
    covered = own.copy()
    for pixels in neighbours:
        covered[pixels] = True
    together = by_piece(np.flatnonzero(covered))
    counts = by_piece(fit.pixels) + 1e-9
    weights = counts[1:] / counts.sum() / (layout.sizes[1:] + 1)
    return {
        "fills pieces": float(weights @ counts[1:]),
        "fills with neighbours": float(weights @ together[1:]),
    }


def cues_of_descriptor(log_odds: np.ndarray, number: int) -> dict[str, float]:
    """Real views score lower against renders than against real views, but so do they against
    every object. So an object's place among the others says more than its own odds."""
    odds = np.nan_to_num(log_odds).clip(-40, 40)
    own, rank = float(odds[number]), int(np.sum(odds > odds[number]))
    rival = np.delete(odds, number).max(initial=LONE_RIVAL - 2 * math.log(len(odds)))
    return {
        "resembles": min(max(own, -12), 4),
        "lead": math.log1p(max(own - float(rival), 0)),
        "outdone": math.log1p(float(odds.max()) - own),
        "rank": math.log1p(min(rank, 20)),
    }
