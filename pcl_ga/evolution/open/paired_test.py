"""Compares recipes with the preset, on views that the search never scored.

The best of thousands of recipes flatters itself on the views that chose it.
"""

from dataclasses import dataclass

import numpy as np

from pcl_ga.core.cloud import Indices
from pcl_ga.evolution.open.loss import blended
from pcl_ga.evolution.open.scorer import Answers

CONFIDENCE = 0.95  # one-sided
AS_GOOD = 0.15  # the share by which a loss may be higher, at that confidence


@dataclass(frozen=True)
class Comparison:
    errors: int
    preset_errors: int
    queries: int
    """Views, and as many variations"""
    worst_change: float
    """The upper bound of the change in loss, as a share of the preset's"""

    @property
    def is_better(self) -> bool:
        return self.worst_change < 0 and self.errors <= self.preset_errors

    @property
    def is_as_good(self) -> bool:
        return self.worst_change < AS_GOOD and self.errors <= self.preset_errors


def compare(ours: Answers, preset: Answers, clusters: Indices) -> Comparison:
    """A paired t-test over clusters of queries, since an object's frames fail together."""
    from scipy.special import stdtrit

    places = np.unique(clusters, return_inverse=True)[1]
    changes = np.bincount(places, blended(ours.losses) - blended(preset.losses))
    count, worst = len(changes), np.inf
    if count > 1:
        error = changes.std(ddof=1) * np.sqrt(count)
        bound = changes.sum() + stdtrit(count - 1, CONFIDENCE) * error
        worst = bound / (blended(preset.losses).sum() + 1e-9)
    return Comparison(int(ours.wrong.sum()), int(preset.wrong.sum()), ours.wrong.size, float(worst))
