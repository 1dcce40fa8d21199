"""Whether two views may be of one object, by what changes little from side to side."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pcl_ga._native import pose as native
from pcl_ga.core.cloud import Cloud, Colors
from pcl_ga.pose.model import diameter_of

SAMPLES = 96
LIKE_COLORS = 0.6  # of `color_likeness`
LIKE_SIZES = 1.6  # the ratio of diameters


class Appearance(NamedTuple):
    diameter: float
    colors: Colors | None
    norm: float = 1
    """Of the smoothed histogram of its colours"""

    @classmethod
    def of(cls, view: Cloud) -> Appearance:
        if view.colors is None:
            return cls(diameter_of(view.points), None)
        colors = view.colors[np.random.default_rng(0).integers(len(view), size=SAMPLES)]
        norm = np.sqrt(native.likenesses(colors, colors).mean())
        return cls(diameter_of(view.points), colors, norm)

    def color_likeness(self, other: Appearance) -> float:
        """The cosine between their smoothed colour histograms; 1 if either has no colour."""
        if self.colors is None or other.colors is None:
            return 1
        return float(native.likenesses(self.colors, other.colors).mean() / (self.norm * other.norm))

    def is_like(self, other: Appearance) -> bool:
        small, large = sorted([self.diameter, other.diameter])
        return large < LIKE_SIZES * small and self.color_likeness(other) > LIKE_COLORS


def unlike_views(views: Sequence[Appearance]) -> list[int]:
    """Those that no chain of like views leads to from the largest group."""
    left, groups = list(range(len(views))), []
    while left:
        group = [left.pop(0)]
        for member in group:
            joining = {row for row in left if views[member].is_like(views[row])}
            group += joining
            left = [row for row in left if row not in joining]
        groups.append(group)
    largest = max(groups, key=len)
    return sorted(set(range(len(views))) - set(largest)) if len(largest) > 1 else []
