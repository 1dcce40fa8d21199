"""Scores recipes on the training views. The test views take no part."""

from __future__ import annotations

import time
from collections.abc import Sequence

import numpy as np

from pcl_ga.core.cloud import Floats, Indices
from pcl_ga.core.geometry import PCL_VERSION
from pcl_ga.datasets.dataset import Dataset
from pcl_ga.datasets.splits import Split, Trial, thesis_trials, trials_across_groups
from pcl_ga.descriptors import Recipe
from pcl_ga.descriptors.engine import ALGORITHM_VERSION
from pcl_ga.errors import InputError
from pcl_ga.evolution.cost import estimated_milliseconds
from pcl_ga.evolution.families import Family
from pcl_ga.evolution.history import Score
from pcl_ga.evolution.workbench import Workbench
from pcl_ga.recognition.matching import Matcher, ObjectDistances
from pcl_ga.runtime.signatures import SignatureSource
from pcl_ga.store.cache import key_of

FITNESS_VERSION = 1  # part of every cache key: raise it when any score changes
MARGIN_SOFTNESS = 0.15  # in log distance
MAX_QUERIES = 2000  # a trial


class Fitness:
    def __init__(
        self,
        family: Family,
        dataset: Dataset,
        split: Split,
        protocol: str,
        seed: int,
        source: SignatureSource,
    ) -> None:
        self._family, self._source = family, source
        self._rows = split.train.tolist()
        self._labels = dataset.object_labels[split.train]
        self._trials, self._validation = trials_across_groups(split.groups), None
        if protocol == "thesis":
            halves, self._validation = thesis_trials(self._labels, seed)
            self._trials = [halves]
        self._trials = [trial.asking_at_most(MAX_QUERIES) for trial in self._trials]
        trials = [*self._trials, *filter(None, [self._validation])]
        if not trials or not all(len(trial.queries) for trial in trials):
            needed = "4 training views" if protocol == "thesis" else "3 views"
            raise InputError(f"evolving takes an object with {needed}, and {dataset.name} has none")

        # All that a score depends on besides its recipe.
        self.data_key = key_of(
            b"".join(source.digests[row] for row in self._rows),
            *(np.int64(part).tobytes() for trial in trials for part in trial),
            self._labels.tobytes(),
        )
        versions = f"{FITNESS_VERSION} {ALGORITHM_VERSION} {PCL_VERSION} {family.weighs_cost}"
        self._table = source.cache.table("chromosomes", key_of(self.data_key, versions))
        self._known = {key: Score(*row.tolist()) for key, row in self._table.get().items()}
        self._workbench: Workbench | None = None
        self.evaluated = 0
        self.seconds = 0.0
        """Spent on those, without the one-off preparation of geometry"""

    def scores(self, recipes: Sequence[Recipe]) -> list[Score]:
        keys = [key_of(recipe.model_dump_json(exclude={"name"})) for recipe in recipes]
        new = {k: recipe for k, recipe in zip(keys, recipes, strict=True) if k not in self._known}
        if new:
            found = dict(zip(new, self._evaluate(list(new.values())), strict=True))
            self._table.put({key: np.array(score) for key, score in found.items()})
            self._known |= found
        return [self._known[key] for key in keys]

    def _evaluate(self, recipes: list[Recipe]) -> list[Score]:
        workbench = self._workbench or self._prepare(recipes[0])
        started = time.perf_counter()
        workbench.prepare(recipes)
        trials = [*self._trials, *filter(None, [self._validation])]
        tasks = [(recipe, trial) for recipe in recipes for trial in trials]
        outcomes = self._source.workers.map_here(lambda task: self._try(workbench, *task), tasks)
        per_recipe = [[next(outcomes) for _ in trials] for _ in recipes]
        seconds = time.perf_counter() - started
        self.evaluated += len(recipes)
        self.seconds += seconds

        scores = []
        for recipe, results in zip(recipes, per_recipe, strict=True):
            validation = 100 * results.pop()[1].mean() if self._validation else np.nan
            loss, error = (100 * np.concatenate(part).mean() for part in zip(*results, strict=True))
            cost = estimated_milliseconds(recipe)
            scores.append(
                Score(*map(float, (loss, error, validation, cost, seconds / len(recipes))))
            )
        return scores

    def _prepare(self, recipe: Recipe) -> Workbench:
        self._source.check(self._rows, recipe)
        copies = int(self._family.weighs_cost)
        self._workbench = Workbench(self._source, self._rows, copies, self._family.shells)
        self._workbench.prepare([recipe], "preparing geometry")
        return self._workbench

    def _try(self, workbench: Workbench, recipe: Recipe, trial: Trial) -> tuple[Floats, Floats]:
        """Each query's loss, and whether it was named wrongly."""
        copies = workbench.signatures(recipe)
        matcher = Matcher.fit(recipe, copies, self._labels, trial.gallery)
        truth = self._labels[trial.queries]
        matches = [matcher.match(signatures[trial.queries]) for signatures in copies]
        wrong = matcher.labels[matches[0].rows] != truth
        if not self._family.weighs_cost:
            return wrong, wrong
        # χ² grows as the square of the other distances.
        softness = MARGIN_SOFTNESS * (2 if recipe.metric.distance == "chi2" else 1)
        return np.mean([_soft_errors(found, truth, softness) for found in matches], axis=0), wrong


def _soft_errors(matches: ObjectDistances, truth: Indices, softness: float) -> Floats:
    """Near 0 where the right object is much the nearest, a half at a tie, near 1 where it is far.

    A count of errors is too coarse to steer by: most views are easy for every good recipe.
    """
    distances = np.log(np.clip(matches.object_distances, 1e-9, 1e9))
    queries = np.arange(len(truth))
    right = distances[queries, truth]
    distances[queries, truth] = np.inf
    return 0.5 + 0.5 * np.tanh((right - distances.min(axis=1)) / (2 * softness))
