"""From a few cues about a view and an object to the odds that the view shows it."""

import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pcl_ga.core.cloud import Floats
from pcl_ga.descriptors.recipe import Appearance


class Cues(NamedTuple):
    """Each is (queries, objects), or broadcasts to that. `WEIGHTS` has one number for each."""

    constant: Floats | float
    distance: Floats | float
    """The logarithm of the distance to the object's nearest view"""
    cohort: Floats | float
    """The same to the nearest background views: a common look proves little"""
    views: Floats | float
    """The logarithm of the object's views: the nearest of many is nearer by chance"""
    extent: Floats | float
    """From 0, where some view of the object has this size, to 1 where none comes near"""
    chroma: Floats | float
    """The same for the mean colour. It is bounded, as other light explains a wrong one."""
    lightness: Floats | float
    oversize: Floats | float
    """By how much the view outgrows all of the object's: hiding never makes it larger"""
    repaint: Floats | float
    """By how much its colour differs past what any light explains"""


class Tolerances(NamedTuple):
    """Differences of natural logarithms, so 0.1 is about 10%."""

    extent: float = 0.1
    """Between real views of one object from nearly one side"""
    chroma: float = 0.12
    """Between recordings of one camera, whose white balance drifts"""
    lightness: float = 0.3
    """Likewise for exposure"""
    growth: float = 0.15
    """Of a real view over the largest in another recording"""
    most_chroma: float = 0.8
    """From a lamp to daylight, without white balance"""
    most_lightness: float = 0.7
    """Twice or half as bright, which cameras' own exposure seldom exceeds"""


TOLERANCES = Tolerances()
# All but the last are a logistic fit by `benchmarks/unknown.py DATA fit`, on half of the real data.
# That has no repainted object, so the last is set: past the limit, odds fall fast.
# A new fit moves none by over 12%, and would change the distances that users set thresholds on.
WEIGHTS = Cues(3.74, -7.77, 12.41, -0.85, -5.73, -2.54, -1.59, -3.44, -20)
NAMING_LOG_ODDS = 0.4
"""Where a little over one stranger in a hundred is named, in that fit"""
FIXED_METRIC_SHIFT = -0.1
"""Added to the logarithm of the background's χ² or L1 distance, for about that share too"""
COHORT_SHARE = 0.008
"""Of the background's views, those that count as the nearest"""
MAX_VIEWS = 48
"""More views of an object come no nearer, as they repeat each other"""
MAX_OBJECTS = 20
"""No larger gallery of real objects has been measured"""
LONE_VIEW_PRIOR, VIEWS_IN_PRIOR, MAX_PRIOR = 2.5, 0.5, 1.95
"""Set so that small and large galleries name about as many strangers. Under three views, the
prior grows no more."""
EXTENT_IN_RANKING = 0.3
"""The share of its weight that it has in ranking: a poor cut has the size of something else"""
HIDDEN_EXTENT = 0.5
"""The cue that a view gets at most where it is known to be partly hidden"""


def appearance_odds(cues: Cues, blocks: Sequence[Appearance]) -> Floats | float:
    """What a recipe's appearance `blocks` add to the log odds by which objects are ranked."""
    terms = Cues(*map(operator.mul, WEIGHTS, cues, strict=True))
    size = EXTENT_IN_RANKING * terms.extent + terms.oversize
    color = terms.chroma + terms.lightness + terms.repaint
    odds: dict[str, Any] = {"size": size, "color": color}
    return sum(block.weight * odds[block.measure] for block in blocks)


def merits(cues: Cues, appearance: Sequence[Appearance]) -> Floats:
    """The part of the log odds that ranks the objects."""
    nearness = np.asarray(WEIGHTS.distance * cues.distance + WEIGHTS.views * cues.views)
    return nearness + _prior(nearness.shape[1], cues.views) + appearance_odds(cues, appearance)


def log_odds(cues: Cues, appearance: Sequence[Appearance]) -> Floats:
    """Only the recipe ranks the objects, so that its error is its own. Other cues can speak
    against an object, but not for another: no odds exceed those of one that ranks higher."""
    odds = np.asarray(sum(map(operator.mul, WEIGHTS, cues, strict=True)))
    odds += _prior(odds.shape[1], cues.views)
    order = np.argsort(-merits(cues, appearance), axis=1, kind="stable")
    queries = np.arange(len(odds))[:, None]
    steps = 1e-3 * np.arange(odds.shape[1])  # they keep the order among equals
    odds[queries, order] = np.minimum.accumulate(odds[queries, order] + steps, axis=1) - steps
    return odds


def _prior(objects: int, log_views: Floats | float) -> np.ndarray:
    """Each object and view is another chance for a stranger to pass, so they share one prior."""
    log_objects = math.log(min(objects, MAX_OBJECTS))
    return np.minimum(MAX_PRIOR, LONE_VIEW_PRIOR - VIEWS_IN_PRIOR * log_views) - log_objects


def confidences(odds: Floats) -> Floats:
    """The chance of each object, from (queries, objects) log odds. The rest is a stranger's."""
    odds = np.minimum(odds, 1e4)
    return np.exp(odds - np.logaddexp(np.logaddexp.reduce(odds, axis=1, keepdims=True), 0))


def as_distances(odds: Floats) -> Floats:
    """From 0 to 2, with 1 where naming stops. In double precision, which keeps long odds apart."""
    return 1 + np.tanh((odds.astype(float) - NAMING_LOG_ODDS) / (2 * WEIGHTS.distance))
