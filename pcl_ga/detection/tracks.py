"""What a tracker remembers of one object."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from pcl_ga.core.transforms import Poses, inverse
from pcl_ga.detection.judging import Judged
from pcl_ga.detection.settings import SEARCH, TRACKING
from pcl_ga.pose.location import probability
from pcl_ga.pose.model import ObjectModel
from pcl_ga.pose.verification import Fit


@dataclass(frozen=True, eq=False)
class Tracked:
    """An `object` of the gallery, as seen in this very frame."""

    id: int
    """The same for as long as it is followed, and when it returns"""
    object: str
    transform: Poses
    """4 × 4, from the object's frame to the world's, or to the frame's without a camera pose"""
    confidence: float
    visible: float
    """The share of its outline in which it is seen"""
    ambiguous: bool
    """Whether symmetry leaves the pose open; it then turns as little as it can"""

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"transform": self.transform.tolist()}


class Sighting(NamedTuple):
    fit: Fit
    log_odds: float
    """By depth and colour, without the descriptor"""
    is_open: bool
    """Whether symmetry leaves the pose open"""


@dataclass(eq=False)
class Track:
    model: ObjectModel
    pose: Poses
    """To the world, when it was last seen"""
    opinions: dict[str, float]
    """For each name, the sum of its log-odds in the searches that judged this object"""
    is_open: bool
    searches: int = 1
    id: int = 0
    """None is given until it is reported"""
    age: int = 0
    """Frames since it was seen"""
    sightings: int = 0
    motion: Poses = field(default_factory=lambda: np.eye(4))
    """In the last frame"""
    sighting: Sighting | None = None
    hinted: Poses | None = None
    """Where a search saw it, some frames ago"""

    @classmethod
    def of(cls, found: Judged, pose: Poses) -> Track:
        fit = found.fit
        return cls(
            fit.model,
            pose,
            {fit.model.name: found.log_odds},
            len(fit.alternatives) > 0,
            hinted=pose,
        )

    @property
    def log_odds(self) -> float:
        """Of its name. Frames repeat each other's errors, so more of them add little."""
        return self.opinions[self.model.name] / math.sqrt(self.searches)

    @property
    def is_settled(self) -> bool:
        return self.log_odds >= SEARCH.sure or self.searches >= TRACKING.searches

    @property
    def is_alive(self) -> bool:
        is_refuted = self.log_odds < (0 if self.is_settled else -1)
        return not is_refuted and self.age <= (TRACKING.patience if self.id else TRACKING.fresh)

    @property
    def is_hint(self) -> bool:
        return self.hinted is not None

    @property
    def is_due(self) -> bool:
        """A track that has long been absent is not tried in every frame."""
        return self.is_hint or self.age <= TRACKING.fresh or self.age % 3 == 0

    @property
    def should_look_around(self) -> bool:
        return self.is_hint or self.age <= 2 or (self.age <= TRACKING.fresh and self.age % 2 == 0)

    def hint(self, pose: Poses) -> None:
        self.hinted, self.age = pose, min(self.age, TRACKING.fresh)

    def move_to(self, pose: Poses, sighting: Sighting) -> None:
        is_smooth = self.age == 1 and not self.is_hint
        self.motion = pose @ inverse(self.pose) if is_smooth else np.eye(4)
        self.pose, self.age, self.hinted = pose, 0, None
        self.sighting, self.is_open = sighting, sighting.is_open
        self.sightings += 1

    def weigh(
        self, then: Fit, found: list[Judged], rivals: list[Judged], to_world: Poses
    ) -> list[Judged]:
        """Adds what a search made of the pixels that it `then` had, and takes the name that leads.
        Returns the other finds."""

        def is_here(one: Judged) -> bool:
            shared = np.intersect1d(one.fit.pixels, then.pixels, assume_unique=True)
            return len(shared) > 0.5 * min(len(then.pixels), len(one.fit.pixels))

        here = {
            one.fit.model.name: one
            for one in sorted(filter(is_here, rivals), key=lambda one: one.log_odds)
        }
        for name in here.keys() | self.opinions.keys():
            earlier = self.opinions.get(name, TRACKING.unproposed * self.searches)
            now = max(here[name].log_odds, -3) if name in here else TRACKING.unproposed
            self.opinions[name] = earlier + now
        self.searches += 1
        leader = max(sorted(self.opinions), key=self.opinions.__getitem__)
        if leader != self.model.name and leader in here:
            self.model, self.pose = here[leader].fit.model, to_world @ here[leader].fit.pose
            self.hint(self.pose)
        return [one for one in found if not is_here(one)]

    def as_seen(self, sighting: Sighting) -> Tracked:
        odds = min(self.log_odds, sighting.log_odds - TRACKING.kept)
        seen, name = sighting.fit.cues["seen"], self.model.name
        return Tracked(self.id, name, self.pose.copy(), probability(odds), seen, self.is_open)
