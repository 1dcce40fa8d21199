"""How well objects were found, named and placed in frames with true poses."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pcl_ga.core.cloud import Cloud
from pcl_ga.core.transforms import Poses, norms, transform_points
from pcl_ga.datasets.bop import BopFrame, BopModel, Instance
from pcl_ga.scoring.references import Reference
from pcl_ga.simulation.frames import outline_area

RIGHT_MSSD, RIGHT_ADD = 0.2, 0.1  # diameters
BOP_THRESHOLDS = np.linspace(0.05, 0.5, 10)  # diameters, over which BOP averages MSSD's recall
LEAST_VISIBLE = 0.1  # BOP asks for nothing that shows less
VISIBILITY_BANDS = ((0.1, 0.3), (0.3, 0.5), (0.5, 0.8), (0.8, 1.0))
HIDING_DEPTH = 0.015  # metres; BOP's, by which a reading must be nearer to hide a model


class Estimate(NamedTuple):
    object: str
    pose: Poses
    confidence: float


@dataclass(frozen=True, eq=False)
class Target:
    """A true object that the gallery knows, and what was made of it."""

    frame: BopFrame
    instance: Instance
    object: str
    visible: float
    estimate: Estimate | None
    """The one of its name that goes with it"""
    mssd: float
    add: float
    """In diameters, as `mssd` is; infinite without an estimate"""
    taken_for: str | None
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
        return [estimate for estimate in self.estimates if id(estimate) not in right]


@dataclass(frozen=True, eq=False, repr=False)
class SceneScores:
    """The result of `score`. Shares are percentages, and None where there is nothing to count.

    An estimate is right if it has the right name and an MSSD under 0.2 diameters.
    """

    frames: tuple[FrameScore, ...]
    models: Mapping[str, BopModel]
    """By their names in the gallery"""

    def targets(self, least: float = LEAST_VISIBLE, most: float = 1) -> list[Target]:
        """The true objects that show from `least` up to `most` of their outline."""
        everything = (target for frame in self.frames for target in frame.targets)
        return [one for one in everything if least <= min(one.visible, 0.9999) < most]

    @property
    def recall(self) -> float | None:
        """Of the true objects that show a tenth or more."""
        return summarize(self.targets())["recall"]

    @property
    def precision(self) -> float | None:
        total = sum(len(frame.estimates) for frame in self.frames)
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
    def percent(passes: Iterable[Any]) -> float | None:
        return 100 * float(np.mean(list(passes))) if targets else None

    def median_metres(shares: Iterable[float]) -> float | None:
        pairs = zip(shares, targets, strict=True)
        metres = [share * one.instance.model.mesh.diameter for share, one in pairs if one.is_right]
        return float(np.median(metres)) if metres else None

    return {
        "objects": len(targets),
        "recall": percent(one.is_right for one in targets),
        "add_recall": percent(one.add < RIGHT_ADD for one in targets),
        "mssd_recall": percent(one.mssd < BOP_THRESHOLDS for one in targets),
        "add": median_metres(one.add for one in targets),
        "mssd": median_metres(one.mssd for one in targets),
    }


def score_frame(
    frame: BopFrame,
    cloud: Cloud | None,
    estimates: Iterable[Estimate],
    seconds: float,
    known: Mapping[BopModel, tuple[str, Reference]],
) -> FrameScore:
    """The surest estimates choose first among the true objects of their name, as in BOP."""
    ranked = sorted(estimates, key=lambda estimate: -estimate.confidence)
    truths = [instance for instance in frame.instances if instance.model in known]
    errors = np.full((len(ranked), len(truths)), np.inf)
    for column, truth in enumerate(truths):
        name, reference = known[truth.model]
        for row in (row for row, estimate in enumerate(ranked) if estimate.object == name):
            errors[row, column] = (
                reference.mssd(ranked[row].pose, truth.pose) / reference.mesh.diameter
            )
    row_of: dict[int, int] = {}
    for limit in (RIGHT_MSSD, BOP_THRESHOLDS[-1], 1.5):  # so that no poor pose displaces a good one
        for row in sorted(set(range(len(ranked))) - set(row_of.values())):
            free = [c for c in range(len(truths)) if c not in row_of and errors[row, c] < limit]
            if free:
                row_of[min(free, key=errors[row].__getitem__)] = row

    centres = {name: reference.mesh.centre for name, reference in known.values()}
    strays = [one for row, one in enumerate(ranked) if row not in row_of.values()]
    targets = []
    for column, truth in enumerate(truths):
        name, reference = known[truth.model]
        estimate, mssd, add = None, np.inf, np.inf
        if column in row_of:
            estimate, mssd = ranked[row_of[column]], float(errors[row_of[column], column])
            add = reference.add(estimate.pose, truth.pose) / reference.mesh.diameter
        visible = _visible_share(truth, frame, cloud) if truth.visible is None else truth.visible
        other = next((one.object for one in strays if _is_at(one, centres, truth)), None)
        targets.append(Target(frame, truth, name, visible, estimate, mssd, add, other))
    return FrameScore(frame, tuple(ranked), tuple(targets), seconds)


def _is_at(estimate: Estimate, centres: Mapping[str, Any], truth: Instance) -> bool:
    mesh = truth.model.mesh
    place = transform_points(estimate.pose, centres.get(estimate.object, np.zeros(3))[None])
    return bool(
        norms(place - transform_points(truth.pose, mesh.centre[None]))[0] < 0.6 * mesh.radius
    )


def _visible_share(truth: Instance, frame: BopFrame, cloud: Cloud | None) -> float:
    if cloud is None or cloud.camera is None:
        return 1.0  # without a reading, nothing is known to hide it
    drawn = truth.model.mesh.depth_image(truth.pose, frame.intrinsics, cloud.camera.shape).ravel()
    hidden = np.count_nonzero(cloud.points[:, 2] < drawn[cloud.source_index] - HIDING_DEPTH)
    area = outline_area(truth.model.mesh, truth.pose, cloud.camera)
    return min(1.0, float(np.count_nonzero(drawn) - hidden) / max(area, 1))
