"""Whether a pose shows its object: depth, colour and the descriptor together."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pcl_ga.core.cloud import Cloud
from pcl_ga.core.voxels import Mask
from pcl_ga.detection.cues import cues_in_layout, cues_of, cues_of_descriptor, quick_log_odds
from pcl_ga.detection.pieces import Layout
from pcl_ga.detection.settings import SEARCH
from pcl_ga.detection.steps import Crew, Steps
from pcl_ga.errors import InputError
from pcl_ga.pose import weights
from pcl_ga.pose.refinement import settle
from pcl_ga.pose.verification import Fit, compete, is_free, weighed
from pcl_ga.recognition.classifier import Matches
from pcl_ga.recognition.gallery import Gallery


@dataclass(frozen=True, eq=False)
class Judged:
    fit: Fit
    cloud: Cloud
    """The scene's points that it explains"""
    matches: Matches
    """What the descriptor makes of them"""
    cues: dict[str, float]

    @cached_property
    def log_odds(self) -> float:
        return weighed(self.cues, weights.of("final", self.fit.compares_color))

    @property
    def rank(self) -> float:
        return self.log_odds + math.log(len(self.fit.pixels) + 1)


def judge(
    gallery: Gallery, layout: Layout, fits: list[Fit], earlier: list[Judged], crew: Crew
) -> Steps[list[Judged]]:
    """The best few objects in each place are aligned exactly, and their pixels are described."""

    def judged(fit: Fit) -> Judged | None:
        fit = settle(fit)
        cloud = layout.image.cloud_in(fit.pixels)
        try:
            matches = gallery.match(cloud, hidden=True)
        except InputError:  # too few points
            return None
        cues = cues_of(fit) | cues_in_layout(fit, layout, plausible)
        cues |= cues_of_descriptor(matches.log_odds[0], gallery.objects.index(fit.model.name))
        return Judged(fit, cloud, matches, cues)

    yield 0.05 * len(fits)
    contenders = _contenders(fits, earlier, layout)
    odds = {fit: quick_log_odds(fit) for fit in [*contenders, *(one.fit for one in earlier)]}
    likely = sorted((fit for fit in odds if odds[fit] > SEARCH.plausible), key=lambda f: -odds[f])
    plausible = compete(likely, np.zeros(len(layout.owners), bool))
    results = yield from crew.map(judged, contenders, 4)
    return [one for one in results if one]


def winners(rivals: list[Judged], taken: Mask, least_log_odds: float) -> list[Judged]:
    """Those that are so sure, and whose pixels no better one explains. Marks theirs as taken."""
    sure = {one.fit: one for one in rivals if one.log_odds >= least_log_odds}
    return [sure[fit] for fit in compete(sorted(sure, key=lambda fit: -sure[fit].rank), taken)]


def _contenders(fits: list[Fit], earlier: list[Judged], layout: Layout) -> list[Fit]:
    odds = {fit: quick_log_odds(fit) for fit in fits if len(fit.pixels)}
    crowd, chosen = np.zeros(len(layout.owners), np.int8), list[Fit]()
    own = {fit.model: np.zeros(len(crowd), bool) for fit in fits}
    for one in earlier:
        if one.fit.model in own and one.log_odds > 0:
            own[one.fit.model][one.fit.pixels] = True
    for fit in sorted(odds, key=lambda fit: -odds[fit] - math.log(len(fit.pixels))):
        is_open = crowd[fit.pixels].mean() < SEARCH.rivals - 0.5
        if odds[fit] > SEARCH.hopeless and is_open and is_free(fit, own[fit.model]):
            crowd[fit.pixels] += 1
            own[fit.model][fit.pixels] = True
            chosen.append(fit)
    return chosen[: SEARCH.contenders]
