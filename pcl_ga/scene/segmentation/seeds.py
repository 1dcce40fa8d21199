"""From the places that a user names to points of a cloud."""

import numpy as np
from numpy.typing import ArrayLike

from pcl_ga.core.cloud import Cloud, Doubles, Indices
from pcl_ga.core.geometry import KdTree
from pcl_ga.errors import InputError

MAX_GAP = 0.05  # metres between a seed and the cloud


def seed_rows(cloud: Cloud, seeds: ArrayLike) -> Indices:
    """The cloud's point for each seed: (x, y, z) in metres, or the pixel (column, row)."""
    try:
        places = np.atleast_2d(np.asarray(seeds, np.float64))
    except (TypeError, ValueError) as error:
        raise InputError(f"seeds must be rows of numbers, all of one length: {error}") from error
    if places.shape[1:] not in ((2,), (3,)) or len(places) == 0 or not np.isfinite(places).all():
        raise InputError("give one or more seeds, as finite (x, y, z) or as pixels (column, row)")
    return _at_pixels(cloud, places) if places.shape[1] == 2 else _nearest(cloud, places)


def _nearest(cloud: Cloud, places: Doubles) -> Indices:
    rows, squared_gaps = KdTree(cloud.points).nearest(places)
    gap = np.sqrt(squared_gaps.max())
    if gap > MAX_GAP:
        raise InputError(
            f"{cloud.name}: the seed {places[squared_gaps.argmax()].tolist()} is {gap:.2f} m "
            "from the nearest point; give seeds on a surface, in metres"
        )
    return rows[:, 0]


def _at_pixels(cloud: Cloud, pixels: Doubles) -> Indices:
    if not cloud.is_organized:
        raise InputError(f"{cloud.name} is not organized, so has no pixels; give seeds as x, y, z")
    height, width = cloud.source_shape
    if not ((pixels >= 0) & (pixels < (width, height))).all():
        raise InputError(
            f"{cloud.name}: a seed is outside its {width} × {height} pixels; give (column, row)"
        )
    columns, lines = pixels.astype(int).T
    rows = cloud.scatter(np.arange(len(cloud), dtype=np.int32), -1)[lines, columns]
    if rows.min() < 0:
        empty = rows.argmin()
        raise InputError(
            f"{cloud.name} has no reading at the pixel ({columns[empty]}, {lines[empty]}); "
            "move that seed"
        )
    return rows
