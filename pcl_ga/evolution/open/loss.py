"""What the open search minimises: wrong names and named strangers, counted smoothly.

A count of errors is too coarse to steer by: most views are easy for every good recipe.
"""

from dataclasses import dataclass

import numpy as np

from pcl_ga.core.cloud import Floats, Indices
from pcl_ga.recognition.verdict import NAMING_LOG_ODDS


@dataclass(frozen=True)
class LossSettings:
    softness: float = 1.0
    """In log odds: a query that is right by this margin counts 0.27, and a tie 0.5"""
    refusal: float = 0.1
    """What a view counts that is called unknown, where a wrong name counts 1"""
    rival: float = 0.2
    """What it counts if another object would claim it, were its own not taught"""
    stranger: float = 0.6
    """What a true stranger counts that is named"""
    variations: float = 0.25
    """Their share of the loss. They fail several times as often as the views themselves."""


LOSS = LossSettings()


def query_losses(margins: Floats, odds: Floats, truth: Indices) -> Floats:
    """From the `margins` by which queries' own objects lead, and the log `odds` of each object.

    A stranger's `truth` is -1.
    """
    is_own = np.arange(odds.shape[1]) == truth[:, None]
    own, other = (odds.max(axis=1, where=mask, initial=-1e3) for mask in (is_own, ~is_own))
    claimed = _soft(other - NAMING_LOG_ODDS)
    missed = _soft(-margins) + LOSS.refusal * _soft(NAMING_LOG_ODDS - own)
    return np.where(truth < 0, LOSS.stranger * claimed, missed + LOSS.rival * claimed)


def are_wrong(margins: Floats) -> np.ndarray:
    """A tie is. A stranger, whose margin is infinite, never is."""
    return margins <= 0


def closeness(margins: Floats) -> Floats:
    """How much each query, and then its variation, has to gain from a better recipe."""
    return _soft(-margins / 2) * np.float32([[1 - LOSS.variations], [LOSS.variations]])


def blended(losses: Floats) -> Floats:
    """One loss for each query, from a row for the views and one for their variations."""
    return (1 - LOSS.variations) * losses[0] + LOSS.variations * losses[1]


def _soft(margins: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(margins / (2 * LOSS.softness))
