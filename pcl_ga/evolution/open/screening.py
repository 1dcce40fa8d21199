"""A quick guess at what a block would add to a recipe, which guides mutation.

Fitting a gallery takes a hundred times as long, so blind mutation would try too few blocks.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pcl_ga.core.cloud import Floats, Indices
from pcl_ga.recognition.metric import discriminants, roots, within_scatter

SHRINKAGE = 0.1
NOISE = 0.3  # for each cell, the squared distance below which views count as alike

type Gains = Mapping[int, float]
"""By the blocks' codes"""


class Triplets(NamedTuple):
    """A recipe's queries, each with the nearest views of its own object and of the best other."""

    queries: Indices
    own: Indices
    other: Indices
    weights: Floats
    """A row for the queries as they are, and one for their variations, like `own` and `other`.
    The nearer that the recipe comes to a wrong name, the more."""


def block_gain(values: Floats, labels: Indices, gallery: Indices, triplets: Triplets) -> float:
    """From −1 to 1: how much nearer than the other view the block puts a query's own.

    `values` is (versions, views, cells). The first is as they are; the last, variations.
    """
    versions = roots(values)
    taught = versions[:-1, gallery].reshape(-1, values.shape[2])
    scatter, means = within_scatter(taught, np.tile(labels[gallery], len(versions) - 1))
    whitened = versions[[0, -1]] @ discriminants(scatter, means - means.mean(axis=0), SHRINKAGE)
    own, other = (
        np.square(whitened[:, triplets.queries] - whitened[0, views]).sum(axis=2)
        + NOISE * values.shape[2]
        for views in (triplets.own, triplets.other)
    )
    return float(np.average(np.tanh(np.log(other / own)), weights=triplets.weights + 1e-9))
