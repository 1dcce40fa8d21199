"""Weighs a view against each object of a gallery, and against all else that it might be."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcl_ga._native.distances import nearest_per_object
from pcl_ga.core.cloud import Floats, Indices
from pcl_ga.descriptors import Recipe
from pcl_ga.descriptors.appearance import CHROMA, EXTENTS, LIGHTNESS
from pcl_ga.descriptors.recipe import Appearance
from pcl_ga.recognition import verdict
from pcl_ga.recognition.background import Background
from pcl_ga.recognition.metric import Metric, metric_type, padded
from pcl_ga.recognition.verdict import TOLERANCES, WEIGHTS, Cues
from pcl_ga.store.files import Arrays, StoredFile


class Matches(NamedTuple):
    """Each is (queries, objects)."""

    distances: Floats
    """What ranks the objects: χ² or L1 itself or, under the learnt metric, the odds from 0 to 2"""
    views: Indices
    """The object's nearest view"""
    log_odds: Floats
    """That the query shows this object rather than a stranger; NaN without a background"""

    @property
    def best(self) -> Indices:
        """Each query's nearest object. Ties go to the first view."""
        is_nearest = self.distances == self.distances.min(axis=1, keepdims=True)
        return np.where(is_nearest, self.views, np.iinfo(np.int32).max).argmin(axis=1)

    @property
    def confidences(self) -> Floats:
        return verdict.confidences(self.log_odds)


@dataclass(frozen=True)
class Classifier:
    distance: str
    metric: Metric
    object_count: int
    embedded: Floats
    """The views that it was fitted on, under the metric"""
    labels: NDArray[np.int32]
    rows: Indices
    """Their places among the views that were offered"""
    appearances: Floats
    """Without colour where the recipe reads none"""
    cohort: Floats
    """The background's views under a learnt metric. A fixed one has long rows, so it keeps one
    number: the usual distance to them. Empty without a background."""
    ranking: tuple[Appearance, ...]
    """What ranks the objects besides the signature"""
    caution: float

    @classmethod
    def fit(
        cls,
        recipe: Recipe,
        augmented: Sequence[Floats],
        labels: Indices,
        rows: Indices | None = None,
        appearances: Floats | None = None,
        background: Background | None = None,
    ) -> Classifier:
        """`augmented` holds the views' signatures, then their variations'. Only `rows` are used.

        Without `appearances`, it can only tell what is `nearest`.
        """
        kind, rows = recipe.metric.distance, np.arange(len(labels)) if rows is None else rows
        gallery = [signatures[rows] for signatures in augmented[: 1 + recipe.metric.copies]]
        metric = metric_type(recipe).fit(recipe, gallery, labels[rows], background)
        embedded = metric.embed(gallery[0])
        cohort = metric.embed(background.cohort) if background else _NOTHING
        if background and kind != "learnt":
            some = embedded[:: 1 + len(rows) // 100].copy()
            cohort = np.median(_cohort_distances(kind, some, cohort), keepdims=True)[0]
        columns = slice(None) if recipe.needs_color else EXTENTS
        seen = _NOTHING if appearances is None else appearances[rows, columns]
        known = embedded, labels[rows].astype(np.int32), rows, seen, cohort
        return cls(
            kind, metric, int(labels.max()) + 1, *known, recipe.appearance, recipe.metric.caution
        )

    def nearest(self, signatures: Floats) -> Matches:
        """By the metric alone, and so without odds."""
        distances, views = self._nearest(self.metric.embed(signatures))
        return Matches(distances, self.rows[views], np.full_like(distances, np.nan))

    def match(self, signatures: Floats, appearances: Floats, *, hidden: bool = False) -> Matches:
        """`hidden` says that the views may show only a part of their objects."""
        distances, views, cues = self.cues(signatures, appearances, hidden=hidden)
        odds = verdict.log_odds(cues, self.ranking) - self.caution
        if self.reports_odds:
            distances = np.where(views < 0, np.inf, verdict.as_distances(odds))
        elif self.ranking:
            logarithms = verdict.appearance_odds(cues, self.ranking) / WEIGHTS.distance
            distances = distances * np.exp(np.minimum(logarithms, 30) * _power(self.distance))
        return Matches(distances, self.rows[views], odds)

    def cues(
        self, signatures: Floats, appearances: Floats, *, hidden: bool = False
    ) -> tuple[Floats, Indices, Cues]:
        """With each object's distance under the metric, and its nearest row."""
        kind, embedded = self.distance, self.metric.embed(signatures)
        distances, views = self._nearest(embedded)
        logarithms = _logarithm(kind, distances)
        if self.reports_odds:
            cohort: Floats | float = _cohort_distances(kind, embedded, self.cohort)
        else:
            logarithms, cohort = logarithms - self._fixed_unit, 0

        def gaps(part: str, columns: slice) -> Floats:
            """To the object's view that comes nearest in that."""
            if self.appearances.shape[1] < columns.stop:
                return np.zeros(1, np.float32)
            labels, count = self.labels, self.object_count
            ours, theirs = padded(appearances[:, columns]), self._padded[part]
            return np.minimum(nearest_per_object("learnt", ours, theirs, labels, count)[0], 10)

        extent, chroma, lightness = (gaps(*part) for part in _PARTS.items())
        cues = Cues(
            constant=1,
            distance=logarithms,
            cohort=cohort,
            views=self._log_views,
            extent=_bounded(extent, TOLERANCES.extent).clip(
                max=verdict.HIDDEN_EXTENT if hidden else 1
            ),
            chroma=_bounded(chroma, TOLERANCES.chroma),
            lightness=_bounded(lightness, TOLERANCES.lightness),
            oversize=np.maximum(_size(appearances)[:, None] - self._largest - TOLERANCES.growth, 0),
            repaint=np.maximum(chroma - TOLERANCES.most_chroma, 0)
            + np.maximum(lightness - TOLERANCES.most_lightness, 0),
        )
        return distances, views, cues

    @property
    def reports_odds(self) -> bool:
        """Whether its distances stand for the odds."""
        return self.cohort.ndim == 2

    @property
    def threshold(self) -> float:
        """The distance past which nothing is named."""
        if not self.cohort.size:
            return np.inf
        if self.reports_odds:
            return 1.0
        logarithm = (verdict.NAMING_LOG_ODDS - WEIGHTS.constant) / WEIGHTS.distance
        logarithm += self._fixed_unit
        return float(np.exp(logarithm * _power(self.distance)))

    def to_arrays(self, group: str) -> Arrays:
        return {
            **{f"{group}/metric/{name}": array for name, array in vars(self.metric).items()},
            **{f"{group}/{name}": getattr(self, field) for field, name in _STORED.items()},
        }

    @classmethod
    def read(cls, file: StoredFile, group: str, recipe: Recipe, object_count: int) -> Classifier:
        kind = metric_type(recipe)
        metric = kind(*(file.read(f"{group}/metric/{field.name}") for field in fields(kind)))
        known = {field: file.read(f"{group}/{name}") for field, name in _STORED.items()}
        return cls(
            recipe.metric.distance,
            metric,
            object_count,
            **known,
            ranking=recipe.appearance,
            caution=recipe.metric.caution,
        )

    def _nearest(self, embedded: Floats) -> tuple[Floats, Indices]:
        known = self.embedded, self.labels, self.object_count
        return nearest_per_object(self.distance, embedded, *known)

    @property
    def _fixed_unit(self) -> float:
        """The logarithm of the χ² or L1 distance that says as much as a chord of 1."""
        return float(self.cohort[0]) + verdict.FIXED_METRIC_SHIFT if self.cohort.size else np.nan

    @cached_property
    def _padded(self) -> dict[str, Floats]:
        return {part: padded(self.appearances[:, columns]) for part, columns in _PARTS.items()}

    @cached_property
    def _log_views(self) -> Floats:
        counts = np.bincount(self.labels, minlength=self.object_count)
        return np.log(counts.clip(1, verdict.MAX_VIEWS), dtype=np.float32)

    @cached_property
    def _largest(self) -> Floats:
        largest = np.full(self.object_count, -10, np.float32)
        np.maximum.at(largest, self.labels, _size(self.appearances))
        return largest


_NOTHING = np.empty(0, np.float32)
_STORED = {
    "embedded": "rows",
    "labels": "object",
    "rows": "view",
    "appearances": "appearance",
    "cohort": "cohort",
}
_PARTS = {"extent": EXTENTS, "chroma": CHROMA, "lightness": LIGHTNESS}


def _cohort_distances(kind: str, queries: Floats, cohort: Floats) -> Floats:
    """(queries, 1): the mean logarithm of the distances to the nearest of the cohort."""
    each = np.arange(len(cohort), dtype=np.int32)
    distances, _ = nearest_per_object(kind, queries, cohort, each, len(cohort))
    count = max(round(verdict.COHORT_SHARE * len(cohort)), 1)
    nearest = np.partition(distances, count - 1, axis=1)[:, :count]
    return _logarithm(kind, nearest).mean(axis=1, keepdims=True)


def _power(kind: str) -> int:
    """χ² grows as the square of the other distances."""
    return 2 if kind == "chi2" else 1


def _logarithm(kind: str, distances: Floats) -> NDArray[Any]:
    return np.log(np.maximum(distances, 1e-9)) / _power(kind)


def _bounded(gaps: Floats, tolerance: float) -> NDArray[Any]:
    return np.square(gaps) / (np.square(gaps) + tolerance**2)


def _size(appearances: Floats) -> NDArray[Any]:
    return np.logaddexp(*(2 * appearances[:, EXTENTS].T)) / 2
