"""Keeps a winner's "unknown" as trustworthy as the preset's.

Blocks that were picked to tell a user's objects apart make a recipe surer of everything, and so of
look-alikes too. The loss can't see that, as the search has been taught all of those objects.
"""

from dataclasses import replace

import numpy as np

from pcl_ga.core.cloud import Floats
from pcl_ga.datasets.dataset import Dataset
from pcl_ga.datasets.splits import Split
from pcl_ga.descriptors import Recipe
from pcl_ga.descriptors.recipe import MAX_CAUTION
from pcl_ga.recognition.evaluation import evaluate_recipe
from pcl_ga.runtime.signatures import SignatureSource

SLACK = 0.01  # of log loss: what one stranger in a hundred, named narrowly, adds


def caution_for(
    winner: Recipe, preset: Recipe, dataset: Dataset, split: Split, source: SignatureSource
) -> float:
    """The winner's `caution`, from training views whose objects are left out in turn."""
    training = [replace(split, test=split.test[:0])]
    evaluations = (evaluate_recipe(one, dataset, training, source) for one in (winner, preset))
    ours, theirs = (
        np.concatenate([fold.stranger_log_odds for fold in one.folds]) for one in evaluations
    )
    return min(winner.metric.caution + least_shift(ours, theirs), MAX_CAUTION)


def least_shift(ours: Floats, theirs: Floats) -> float:
    """What to take off our log odds for strangers, until their log loss is no more than theirs."""
    shifts = np.arange(10 * MAX_CAUTION + 1) / 10
    losses = np.logaddexp(0, ours - shifts[:, None]).sum(axis=1)
    allowed = np.logaddexp(0, theirs).sum() + SLACK * len(theirs)
    return float(shifts[min(np.count_nonzero(losses > allowed), len(shifts) - 1)])
