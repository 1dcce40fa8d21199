"""Why each place in a frame got its answer."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from pcl_ga.detection.detector import Search
from pcl_ga.detection.hypothesis import Hypothesis, PoseHypothesis
from pcl_ga.detection.results import Detection
from pcl_ga.detection.selection import best_first, shared_with
from pcl_ga.detection.turns import drawn
from pcl_ga.detection.verdict import chance

CANDIDATES, CUES = 3, 4  # that are listed
STRAY_PLACES = 3  # that are neither a detection nor a segment
REASONS = {
    "": "accepted",
    "refine": "dropped by refine: others lie better on the depth here",
    "verify": "dropped by verify: its drawing is unlike the frame, or another is far more like it",
    "verdict": "refused by the verdict: under the level of acceptance",
    "select": "dropped by select: a better one explains its pixels",
}


class Candidate(NamedTuple):
    object: str
    chance: float
    dropped_by: str
    """One of `REASONS`"""
    cues: dict[str, float]
    """The log-odds of those that weighed most"""
    hypothesis: Hypothesis

    def __str__(self) -> str:
        cues = ", ".join(f"{name} {term:+.1f}" for name, term in self.cues.items())
        how = "" if isinstance(self.hypothesis, PoseHypothesis) else " without a pose"
        return f"{self.object}{how}, {self.chance:.0%}, {REASONS[self.dropped_by]} ({cues})"


class Place(NamedTuple):
    pixel: tuple[int, int]
    """The column and row of its middle"""
    candidates: list[Candidate]
    """Best first"""
    pixels: np.ndarray


@dataclass(frozen=True)
class Explanation:
    """A frame's `detections`, and the candidates that were weighed in each of its `places`."""

    detections: list[Detection]
    places: list[Place]

    def to_dict(self) -> dict[str, Any]:
        keys = ("object", "chance", "dropped_by", "cues")
        places = [
            {
                "pixel": at.pixel,
                "candidates": [dict(zip(keys, c, strict=False)) for c in at.candidates],
            }
            for at in self.places
        ]
        return {"detections": [one.to_dict() for one in self.detections], "places": places}

    def __str__(self) -> str:
        lines = []
        for place in self.places:
            lines.append("At pixel {},{}:".format(*place.pixel))
            lines += [f"  {one}" for one in place.candidates] or ["  propose found no pose here"]
        return "\n".join(lines) or "No pose was proposed: the frame shows nothing but large planes."


def places_of(search: Search) -> list[Place]:
    """Those of the detections, of the unknown segments, and of the best hypotheses elsewhere."""
    layout, size = search.layout, search.layout.segments.size
    hypotheses = best_first(_weighed(one, search) for one in search.hypotheses)
    hypotheses = [one for one in hypotheses if one.cues and len(one.pixels)]
    segments = [
        group.pixels
        for group in layout.groups
        if group.labels[-1] < layout.first_flat and len(group.labels) == 1
    ]
    areas = [one.pixels for one in search.accepted] + segments
    taken, places, strays = np.zeros(size, bool), [], 0
    for row, area in enumerate(areas + [one.pixels for one in hypotheses]):
        if strays == STRAY_PLACES or taken[area].mean() > 0.4:
            continue
        pixels = area[~taken[area]]  # or a detection would be listed again, with its segment
        taken[pixels], strays = True, strays + (row >= len(areas))
        shares = shared_with(pixels, hypotheses, size)
        here = [one for one, pair in zip(hypotheses, shares, strict=True) if min(pair) > 0.25]
        here.sort(key=lambda one: (one not in search.accepted, bool(one.dropped_by), -one.log_odds))
        best = {(one.object, type(one)): one for one in reversed(here)}
        listed = [_candidate(one, search) for one in here if best[one.object, type(one)] is one][
            :CANDIDATES
        ]
        rows, columns = np.divmod(pixels, layout.segments.shape[1])
        places.append(Place((int(np.median(columns)), int(np.median(rows))), listed, pixels))
    return places


def _weighed(one: Hypothesis, search: Search) -> Hypothesis:
    """What the search dropped undrawn is drawn now, to say where it lies and what it lacks."""
    if isinstance(one, PoseHypothesis) and one.comparison is None:
        one = drawn(one, search.layout.frame)
        return replace(one, log_odds=search.targets.verdict.name(one.cues))
    return one


def _candidate(one: Hypothesis, search: Search) -> Candidate:
    verdict, stage = search.targets.verdict, one.dropped_by
    if not stage and one not in search.accepted:
        stage = "select" if one.log_odds >= search.settings.least_log_odds else "verdict"
    weights_for = verdict.for_name if isinstance(one, PoseHypothesis) else verdict.for_segment
    terms = weights_for(one.cues).terms(one.cues)
    weightiest = sorted(terms, key=lambda name: -abs(terms[name]))[:CUES]
    cues = {name: round(terms[name], 2) for name in weightiest}
    return Candidate(one.object, chance(one.log_odds), stage, cues, one)
