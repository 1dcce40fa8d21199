"""Finds each query's nearest gallery view, object by object."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pcl_ga._native.distances import nearest_per_object
from pcl_ga.core.cloud import Floats, Indices
from pcl_ga.descriptors import Recipe
from pcl_ga.recognition.background import Background
from pcl_ga.recognition.metric import Metric, metric_type


class ObjectDistances(NamedTuple):
    object_distances: Floats
    """(queries, objects); infinite for an object with no gallery view"""
    object_rows: Indices
    """(queries, objects): the gallery row at that distance"""

    @property
    def distances(self) -> Floats:
        return self.object_distances.min(axis=1)

    @property
    def rows(self) -> Indices:
        """Each query's nearest gallery row. Ties go to the first."""
        nearest = self.object_distances == self.distances[:, None]
        return np.where(nearest, self.object_rows, np.iinfo(np.int32).max).min(axis=1)


@dataclass(frozen=True)
class Matcher:
    distance: str
    metric: Metric
    embedded: Floats
    labels: Indices
    object_count: int

    @classmethod
    def fit(
        cls,
        recipe: Recipe,
        augmented: Sequence[Floats],
        labels: Indices,
        rows: Indices | None = None,
        background: Background | None = None,
    ) -> Matcher:
        """`augmented` holds the views' signatures, then their variations'. Only `rows` are used."""
        chosen = slice(None) if rows is None else rows
        gallery = [signatures[chosen] for signatures in augmented[: 1 + recipe.metric.copies]]
        metric = metric_type(recipe).fit(recipe, gallery, labels[chosen], background)
        embedded = metric.embed(gallery[0])
        return cls(recipe.metric.distance, metric, embedded, labels[chosen], int(labels.max()) + 1)

    def match(self, signatures: Floats) -> ObjectDistances:
        return self.nearest(self.metric.embed(signatures))

    def nearest(self, embedded: Floats) -> ObjectDistances:
        labels = self.labels.astype(np.int32, copy=False)
        return ObjectDistances(
            *nearest_per_object(self.distance, embedded, self.embedded, labels, self.object_count)
        )
