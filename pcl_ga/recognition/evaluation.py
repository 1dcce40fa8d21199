"""How often a descriptor names held-out views wrongly."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pcl_ga.core.cloud import Floats, Indices
from pcl_ga.datasets.dataset import Dataset
from pcl_ga.datasets.splits import Split, Trial, trials_across_groups
from pcl_ga.descriptors import Recipe
from pcl_ga.errors import InputError
from pcl_ga.recognition.background import background_for
from pcl_ga.recognition.classifier import Classifier, Matches
from pcl_ga.recognition.verdict import NAMING_LOG_ODDS
from pcl_ga.runtime.signatures import SignatureSource
from pcl_ga.runtime.workers import chunked

_RESAMPLES = 2000
_QUERY_CHUNK = 128
STRANGER_FOLDS = 3  # each leaves out a third of the categories, and fits the metric again
MAX_STRANGERS = 500  # a fold


@dataclass(frozen=True, eq=False)
class Fold:
    """One split's queries, each with its nearest gallery view. Both index the data set."""

    split: str
    queries: Indices
    matches: Indices
    distances: Floats
    log_odds: Floats = field(default_factory=lambda: np.empty(0, np.float32))
    """Of each query's answer"""
    stranger_log_odds: Floats = field(default_factory=lambda: np.empty(0, np.float32))
    """The same, of queries put to a gallery that lacks their category"""

    def wrong(self, labels: Indices) -> np.ndarray:
        return labels[self.queries] != labels[self.matches]


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """Errors are percentages, averaged over the folds."""

    recipe: Recipe
    dataset: Dataset
    folds: tuple[Fold, ...]
    seconds: float
    """From start to end of this evaluation, which the cache may have shortened"""
    seconds_per_cloud: float
    """To read and describe a view on one core; measured when it was computed, so never a hit"""

    @property
    def descriptor(self) -> str:
        return self.recipe.name

    @property
    def split(self) -> str:
        names = [fold.split for fold in self.folds]
        simulated = ", of simulated views" * self.dataset.is_simulated
        return (names[0] if len(names) == 1 else _in_turn(names)) + simulated

    @property
    def object_error(self) -> float:
        return float(np.mean(self._errors(self.dataset.object_labels)))

    @property
    def category_error(self) -> float:
        return float(np.mean(self._errors(self.dataset.category_labels)))

    @property
    def object_interval(self) -> tuple[float, float]:
        return self._interval(self.dataset.object_labels)

    @property
    def category_interval(self) -> tuple[float, float]:
        return self._interval(self.dataset.category_labels)

    @property
    def named_rightly(self) -> float | None:
        """The percentage of test views that get their own name, and not "unknown"."""
        return self._verdicts(np.array([NAMING_LOG_ODDS]))[0].item() if self.has_verdicts else None

    @property
    def strangers_named(self) -> float | None:
        """The percentage of test views that get a name though their category is left out."""
        return self._verdicts(np.array([NAMING_LOG_ODDS]))[1].item() if self.has_verdicts else None

    @property
    def has_verdicts(self) -> bool:
        return all(np.isfinite(fold.stranger_log_odds).any() for fold in self.folds)

    def verdict_curve(self) -> tuple[Floats, Floats]:
        """`named_rightly` and `strangers_named`, as the threshold moves."""
        odds = np.concatenate([np.r_[fold.log_odds, fold.stranger_log_odds] for fold in self.folds])
        return self._verdicts(np.quantile(np.clip(odds, -1e3, 1e3), np.linspace(1, 0, 400)))

    def confusion(self, *, categories: bool = False) -> Indices:
        """Counts over all folds: a row per true object, or of `categories`, a column per answer."""
        labels = self.dataset.category_labels if categories else self.dataset.object_labels
        counts = np.zeros((labels.max() + 1,) * 2, np.int32)
        for fold in self.folds:
            np.add.at(counts, (labels[fold.queries], labels[fold.matches]), 1)
        return counts

    def to_dict(self) -> dict[str, Any]:
        errors = map(self._errors, (self.dataset.object_labels, self.dataset.category_labels))
        return {
            "descriptor": self.descriptor,
            "split": self.split,
            "simulated": self.dataset.is_simulated,
            "object_error": self.object_error,
            "object_interval": self.object_interval,
            "category_error": self.category_error,
            "category_interval": self.category_interval,
            "named_rightly": self.named_rightly,
            "strangers_named": self.strangers_named,
            "length": self.recipe.length,
            "seconds": self.seconds,
            "seconds_per_cloud": self.seconds_per_cloud,
            "folds": [
                {"split": fold.split, "object_error": objects, "category_error": categories}
                for fold, objects, categories in zip(self.folds, *errors, strict=True)
            ],
        }

    def __repr__(self) -> str:
        return (
            f"{self.descriptor}: object error {self.object_error:.1f}%, "
            f"category error {self.category_error:.1f}% ({self.split})"
        )

    def _verdicts(self, limits: np.ndarray) -> tuple[Floats, Floats]:
        labels = self.dataset.object_labels
        right = [np.where(fold.wrong(labels), -np.inf, fold.log_odds) for fold in self.folds]
        named, strangers = (
            100 * np.mean([(odds[:, None] >= limits).mean(axis=0) for odds in folds], axis=0)
            for folds in (right, [fold.stranger_log_odds for fold in self.folds])
        )
        return named, strangers

    def _errors(self, labels: Indices) -> list[float]:
        return [100 * float(fold.wrong(labels).mean()) for fold in self.folds]

    def _interval(self, labels: Indices) -> tuple[float, float]:
        """95%, by resampling whole objects, since an object's frames fail together. Never
        narrower than Wilson's interval, which stays honest when nothing failed."""
        objects = np.concatenate([self.dataset.object_labels[fold.queries] for fold in self.folds])
        wrong = np.concatenate([fold.wrong(labels) for fold in self.folds])
        asked, failed = np.bincount(objects), np.bincount(objects, wrong)
        tested = np.unique(objects)
        drawn = np.random.default_rng(0).choice(tested, (_RESAMPLES, len(tested)))
        low, high = np.quantile(failed[drawn].sum(1) / asked[drawn].sum(1), [0.025, 0.975])

        count, rate, z = len(wrong), np.mean(self._errors(labels)) / 100, 1.96
        centre = (count * rate + z**2 / 2) / (count + z**2)
        half = z * np.sqrt(count * rate * (1 - rate) + z**2 / 4) / (count + z**2)
        return 100 * max(float(min(low, centre - half)), 0), 100 * float(max(high, centre + half))


def evaluate_recipe(
    recipe: Recipe, dataset: Dataset, splits: Sequence[Split], source: SignatureSource
) -> Evaluation:
    """With nothing held out, each training view is matched against the other groups instead."""
    started = time.perf_counter()
    trials = _trials(dataset, splits)
    plain = source.signatures(recipe)
    teaching = np.unique(np.concatenate([trial.gallery for _, trial in trials]))
    augmented = np.zeros((recipe.metric.copies, *plain.values.shape), np.float32)
    for number, copy in enumerate(augmented, start=1):
        copy[teaching] = source.signatures(recipe, teaching, number).values

    signatures, labels = [plain.values, *augmented], dataset.object_labels
    background = background_for(recipe, source.workers, source.cache)

    def ask(trial: Trial) -> Matches:
        """The nearest object's column, for each query."""
        known = Classifier.fit(
            recipe, signatures, labels, trial.gallery, plain.appearances, background
        )

        def best(rows: Sequence[int]) -> list[np.ndarray]:
            matches = known.match(plain.values[rows], plain.appearances[rows])
            return [part[np.arange(len(rows)), matches.best] for part in matches]

        found = source.workers.map_here(best, chunked(trial.queries.tolist(), _QUERY_CHUNK))
        return Matches(*map(np.concatenate, zip(*found, strict=True)))

    folds = []
    for name, trial in trials:
        distances, views, odds = ask(trial)
        strangers = [ask(one).log_odds for one in _stranger_trials(dataset, trial) if background]
        folds.append(
            Fold(
                name, trial.queries, views, distances, odds, np.concatenate([odds[:0], *strangers])
            )
        )
    seconds = time.perf_counter() - started
    return Evaluation(recipe, dataset, tuple(folds), seconds, float(plain.seconds.mean()))


def _stranger_trials(dataset: Dataset, trial: Trial) -> list[Trial]:
    """Whole categories are left out where there are several: a twin is no stranger."""
    kinds = dataset.category_labels if len(dataset.categories) > 1 else dataset.object_labels
    queries, gallery = (kinds[rows] % STRANGER_FOLDS for rows in trial)
    trials = (
        Trial(trial.queries[queries == n], trial.gallery[gallery != n]) for n in np.unique(queries)
    )
    return [one.asking_at_most(MAX_STRANGERS) for one in trials if len(one.gallery)]


def _in_turn(splits: list[str]) -> str:
    if len(set(splits)) > 1 and all(name.startswith("recording") for name in splits):
        return "each recording held out in turn"
    return f"mean over {len(splits)} folds; {'; '.join(dict.fromkeys(splits))}"


def require_two_objects(dataset: Dataset) -> None:
    if len(dataset.objects) < 2:
        raise InputError(
            f"{dataset.name} holds one object, {dataset.objects[0]!r}, and telling objects apart "
            "takes two; give the folder above it, or name the `layout=`"
        )


def _trials(dataset: Dataset, splits: Sequence[Split]) -> list[tuple[str, Trial]]:
    require_two_objects(dataset)
    trials = [(split.name, Trial(split.test, split.train)) for split in splits if len(split.test)]
    name, train = "nothing held out: each group of views against the others", splits[0].train
    trials = trials or [
        (name, Trial(train[queries], train[gallery]))
        for queries, gallery in trials_across_groups(splits[0].groups)
    ]
    if not trials:
        raise InputError(f"no object in {dataset.name} has the 3 views that testing takes")
    return trials
