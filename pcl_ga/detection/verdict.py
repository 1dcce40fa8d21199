"""From cues to chances: logistic regressions, which benchmarks/fit_verdict.py fits."""

import math
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

Cues = dict[str, float]
"""A cue with nothing to say is left out, and so counts as zero."""


@dataclass(frozen=True)
class Weights:
    prior: float
    cues: Mapping[str, tuple[float, float]]
    """For each, its log-odds a unit, and the value at which it says nothing"""

    def terms(self, cues: Cues) -> Cues:
        """What each of the cues adds."""
        weighed = ((name, *self.cues[name]) for name in cues if name in self.cues)
        return {name: weight * (cues[name] - neutral) for name, weight, neutral in weighed}

    def __call__(self, cues: Cues) -> float:
        return self.prior + sum(self.terms(cues).values())


# For the segments of objects that were taught from labelled frames, in place of `Verdict.segment`.
# `benchmarks/labelled.py DATA fit` prints them.
LABELLED = Weights(
    0.231, {"lead": (8.753, 0.214), "recognition": (0.119, -0.481), "parts": (0.535, 0.436)}
)


@dataclass(frozen=True)
class Verdict:
    colored: Weights
    """The log-odds that a pose shows its object, if both model and frame have colour"""
    plain: Weights
    """The same if one has none or is only painted, so that shape must tell all"""
    copy: Weights
    """The same as `plain`, where the frame holds several sure copies to compare with"""
    segment: Weights
    """The same for segments, without a pose"""
    turn: Weights
    """Among the turns of one object in one place, the logarithm of each one's chance"""
    pose: Weights
    """The log-odds that the pose of a rightly named object is right too, or an alternative is"""

    def for_segment(self, cues: Cues) -> Weights:
        return LABELLED if "lead" in cues else self.segment

    def name(self, cues: Cues) -> float:
        return self.for_name(cues)(cues)

    def for_name(self, cues: Cues) -> Weights:
        if "color" in cues:
            return self.colored
        return self.copy if "residual gap" in cues else self.plain

    @classmethod
    def parse(cls, toml: str) -> Verdict:
        tables = tomllib.loads(toml)
        return cls(**{part: Weights(table.pop("prior"), table) for part, table in tables.items()})


@cache
def fitted_verdict() -> Verdict:
    return Verdict.parse(files(__package__).joinpath("verdict.toml").read_text("utf-8"))


def chance(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2
