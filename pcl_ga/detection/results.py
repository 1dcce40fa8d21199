"""What the detector found, as users get it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from pcl_ga.core.cloud import Cloud, Indices, Mask
from pcl_ga.core.transforms import Poses, Vectors, quaternion_of
from pcl_ga.scene.segmentation.result import placement

if TYPE_CHECKING:
    from pcl_ga.recognition.answers import Answer

VERSION = 1  # of schema.json. New keys leave it as it is.
UNITS = {"length": "m", "angle": "rad"}
_OPTIONAL = ("file", "category", "distance", "points", "centroid", "box", "pixel_box")


def frame_id_of(camera_pose: object) -> str:
    return "scene" if camera_pose is None else "robot"


def header(frame_id: str) -> dict[str, Any]:
    """What every document with poses says of itself."""
    return {"version": VERSION, "units": dict(UNITS), "frame_id": frame_id}


@dataclass(frozen=True, eq=False)
class Runs:
    """A mask as COCO keeps it: the lengths of its runs, column by column, off ones first."""

    shape: tuple[int, ...]
    lengths: Indices

    @classmethod
    def of(cls, rows: Indices, shape: tuple[int, ...]) -> Runs:
        """From the flat `rows` that are on."""
        places = np.sort(np.ravel_multi_index(np.unravel_index(rows, shape), shape, order="F"))
        starts = places[np.diff(places, prepend=-2) > 1]
        ends = places[np.diff(places, append=np.iinfo(np.int32).max) > 1] + 1
        edges = np.column_stack([starts, ends]).ravel()
        return cls(shape, np.diff(edges, prepend=0, append=np.prod(shape)).astype(np.int32))

    def decoded(self) -> Mask:
        is_on = np.arange(len(self.lengths)) % 2 == 1
        return is_on.repeat(self.lengths).reshape(self.shape, order="F")


@dataclass(frozen=True, eq=False, repr=False)
class Detection:
    """An object in a scene, or a segment that stays unknown."""

    object: str | None = None
    """None if it is unknown, or a lone model is not there"""
    confidence: float = 0.0
    """The chance that the name is right. Look-alikes share it."""
    found: bool = False
    """Whether the pose is trusted: `score` reaches the level of acceptance"""
    score: float = 0.0
    """The chance that the pose is right by MSSD or, if it is `ambiguous`, an alternative is"""
    transform: Poses | None = None
    """4 × 4, from the object's frame to the scene's: the best pose tried, or None if none was"""
    alternatives: Poses = field(default_factory=lambda: np.empty((0, 4, 4)))
    """(N, 4, 4): other transforms that fit as well; turns about a round axis come in steps"""
    residual: float | None = None
    """The mean distance of the scene from the model where they meet, in metres"""
    share: float = 0.0
    """Of the model's surface, what lies on the scene's"""
    visible_share: float = 0.0
    """The same, of what the sensor should have seen"""
    visible: float = 0.0
    """The share of its silhouette that is neither hidden nor out of the image"""
    id: int | None = None
    """A tracker's: the same for as long as the object is followed, and when it returns"""
    label: int = 0
    """That of its main segment; a new one if it has none to itself"""
    cloud: Cloud | None = None
    """Its points in the scene. A tracker leaves them out."""
    model: Cloud | None = None
    """Its surface in its own frame"""
    answer: Answer | None = None
    """With a gallery, the nearest objects by the descriptor"""
    runs: Runs | None = None
    covered_by: tuple[int, ...] = ()
    """The `label` of each detection that hides a part of it"""
    pick_order: int | None = None
    """From 1, among those that are `found`: free ones first, from the top down"""
    covariance: Vectors | None = None
    """6 × 6, as in ROS: of the error of `position`, and of a turn about the scene's x, y and z"""
    frame_id: str = "scene"
    """What poses and points are in: "scene" as it was given, or "robot" by a camera pose"""

    @property
    def position(self) -> Vectors | None:
        """Of the origin of the object's frame."""
        return None if self.transform is None else self.transform[:3, 3].copy()

    @property
    def quaternion(self) -> Vectors | None:
        """x, y, z, w."""
        return None if self.transform is None else quaternion_of(self.transform)

    @property
    def ambiguous(self) -> bool:
        """Whether the frame leaves its turn open."""
        return len(self.alternatives) > 0

    @property
    def mask(self) -> Mask | None:
        """The (height, width) pixels that show it or, for a list of points, those rows."""
        return self.runs.decoded() if self.runs else None

    @property
    def location(self) -> Detection:
        """Itself: it has all that tells where it is."""
        return self

    def transformed(self, camera_pose: Poses) -> Detection:
        """In the robot's frame, to which that 4 × 4 `camera_pose` leads."""
        turn = np.kron(np.eye(2), camera_pose[:3, :3])
        return replace(
            self,
            transform=None if self.transform is None else camera_pose @ self.transform,
            alternatives=camera_pose @ self.alternatives,
            covariance=None if self.covariance is None else turn @ self.covariance @ turn.T,
            cloud=None if self.cloud is None else self.cloud.transformed(camera_pose),
            frame_id=frame_id_of(camera_pose),
        )

    def to_dict(self) -> dict[str, Any]:
        """With the same keys from every verb, as schema.json lists them."""
        document: dict[str, Any] = dict.fromkeys(_OPTIONAL)
        document |= header(self.frame_id) | {"candidates": []}
        if self.cloud is not None and len(self.cloud):
            document |= placement(self.label, self.cloud) | {"file": self.cloud.name}
        document |= self.answer.to_dict() if self.answer else {}
        runs = self.runs and {"size": list(self.runs.shape), "counts": self.runs.lengths.tolist()}
        plain = ("id", "label", "object", "confidence", "found", "score", "ambiguous")
        shares = ("residual", "share", "visible_share", "visible")
        arrays = ("transform", "position", "quaternion", "covariance", "alternatives")
        return document | {
            **{name: getattr(self, name) for name in plain + shares},
            **{name: None if (a := getattr(self, name)) is None else a.tolist() for name in arrays},
            "mask": runs,
            "covered_by": list(self.covered_by),
            "pick_order": self.pick_order,
        }

    def __repr__(self) -> str:
        pose = "ambiguous pose" if self.ambiguous else "pose"
        pose = f"{pose} {self.score:.0%}" if self.found else "no pose"
        return f"<Detection {self.object or 'unknown'} {self.confidence:.0%}, {pose}>"
