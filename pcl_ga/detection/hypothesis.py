"""What the detector's stages pass on."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pcl_ga.core.cloud import Indices
from pcl_ga.core.transforms import Poses
from pcl_ga.detection.verdict import Cues
from pcl_ga.pose.model import ObjectModel
from pcl_ga.pose.verification import Comparison


class Turn(NamedTuple):
    """One of the ways round that an object may lie in its place."""

    pose: Poses
    merit: float
    """The logarithm of its chance over the best one's"""
    cues: Cues
    """Empty if it was not drawn"""


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """That an object is at a pose or, without one, that some segments show it."""

    object: str
    pixels: Indices = field(default_factory=lambda: np.empty(0, int))
    """The flat pixels of the frame that it would explain"""
    cues: Cues = field(default_factory=dict)
    log_odds: float = -np.inf
    """That the name is right"""
    dropped_by: str = ""
    """The stage that refused it"""

    def is_near(self, other: Hypothesis) -> bool:
        """Whether they may share pixels, as far as their first and last ones tell."""
        return self._span[0] <= other._span[1] and other._span[0] <= self._span[1]

    @cached_property
    def _span(self) -> tuple[int, int]:
        return int(self.pixels.min(initial=1 << 30)), int(self.pixels.max(initial=0))


@dataclass(frozen=True, eq=False, kw_only=True)
class PoseHypothesis(Hypothesis):
    model: ObjectModel
    pose: Poses
    """To the camera"""
    by_outline: bool = False
    """Whether its outline holds it, so that depth alone would only let it slide"""
    comparison: Comparison | None = None
    turns: tuple[Turn, ...] = ()
    """Its own first"""
