"""The closed surface where a grid of values passes zero, by surface nets (Gibson, 1998)."""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from pcl_ga.core.cloud import Floats, Mask


def isosurface(values: Floats) -> tuple[Floats, NDArray[np.int32]]:
    """Vertices, in grid steps, and outward triangles around what is negative. Each edge has two.

    >>> [len(array) for array in isosurface(-np.ones((1, 1, 1), np.float32))]
    [8, 12]
    """
    values = np.pad(values, 1, constant_values=np.abs(values).max())
    inside = _without_pinches(values < 0)
    values = np.where(inside, np.minimum(values, -1e-6), values)
    steps, quads, crossings = np.eye(3, dtype=int), [], []
    for axis in range(3):
        starts = np.argwhere(np.diff(inside, axis=axis))
        first, second = values[*starts.T], values[*(starts + steps[axis]).T]
        crossings.append(starts + (first / (first - second))[:, None] * steps[axis])
        right, up = steps[(axis + 1) % 3], steps[(axis + 2) % 3]
        cells = starts[:, None] - [0 * up, right, right + up, up]
        numbers = np.ravel_multi_index(tuple(cells.T), values.shape).T
        quads.append(np.where(first[:, None] < 0, numbers, numbers[:, ::-1]))
    # A cell's vertex is the mean of the crossings on its edges.
    corners = np.unique(np.concatenate(quads), return_inverse=True)[1].ravel()
    sums = [np.bincount(corners, along.repeat(4)) for along in np.concatenate(crossings).T]
    vertices = np.column_stack(sums) / np.bincount(corners)[:, None] - 1
    faces = corners.reshape(-1, 4)[:, [[0, 1, 2], [0, 2, 3]]].reshape(-1, 3)
    return vertices.astype(np.float32), faces.astype(np.int32)


def _without_pinches(inside: Mask) -> Mask:
    """Fills each square whose diagonals are inside and outside, where four faces would meet."""
    count = -1
    while count != (count := int(inside.sum())):
        for axes in combinations(range(3), 2):
            grid = np.moveaxis(inside, axes, (0, 1))
            a, b, c, d = grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]
            is_pinch = (a == c) & (b == d) & (a != b)
            for corner in (a, b, c, d):
                corner |= is_pinch
    return inside
