"""What the open search minimises: wrong names and named strangers, counted smoothly.

A count of errors is too coarse to steer by: most views are easy for every good recipe.
"""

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
    untaught: float = 3
    """Both count so many times in a trial with true strangers, which its metric never met"""
    variations: float = 0.25
    """Their share of the loss. They fail several times as often as the views themselves."""
    background_objects: float = 5
    """The background's loss counts as much as so many of the data set's objects"""
    least_background: float = 0.2
    """Its least share, as it alone shows light that the gallery never met"""


LOSS = LossSettings()


def query_losses(odds: Floats, truth: Indices, *, refusing: bool) -> tuple[Floats, np.ndarray]:
    """Each query's loss, and whether it is named wrongly, from the log odds of each object.

    A stranger's `truth` is -1. Any other query is one without its own object, and the likeliest
    other object would claim it.
    """
    is_own, is_known = np.arange(odds.shape[1]) == truth[:, None], truth >= 0
    own, other = (np.where(mask, odds, -1e3).max(axis=1) for mask in (is_own, ~is_own))
    losses = is_known * _soft(other - own)
    if refusing:
        verdicts = LOSS.refusal * is_known * _soft(NAMING_LOG_ODDS - own)
        verdicts += LOSS.stranger * _soft(other - NAMING_LOG_ODDS)
        losses += verdicts if is_known.all() else LOSS.untaught * verdicts
    return losses, is_known & (other >= own)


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
