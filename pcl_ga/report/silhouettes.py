"""The outline of an object in a picture."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from pcl_ga.core.transforms import Vectors


def outline(pixels: Vectors, shape: tuple[int, ...], width: int) -> np.ndarray:
    """A mask of the rim of the area that scattered points cover."""
    mask = np.zeros(shape[:2], bool)
    columns, rows = pixels[((pixels >= 0) & (pixels < mask.shape[::-1])).all(axis=1)].astype(int).T
    if len(rows):
        mask[rows, columns] = True
        gap = 3 + 2 * int(1.5 * np.sqrt(np.ptp(rows) * np.ptp(columns) / len(rows)))
        area = mask[
            max(rows.min() - gap, 0) : rows.max() + gap,
            max(columns.min() - gap, 0) : columns.max() + gap,
        ]
        closed = ndimage.minimum_filter(ndimage.maximum_filter(area, gap), gap)
        filled = ndimage.binary_fill_holes(closed)
        area[:] = filled & ~ndimage.binary_erosion(filled, iterations=width)
    return mask
