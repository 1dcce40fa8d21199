"""What a gallery says of one cloud."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from pcl_ga.errors import require_between
from pcl_ga.recognition.classifier import Matches
from pcl_ga.recognition.verdict import NAMING_LOG_ODDS


@dataclass(frozen=True)
class Candidate:
    """An `object` of the gallery with its `category`, as an explanation of a cloud."""

    object: str
    category: str
    distance: float
    view: int
    """The object's nearest view, for `Gallery.view`"""
    confidence: float | None = None


@dataclass(frozen=True)
class Answer:
    """A cloud's `object` and `category`, or None for both if it is unknown."""

    file: str
    """The cloud's name"""
    object: str | None
    category: str | None
    distance: float
    candidates: tuple[Candidate, ...]
    """The nearest objects, known or not, nearest first"""
    confidence: float | None = None
    """The chance, from 0 to 1, that the first candidate is right"""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        def rated(one: Answer | Candidate) -> str:
            return f"{one.distance:.3g} away" if one.confidence is None else f"{one.confidence:.0%}"

        others = self.candidates[self.object is not None :]
        listed = ", ".join(f"{other.object} {rated(other)}" for other in others)
        if self.object is None:
            return "unknown" + f"; nearest {listed}" * bool(others)
        category = f" ({self.category})" * (self.category != self.object)
        return f"{self.object}{category}, {rated(self)}" + f"; then {listed}" * bool(others)


def answer_from(
    matches: Matches,
    categories: Mapping[str, str],
    name: str,
    threshold: float | None,
    candidates: int,
) -> Answer:
    """Without a threshold, the odds decide."""
    require_between("the threshold", threshold or 0, 0, np.inf)
    require_between("the number of candidates", candidates, 1, np.inf)
    (distances,), (views,), (odds,) = matches
    objects, order = list(categories), np.lexsort((views, distances))[:candidates].tolist()
    chances = [None] * len(odds) if np.isnan(odds).any() else matches.confidences[0].tolist()
    nearest = tuple(
        Candidate(
            one := objects[n],
            categories[one],
            float(distances[n]),
            int(views[n]),
            chances[n],
        )
        for n in order
    )
    best = nearest[0]
    if odds[order[0]] < NAMING_LOG_ODDS if threshold is None else best.distance > threshold:
        return Answer(name, None, None, best.distance, nearest, best.confidence)
    return Answer(name, best.object, best.category, best.distance, nearest, best.confidence)
