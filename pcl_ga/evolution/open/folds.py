"""The views that the open search asks, and the folds that cross-validate it."""

from typing import NamedTuple

import numpy as np

from pcl_ga.core.cloud import Cloud, Indices
from pcl_ga.datasets.dataset import STRANGER
from pcl_ga.datasets.splits import BLOCKS, GALLERY_ONLY, Trial
from pcl_ga.descriptors.sampling import object_view
from pcl_ga.evolution.fitness import Training

MAX_VIEWS = 1200  # of more, an even sample of each object's groups takes part
MAX_STRANGERS = 0.5  # for each of those


class Fold(NamedTuple):
    steering: list[Trial]
    testing: list[Trial]
    """Their queries are in none of the steering trials"""


class Selection:
    """Some training views, then what else their frames show. Trials index those."""

    def __init__(self, training: Training, most: int = MAX_VIEWS) -> None:
        self._training, self._places = training, _sample(training, most)
        extras = [(place, view) for place in self._places for view in training.extras[place]]
        strangers = [one for one in extras if one[1].object == STRANGER]
        self._extras = [one for one in extras if one[1].object != STRANGER]
        self._extras += strangers[:: 1 + int(len(strangers) / MAX_STRANGERS / len(self._places))]
        self._owners = np.array([*self._places, *(place for place, _ in self._extras)])
        is_stranger = [False] * len(self._places) + [v.object == STRANGER for _, v in self._extras]
        self.labels = np.where(is_stranger, -1, training.labels[self._owners])

        everything = np.ones(len(self.labels), bool)
        self.trials = self._among(training.trials, everything, everything)
        if training.validation:  # the thesis's protocol has kept its own quarter
            folds = [Fold(self.trials, self._among([training.validation], everything, everything))]
        else:
            folds = [
                Fold(
                    self._among(training.trials, ~is_held, ~is_held),
                    self._among(training.trials, is_held, everything),
                )
                for is_held in self._held_out()
            ]
        self.folds = [fold for fold in folds if fold.steering and fold.testing]

    def clouds(self) -> list[Cloud]:
        source, rows = self._training.source, self._training.rows[self._places].tolist()
        source.check(rows)
        extras = (object_view(view.load()) for _, view in self._extras)
        return [*source.workers.map_here(source.cloud, rows), *extras]

    def _held_out(self) -> list[np.ndarray]:
        """Each group in turn. Of two, the other would have nothing to be matched with, so then a
        third of the objects."""
        groups, labels = self._training.groups[self._owners], self._training.labels[self._owners]
        if len(asked := np.unique(groups[groups != GALLERY_ONLY])) >= BLOCKS:
            return [groups == group for group in asked]
        return [labels % BLOCKS == third for third in range(BLOCKS)]

    def _among(self, trials: list[Trial], asked: np.ndarray, known: np.ndarray) -> list[Trial]:
        narrowed = []
        for trial in trials:
            queries, gallery = (np.isin(self._owners, part) for part in trial)
            gallery &= known & (self.labels >= 0)
            queries &= asked
            can_be_named = np.isin(self.labels, self.labels[gallery])
            if (queries & can_be_named).any():
                queries &= can_be_named | (self.labels < 0)
                narrowed.append(Trial(np.flatnonzero(queries), np.flatnonzero(gallery)))
        return narrowed


def _sample(training: Training, most: int) -> Indices:
    share, places = min(most / len(training.rows), 1), []
    for label, group in np.unique([training.labels, training.groups], axis=1).T:
        views = np.flatnonzero((training.labels == label) & (training.groups == group))
        count = max(round(share * len(views)), min(len(views), 2))
        places.append(views[np.arange(count) * len(views) // count])
    return np.sort(np.concatenate(places))
