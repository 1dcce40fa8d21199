"""How well objects were found, named and placed in frames with true poses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pcl_ga.core.transforms import Poses
from pcl_ga.datasets.bop import BopFrame, BopModel, Instance

RIGHT_MSSD, RIGHT_ADD = 0.2, 0.1  # diameters
BOP_ERRORS = ("vsd", "mssd", "mspd")
VISIBILITY_BANDS = ((0.1, 0.3), (0.3, 0.5), (0.5, 0.8), (0.8, 1.0))


class Estimate(NamedTuple):
    object: str
    pose: Poses
    confidence: float


@dataclass(eq=False)
class Target:
    """A true object, and what was made of it."""

    frame: BopFrame
    instance: Instance
    object: str
    visible: float
    is_wanted: bool
    """Whether BOP asks for it"""
    is_known: bool
    """To the gallery"""
    estimate: Estimate | None
    """The one of its name that goes with it"""
    mssd: float
    add: float
    """In diameters, as `mssd` is; infinite without an estimate"""
    recalls: Mapping[str, float]
    """For each of `BOP_ERRORS`, the share of its thresholds at which BOP counts it as found"""
    taken_for: str | None = None
    """Another name that was reported in its place"""

    @property
    def is_right(self) -> bool:
        return self.mssd < RIGHT_MSSD

    @property
    def fault(self) -> str:
        if self.estimate is not None:
            return "wrong pose"
        return "not found" if self.taken_for is None else "wrong name"


@dataclass(frozen=True, eq=False)
class FrameScore:
    frame: BopFrame
    estimates: tuple[Estimate, ...]
    targets: tuple[Target, ...]
    seconds: float

    @property
    def false_estimates(self) -> list[Estimate]:
        right = {id(target.estimate) for target in self.targets if target.is_right}
        return [one for one in self.estimates if self.frame.has_truth and id(one) not in right]


@dataclass(frozen=True, eq=False, repr=False)
class SceneScores:
    """The result of `score`. Shares are percentages, and None where there is nothing to count.

    An estimate is right if it has the right name and an MSSD under 0.2 diameters.
    """

    frames: tuple[FrameScore, ...]
    models: Mapping[str, BopModel]
    """By their names in the gallery"""

    def targets(self, least: float = 0, most: float = 1) -> list[Target]:
        """The true objects to be found that show from `least` up to `most` of their outline."""
        wanted = (one for frame in self.frames for one in frame.targets if one.is_wanted)
        return [one for one in wanted if least <= min(one.visible, 0.9999) < most]

    @property
    def recall(self) -> float | None:
        """Of the targets that the gallery knows."""
        return summarize(self.targets())["recall"]

    @property
    def average_recall(self) -> float | None:
        """BOP's score: the mean of its recalls by VSD, MSSD and MSPD, over all targets."""
        return summarize(self.targets())["average_recall"]

    @property
    def precision(self) -> float | None:
        total = sum(len(one.estimates) for one in self.frames if one.frame.has_truth)
        false = sum(len(frame.false_estimates) for frame in self.frames)
        return 100 * (1 - false / total) if total else None

    def by_object(self) -> dict[str, dict[str, Any]]:
        grouped: dict[str, list[Target]] = {}
        for target in self.targets():
            grouped.setdefault(target.object, []).append(target)
        return {name: summarize(grouped[name]) for name in sorted(grouped)}

    def to_dict(self) -> dict[str, Any]:
        return {
            "frames": len(self.frames),
            **summarize(self.targets()),
            "precision": self.precision,
            "half_visible_recall": summarize(self.targets(0.5))["recall"],
            "seconds": float(np.median([frame.seconds for frame in self.frames])),
            "by_visibility": [
                {"visible": list(band), **summarize(self.targets(*band))}
                for band in VISIBILITY_BANDS
            ],
            "by_object": self.by_object(),
        }

    def bop_results(self) -> str:
        """The CSV text that BOP's toolkit and its online evaluation take."""
        lines = ["scene_id,im_id,obj_id,score,R,t,time"]
        for scored in self.frames:
            for name, pose, confidence in scored.estimates:
                if model := self.models.get(name):
                    parts = (pose[:3, :3].ravel(), 1000 * pose[:3, 3])
                    motion = [" ".join(f"{number:.8g}" for number in part) for part in parts]
                    ids = scored.frame.scene_id, scored.frame.image_id, model.id
                    cells = *ids, f"{confidence:.6g}", *motion, f"{scored.seconds:.4f}"
                    lines.append(",".join(map(str, cells)))
        return "\n".join(lines) + "\n"

    def __repr__(self) -> str:
        recall, precision = (
            f"{x:.1f}%" if x is not None else "-" for x in (self.recall, self.precision)
        )
        return (
            f"<SceneScores of {len(self.frames):,} frames: recall {recall}, precision {precision}>"
        )


def summarize(targets: Sequence[Target]) -> dict[str, Any]:
    """BOP's recalls count the objects that the gallery lacks as missed. Ours leave them out."""
    known = [one for one in targets if one.is_known]

    def percent(passes: list[Any]) -> float | None:
        return 100 * float(np.mean(passes)) if passes else None

    def median_metres(error: str) -> float | None:
        metres = [
            getattr(one, error) * one.instance.model.diameter for one in known if one.is_right
        ]
        return float(np.median(metres)) if metres else None

    return {
        "objects": len(known),
        "recall": percent([one.is_right for one in known]),
        "add_recall": percent([one.add < RIGHT_ADD for one in known]),
        "add": median_metres("add"),
        "mssd": median_metres("mssd"),
        "targets": len(targets),
        **{f"{key}_recall": percent([one.recalls[key] for one in targets]) for key in BOP_ERRORS},
        "average_recall": percent([list(one.recalls.values()) for one in targets]),
    }
