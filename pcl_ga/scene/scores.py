"""How well found segments agree with true ones."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pcl_ga.errors import InputError

MIN_PART_POINTS = 500
FOUND_IOU = 0.75
MATCH_IOU = 0.5
MAX_PAIRS = 100_000_000  # true segments × found segments


@dataclass(frozen=True)
class Scores:
    """Of one scene, or of several added up. A share of nothing is NaN."""

    part_ious: tuple[float, ...] = ()
    """For each true object part, its best intersection over union with a found segment"""
    segment_ious: tuple[float, ...] = ()
    """For each found object segment, its best with a true object part"""
    stray_points: int = 0
    """Points outside the true segment that their found segment overlaps most"""
    points: int = 0

    def __add__(self, other: Scores) -> Scores:
        return Scores(
            self.part_ious + other.part_ious,
            self.segment_ious + other.segment_ious,
            self.stray_points + other.stray_points,
            self.points + other.points,
        )

    @property
    def mean_iou(self) -> float:
        return _mean(self.part_ious)

    @property
    def found_share(self) -> float:
        return _mean(iou >= FOUND_IOU for iou in self.part_ious)

    @property
    def unmatched_share(self) -> float:
        return _mean(iou < MATCH_IOU for iou in self.segment_ious)

    @property
    def under_segmentation_error(self) -> float:
        """As a share of the points."""
        return self.stray_points / self.points if self.points else np.nan


def score(
    found: ArrayLike,
    truth: ArrayLike,
    *,
    found_background: Iterable[int] = (),
    true_background: Iterable[int] = (),
    min_part_points: int = MIN_PART_POINTS,
) -> Scores:
    """Compare two labels per point. Points with the true label 0 have no reading, and don't count.

    >>> score([1, 1, 1, 2], [5, 5, 6, 6], min_part_points=1).part_ious[1]
    0.5
    """
    found, truth = np.ravel(found), np.ravel(truth)
    if found.shape != truth.shape:
        raise InputError(f"{len(found):,} found labels can't be scored by {len(truth):,} true ones")
    parts, part_of = np.unique(truth[truth != 0], return_inverse=True)
    segments, segment_of = np.unique(found[truth != 0], return_inverse=True)
    if len(parts) * len(segments) > MAX_PAIRS:
        raise InputError(f"{len(parts):,} true by {len(segments):,} found labels are too many")
    shared = np.bincount(
        part_of * len(segments) + segment_of, minlength=len(parts) * len(segments)
    ).reshape(len(parts), len(segments))
    part_sizes = shared.sum(axis=1)
    ious = shared / (part_sizes[:, None] + shared.sum(axis=0) - shared)

    of_objects = ~np.isin(parts, list(true_background))
    claimed = ~np.isin(segments, [0, *found_background])
    return Scores(
        tuple(ious[of_objects & (part_sizes >= min_part_points)].max(axis=1, initial=0).tolist()),
        tuple(ious[of_objects][:, claimed].max(axis=0, initial=0).tolist()),
        stray_points=len(part_of) - int(shared.max(axis=0, initial=0).sum()),
        points=len(part_of),
    )


def _mean(values: Iterable[float]) -> float:
    listed = list(values)
    return sum(listed) / len(listed) if listed else np.nan
