"""What speaks for and against a pose of a gallery's object, and how much."""

from __future__ import annotations

import math

import numpy as np

from pcl_ga.detection.pieces import Layout
from pcl_ga.pose import weights
from pcl_ga.pose.verification import Fit, weighed


def quick_log_odds(fit: Fit) -> float:
    """By depth and colour alone."""
    return weighed(cues_of(fit), weights.of("quick", fit.compares_color))


def cues_of(fit: Fit) -> dict[str, float]:
    """Beside those of its shape, how its colours differ. Light explains more of a difference the
    more saturated they are."""
    seen = fit.evidence
    ours, theirs = seen.saturation, max(seen.saturation + seen.saturation_gap, 0)
    return fit.cues | {
        "tilt": seen.tilt,
        "size": math.log1p(min(seen.agreeing, 1000)),
        "speck": max(math.log(60 / (seen.agreeing + 1)), 0),
        "detached": math.sqrt(seen.detached / (seen.rim + 1)),
        "noise": min(1e3 * fit.image.noise, 3),
        "hue gap": seen.hue_gap / (0.06 + 0.15 * ours),
        "saturation gap": abs(math.log((ours + 0.08) / (theirs + 0.08))),
        "tint gap": seen.tint_gap / (0.08 + 0.3 * ours),
        "exposure gap": max(abs(seen.log_exposure) - 0.3, 0),
        "lacks pattern": min(seen.contrast, 0.4) * (1 - max(seen.pattern, 0)),
        "other pattern": max(math.log((seen.scene_contrast + 0.1) / (seen.contrast + 0.1)), 0),
    }


def cues_in_layout(fit: Fit, layout: Layout) -> dict[str, float]:
    """A right pose mostly explains the whole of the segments that it touches."""
    shares = np.bincount(layout.owners[fit.pixels], minlength=len(layout.sizes)) + 1e-9
    return {
        "on background": shares[0] / shares.sum(),
        "fills pieces": float(shares[1:] @ (shares[1:] / (layout.sizes[1:] + 1)) / shares.sum()),
    }


def cues_of_descriptor(log_odds: np.ndarray, number: int) -> dict[str, float]:
    """Real views score lower against renders than against real views, but so do they against
    every object. So an object's place among the others says more than its own odds."""
    odds = np.nan_to_num(log_odds).clip(-40, 40)
    own, rank = float(odds[number]), int(np.sum(odds > odds[number]))
    return {
        "resembles": min(max(own, -12), 4),
        "outdone": math.log1p(float(odds.max()) - own),
        "rank": math.log1p(min(rank, 20)),
    }
