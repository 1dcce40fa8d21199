"""What both searches' scores rest on: trials among the training views, and the cache."""

import time
from collections.abc import Callable, Sequence
from itertools import zip_longest

import numpy as np

from pcl_ga.core.geometry import PCL_VERSION
from pcl_ga.datasets.dataset import Dataset
from pcl_ga.datasets.splits import Split, Trial, thesis_trials, trials_across_groups
from pcl_ga.descriptors import Recipe
from pcl_ga.descriptors.engine import ALGORITHM_VERSION
from pcl_ga.errors import InputError
from pcl_ga.evolution.cost import estimated_milliseconds
from pcl_ga.evolution.history import Score
from pcl_ga.evolution.settings import Settings
from pcl_ga.runtime.signatures import SignatureSource
from pcl_ga.store.cache import key_of

MAX_QUERIES = 2000  # a trial

# From places in a list of recipes to the loss, error and validation error of each.
Evaluator = Callable[[list[int]], list[tuple[float, float, float]]]


class Training:
    """The views that a search may see. Trials index `rows`. The test views take no part."""

    def __init__(
        self, dataset: Dataset, split: Split, settings: Settings, source: SignatureSource
    ) -> None:
        self.source = source
        self.rows, self.groups = split.train, split.groups
        self.labels = dataset.object_labels[split.train]
        self.extras = [dataset.extras.get(row, ()) for row in split.train.tolist()]
        trials = trials_across_groups(split.groups)
        self.validation: Trial | None = None
        if settings.protocol == "thesis":
            halves, self.validation = thesis_trials(self.labels, settings.seed)
            trials = [halves]
        self.trials = [trial.asking_at_most(MAX_QUERIES) for trial in trials]
        trials = [*self.trials, *filter(None, [self.validation])]
        if not trials or not all(len(trial.queries) for trial in trials):
            needed = "4 training views" if settings.protocol == "thesis" else "3 views"
            raise InputError(f"evolving takes an object with {needed}, and {dataset.name} has none")

        self.key = key_of(
            b"".join(source.digests[row] for row in self.rows),
            *(np.int64(part).tobytes() for trial in trials for part in trial),
            self.labels.tobytes(),
            *(view.digest() for views in self.extras for view in views),
        )


class Scores:
    """Each recipe's score, evaluated once and kept across runs."""

    def __init__(self, training: Training, fitness_version: str) -> None:
        self.versions = f"fitness {fitness_version}, engine {ALGORITHM_VERSION}, PCL {PCL_VERSION}"
        self._table = training.source.cache.table(
            "chromosomes", key_of(training.key, self.versions)
        )
        self._known = {key: Score(*row.tolist()) for key, row in self._table.get().items()}
        self.evaluated: set[bytes] = set()
        self.seconds = 0.0
        """Spent on those"""

    def of(
        self,
        recipes: Sequence[Recipe],
        prepare: Callable[[], Evaluator],
        trials: Sequence[bytes] = (),
    ) -> list[Score]:
        """`prepare` is called only if some score is missing. `trials` has a key for each recipe
        whose score is of one trial alone."""
        names = [key_of(recipe.model_dump_json(exclude={"name"})) for recipe in recipes]
        keys = [key_of(*pair) for pair in zip_longest(names, trials, fillvalue=b"")]
        new = {key: place for place, key in enumerate(keys) if key not in self._known}
        if new:
            evaluate = prepare()
            started = time.perf_counter()
            results = evaluate(list(new.values()))
            seconds = time.perf_counter() - started
            for (key, place), result in zip(new.items(), results, strict=True):
                cost = estimated_milliseconds(recipes[place])
                self._known[key] = Score(*result, cost, seconds / len(new))
                self.evaluated.add(names[place])
            self.seconds += seconds
            self._table.put({key: np.array(self._known[key]) for key in new})
        return [self._known[key] for key in keys]
