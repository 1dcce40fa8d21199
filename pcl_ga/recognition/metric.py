"""Metrics: fitted on a gallery, each maps signatures to rows that one plain distance compares."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pcl_ga._native.distances import ROW_MULTIPLE
from pcl_ga.core.cloud import Floats, Indices
from pcl_ga.core.transforms import norms, unit
from pcl_ga.descriptors import Recipe

MAX_DIRECTIONS = 95  # bounds the time to search a large gallery
NOVELTY_WEIGHT = 0.3


@dataclass(frozen=True)
class FixedMetric:
    """χ² or L1. Both scale with their arguments, so the weights go into the rows."""

    weights: Floats
    used: Indices
    """The columns that some gallery view fills. The others count as much in one sum."""

    @classmethod
    def fit(cls, recipe: Recipe, augmented: Sequence[Floats], labels: Indices) -> FixedMetric:
        return cls(recipe.column_weights, _used_columns(recipe, augmented))

    def embed(self, signatures: Floats) -> Floats:
        weighted = signatures * self.weights
        unused = np.abs(np.delete(weighted, self.used, axis=1)).sum(axis=1)
        return _padded(weighted[:, self.used], unused)


@dataclass(frozen=True)
class LearntMetric:
    """Shrinkage LDA on square roots, then the chord between directions.

    LDA is blind to whatever doesn't tell the gallery's objects apart, which may be all that marks
    a stranger. So one more coordinate says how far a view lies from the span of those objects.
    """

    weights: Floats
    used: Indices
    centre: Floats
    projection: Floats
    span: Floats
    novelty_scale: Floats

    @classmethod
    def fit(cls, recipe: Recipe, augmented: Sequence[Floats], labels: Indices) -> LearntMetric:
        weights, used = recipe.column_weights, _used_columns(recipe, augmented)
        roots = np.concatenate([_roots(signatures, weights, used) for signatures in augmented])
        _, objects = np.unique(np.tile(labels, len(augmented)), return_inverse=True)
        means = np.stack([roots[objects == n].mean(axis=0) for n in range(objects.max() + 1)])
        centre = means.mean(axis=0)
        roots -= means[objects]
        means -= centre

        within = roots.T @ roots / len(roots)
        variance = max(float(within.trace()), 1e-4 * float(means.var(axis=0).sum()), 1e-10)
        within[np.diag_indices_from(within)] += recipe.metric.shrinkage * variance / len(within)
        projection = _leading_directions(np.linalg.solve(within, means.T), means)
        span = _leading_directions(means.T, means)

        radius = np.sqrt(np.square(means @ projection).sum(axis=1).mean()) or 1
        novelty_scale = np.array([NOVELTY_WEIGHT * radius / np.sqrt(variance)], np.float32)
        return cls(weights, used, centre, projection, span, novelty_scale)

    def embed(self, signatures: Floats) -> Floats:
        centred = _roots(signatures, self.weights, self.used)
        centred -= self.centre
        outside = norms(centred) ** 2 - norms(centred @ self.span) ** 2
        # One object gives no direction; then novelty alone decides.
        along = centred @ self.projection if self.projection.size else np.ones((len(centred), 1))
        rows = _padded(along, self.novelty_scale * np.sqrt(np.maximum(outside, 0)))
        return unit(rows)


Metric = FixedMetric | LearntMetric


def metric_type(recipe: Recipe) -> type[Metric]:
    return LearntMetric if recipe.metric.distance == "learnt" else FixedMetric


def _used_columns(recipe: Recipe, augmented: Sequence[Floats]) -> Indices:
    filled = np.any([signatures.any(axis=0) for signatures in augmented], axis=0)
    weighted = recipe.column_weights > 0
    return np.flatnonzero(filled & weighted if (filled & weighted).any() else weighted)


def _roots(signatures: Floats, weights: Floats, used: Indices) -> Floats:
    values = signatures.take(used, axis=1)
    return np.copysign(np.sqrt(np.abs(values)), values) * weights[used]


def _leading_directions(duals: Floats, means: Floats) -> Floats:
    """Given `duals` = A⁻¹ meansᵀ, the A-orthonormal directions in which the means spread most."""
    spreads, mixtures = np.linalg.eigh((means @ duals).astype(np.float64))
    count = min(len(means) - 1, MAX_DIRECTIONS, int(np.sum(spreads > 1e-6 * abs(spreads[-1]))))
    leading = np.arange(len(spreads) - count, len(spreads))
    return (duals @ (mixtures[:, leading] / np.sqrt(spreads[leading]))).astype(np.float32)


def _padded(columns: np.ndarray, last: np.ndarray) -> Floats:
    count, width = columns.shape
    rows = np.zeros((count, (width // ROW_MULTIPLE + 1) * ROW_MULTIPLE), np.float32)
    rows[:, :width], rows[:, width] = columns, last
    return rows
