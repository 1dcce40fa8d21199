"""From a search's accepted hypotheses to detections: their chances, exact poses and answers."""

from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np

from pcl_ga.core.cloud import Indices
from pcl_ga.core.transforms import Poses
from pcl_ga.detection.detector import Search
from pcl_ga.detection.hypothesis import Hypothesis, PoseHypothesis
from pcl_ga.detection.picking import with_pick_order
from pcl_ga.detection.results import Detection, Runs
from pcl_ga.detection.selection import shared_with
from pcl_ga.detection.turns import drawn, settled
from pcl_ga.detection.uncertainty import covariance
from pcl_ga.detection.verdict import Verdict, chance
from pcl_ga.pose.frame import Frame
from pcl_ga.recognition.answers import Answer
from pcl_ga.runtime.workers import Workers

SAME_PLACE = 0.7  # the share of a hypothesis's pixels that a look-alike explains too
TWIN = 1.0  # log-odds within which the descriptor can't tell two objects apart
LEAST_REMAINDER = 0.4  # with less of a segment left by found objects, it is their rim


class _Site(NamedTuple):
    """A hypothesis, and what else was weighed in its place."""

    hypothesis: Hypothesis
    odds: dict[str, float]
    """The log-odds of each name"""
    pixels: Indices
    """Of its object"""
    posed: list[PoseHypothesis]
    """The poses tried for its object"""


def detections(search: Search, workers: Workers, preferred: Poses | None = None) -> list[Detection]:
    """The named objects, surest first, and then the segments that stay unknown."""
    sites = workers.each(_site_of, search.accepted, search)
    named = workers.each(_detection_at, sites, search, preferred)
    order = sorted(range(len(named)), key=lambda i: (named[i].object is None, -named[i].confidence))
    everything = [named[row] for row in order] + _unknown(search, sites)
    # Two objects that were one segment can't both have its label.
    labels, spare = {0}, count(len(search.layout.sizes))
    for row, one in enumerate(everything):
        everything[row] = replace(one, label=next(spare)) if one.label in labels else one
        labels.add(one.label)
    sources = [search.accepted[row] for row in order]
    return (
        with_pick_order(everything[: len(named)], sources, search.layout) + everything[len(named) :]
    )


def detection_of(one: Hypothesis, search: Search, preferred: Poses | None = None) -> Detection:
    return _detection_at(_site_of(one, search), search, preferred)


def _detection_at(site: _Site, search: Search, preferred: Poses | None) -> Detection:
    layout, targets, settings = search.layout, search.targets, search.settings
    one, odds, pixels, posed = site
    result = _part(layout.frame, pixels, layout.segments)
    assert result.cloud is not None
    if matches := targets.match(layout.as_described(result.cloud), hidden=True):
        # A twin that was not tried here might have fitted as well.
        lags = matches.log_odds[0] - matches.log_odds[0, targets.objects.index(one.object)]
        for row in np.flatnonzero(np.abs(lags) < TWIN).tolist():
            ours, theirs = targets.model(one.object), targets.model(targets.objects[row])
            if ours and theirs and abs(ours.diameter / theirs.diameter - 1) < 0.03:
                odds.setdefault(theirs.name, one.log_odds + min(float(lags[row]), 0))
    confidence = float(np.exp(one.log_odds - np.logaddexp.reduce([0, *odds.values()])))
    best = one if isinstance(one, PoseHypothesis) else max(posed, key=_log_odds, default=None)
    if best is not None:
        result = placed(result, best, layout.frame, targets.verdict, preferred)
    is_named = one.log_odds >= settings.least_log_odds
    is_named &= confidence >= settings.acceptance or settings.acceptance <= 0.5
    assert result.cloud is not None
    if answer := targets.answer(matches, result.cloud.name):
        own = next(rival for rival in answer.candidates if rival.object == one.object)
        is_named &= targets.threshold is None or own.distance <= targets.threshold
        answer = _led_by(answer, one.object, confidence) if is_named else _unnamed(answer)
        answer = replace(answer, candidates=answer.candidates[: targets.candidates])
    return replace(
        result,
        object=one.object if is_named else None,
        confidence=confidence,
        found=is_named and result.score >= settings.acceptance,
        model=targets.surface(one.object, answer),
        answer=answer or targets.answer_without_descriptor(one.object, result.cloud, confidence),
    )


def _site_of(one: Hypothesis, search: Search) -> _Site:
    weighed = [other for other in search.hypotheses if not other.dropped_by and other.is_near(one)]
    shares = shared_with(one.pixels, weighed, search.layout.segments.size)
    odds, pixels, posed = {one.object: one.log_odds}, one.pixels, []
    for other, (of_ours, of_theirs) in zip(weighed, shares, strict=True):
        if other.object != one.object and min(of_ours, of_theirs) > SAME_PLACE:
            odds[other.object] = max(odds.get(other.object, -np.inf), other.log_odds)
        elif other.object == one.object and max(of_ours, of_theirs) > SAME_PLACE:
            if isinstance(other, PoseHypothesis):
                posed.append(other)
            elif other.cues.get("poor model"):
                pixels = max(pixels, other.pixels, key=len)  # such a model explains only a part
    return _Site(one, odds, pixels, posed)


def placed(
    result: Detection, one: PoseHypothesis, frame: Frame, verdict: Verdict, preferred: Poses | None
) -> Detection:
    """With the pose of that hypothesis, and how well it fits."""
    pose, alternatives = settled(one, frame, preferred)
    comparison = one.comparison or drawn(one, frame).comparison
    assert comparison is not None
    seen = comparison.evidence
    return replace(
        result,
        score=chance(one.log_odds) * chance(verdict.pose(one.cues)),
        transform=frame.camera.pose @ pose,
        alternatives=frame.camera.pose @ alternatives,
        covariance=covariance(one.model, frame, pose, is_ambiguous=len(alternatives) > 0),
        residual=seen.misfit * comparison.slack,
        share=min(seen.area / one.model.area, 1),
        visible_share=seen.inliers / seen.exposed,
        visible=seen.visible,
    )


def mask_of(frame: Frame, pixels: Indices) -> Runs | None:
    cloud = frame.cloud
    if frame.camera is cloud.camera:
        return Runs.of(pixels, frame.camera.shape)
    rows = frame.cloud_in(pixels).source_index
    return None if rows is None else Runs.of(rows, cloud.source_shape)


def _part(frame: Frame, pixels: Indices, segments: Indices) -> Detection:
    counts = np.bincount(segments.take(pixels), minlength=1)
    counts[0] = 0
    cloud = replace(frame.cloud_in(np.sort(pixels)), picture=None)
    return Detection(label=int(counts.argmax()), cloud=cloud, runs=mask_of(frame, pixels))


def _unknown(search: Search, sites: list[_Site]) -> list[Detection]:
    layout, targets = search.layout, search.targets
    taken, results = np.zeros(layout.segments.size, bool), []
    for site in sites:
        taken[site.pixels] = True
    for group in layout.groups:
        pixels = group.pixels[~taken[group.pixels]]
        is_left = len(pixels) > LEAST_REMAINDER * len(group.pixels)
        if len(group.labels) == 1 and group.labels[0] < layout.first_flat and is_left:
            answer = targets.answer(group.matches, group.cloud.name)
            assert answer is not None
            answer = _unnamed(replace(answer, candidates=answer.candidates[: targets.candidates]))
            part = _part(layout.frame, pixels, layout.segments)
            if part.cloud is not None and len(part.cloud):
                results.append(replace(part, confidence=answer.confidence or 0, answer=answer))
    return results


def _log_odds(one: Hypothesis) -> float:
    return one.log_odds


def _led_by(answer: Answer, name: str, confidence: float) -> Answer:
    own, *others = sorted(answer.candidates, key=lambda rival: rival.object != name)
    ranked = [replace(own, confidence=confidence)] + [
        replace(other, confidence=other.confidence and other.confidence * (1 - confidence))
        for other in others
    ]
    return Answer(answer.file, name, own.category, own.distance, tuple(ranked), confidence)


def _unnamed(answer: Answer) -> Answer:
    doubt = answer.confidence and min(answer.confidence, 0.49)
    return replace(answer, object=None, category=None, confidence=doubt)
