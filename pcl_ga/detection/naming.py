"""The answers for a scene: its poses, and what the descriptor alone makes of the rest."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from typing import NamedTuple

import numpy as np

from pcl_ga.core.cloud import Cloud
from pcl_ga.detection.judging import Judged
from pcl_ga.detection.pieces import Layout, Piece, together
from pcl_ga.detection.settings import SEARCH
from pcl_ga.detection.steps import Crew
from pcl_ga.errors import InputError
from pcl_ga.pose.location import Location, location_of, probability
from pcl_ga.pose.verification import Fit
from pcl_ga.recognition.answers import Answer
from pcl_ga.recognition.gallery import Gallery


class Detection(NamedTuple):
    label: int
    cloud: Cloud
    answer: Answer
    fit: Fit | None = None
    """The best pose that was tried"""
    log_odds: float = -np.inf
    """That it is right"""

    @property
    def location(self) -> Location:
        return Location() if self.fit is None else location_of(self.fit, self.log_odds)


@dataclass(frozen=True)
class Naming:
    gallery: Gallery
    threshold: float | None = None
    """With this or the gallery's own, the descriptor's distance alone decides what is unknown"""
    candidates: int = 3

    def detections(
        self, found: list[Judged], rivals: list[Judged], layout: Layout, crew: Crew
    ) -> list[Detection]:
        everything = [
            self._posed(self._widened(one, found, layout), rivals, layout) for one in found
        ]
        everything += self._unposed(rivals, layout, crew)
        everything.sort(key=lambda one: (one.answer.object is None, -one.log_odds, one.label))
        # Two objects that were one segment can't both have its label.
        labels, spare = set[int](), count(layout.label_count)
        for row, one in enumerate(everything):
            if one.label in labels or not one.label:
                everything[row] = one._replace(label=next(spare))
            labels.add(one.label)
        return everything

    @property
    def _by_distance(self) -> bool:
        return self.threshold is not None or self.gallery.has_own_threshold

    def _widened(self, one: Judged, found: list[Judged], layout: Layout) -> Judged:
        """A model of few views explains only a part of its object, and the segment has the rest."""
        if self._has_good_model(one.fit.model.name):
            return one
        explained = np.bincount(layout.owners[one.fit.pixels], minlength=len(layout.sizes))
        is_own = (explained > SEARCH.least_remainder * layout.sizes)[layout.owners]
        is_own &= layout.owners > 0
        for other in found:
            is_own[other.fit.pixels] = False
        is_own[one.fit.pixels] = True
        return replace(one, cloud=layout.image.cloud_in(np.flatnonzero(is_own)))

    def _posed(self, one: Judged, rivals: list[Judged], layout: Layout) -> Detection:
        name, gallery = one.fit.model.name, self.gallery
        label = int(np.bincount(layout.owners[one.fit.pixels], minlength=2)[1:].argmax()) + 1
        label *= bool((layout.owners[one.fit.pixels] == label).any())
        answer = gallery.answer(
            one.matches, one.cloud.name, threshold=self.threshold, candidates=len(gallery.objects)
        )
        own, *others = sorted(answer.candidates, key=lambda candidate: candidate.object != name)
        if self._by_distance and own.distance > (
            self.threshold if self.threshold is not None else gallery.threshold
        ):
            nearest = answer.candidates[: self.candidates]
            return Detection(
                label, one.cloud, replace(answer, object=None, category=None, candidates=nearest)
            )
        confidence = _confidence(one, rivals, len(layout.owners))
        ranked = [replace(own, confidence=confidence)] + [
            replace(other, confidence=other.confidence and other.confidence * (1 - confidence))
            for other in others[: self.candidates - 1]
        ]
        answer = Answer(answer.file, name, own.category, own.distance, tuple(ranked), confidence)
        return Detection(label, one.cloud, answer, one.fit, one.log_odds)

    def _unposed(self, rivals: list[Judged], layout: Layout, crew: Crew) -> list[Detection]:
        """Each piece once: by itself, or in the union that the gallery knows better."""
        groups = [(piece,) for piece in layout.pieces] + layout.unions()
        answers = zip(groups, crew.now(self._answer, groups), strict=True)
        described = [(group, answer) for group, answer in answers if answer]
        used, detections = set[Piece](), []
        for group, answer in sorted(described, key=lambda pair: pair[1].distance):
            is_part = len(group[0].pixels) < SEARCH.least_remainder * layout.sizes[group[0].label]
            if used.isdisjoint(group) and (answer.object or (len(group) == 1 and not is_part)):
                used.update(group)
                piece = together(group)
                fits = [
                    one.fit
                    for one in rivals
                    if one.fit.model.name == answer.object
                    and np.isin(one.fit.pixels, piece.pixels).mean() > 0.5
                ]
                fit = max(fits, key=lambda fit: fit.rank, default=None)
                odds = fit.log_odds if fit else -np.inf
                detections.append(Detection(piece.label, piece.cloud, answer, fit, odds))
        return detections

    def _answer(self, group: tuple[Piece, ...]) -> Answer | None:
        with suppress(InputError):  # too sparse or too large to be an object
            cloud = together(group).cloud
            matches = self.gallery.match(cloud)
            answer = self.gallery.answer(
                matches, cloud.name, threshold=self.threshold, candidates=self.candidates
            )
            if answer.object and not self._by_distance:
                odds = matches.log_odds[0, self.gallery.objects.index(answer.object)]
                # A good model that fits nowhere speaks against its object.
                is_good = self._has_good_model(answer.object)
                if odds < (SEARCH.named_despite_model if is_good else SEARCH.named_without_model):
                    doubt = answer.confidence and min(answer.confidence, 0.49)
                    return replace(answer, object=None, category=None, confidence=doubt)
            return answer
        return None

    def _has_good_model(self, name: str) -> bool:
        model = self.gallery.find_model(name)
        placed = np.isfinite(model.view_poses[:, 0, 0]) if model else np.zeros(1)
        return bool(placed.sum() >= SEARCH.enough_views and placed.mean() > 0.8)


def _confidence(one: Judged, rivals: list[Judged], pixels: int) -> float:
    """Objects that fit the same place share it."""
    own, chances = np.zeros(pixels, bool), dict[str, float]()
    own[one.fit.pixels] = True
    for rival in sorted(rivals, key=lambda rival: rival.log_odds):
        shared = np.count_nonzero(own[rival.fit.pixels]) / len(one.fit.pixels)
        if rival.log_odds > 0 and shared > SEARCH.same_place:
            chances[rival.fit.model.name] = probability(rival.log_odds)
    chance = chances[one.fit.model.name] = probability(one.log_odds)
    return chance / max(sum(chances.values()), 1)
