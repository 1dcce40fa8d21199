"""Adapts a gallery to a site's labelled frames, and keeps only what held-out frames approve."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from pcl_ga.core.cloud import Mask
from pcl_ga.datasets.dataset import Dataset, View
from pcl_ga.datasets.labels import Label, LabelledFrame, Shape, resized
from pcl_ga.detection.detector import Search, detect
from pcl_ga.detection.hypothesis import Hypothesis, PoseHypothesis
from pcl_ga.detection.naming import detections
from pcl_ga.detection.results import Detection
from pcl_ga.detection.selection import best_first
from pcl_ga.detection.settings import Settings
from pcl_ga.detection.targets import Targets
from pcl_ga.errors import counted
from pcl_ga.labelling.views import Example, views_to_teach
from pcl_ga.pose.frame import Frame
from pcl_ga.recognition.collection import STRANGER
from pcl_ga.recognition.gallery import Gallery
from pcl_ga.runtime.options import RunOptions, open_workers
from pcl_ga.runtime.workers import Workers
from pcl_ga.scoring.labels import FrameNames, LabelScores, lies_on, score_names

MAX_HELD_OUT = 12  # frames; each is searched once for each change
PLAUSIBLE = -2.5  # log-odds from which an unlabelled segment may be a known object that was missed
SITE_SPREAD, OBJECT_SPREAD = 0.5, 2.0  # log-odds by which levels are expected to be off
MAX_LEVEL = 4.0


class Change(NamedTuple):
    name: str
    """"views", "strangers" or "levels\""""
    scores: LabelScores
    """With it, and those before it that were kept"""
    is_kept: bool


@dataclass(frozen=True)
class Correction:
    """What labelled frames did to a gallery."""

    before: LabelScores
    changes: tuple[Change, ...]
    is_held_out: bool
    """False with under two new frames: the same ones are then taught and scored"""

    @property
    def after(self) -> LabelScores:
        return [self.before, *(one.scores for one in self.changes if one.is_kept)][-1]

    def to_dict(self) -> dict[str, Any]:
        return {
            "held_out": self.is_held_out,
            "before": self.before.to_dict(),
            "after": self.after.to_dict(),
            "kept": {one.name: one.is_kept for one in self.changes},
        }

    def __str__(self) -> str:
        kind = "held-out frame" if self.is_held_out else "taught frame"
        where = counted(len(self.before.frames), kind)
        where += "" if self.is_held_out else " (it takes two new frames to hold one out)"
        rows = [
            ("before", self.before, ""),
            *(
                (f"with {one.name}", one.scores, ": kept" if one.is_kept else ": worse, left out")
                for one in self.changes
            ),
            ("after", self.after, ""),
        ]
        return "\n".join([f"On {where}:", *(f"  {a:<16}{b}{c}" for a, b, c in rows)])


@dataclass(frozen=True, eq=False)
class _Review:
    """An example beside what the gallery made of its frame, before any change."""

    example: Example
    """Its frame also labels the detections that stand. Nothing that may be known is unlabelled."""
    shape: Shape
    found: list[Detection]
    outcomes: list[tuple[str, float, bool]]
    """The object and log-odds of poses that are known to be right or wrong, and which"""


def correct(
    gallery: Gallery, examples: Sequence[Example], is_complete: bool, options: RunOptions
) -> Correction:
    """Change the `gallery` in place. What is kept is taught from the held-out frames too."""
    with open_workers({**options, "scheduler": None}) as workers:
        each = (_review(_as_named(one, gallery), gallery, is_complete, workers) for one in examples)
        reviews = list(workers.tracked("searching", each, len(examples)))
        # The last ones, since neighbouring frames are near copies.
        unseen = [one for one in reviews if not gallery.holds_any(views_to_teach([one.example]))]
        count = min(-(-len(unseen) // 3), MAX_HELD_OUT)
        held = unseen[-count:] if (is_held_out := len(unseen) > 1) else reviews[-MAX_HELD_OUT:]
        taught = [one for one in reviews if not (is_held_out and one in held)]
        known = {*gallery.objects, *(view.object for one in taught for view in one.example.views)}
        known.discard(STRANGER)
        best = before = LabelScores(
            tuple(score_names(one.example.frame, one.shape, one.found, known) for one in held)
        )
        changes, current = [], gallery
        for name in ("views", "strangers", "levels"):
            if not _apply({name}, trial := current.copy(), taught, options):
                continue
            frames = (_scored(trial, one, known, workers) for one in held)
            scores = LabelScores(tuple(workers.tracked(f"trying {name}", frames, len(held))))
            is_kept = scores.right - scores.false >= best.right - best.false
            changes.append(Change(name, scores, is_kept))
            current, best = (trial, scores) if is_kept else (current, best)
    refused = {one.name for one in changes if not one.is_kept}
    _apply({"views", "strangers", "levels", "new objects"} - refused, gallery, reviews, options)
    return Correction(before, tuple(changes), is_held_out)


def _apply(
    changes: set[str], gallery: Gallery, reviews: Sequence[_Review], options: RunOptions
) -> bool:
    """Whether there was anything to change."""
    levels = _levels(gallery, reviews) if "levels" in changes else gallery.levels

    def is_wanted(view: View) -> bool:
        if view.object == STRANGER:
            return "strangers" in changes
        return "views" in changes or ("new objects" in changes and view.object not in old)

    old, examples = gallery.categories, [one.example for one in reviews]
    if views := list(filter(is_wanted, views_to_teach(examples))):
        gallery.add(Dataset(views), **options)
    has_changed, gallery.levels = bool(views) or levels != gallery.levels, levels
    return has_changed


def _as_named(example: Example, gallery: Gallery) -> Example:
    """With the gallery's names for BOP's models."""
    labels, known = example.frame.labels, gallery.categories
    names = {one.object: one.alias for one in labels if one.alias in known}

    def renamed[Named: (View, Label)](some: Sequence[Named]) -> list[Named]:
        return [replace(one, object=names.get(one.object, one.object)) for one in some]

    frame = replace(example.frame, labels=tuple(renamed(labels)))
    return example._replace(frame=frame, views=renamed(example.views), cuts=renamed(example.cuts))


def _search(gallery: Gallery, frame: LabelledFrame, workers: Workers) -> Search:
    return detect(Frame.of(frame.load()), Targets.of(gallery), Settings(), workers)


def names_in(
    frame: LabelledFrame, gallery: Gallery, known: Container[str], workers: Workers
) -> FrameNames:
    """What the `gallery` finds there, against the labels of `known` objects."""
    search = _search(gallery, frame, workers)
    shape = search.layout.frame.cloud.source_shape
    return score_names(frame, shape, detections(search, workers), known)


def _scored(gallery: Gallery, review: _Review, known: set[str], workers: Workers) -> FrameNames:
    names = names_in(frame := review.example.frame, gallery, known, workers)
    if frame.is_complete:
        return names
    # Off the labels, a new name may well be right, unless that object was looked for here.
    sought, regions = {one.object for one in frame.labels}, _regions(frame, review.shape)
    false = (one for one in names.false if one.object in sought or _under(one.mask, regions))
    return replace(names, false=tuple(false))


def _regions(frame: LabelledFrame, shape: Shape) -> dict[Label, Mask]:
    return {label: label.draw(shape) for label in frame.labels}


def _under(mask: Mask | None, regions: dict[Label, Mask]) -> list[Label]:
    return [label for label, region in regions.items() if lies_on(mask, label, region)]


def _review(example: Example, gallery: Gallery, is_complete: bool, workers: Workers) -> _Review:
    """Unless the labels are complete, a detection stands if no label lies under it."""
    frame, search = example.frame, _search(gallery, example.frame, workers)
    is_complete |= frame.is_complete
    shape = search.layout.frame.cloud.source_shape
    regions = _regions(frame, shape)

    def mask_of(one: Hypothesis) -> Mask:
        mask = np.zeros(search.layout.segments.shape, bool)
        mask.put(one.pixels, True)
        return resized(mask, shape)

    outcomes, met, plausible = [], set(), np.zeros(shape, bool)
    for one in best_first(one for one in search.hypotheses if one.cues and len(one.pixels)):
        labels = _under(mask := mask_of(one), regions)
        if one.log_odds > PLAUSIBLE and not (labels or is_complete):
            plausible |= mask
        own = next((label for label in labels if label.object == one.object), None)
        is_pose = isinstance(one, PoseHypothesis) and not one.dropped_by
        if is_pose and (labels or is_complete) and (own is None or own not in met):
            outcomes.append((one.object, one.log_odds, own is not None))
            met.add(own)

    found = [replace(one, cloud=None) for one in detections(search, workers) if one.object]
    standing = [
        Label(str(one.object), "mask", lambda _, runs=one.runs: runs.decoded())  # type: ignore[misc]
        for one in found
        if one.runs and not (is_complete or _under(one.mask, regions))
    ]
    unlabelled = [one for one in example.unlabelled if plausible.take(one[1]).mean() < 0.2]
    frame = replace(frame, labels=(*frame.labels, *standing), is_complete=is_complete)
    return _Review(example._replace(frame=frame, unlabelled=unlabelled), shape, found, outcomes)


def _levels(gallery: Gallery, reviews: Sequence[_Review]) -> dict[str, float]:
    """The likeliest offsets, for the site and for each object, under normal priors."""
    if not (outcomes := [outcome for one in reviews for outcome in one.outcomes]):
        return gallery.levels
    names, odds, is_right = zip(*outcomes, strict=True)
    owners = np.array(names)[:, None] == gallery.objects
    is_labelled = owners[list(is_right)].any(axis=0)
    # The poses of a few objects say nothing of the site.
    site = SITE_SPREAD * (is_labelled.mean() > 0.5)
    spreads = np.column_stack([np.full(len(gallery.objects), site), np.eye(len(gallery.objects))])
    # False names alone must not lower a level: nothing would show what that costs.
    spreads[:, 1:] *= OBJECT_SPREAD * is_labelled
    design = owners @ spreads

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        shifted = odds + design @ weights
        total = (np.logaddexp(0, shifted) - shifted * is_right).sum() + weights @ weights / 2
        return total, (expit(shifted) - is_right) @ design + weights

    offsets = spreads @ minimize(loss, np.zeros(design.shape[1]), jac=True).x
    offsets += [gallery.levels.get(name, 0) for name in gallery.objects]
    levels = zip(
        gallery.objects, offsets.clip(-MAX_LEVEL, MAX_LEVEL).round(1).tolist(), strict=True
    )
    return {name: level for name, level in levels if level}
