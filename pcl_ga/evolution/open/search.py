"""The open search: breed, drop the hopeless early, keep the best, and test the winner."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from pcl_ga.evolution.fitness import Evaluator, Scores, Training
from pcl_ga.evolution.history import Chromosome, History, Record, Score
from pcl_ga.evolution.open.breeding import Breeder
from pcl_ga.evolution.open.genome import MAX_FRESH_LENGTH, MAX_LENGTH, OpenFamily
from pcl_ga.evolution.open.loss import total_loss
from pcl_ga.evolution.open.paired_test import Comparison, compare
from pcl_ga.evolution.open.scorer import Scorer
from pcl_ga.evolution.open.views import divided, problem_of
from pcl_ga.evolution.open.winner import choose_winner
from pcl_ga.evolution.search import Outcome, Search
from pcl_ga.evolution.settings import Goal, Settings
from pcl_ga.recognition.background import BACKGROUND_VERSION
from pcl_ga.recognition.verdict import NAMING_LOG_ODDS, TOLERANCES, WEIGHTS
from pcl_ga.store.cache import key_of

FITNESS_VERSION = 2  # raise it when any score changes
_VERDICT = WEIGHTS, TOLERANCES, NAMING_LOG_ODDS, BACKGROUND_VERSION
MEASURES_SHARE = 0.75  # of the memory that the clouds leave


@dataclass(frozen=True)
class Selection:
    promising: float = 1 / 3
    """The share of a generation that is asked every query. As many survive."""
    thrift: float = 0.3
    """1% more time must bring this many % less loss, which keeps out blocks that only fit noise"""
    penalty: float = 8
    """The same for time beyond the budget"""
    haste: float = 4
    """The same under `fastest`, where loss above the aim counts three times as much"""
    margin: float = 0.9
    """The share of the preset's loss that `fastest` aims at, as steering views flatter a recipe"""


class OpenSearch(Search):
    POPULATION, GENERATIONS = 36, 60
    family: OpenFamily
    selection = Selection()

    def __init__(self, family: OpenFamily, settings: Settings, goal: Goal, training: Training):
        rest = key_of(str((family.start, family.metric, *_VERDICT)))
        versions = f"{FITNESS_VERSION}, preset and verdict {rest.hex()[:6]}"
        super().__init__(family, settings, goal, Scores(training, versions))
        self._training, self.trials = training, divided(training)
        self.max_length = MAX_FRESH_LENGTH if settings.random_start else MAX_LENGTH
        self._scorers: list[Any] = []

    def next_population(self) -> list[Chromosome]:
        generation, start = len(self.history.populations), self.family.start
        seeds = [] if self.settings.random_start else [start]
        parents = self.ranked(self.history.populations[-1] if generation else seeds)
        random = np.random.default_rng([self.settings.seed, generation])
        breeder = Breeder(self.family, random, self.max_length)
        count = self.settings.population
        children = breeder.children(parents, count, self.history.records)
        kept = max(round(self.selection.promising * count), 2)
        return self.ranked(parents + self._promising(children, kept, generation))[:kept]

    def _promising(self, children: list[Chromosome], count: int, turn: int) -> list[Chromosome]:
        """The best on one trial's queries. The others enter the history as dropped."""
        trial = turn % len(self.trials.steering)
        glimpses = dict(zip(children, self.score(children, trial), strict=True))
        ranked = sorted(children, key=lambda one: self.rank(glimpses[one], trial))
        for one in ranked[count:]:
            self.history.records[one] = Record(one, turn, glimpses[one]._replace(loss=math.inf))
        return ranked[:count]

    def rank(self, score: Score, trial: int | None = None) -> float:
        loss, cost = math.log(score.loss), math.log(score.cost)
        excess = max(cost - math.log(max(self.goal.budget, 1e-3)), 0)
        rank = loss + self.selection.thrift * cost + self.selection.penalty * excess
        if self.goal.fastest:  # once a recipe is accurate enough, time counts far more
            enough = self.selection.margin * self._preset_losses[trial]
            rank += self.selection.haste * (cost + 3 * max(loss - math.log(enough), 0))
        return rank

    @cached_property
    def _preset_losses(self) -> dict[int | None, float]:
        trials = [None, *range(len(self.trials.steering))]
        return {trial: self.score([self.family.start], trial)[0].loss for trial in trials}

    def score(self, chromosomes: Sequence[Chromosome], trial: int | None = None) -> list[Score]:
        recipes = [self.family.recipe(one) for one in chromosomes]
        return self.scores.of(recipes, partial(self._evaluator, chromosomes, trial), str(trial))

    def would_score_alike(self, history: History) -> bool:
        has_preset = self.settings.random_start or self.family.start in history.records
        return has_preset and super().would_score_alike(history)

    def _evaluator(self, chromosomes: Sequence[Chromosome], trial: int | None) -> Evaluator:
        scorers = self._scorers = self._scorers or self._held_scorers()
        objects = len(np.unique(self._training.labels))

        def evaluate(places: list[int]) -> list[tuple[float, float, float]]:
            asked = [chromosomes[place] for place in places]
            shares = self._training.source.workers.map(Scorer.answers, scorers, asked, trial)
            answers = {one: found for share in shares for one, found in share.items()}
            return [
                (total_loss(losses, background, objects), 100 * float(wrong[0].mean()), math.nan)
                for losses, wrong, background in map(answers.__getitem__, asked)
            ]

        return evaluate

    def _held_scorers(self) -> list[Any]:
        source, workers = self._training.source, self._training.source.workers
        problem = problem_of(self._training, self.trials.steering, self.family)
        memory = MEASURES_SHARE * (workers.memory - source.kept_bytes)
        jobs = workers.jobs if workers.see_our_files else None
        shares = ((machine, workers.machines) for machine in range(workers.machines))
        return [workers.hold(Scorer(problem, memory, jobs, share)) for share in shares]

    def outcome(self) -> Outcome:
        start, records = self.family.start, self.history.records
        preset = records[start].score if start in records else self.score([start])[0]
        self._scorers = []  # frees the kept measures
        return choose_winner(self.family, self.history, self.goal, preset, self._compare)

    def _compare(self, chromosomes: list[Chromosome]) -> list[Comparison]:
        training, trials = self._training, self.trials.testing
        if not trials:
            return []
        scorer = Scorer(problem_of(training, trials, self.family), 0, training.source.workers.jobs)
        answers = scorer.answers([self.family.start, *chromosomes])
        clusters = np.concatenate(
            [training.labels[one.queries] * len(trials) + n for n, one in enumerate(trials)]
        )
        return [compare(answers[one], answers[self.family.start], clusters) for one in chromosomes]
