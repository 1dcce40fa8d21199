"""Verify: draw each hypothesis, find the turn of the best ones, and weigh what speaks for them."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from pcl_ga.core.cloud import Mask
from pcl_ga.core.transforms import norms
from pcl_ga.detection import cues
from pcl_ga.detection.hypothesis import Hypothesis, PoseHypothesis
from pcl_ga.detection.layout import LEAST_PIXELS, Group, Layout
from pcl_ga.detection.proposals import MAX_OBJECTS
from pcl_ga.detection.selection import MAX_SHARED, best_first
from pcl_ga.detection.targets import Targets
from pcl_ga.detection.turns import best_turn, drawn
from pcl_ga.detection.verdict import LABELLED
from pcl_ga.runtime.workers import Workers

HOPELESS = -4.5  # log-odds that no other turn and no descriptor can make up for
SUREST_BESIDE_STRANGER = 2.0  # log-odds; a good fit is why the user had to label it as one
FINALISTS, OUTDONE = 3, 4.5  # objects in one place, and the lead in log-odds that drops them


def verify(
    layout: Layout, targets: Targets, hypotheses: Sequence[PoseHypothesis], workers: Workers
) -> list[PoseHypothesis]:
    """All of them, with their log-odds. Those that were no finalists are marked as dropped."""

    def weighed(one: PoseHypothesis, with_descriptor: bool = False) -> PoseHypothesis:
        found = one.cues | {"objects": math.log(min(len(targets.objects), MAX_OBJECTS))}
        if with_descriptor and one.comparison:
            found = found | cues.cues_of_descriptor(one.model, one.comparison, targets)
        log_odds = targets.verdict.name(found) + targets.level(one.object)
        leads = targets.leads(layout.frame, one.pixels) if with_descriptor else None
        if leads is not None and (stranger := LABELLED({"lead": leads[-1]})) > 0:
            log_odds = min(log_odds, SUREST_BESIDE_STRANGER) - stranger
        return replace(one, cues=found, log_odds=float(log_odds))

    def finished(one: PoseHypothesis) -> PoseHypothesis:
        is_near = norms(centres - one.model.centres(one.pose)) < 0.25 * one.model.diameter
        alike = [other for other in compress(others, is_near) if other.model is one.model]
        return weighed(
            best_turn([one, *alike], layout.frame, targets.verdict), with_descriptor=True
        )

    refined = [one for one in hypotheses if not one.dropped_by]
    first = workers.each(lambda one: weighed(drawn(one, layout.frame)), refined)
    finalists = _finalists(first, layout.segments.size)
    others = [one for one in first if one not in finalists]
    centres = np.reshape([one.model.centres(one.pose) for one in others], (-1, 3))
    return [
        *workers.each(finished, finalists),
        *(replace(one, dropped_by="verify", comparison=None) for one in others),
        *(one for one in hypotheses if one.dropped_by),
    ]


def verify_segments(layout: Layout, targets: Targets, workers: Workers) -> list[Hypothesis]:
    """What the descriptor alone makes of each, for the objects that were taught from views or
    labelled frames. A mesh by itself fits wherever its object is."""

    def weighed(group: Group) -> Iterator[Hypothesis]:
        best, odds = int(group.matches.best[0]), group.matches.log_odds[0]
        name = targets.objects[best]
        is_mesh = (model := targets.model(name)) and model.mesh
        if targets.threshold is not None:
            margin = 1 - group.matches.distances[0, best] / (targets.threshold + 1e-9)
            if not is_mesh:
                yield Hypothesis(name, group.pixels, log_odds=10 * float(margin))
            return
        if odds[best] > HOPELESS and not (is_mesh or targets.is_only_labelled(best)):
            found = cues.cues_of_segments(group, best, layout, targets)
            yield Hypothesis(name, group.pixels, found, targets.verdict.segment(found))
        if odds[best] > 2 * HOPELESS:
            for number, found in cues.cues_of_looks(group, layout, targets).items():
                yield Hypothesis(targets.objects[number], group.pixels, found, LABELLED(found))

    each = workers.each(lambda group: list(weighed(group)), layout.groups)
    return [one for some in each for one in some]


def _finalists(hypotheses: list[PoseHypothesis], size: int) -> list[PoseHypothesis]:
    crowd, leads, chosen = np.zeros(size, np.int8), np.full(size, -99, np.int8), []
    taken: dict[str, Mask] = defaultdict(lambda: np.zeros(size, bool))
    hopeful = [one for one in hypotheses if one.log_odds > HOPELESS]
    for one in best_first(one for one in hopeful if len(one.pixels) >= LEAST_PIXELS):
        some, own = one.pixels[::5], taken[one.object]
        is_outdone = np.mean(leads[some] > one.log_odds + OUTDONE) > 0.7
        is_open = crowd[some].mean() < FINALISTS - 0.5 and own[some].mean() < 2 * MAX_SHARED
        if is_open and not is_outdone:
            crowd[one.pixels] += 1
            own[one.pixels] = True
            leads[one.pixels] = np.maximum(leads[one.pixels], round(min(one.log_odds, 99)))
            chosen.append(one)
    return chosen
