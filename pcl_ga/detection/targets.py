"""What the detector looks for: a gallery's objects, or a lone model."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from pcl_ga.core.cloud import Cloud, Floats, Indices
from pcl_ga.descriptors import load_recipe
from pcl_ga.descriptors.engine import SignatureExtractor
from pcl_ga.detection.verdict import Verdict, fitted_verdict
from pcl_ga.errors import InputError, require_between, suggestion
from pcl_ga.pose import matching
from pcl_ga.pose.frame import Frame
from pcl_ga.pose.model import ObjectModel
from pcl_ga.recognition.answers import Answer

if TYPE_CHECKING:
    from pcl_ga.recognition.classifier import Matches
    from pcl_ga.recognition.gallery import Gallery

METHODS = ("pairs", *matching.METHODS)


@dataclass(frozen=True, eq=False)
class Targets:
    objects: Sequence[str]
    gallery: Gallery | None = None
    lone: ObjectModel | None = None
    method: str = "pairs"
    """What proposes poses"""
    threshold: float | None = None
    """With one, only what lies within that distance by the descriptor is named"""
    candidates: int = 3
    verdict: Verdict = field(default_factory=fitted_verdict)

    @classmethod
    def of(
        cls,
        known: Gallery | ObjectModel,
        method: str = "pairs",
        threshold: float | None = None,
        candidates: int = 3,
    ) -> Targets:
        if method not in METHODS:
            raise InputError(f"unknown method {method!r}{suggestion(method, METHODS)}")
        require_between("the threshold", threshold or 0, 0, np.inf)
        require_between("the number of candidates", candidates, 1, np.inf)
        if isinstance(known, ObjectModel):
            return cls([known.name], None, known, method)
        threshold = known.threshold if threshold is None and known.has_own_threshold else threshold
        return cls(known.objects, known, None, method, threshold, candidates)

    def model(self, name: str) -> ObjectModel | None:
        """None for an object whose views show too little surface."""
        return self.gallery.find_model(name) if self.gallery else self.lone

    def level(self, name: str) -> float:
        """The log-odds that corrections have added to the verdict on that object's poses."""
        return self.gallery.levels.get(name, 0) if self.gallery else 0

    def match(self, cloud: Cloud, *, hidden: bool) -> Matches | None:
        """What the gallery's descriptor makes of a cloud, if it can describe it."""
        with suppress(InputError):
            return self.gallery.match(cloud, hidden=hidden) if self.gallery else None
        return None

    def is_only_labelled(self, number: int) -> bool:
        """Whether all views of the object with that number are from labelled frames."""
        shares = self.gallery.labelled_shares if self.gallery else None
        return shares is not None and shares[number] == 1

    def leads(self, frame: Frame, pixels: Indices) -> Floats | None:
        """As `Gallery.leads`, for those flat pixels."""
        if self.gallery and self.gallery.labelled_shares is not None and frame.has_color:
            with suppress(InputError):
                return self.gallery.leads(frame.cut(pixels))
        return None

    def compare(self, drawn: Cloud, observed: Cloud) -> tuple[float, Matches] | None:
        """How alike two clouds are under the gallery's metric, and the second one's matches."""
        with suppress(InputError):
            return self.gallery.compare(drawn, observed) if self.gallery else None
        return None

    def answer(self, matches: Matches | None, name: str) -> Answer | None:
        """With every object as a candidate."""
        if self.gallery is None or matches is None:
            return None
        return self.gallery.answer(matches, name, candidates=len(self.objects))

    def answer_without_descriptor(self, name: str, cloud: Cloud, chance: float) -> Answer | None:
        if self.gallery is None:
            return None
        return Answer(cloud.name, name, self.gallery.categories[name], 2, (), chance)

    def surface(self, name: str, answer: Answer | None) -> Cloud | None:
        """Its model's points or, if it has none, its nearest view."""
        if model := self.model(name):
            return model.cloud
        if self.gallery and answer and answer.candidates:
            return self.gallery.view(answer.candidates[0].view)
        return None

    def signature(self, cloud: Cloud) -> Floats | None:
        with suppress(InputError):  # too few points
            return _extractor()(cloud)
        return None


@cache
def _extractor() -> SignatureExtractor:
    return SignatureExtractor(load_recipe("default"))


def ranks_of(matches: Matches) -> np.ndarray:
    """Each object's place, from 0."""
    return np.argsort(np.argsort(matches.distances[0], kind="stable"), kind="stable")
