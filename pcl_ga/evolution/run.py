"""What an evolution found, and its file."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from pcl_ga.descriptors import Recipe
from pcl_ga.evolution.families import Family
from pcl_ga.evolution.history import History, Record
from pcl_ga.recognition.evaluation import Evaluation


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    family: Family
    history: History
    winner: Record
    split: str
    """The held-out views, in words"""
    protocol: str
    """How fitness was measured: "recordings" or "thesis", in one word"""
    seed: int
    stopped_because: str
    evaluated: int
    """Chromosomes that this call had to evaluate"""
    reused: int
    """Chromosomes that the run's file or the cache already had"""
    seconds_per_evaluation: float
    seconds: float
    evaluations: list[Evaluation] = field(default_factory=list)
    """On the test views: the best recipe, then its references. Empty with nothing held out."""

    @property
    def best(self) -> Recipe:
        return self.family.recipe(self.winner.chromosome)

    @property
    def parameters(self) -> dict[str, Any]:
        return self.family.decode(self.winner.chromosome)

    @property
    def front(self) -> list[Record]:
        """The chromosomes that none beats in both loss and cost, cheapest first."""
        return self.history.front() if self.family.weighs_cost else []

    @property
    def object_error(self) -> float | None:
        return self.evaluations[0].object_error if self.evaluations else None

    @property
    def category_error(self) -> float | None:
        return self.evaluations[0].category_error if self.evaluations else None
