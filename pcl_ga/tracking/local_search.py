"""A search that fits into a few frames: of one region, for the few objects that it resembles."""

import math
from collections.abc import Generator, Sequence

import numpy as np

from pcl_ga.core.cloud import Mask
from pcl_ga.detection.detector import Search
from pcl_ga.detection.hypothesis import Hypothesis, PoseHypothesis
from pcl_ga.detection.layout import Layout
from pcl_ga.detection.selection import select
from pcl_ga.detection.settings import Settings
from pcl_ga.detection.targets import Targets, ranks_of
from pcl_ga.detection.turns import drawn
from pcl_ga.detection.verifying import HOPELESS, verify
from pcl_ga.pose.alignment import FINE, ROUGH, align
from pcl_ga.pose.frame import Frame
from pcl_ga.pose.model import ObjectModel
from pcl_ga.pose.surfels import COLOR, distinct
from pcl_ga.pose.voting import vote
from pcl_ga.runtime.workers import Workers
from pcl_ga.scene.segmentation.survey import Survey

OBJECTS, REFERENCES = 3, 14  # that are tried, and for each
MOST_PIXELS = 12_000
PROMISING, MAX_LAG = 1.0, 1.5  # ICP's score that is worth verifying, and the lag that is not


def stride_for(region: Mask) -> int:
    """A search of a large region takes every so many rows and columns."""
    return 1 + math.isqrt(np.count_nonzero(region) // MOST_PIXELS)


def local_search(
    frame: Frame,
    region: Mask,
    targets: Targets,
    settings: Settings,
    workers: Workers,
    *,
    absent: Sequence[tuple[str, bool]] = (),
    raised: Mask | None = None,
    attempt: int = 0,
    tracked: PoseHypothesis | None = None,
) -> Generator[None, None, Search]:
    """As the detector's `stages`, but the `region` is taken for the only segment, and all
    that is not `raised` for a bare plane.

    Every second `attempt` goes further down the descriptor's ranking, as a gripper may mislead it.
    `absent` objects move up, to the top if they were last seen here. A `tracked` hypothesis is
    verified first; after attempt 0, alone.
    """
    areas = np.where(region if raised is None else raised, np.float32(0), np.float32(np.inf))
    no_planes = Survey.of(frame.cloud.select(np.arange(1)))
    layout = Layout(frame, areas, no_planes, region.astype(np.int32), [])
    scored = []
    if tracked is None or attempt == 0:
        for model in _shortlist(layout, targets, absent, attempt, tracked):
            scored += _best_pose(layout, model, settings)
    scored.sort(key=lambda pair: -pair[0])
    least = max([PROMISING] + [score - MAX_LAG for score, _ in scored])
    proposed = [
        one
        for score, one in scored[:2]
        if score >= least
        and not (
            tracked
            and tracked.model is one.model
            and not tracked.model.are_apart(one.pose, tracked.pose)
        )
        and targets.verdict.name(drawn(one, frame).cues) > HOPELESS
    ]
    hypotheses: list[Hypothesis] = []
    for one in [tracked, *proposed] if tracked else proposed:
        if hypotheses or scored:
            yield
        hypotheses += verify(layout, targets, [one], workers)
    accepted = select(hypotheses, settings.least_log_odds, region.size)
    return Search(layout, targets, settings, hypotheses, accepted)


def _shortlist(
    layout: Layout,
    targets: Targets,
    absent: Sequence[tuple[str, bool]],
    attempt: int,
    tracked: PoseHypothesis | None,
) -> list[ObjectModel]:
    cloud = layout.as_described(layout.frame.cloud_in(np.flatnonzero(layout.segments)))
    matches = targets.match(cloud, hidden=True) if len(cloud) else None
    ranks = ranks_of(matches) + 1.0 if matches else np.arange(1.0, len(targets.objects) + 1)
    for name, was_near in absent:
        ranks[targets.objects.index(name)] /= 1000 if was_near else 8
    order = np.argsort(ranks, kind="stable")
    if tracked:  # only those that it resembles more, and the next
        order = order[: order.tolist().index(targets.objects.index(tracked.object)) + 2]
    others = np.roll(order[1:], (1 - OBJECTS) * (attempt // 2) * (attempt % 2 == 0))[: OBJECTS - 1]
    names = (targets.objects[row] for row in [order[0], *others])
    return [model for name in names if (model := targets.model(name))]


def _best_pose(
    layout: Layout, model: ObjectModel, settings: Settings
) -> list[tuple[float, PoseHypothesis]]:
    image = layout.image(model.diameter)
    samples = layout.unexplained(model.voting_step, layout.segments == 0)
    if not len(samples):
        return []
    chances = np.ones(len(samples))
    if model.shows_color and image.has_color:
        chances = model.palette[(samples[COLOR] // 16).astype(int) @ [256, 16, 1]] + 0.01
    count = max(round(REFERENCES * settings.effort), 3)
    rows = np.searchsorted(np.cumsum(chances), (np.arange(count) + 0.5) / count * chances.sum())
    poses = vote(model, image, samples, samples[np.unique(rows)])
    for schedule in (ROUGH, FINE):
        poses, _, scores = align(model, image, poses, schedule)
        poses = poses[np.argsort(-scores, kind="stable")]
        poses = poses[distinct(poses, model.surfels, model.diameter, 2)]
    return [(float(scores.max()), PoseHypothesis(model.name, model=model, pose=poses[0]))]
