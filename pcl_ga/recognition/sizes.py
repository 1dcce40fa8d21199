"""A view can be smaller than its object, but not larger.

Signatures change slowly with size, so a large bowl comes near a small one.
"""

from __future__ import annotations

import numpy as np

from pcl_ga.core.cloud import Cloud, Floats, Indices

MAX_GROWTH = 1.2  # of real views, over the largest in one recording of their object
OVERSIZE_FACTOR = 2


def size_of(view: Cloud) -> float:
    """The RMS distance from the centroid."""
    return float(np.sqrt(np.ascontiguousarray(view.points.T).var(axis=1).sum()))


def largest_sizes(sizes: Floats, labels: Indices) -> Floats:
    """Of each object's views."""
    largest = np.zeros(labels.max() + 1, np.float32)
    np.maximum.at(largest, labels, sizes)
    return largest


def with_doubt_of_size(distances: Floats, view: Cloud, largest: Floats) -> Floats:
    """The distances to the objects, raised for those that the view is too large for."""
    return np.where(size_of(view) > MAX_GROWTH * largest, OVERSIZE_FACTOR * distances, distances)
