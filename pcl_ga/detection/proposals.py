"""Propose: which objects may be where, and rough poses for them."""

from collections import defaultdict
from collections.abc import Collection
from itertools import chain
from typing import NamedTuple

import numpy as np

from pcl_ga.core.cloud import Floats, Mask
from pcl_ga.core.planes import Plane
from pcl_ga.core.transforms import Poses
from pcl_ga.detection.layout import Layout
from pcl_ga.detection.settings import Settings
from pcl_ga.detection.targets import Targets, ranks_of
from pcl_ga.pose.alignment import GLANCE, WIDE, align
from pcl_ga.pose.matching import match_poses
from pcl_ga.pose.model import COLOR_CUBE, ObjectModel
from pcl_ga.pose.surfels import COLOR, POINT, Surfels, distinct
from pcl_ga.pose.voting import vote
from pcl_ga.runtime.workers import Workers

MAX_OBJECTS = 64  # of a larger gallery, those that the segments resemble most
FEWEST_REFERENCES = 3  # for an object to be tried at all
ANY_COLOR = 0.1  # the likeness of a colour to a stranger's, or to a plain model's
USUAL_AREA = 0.008  # m² that an object shows; smaller ones get fewer votes on large segments
FAR = 1.5  # times the distance of the nearer things, from which the backdrop gets fewer
THIN = 8  # tolerances, under which a thing that lies on a plane is sought by its outline too
MAX_OUTLINES = 30  # that are refined in one attempt
TASK = 100  # references


class Attempt(NamedTuple):
    references: int
    """For all objects together, which bounds a cluttered frame's time"""
    per_object: int
    """On an object's own surface"""
    breadths: tuple[int, ...]
    """Objects that get as many in one place: more, the less is unexplained"""
    trust: float
    """The power to which the descriptor's priors are raised. It misjudges a merged segment."""
    peaks: int = 2
    """Poses that each reference proposes"""


FIRST, LATER = Attempt(600, 24, (2,), 1), Attempt(1700, 28, (4, 8, 16, 32, 64), 0.45)
PILE = Attempt(1500, 60, (64,), 0.45, peaks=4)  # for the objects of which there are copies


class Proposals(NamedTuple):
    model: ObjectModel
    poses: Poses
    priors: Floats
    """For each segment, the descriptor's chance that it shows this object"""
    by_outline: bool = False


def propose(
    layout: Layout,
    targets: Targets,
    explained: Mask,
    attempt: int,
    piled: Collection[str],
    settings: Settings,
    workers: Workers,
) -> list[Proposals]:
    """Points of what is unexplained vote, most for the objects that their segment and colour
    suggest. Each attempt picks other points. With `piled` objects, only those are tried."""
    plan = PILE if piled else LATER if attempt else FIRST
    priors, frame = _shortlist(layout, targets, plan), layout.frame
    priors = {model: own for model, own in priors.items() if not piled or model.name in piled}
    if targets.method != "pairs":
        surfels = layout.image(0.15).surfels
        surfels = surfels[(surfels[:, 5] != 0) & ~frame.at(explained, surfels[POINT])]
        return [
            Proposals(model, match_poses(model, surfels, frame.has_color, targets.method), prior)
            for model, prior in priors.items()
        ]
    steps = sorted({model.voting_step for model in priors})
    samples = dict(zip(steps, workers.each(layout.unexplained, steps, explained), strict=True))
    references = _references(layout, priors, samples, plan, attempt, settings.effort)
    tasks = [
        (model, part)
        for model, some in references.items()
        for part in np.array_split(some, 1 + len(some) // TASK)
    ]

    def voted(task: tuple[ObjectModel, Surfels]) -> Poses:
        model, some = task
        return vote(
            model, frame.image(model.diameter), samples[model.voting_step], some, plan.peaks
        )

    poses = defaultdict(list)
    for (model, _), found in zip(tasks, workers.each(voted, tasks), strict=True):
        poses[model].append(found)
    voted_for = [
        Proposals(model, np.concatenate(own), priors[model]) for model, own in poses.items()
    ]
    if attempt == 1 or piled:
        return voted_for + _resting(layout, priors, explained, settings.effort, workers)
    return voted_for


def _resting(
    layout: Layout,
    priors: dict[ObjectModel, Floats],
    explained: Mask,
    effort: float,
    workers: Workers,
) -> list[Proposals]:
    """The best matches of outlines, for the models whose thickness the depth hardly shows."""
    frame, flat = layout.frame, defaultdict(list)
    if frame.picture is None:
        return []
    from pcl_ga.pose.resting import EdgeMaps, cell_for, rests_of, thickness

    for model in filter(rests_of, priors):
        slack = frame.image(model.diameter).slack(model.diameter, frame.distance)
        if thickness(model) < THIN * slack:
            flat[cell_for(model)].append(model)

    def matched(task: tuple[Plane, float]) -> list[tuple[ObjectModel, Poses, float]]:
        maps, found = EdgeMaps.of(frame, *task, ignored), []
        for model in flat[maps.cell]:
            poses, shares = maps.match(model)
            poses = frame.from_cloud @ poses
            if len(poses):
                seen = align(model, frame.image(model.diameter), poses, GLANCE).overlap
                shares = shares - seen.violating - seen.occluded / 2
                rows = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares > 0.6)]
                rows = rows[distinct(poses[rows], model.surfels, model.diameter, len(rows))]
                found += [(model, poses[row], shares[row]) for row in rows]
        return found

    ignored = explained | np.isinf(layout.plane_areas)
    tasks = [(plane, cell) for cell in flat for plane in layout.supports]
    found = sorted(chain(*workers.each(matched, tasks)), key=lambda one: -one[2])
    return [
        Proposals(model, pose[None], priors[model], by_outline=True)
        for model, pose, _ in found[: int(MAX_OUTLINES * effort)]
    ]


def near(layout: Layout, targets: Targets, guess: Poses) -> list[Proposals]:
    """From a guess at a lone model's pose, and from a little to each side of it."""
    found = []
    for model in targets.lone.readings if targets.lone else ():
        guesses = np.tile(guess, (7, 1, 1))
        guesses[1:, :3, 3] += 0.15 * model.diameter * np.vstack([np.eye(3), -np.eye(3)])
        poses = align(model, layout.frame.image(model.diameter), guesses, WIDE).poses
        found.append(Proposals(model, poses, np.ones(len(layout.sizes), np.float32)))
    return found


def _shortlist(layout: Layout, targets: Targets, plan: Attempt) -> dict[ObjectModel, Floats]:
    """The models to try, and how likely each is on each segment, by the descriptor's ranking."""
    count = len(targets.objects)
    ranks = np.full((count, len(layout.sizes)), count, np.float32)
    for group in layout.groups:
        own, places = np.s_[:, group.labels], ranks_of(group.matches) + len(group.labels) - 1
        ranks[own] = np.minimum(ranks[own], places[:, None])
    priors = (1 / (ranks + 1) + 0.02) ** plan.trust
    priors /= priors.sum(axis=0)
    rows = np.argsort(-(priors**3).sum(axis=1), kind="stable")[:MAX_OBJECTS].tolist()
    return {
        reading: priors[row]
        for row in rows
        if (model := targets.model(targets.objects[row]))
        for reading in model.readings
    }


def _references(
    layout: Layout,
    priors: dict[ObjectModel, Floats],
    samples: dict[float, Surfels],
    plan: Attempt,
    attempt: int,
    effort: float,
) -> dict[ObjectModel, Surfels]:
    """Each model's share of the samples, by the chance that they lie on it."""
    if not priors:
        return {}
    plain = np.ones(len(COLOR_CUBE), np.float32)
    looks = np.array(
        [
            m.palette / ANY_COLOR if m.shows_color and layout.frame.has_color else plain
            for m in priors
        ]
    )
    shares = np.array(list(priors.values())) ** 1.5
    shares /= shares.sum(axis=0)
    shares[:, 0] *= 0.3 if layout.groups else 1  # outside all segments
    if layout.groups:  # a large segment is seldom a heap of dice
        areas = layout.sizes * (layout.frame.distance / layout.frame.camera.intrinsics.fx) ** 2
        areas[0] = USUAL_AREA
        own_areas = np.array([model.area / 3 for model in priors])[:, None]
        shares *= np.minimum(own_areas / areas.clip(1e-6, USUAL_AREA), 1)
    totals = shares.T @ looks + 1  # a stranger may have any colour
    chances = []
    for step, some in samples.items():
        owners = layout.frame.at(layout.segments, some[POINT])
        codes = (some[COLOR] // 16).astype(int) @ [256, 16, 1]
        rows = [row for row, model in enumerate(priors) if model.voting_step == step]
        nearness = np.minimum(FAR * layout.frame.distance / some[:, 2], 1) ** 2
        weights = np.where(owners > 0, 1, nearness) / totals[owners, codes]
        chances += list(shares[rows].take(owners, 1) * looks[rows].take(codes, 1) * weights)
    models = [model for step in samples for model in priors if model.voting_step == step]
    sizes = np.array([len(one) for one in chances])
    shown = np.array([model.area / (3 * model.voting_step**2) for model in models])  # in a view
    quotas = np.minimum(plan.per_object / shown, 1).astype(np.float32).repeat(sizes)
    everything, budget = np.concatenate(chances), plan.references * effort
    for breadth in plan.breadths:
        rates = np.minimum(breadth * everything, 1) * quotas
        if rates.sum() > budget / 1.5:
            break
    rates *= min(budget / (rates.sum() + 1e-9), max(effort, 1))
    passed = (np.cumsum(rates, dtype=float) + (0.5 + 0.618 * attempt) % 1).astype(int)
    picks = np.split(np.diff(passed, prepend=0) > 0, sizes.cumsum()[:-1])
    return {
        model: samples[model.voting_step][own]
        for model, own in zip(models, picks, strict=True)
        if np.count_nonzero(own) >= FEWEST_REFERENCES
    }
