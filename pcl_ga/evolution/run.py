"""What an evolution found."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from pcl_ga.datasets.dataset import Dataset
from pcl_ga.descriptors import Recipe
from pcl_ga.evolution.families import Family
from pcl_ga.evolution.history import History, Record
from pcl_ga.recognition.evaluation import Evaluation


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    data: Dataset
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
    verdict: str = ""
    """For the open families: what was gained over the preset, in one sentence"""
    kept_preset: bool = False
    """Whether the winner is the preset that seeded the search"""
    front: Sequence[Record] = ()
    """For the open families: those that none beats in both loss and cost, cheapest first"""
    has_won: bool = False
    """Whether cross-validation shows that evolving beats that preset"""
    caution: float | None = None
    """For an open family's winner that is not the preset: its metric's"""
    frame_scores: dict[str, dict[str, Any]] = field(default_factory=dict)
    """For labelled frames: what `score` gives in the held-out ones, by descriptor"""
    evaluations: list[Evaluation] = field(default_factory=list)
    """On the test views: the best recipe, then its references. Empty with nothing held out."""
    folds: tuple[Run, ...] = ()
    """With test="each", the runs whose held-out errors stand for this one, which saw every view"""

    @property
    def best(self) -> Recipe:
        return self.recipe_of(self.winner)

    def recipe_of(self, record: Record) -> Recipe:
        """That of a `record`, with the winner's caution: measuring each would take too long."""
        recipe = self.family.recipe(record.chromosome)
        if self.caution is None:
            return recipe
        metric = recipe.metric.model_copy(update={"caution": self.caution})
        return recipe.model_copy(update={"metric": metric})

    @property
    def parameters(self) -> dict[str, Any]:
        return self.family.decode(self.winner.chromosome)

    @property
    def object_error(self) -> float | None:
        return self.evaluations[0].object_error if self.evaluations else None

    @property
    def category_error(self) -> float | None:
        return self.evaluations[0].category_error if self.evaluations else None

    def to_dict(self) -> dict[str, Any]:
        runs = (self, *self.folds)
        return {
            "family": self.family.name,
            "parameters": self.parameters,
            "verdict": self.verdict,
            "kept_preset": self.kept_preset,
            "has_won": self.has_won,
            "frame_scores": self.frame_scores,
            "split": self.evaluations[0].split if self.evaluations else self.split,
            "protocol": self.protocol,
            "object_error": self.object_error,
            "category_error": self.category_error,
            "training_error": self.winner.score.error,
            "loss": self.winner.score.loss,
            "estimated_milliseconds": self.winner.score.cost,
            "generations": len(self.history.populations),
            "stopped_because": self.stopped_because,
            "evaluated": sum(run.evaluated for run in runs),
            "reused": sum(run.reused for run in runs),
            "seconds_per_evaluation": self.seconds_per_evaluation,
            "seconds": sum(run.seconds for run in runs),
            "evaluations": [evaluation.to_dict() for evaluation in self.evaluations],
            "folds": [fold.to_dict() for fold in self.folds],
        }

    def __repr__(self) -> str:
        result = self.evaluations[0] if self.evaluations else self.split
        return f"<Run of family {self.family.name}; {result}>"
