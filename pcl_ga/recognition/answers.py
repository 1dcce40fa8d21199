"""What a gallery says of one cloud."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any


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
