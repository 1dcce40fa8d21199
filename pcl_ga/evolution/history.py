"""Every chromosome that a run has evaluated, and every generation's population."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

Chromosome = tuple[int, ...]


class Score(NamedTuple):
    """What the training views say of a recipe. Errors are percentages."""

    loss: float
    """What the search minimises: the error itself, or a smooth stand-in for it. Infinite for a
    recipe that was dropped after one trial."""
    error: float
    validation_error: float
    """NaN, except under the thesis's protocol"""
    cost: float
    """Estimated milliseconds to describe a view; the same on every machine"""
    seconds: float
    """What evaluating it took"""


class Record(NamedTuple):
    chromosome: Chromosome
    generation: int
    """The first that held it, counted from 0"""
    score: Score


@dataclass
class History:
    records: dict[Chromosome, Record] = field(default_factory=dict)
    populations: list[list[Chromosome]] = field(default_factory=list)
    """The survivors of each generation, the best first"""
    folds: list[History] = field(default_factory=list)
    """Of the searches that cross-validate this one"""

    @property
    def chromosomes(self) -> list[Chromosome]:
        """With those of the folds."""
        return list(dict.fromkeys(one for part in (self, *self.folds) for one in part.records))

    def record(self, scores: dict[Chromosome, Score]) -> None:
        """As of the generation that is being made."""
        for chromosome, score in scores.items():
            self.records[chromosome] = Record(chromosome, len(self.populations), score)

    def leaders(self) -> list[Record]:
        """The best of each generation."""
        return [self.records[population[0]] for population in self.populations]

    def front(self) -> list[Record]:
        """The chromosomes that none beats in both loss and cost, cheapest first."""
        front: list[Record] = []
        for record in sorted(self.records.values(), key=lambda r: (r.score.cost, r.score.loss)):
            if record.score.loss < (front[-1].score.loss if front else math.inf):
                front.append(record)
        return front
