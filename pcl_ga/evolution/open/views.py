"""Which training views steer the open search, and which are kept for its paired test."""

from typing import NamedTuple

import numpy as np

from pcl_ga.core.cloud import Indices
from pcl_ga.datasets.splits import GALLERY_ONLY, Trial
from pcl_ga.evolution.fitness import Training
from pcl_ga.evolution.open.genome import OpenFamily
from pcl_ga.evolution.open.scorer import Problem

MAX_VIEWS = 2400  # of more, an even sample of each object's groups takes part
QUARTERS = 4


class Trials(NamedTuple):
    steering: list[Trial]
    testing: list[Trial]


def divided(training: Training) -> Trials:
    """A run of a quarter of each object's frames in each group is kept from the search."""
    is_used, is_kept = np.zeros((2, len(training.rows)), bool)
    share = min(MAX_VIEWS / len(training.rows), 1)
    for label, group in np.unique([training.labels, training.groups], axis=1).T:
        views = np.flatnonzero((training.labels == label) & (training.groups == group))
        count = max(round(share * len(views)), min(len(views), 2))
        views = views[np.arange(count) * len(views) // count]
        is_used[views] = True
        if group != GALLERY_ONLY:
            first = (label + group) % QUARTERS * count // QUARTERS
            is_kept[np.roll(views, -first)[: (count + 2) // QUARTERS]] = True

    def among(trials: list[Trial], asked: np.ndarray, known: np.ndarray) -> list[Trial]:
        narrowed = []
        for queries, gallery in trials:
            gallery = gallery[known[gallery]]
            can_be_named = np.isin(training.labels[queries], training.labels[gallery])
            narrowed.append(Trial(queries[asked[queries] & can_be_named], gallery))
        return [trial for trial in narrowed if len(trial.queries)]

    if training.validation:  # the thesis's protocol has kept its own quarter
        steering = among(training.trials, is_used, is_used) or training.trials
        return Trials(steering, among([training.validation], is_used, is_used))
    steers = is_used & ~is_kept
    return Trials(among(training.trials, steers, steers), among(training.trials, is_kept, is_used))


def problem_of(training: Training, trials: list[Trial], family: OpenFamily) -> Problem:
    """With only the views that these trials use."""
    views: Indices = np.unique(np.concatenate([part for trial in trials for part in trial]))
    rows = training.rows[views].tolist()
    training.source.check(rows)
    renumbered = [Trial(*(views.searchsorted(part) for part in trial)) for trial in trials]
    clouds = list(training.source.workers.map_here(training.source.cloud, rows))
    return Problem(clouds, training.labels[views], renumbered, family)
