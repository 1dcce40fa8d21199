"""The distance past which a view is answered as unknown, found from the gallery alone."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pcl_ga.core.cloud import Floats
from pcl_ga.datasets.dataset import Dataset
from pcl_ga.datasets.splits import Trial, make_splits, trials_across_groups
from pcl_ga.descriptors import Recipe
from pcl_ga.recognition.matching import run_trial
from pcl_ga.runtime.workers import Workers

MAX_FOLDS = 8
MAX_QUERIES = 500  # a trial; more would add time and no precision
MIN_CATEGORIES = 4  # with fewer, single objects are left out
ONE_SIDED_MARGIN = 1.5


def calibrate(
    recipe: Recipe, augmented: Sequence[Floats], views: Dataset, workers: Workers
) -> float:
    """The threshold that best parts two kinds of distance, each with a refitted metric: of views
    to their own object's other recordings, and of objects that are left out to the rest."""
    labels = views.object_labels

    def distances(trials: list[Trial], *, right_only: bool) -> Floats:
        found = [np.empty(0, np.float32)]
        for trial in (trial.asking_at_most(MAX_QUERIES) for trial in trials):
            nearest, far = run_trial(recipe, augmented, labels, trial, workers)
            found.append(far[labels[nearest] == labels[trial.queries]] if right_only else far)
        return np.sort(np.concatenate(found))

    known = distances(trials_across_groups(make_splits(views, "none")[0].groups), right_only=True)
    strangers = distances(_trials_of_strangers(views), right_only=False)
    if not len(strangers):
        return ONE_SIDED_MARGIN * float(known[-1]) if len(known) else np.inf
    if not len(known):
        return float(np.quantile(strangers, 0.25))
    candidates = np.union1d(known, strangers)
    gain = _share_within(known, candidates) - _share_within(strangers, candidates)
    best = int(gain.argmax())
    return float(candidates[best : best + 2].mean())


def _trials_of_strangers(views: Dataset) -> list[Trial]:
    """Whole categories where there are enough: a twin is no stranger."""
    many = len(views.categories) >= MIN_CATEGORIES
    kinds = views.category_labels if many else views.object_labels
    return trials_across_groups(kinds % MAX_FOLDS) if kinds.max() else []


def _share_within(ordered: Floats, limits: Floats) -> np.ndarray:
    return np.searchsorted(ordered, limits, side="right") / len(ordered)
