"""Metrics: fitted on a gallery, each maps signatures to rows that one plain distance compares."""

from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from pcl_ga._native.distances import ROW_MULTIPLE
from pcl_ga.core.cloud import Floats, Indices
from pcl_ga.core.transforms import unit
from pcl_ga.descriptors import Recipe
from pcl_ga.recognition.background import CLUTTER, Background

MAX_DIRECTIONS = 256  # bounds the time to search a large gallery
GALLERY_SHARE, VIEWS_FOR_HALF_SHARE = 0.8, 50
_scatters: WeakKeyDictionary[Background, tuple[Floats, Floats]] = WeakKeyDictionary()


@dataclass(frozen=True)
class FixedMetric:
    """χ² or L1. Both scale with their arguments, so the weights go into the rows."""

    weights: Floats
    used: Indices
    """The columns that some gallery view fills. The others count as much in one sum."""

    @classmethod
    def fit(
        cls,
        recipe: Recipe,
        augmented: Sequence[Floats],
        labels: Indices,
        _: Background | None = None,
    ) -> FixedMetric:
        return cls(recipe.column_weights, _used_columns(recipe, augmented))

    def embed(self, signatures: Floats) -> Floats:
        weighted = signatures * self.weights
        unused = np.abs(np.delete(weighted, self.used, axis=1)).sum(axis=1)
        return padded(weighted[:, self.used], unused)


@dataclass(frozen=True)
class LearntMetric:
    """Shrinkage LDA on square roots, over the gallery's objects and the background's together.

    The distance is the chord between two views' directions from the background's centre.
    """

    centre: Floats
    projection: Floats

    @classmethod
    def fit(
        cls,
        recipe: Recipe,
        augmented: Sequence[Floats],
        labels: Indices,
        background: Background | None = None,
    ) -> LearntMetric:
        weights = recipe.column_weights
        scatter, means = within_scatter(
            roots(np.concatenate(augmented)), np.tile(labels, len(augmented))
        )
        other_scatter, centre = scatter, means.mean(axis=0)
        if background:
            other_scatter, others = _background_scatter(background)
            centre, means = others.mean(axis=0), np.vstack([means, others])
        pooled = pooled_scatter(scatter, other_scatter, len(labels)) * np.outer(weights, weights)
        projection = discriminants(pooled, (means - centre) * weights, recipe.metric.shrinkage)
        return cls(centre, weights[:, None] * projection)

    def embed(self, signatures: Floats) -> Floats:
        along = unit((roots(signatures) - self.centre) @ self.projection)
        return padded(along)


Metric = FixedMetric | LearntMetric


def metric_type(recipe: Recipe) -> type[Metric]:
    return LearntMetric if recipe.metric.distance == "learnt" else FixedMetric


def _used_columns(recipe: Recipe, augmented: Sequence[Floats]) -> Indices:
    filled = np.any([signatures.any(axis=0) for signatures in augmented], axis=0)
    weighted = recipe.column_weights > 0
    return np.flatnonzero(filled & weighted if (filled & weighted).any() else weighted)


def roots(signatures: Floats) -> Floats:
    if signatures.min(initial=0) == 0:  # as of all histograms, and several times as quick
        return np.sqrt(signatures)
    return np.copysign(np.sqrt(np.abs(signatures)), signatures)


def within_scatter(rows: Floats, labels: Indices) -> tuple[Floats, Floats]:
    """The covariance of the rows about their own object's mean, and those means."""
    order = np.argsort(labels, kind="stable")
    parts = np.split(offsets := rows[order], np.unique(labels[order], return_index=True)[1][1:])
    means = np.stack([part.mean(axis=0) for part in parts])
    for part, mean in zip(parts, means, strict=True):
        part -= mean
    return offsets.T @ offsets / max(len(rows) - len(means), 1), means


def pooled_scatter(gallery: Floats, background: Floats, views: int) -> Floats:
    """The more `views` a gallery has, the more its own scatter counts."""
    share = GALLERY_SHARE * views / (views + VIEWS_FOR_HALF_SHARE)
    return share * gallery + (1 - share) * background


def discriminants(scatter: np.ndarray, means: Floats, shrinkage: float) -> Floats:
    """As columns, the directions that whiten the `scatter`, and in which centred `means` spread.

    It reads the scatter's lower triangle, and overwrites it.
    """
    from scipy.linalg import cho_factor, cho_solve

    variance = max(float(scatter.trace()), 1e-4 * float(means.var(axis=0).sum()), 1e-10)
    # Mostly towards the diagonal: a plain ridge lets noisy values drown precise ones.
    diagonal = np.diag_indices_from(scatter)
    scatter[diagonal] += shrinkage * (scatter[diagonal] + 0.1 * variance / len(scatter))
    factor = cho_factor(scatter.T, overwrite_a=True, check_finite=False)
    duals = cho_solve(factor, means.T, check_finite=False)
    spreads, mixtures = np.linalg.eigh((means @ duals).astype(np.float64))
    leading = np.flatnonzero(spreads > 1e-5 * max(spreads[-1], 1e-20))[-MAX_DIRECTIONS:]
    return duals @ (mixtures[:, leading] / np.sqrt(spreads[leading])).astype(np.float32)


def padded(*columns: np.ndarray) -> Floats:
    """Side by side, and as wide as the native search needs."""
    joined = np.column_stack(columns)
    rows = np.zeros(
        (len(joined), max(-(-joined.shape[1] // ROW_MULTIPLE), 1) * ROW_MULTIPLE), np.float32
    )
    rows[:, : joined.shape[1]] = joined
    return rows


def _background_scatter(background: Background) -> tuple[Floats, Floats]:
    if background not in _scatters:
        rows, labels = background.signatures, background.labels
        _scatters[background] = within_scatter(
            roots(rows[labels != CLUTTER]), labels[labels != CLUTTER]
        )
    return _scatters[background]
