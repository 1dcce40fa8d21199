"""How well objects were found and named in frames with masks, boxes or clicks."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from pcl_ga.core.cloud import Mask
from pcl_ga.datasets.labels import Label, LabelledFrame, Shape
from pcl_ga.detection.results import Detection


class Outcome(NamedTuple):
    """Of a label on one of the gallery's objects."""

    frame: LabelledFrame
    label: Label
    detection: Detection | None
    """What lies on it: one of its name, if there is one"""

    @property
    def is_right(self) -> bool:
        return self.detection is not None and self.detection.object == self.label.object


@dataclass(frozen=True, eq=False)
class FrameNames:
    frame: LabelledFrame
    outcomes: tuple[Outcome, ...]
    false: tuple[Detection, ...]
    """Names that lie on another thing's label, or on none"""
    seconds: float = 0


@dataclass(frozen=True, eq=False, repr=False)
class LabelScores:
    """The result of `score` on labelled frames. Shares are percentages, and None where there is
    nothing to count.

    A name is right if it lies on a label with that name, and is the surest there.
    """

    frames: tuple[FrameNames, ...]

    @property
    def outcomes(self) -> list[Outcome]:
        return [one for frame in self.frames for one in frame.outcomes]

    @property
    def right(self) -> int:
        return sum(one.is_right for one in self.outcomes)

    @property
    def false(self) -> int:
        return sum(len(frame.false) for frame in self.frames)

    @property
    def recall(self) -> float | None:
        """Of the labelled objects that the gallery knows."""
        return _counts(self.frames)["recall"]

    @property
    def precision(self) -> float | None:
        return _counts(self.frames)["precision"]

    def by_object(self) -> dict[str, dict[str, Any]]:
        names = {one.label.object for one in self.outcomes}
        names |= {str(one.object) for frame in self.frames for one in frame.false}
        return {name: _counts(self.frames, name) for name in sorted(names)}

    def to_dict(self) -> dict[str, Any]:
        return {
            "frames": len(self.frames),
            **_counts(self.frames),
            "seconds": float(np.median([frame.seconds for frame in self.frames])),
            "by_object": self.by_object(),
        }

    def __str__(self) -> str:
        return f"{self.right} of {len(self.outcomes)} named, {self.false} false"

    def __repr__(self) -> str:
        return f"<LabelScores of {len(self.frames):,} frames: {self}>"


def score_names(
    frame: LabelledFrame, shape: Shape, detections: Iterable[Detection], known: Container[str]
) -> FrameNames:
    """For a frame of that `shape`. Labels of objects that are not `known` count as strangers."""
    named = [replace(one, cloud=None, model=None) for one in detections if one.object]
    named.sort(key=lambda one: -one.confidence)
    labels = [label for label in frame.labels if label.object in known]
    regions = [label.draw(shape) for label in labels]
    found: dict[int, Detection] = {}
    misnamed: dict[int, Detection] = {}
    false = []
    for one in named:
        mask = one.mask
        under = [n for n, label in enumerate(labels) if lies_on(mask, label, regions[n])]
        if own := [n for n in under if labels[n].object == one.object and n not in found]:
            found[max(own, key=lambda n: _overlap(mask, regions[n]))] = one
        else:
            false.append(one)
            misnamed = dict.fromkeys(under, one) | misnamed
    outcomes = (Outcome(frame, label, (misnamed | found).get(n)) for n, label in enumerate(labels))
    return FrameNames(frame, tuple(outcomes), tuple(false))


def lies_on(mask: Mask | None, label: Label, region: Mask) -> bool:
    """Whether it touches a click, or has most of its pixels in a box, or the smaller of it and a
    mask lies mostly in the other. It must not be a mere speck of that, nor that of it."""
    if mask is None or not (shared := np.count_nonzero(mask & region)):
        return False
    own, theirs = np.count_nonzero(mask), np.count_nonzero(region)
    if label.kind == "mask":
        return bool(2 * shared > min(own, theirs) and 5 * shared > max(own, theirs))
    return bool(label.kind == "click" or 2 * shared > own)


def _overlap(mask: Mask | None, region: Mask) -> float:
    return 0 if mask is None else float((mask & region).sum() / (mask | region).sum())


def _counts(frames: Sequence[FrameNames], name: str | None = None) -> dict[str, Any]:
    outcomes = [x for frame in frames for x in frame.outcomes if name in (None, x.label.object)]
    false = sum(name in (None, one.object) for frame in frames for one in frame.false)
    right = sum(one.is_right for one in outcomes)
    return {
        "objects": len(outcomes),
        "named": right,
        "false": false,
        "recall": 100 * right / len(outcomes) if outcomes else None,
        "precision": 100 * right / (right + false) if right + false else None,
    }
