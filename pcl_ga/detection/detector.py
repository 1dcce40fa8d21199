"""The detector: propose, refine, verify, select."""

from collections.abc import Callable, Generator
from itertools import count
from typing import NamedTuple

import numpy as np

from pcl_ga.core.cloud import Mask
from pcl_ga.core.transforms import Poses
from pcl_ga.detection.by_shape import posed_by_shape
from pcl_ga.detection.copies import PILE, among_copies, copies_of
from pcl_ga.detection.hypothesis import Hypothesis, PoseHypothesis
from pcl_ga.detection.layout import Layout
from pcl_ga.detection.proposals import near, propose
from pcl_ga.detection.refinement import refine
from pcl_ga.detection.selection import apart, select
from pcl_ga.detection.settings import Settings
from pcl_ga.detection.targets import Targets
from pcl_ga.detection.verifying import verify, verify_segments
from pcl_ga.pose.frame import Frame
from pcl_ga.runtime.workers import Workers

SURE = 2.5  # log-odds from which the first attempt's finds are not questioned by the second


class Search(NamedTuple):
    layout: Layout
    targets: Targets
    settings: Settings
    hypotheses: list[Hypothesis]
    """All that were weighed or dropped"""
    accepted: list[Hypothesis]


def stages(
    frame: Frame,
    targets: Targets,
    settings: Settings,
    workers: Workers,
    guess: Poses | None = None,
    *,
    known: Mask | None = None,
    first_only: bool = False,
) -> Generator[None, None, Search]:
    """Attempts go on while they find more, and each spends its effort on what is unexplained.

    `known` pixels need no explanation. With `first_only`, one sure find ends the search. It pauses
    between stages, so that a tracker can spread it over frames.
    """

    def selected(hypotheses: list[Hypothesis]) -> list[Hypothesis]:
        return select(hypotheses, settings.least_log_odds, frame.depth.size)

    def reweighed(hypotheses: list[Hypothesis]) -> list[Hypothesis]:
        return among_copies(hypotheses, selected(hypotheses), targets.verdict)

    whole = layout = Layout.of(frame, targets, settings.workspace, workers)
    hypotheses = verify_segments(layout, targets, workers)
    accepted: list[Hypothesis] = []
    piled: set[str] = set()
    wants_copies = targets.lone is not None and not first_only
    for attempt in count():
        yield
        explained = _explained(frame, accepted, known, SURE if attempt < 2 else -np.inf)
        layout = layout.without(explained, targets, workers)
        proposals = propose(layout, targets, explained, attempt, piled, settings, workers)
        proposals += [] if attempt or guess is None else near(layout, targets, guess)
        yield
        refined = refine(layout, proposals, explained, settings, workers)
        yield
        hypotheses += verify(layout, targets, refined, workers)
        before, accepted = accepted, selected(reweighed(hypotheses))
        if first_only and guess is None and any(one.log_odds > SURE for one in accepted):
            break
        if attempt == 0 or len(accepted) > len(before) + (attempt == 1):
            continue
        if piled or not (piled := set(copies_of(accepted, 1 if wants_copies else PILE))):
            break

    def search(lone: Targets, elsewhere: Mask) -> list[Hypothesis]:
        return detect(frame, lone, settings, workers, known=elsewhere, first_only=True).hypotheses

    hypotheses += posed_by_shape(
        tuple(hypotheses), _explained(frame, accepted, known), targets, search
    )
    hypotheses = reweighed(hypotheses)
    return Search(whole, targets, settings, hypotheses, apart(selected(hypotheses)))


def _at_once[**P](stepwise: Callable[P, Generator[None, None, Search]]) -> Callable[P, Search]:
    def run(*arguments: P.args, **options: P.kwargs) -> Search:
        steps = stepwise(*arguments, **options)
        while True:
            try:
                next(steps)
            except StopIteration as end:
                return end.value

    return run


detect = _at_once(stages)


def _explained(
    frame: Frame, accepted: list[Hypothesis], known: Mask | None, least_log_odds: float = -np.inf
) -> Mask:
    mask = np.zeros(frame.camera.shape, bool) if known is None else known.copy()
    for one in accepted:
        if isinstance(one, PoseHypothesis) and one.log_odds > least_log_odds:
            mask.put(one.pixels, True)
    return mask
