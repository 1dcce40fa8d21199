"""Refine: from many rough poses to a few exact ones. Each round spends more on fewer."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pcl_ga.core.cloud import Indices, Mask
from pcl_ga.core.transforms import Poses, Vectors, transform_points
from pcl_ga.detection.hypothesis import PoseHypothesis
from pcl_ga.detection.layout import Layout
from pcl_ga.detection.proposals import Proposals
from pcl_ga.detection.settings import Settings
from pcl_ga.pose.alignment import FINE, GLANCE, ROUGH, Schedule, align, plausible_turns, shows_print
from pcl_ga.pose.outline import align_outline
from pcl_ga.pose.surfels import distinct
from pcl_ga.runtime.workers import Workers


class Round(NamedTuple):
    """A run of ICP, and how many poses it passes on."""

    schedule: Schedule
    in_a_place: int
    """Of one model"""
    share: float
    """Of all that were proposed"""
    least: int


ROUNDS = (Round(GLANCE, 16, 0.4, 100), Round(ROUGH, 3, 0.07, 16), Round(FINE, 2, 0.011, 8))
PROMISING = 4.0  # a score that is passed on beyond the share, as each of a pile's copies must be
LEAST_FAVOURED = -3.0  # a score under which the descriptor's word is not enough
PLACE, CROWDING = 0.06, 2.5  # metres, and what a score loses as rivals there outdo it


def refine(
    layout: Layout,
    proposals: list[Proposals],
    explained: Mask,
    settings: Settings,
    workers: Workers,
) -> list[PoseHypothesis]:
    """Those that are worth drawing, and those that were dropped last, marked so."""

    def by_outline(one: Proposals) -> PoseHypothesis:
        pose, _ = align_outline(one.model, layout.frame, one.poses[0])
        return PoseHypothesis(one.model.name, model=one.model, pose=pose, by_outline=True)

    found = workers.each(by_outline, [one for one in proposals if one.by_outline])
    others = [one for one in proposals if len(one.poses) and not one.by_outline]
    return found + (_by_depth(layout, others, explained, settings, workers) if others else [])


def _by_depth(
    layout: Layout,
    proposals: list[Proposals],
    explained: Mask,
    settings: Settings,
    workers: Workers,
) -> list[PoseHypothesis]:
    poses = np.concatenate([one.poses for one in proposals])
    owners: Indices = np.repeat(np.arange(len(proposals)), [len(one.poses) for one in proposals])
    passed, total = np.ones(len(poses), bool), len(poses)
    for stage in ROUNDS:
        if not passed.any():
            return []
        poses, owners = poses[passed], owners[passed]
        poses, owners, scores, centres = _aligned(
            layout, proposals, poses, owners, stage.schedule, explained, workers
        )
        sizes = np.array([0.6 * one.model.diameter for one in proposals])[owners, None]
        is_few = _ranks_in_place(centres / sizes, scores, owners) < stage.in_a_place
        poses, owners, scores, centres = (
            poses[is_few],
            owners[is_few],
            scores[is_few],
            centres[is_few],
        )
        merits = scores - CROWDING * np.log1p(_ranks_in_place(centres / PLACE, scores, 0))
        count = max(stage.share * total, stage.least * settings.effort)
        passed = (np.argsort(np.argsort(-merits, kind="stable")) < count) | (merits > PROMISING)
        passed |= _are_favourites(layout, proposals, centres, scores, owners)
    models = [proposals[owner].model for owner in owners]
    found = [
        PoseHypothesis(model.name, dropped_by="" if is_kept else "refine", model=model, pose=pose)
        for model, pose, is_kept in zip(models, poses, passed, strict=True)
    ]
    return workers.each(_best_turned, found, layout)


def _aligned(
    layout: Layout,
    proposals: list[Proposals],
    poses: Poses,
    owners: Indices,
    schedule: Schedule,
    explained: Mask,
    workers: Workers,
) -> tuple[Poses, Indices, Vectors, Vectors]:
    """The different poses that are not hopeless, with their owners, scores and centres."""

    def aligned(rows: Indices) -> tuple[np.ndarray, ...]:
        model = proposals[owners[rows[0]]].model
        image = layout.image(model.diameter)
        own, seen, scores = align(model, image, poses[rows], schedule)
        if schedule is FINE and shows_print(model, image) and len(model.symmetry.near) > 1:
            scores += 5 * np.maximum(0.15 - seen.pattern, 0)  # another turn may show its print
        kept = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > -np.inf)]
        if schedule.steps:
            kept = kept[distinct(own[kept], model.surfels, model.diameter, len(kept))]
        own, slack = own[kept], image.slack(0, layout.frame.distance)
        # Where the noise is as large as the model, anything fits.
        scores = scores[kept] + 0.6 * np.log(min(model.area / slack**2 / 1000, 3))
        points = transform_points(own, model.points[:8])
        return own, owners[rows[kept]], scores, seen.occluded[kept], points, model.centres(own)

    groups = np.split(np.arange(len(owners)), np.flatnonzero(np.diff(owners)) + 1)
    tasks = [part for rows in groups for part in np.array_split(rows, 1 + len(rows) // 1000)]
    parts = zip(*workers.each(aligned, tasks), strict=True)
    found, found_owners, scores, occluded, points, centres = map(np.concatenate, parts)
    priors = np.array([one.priors for one in proposals])
    priors = np.log(priors / priors.max())
    segments = layout.frame.at(layout.segments, points)
    scores += 2 * priors[found_owners[:, None], segments].mean(axis=1) + 0.6
    is_new = layout.frame.at(explained, points).mean(axis=1) <= 0.5 + occluded
    return found[is_new], found_owners[is_new], scores[is_new], centres[is_new]


def _are_favourites(
    layout: Layout, proposals: list[Proposals], centres: Vectors, scores: Vectors, owners: Indices
) -> Mask:
    """For each segment, the best pose of the object that the descriptor ranks first there."""
    segments = layout.frame.at(layout.segments, centres)
    priors = np.array([one.priors for one in proposals])
    is_first = (priors[owners, segments] == priors.max(axis=0)[segments]) & (segments > 0)
    is_first &= (priors.max(axis=0) > priors.min(axis=0))[segments] & (scores > LEAST_FAVOURED)
    return is_first & (
        _ranks_in_place(0 * centres, scores, owners * len(layout.sizes) + segments) == 0
    )


def _ranks_in_place(points: Vectors, scores: Vectors, groups: Indices | int) -> Indices:
    """How many points of its group, in its unit cell, have a better score than each."""
    places = np.floor(points) @ [1, 1e3, 1e6] + 1e10 * groups
    order, ranks = np.lexsort((-scores, places)), np.empty(len(places), int)
    ranks[order] = np.arange(len(places)) - np.searchsorted(places[order], places[order])
    return ranks


def _best_turned(one: PoseHypothesis, layout: Layout) -> PoseHypothesis:
    """Votes can't tell which way round a can or a box lies, and a wrong turn has wrong colours."""
    model, image = one.model, layout.image(one.model.diameter)
    if one.dropped_by or not shows_print(model, image):
        return one
    best = plausible_turns(model, image, one.pose)[0][:1]
    if not model.are_apart(best, one.pose).any():
        return one
    return replace(one, pose=align(model, image, best, FINE).poses[0])
