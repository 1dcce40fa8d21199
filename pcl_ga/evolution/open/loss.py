"""What the open search minimises: wrong names and named strangers, counted smoothly.

A count of errors is too coarse to steer by: most views are easy for every good recipe.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pcl_ga.core.cloud import Floats, Indices
from pcl_ga.recognition.verdict import NAMING_LOG_ODDS


@dataclass(frozen=True)
class LossSettings:
    softness: float = 0.6
    """In log odds: a query that is right by this margin counts 0.27, and a tie 0.5"""
    refusal: float = 0.1
    """What a view counts that is called unknown, where a wrong name counts 1"""
    stranger: float = 0.2
    """What it counts if it is named as a stranger"""
    variations: float = 0.25
    """Their share of the loss. They fail several times as often as the views themselves."""
    background_objects: float = 5
    """The background's loss counts as much as so many of the data set's objects"""
    least_background: float = 0.2
    """Its least share, as it alone shows light that the gallery never met"""


LOSS = LossSettings()


def query_losses(odds: Floats, truth: Indices, *, refusing: bool) -> tuple[Floats, np.ndarray]:
    """Each query's loss, and whether it is named wrongly, from the log odds of each object.

    Without its own object, a query is a stranger, and the likeliest other object would claim it.
    """
    is_own = np.arange(odds.shape[1]) == truth[:, None]
    own, other = odds[is_own], np.where(is_own, -1e3, odds).max(axis=1)
    losses = _soft(other - own)
    if refusing:
        losses += LOSS.refusal * _soft(NAMING_LOG_ODDS - own)
        losses += LOSS.stranger * _soft(other - NAMING_LOG_ODDS)
    return losses, other >= own


def blended(losses: Floats) -> Floats:
    """One loss for each query, from a row for the views and one for their variations."""
    return (1 - LOSS.variations) * losses[0] + LOSS.variations * losses[1]


def total_loss(losses: Floats, background_loss: float, objects: int) -> float:
    """In percent. A geometric mean with the background's, so that the harder doesn't rule."""
    own = 100 * float(blended(losses).mean()) + 1e-6
    if np.isnan(background_loss):
        return own
    share = LOSS.background_objects / (LOSS.background_objects + objects)
    share = max(share, LOSS.least_background)
    return own ** (1 - share) * (100 * background_loss) ** share


def _soft(margins: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(margins / (2 * LOSS.softness))
