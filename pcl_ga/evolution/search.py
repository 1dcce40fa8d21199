"""What a search is: generation after generation until a rule stops it, then a winner."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pcl_ga.evolution.families import Family
from pcl_ga.evolution.fitness import Scores
from pcl_ga.evolution.history import Chromosome, History, Record, Score
from pcl_ga.evolution.settings import Goal, Settings


class Outcome(NamedTuple):
    winner: Record
    verdict: str = ""
    """What was gained over the preset, in one sentence"""
    kept_preset: bool = False
    front: Sequence[Record] = ()
    has_won: bool = False


class Search(ABC):
    """Nothing but the history passes from one generation to the next, and a generation's
    randomness comes from the seed and its number. So a run resumes exactly."""

    def __init__(self, family: Family, settings: Settings, goal: Goal, scores: Scores) -> None:
        self.family, self.settings, self.goal, self.scores = family, settings, goal, scores
        self.history = History()

    @abstractmethod
    def score(self, chromosomes: Sequence[Chromosome]) -> list[Score]: ...

    @abstractmethod
    def next_population(self) -> list[Chromosome]:
        """The best first."""

    @abstractmethod
    def outcome(self) -> Outcome: ...

    def generations(self) -> Iterator[Record]:
        """Adds generations to the history, and yields the best of each."""
        while not self.stopped_because():
            self.history.populations.append(self.next_population())
            yield self.history.leaders()[-1]

    def stopped_because(self) -> str:
        """Empty while the search should go on."""
        leaders, patience = self.history.leaders(), self.goal.patience
        if len(leaders) > patience and self.rank(leaders[-1].score) >= self.rank(
            leaders[-1 - patience].score
        ):
            return f"{patience} generations found nothing better"
        return "it reached the generation limit" if len(leaders) >= self.goal.generations else ""

    def rank(self, score: Score) -> float:
        """Lower is better."""
        return score.loss

    def would_score_alike(self, history: History) -> bool:
        """Whether the leaders and the last population would get their stored scores today."""
        probes = [*{population[0] for population in history.populations}, *history.populations[-1]]
        stored = [history.records[chromosome].score[:2] for chromosome in probes]
        return stored == [score[:2] for score in self.score(probes)]
