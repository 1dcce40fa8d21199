"""The open search: breed, drop the hopeless early, keep the best, and cross-validate all that.

One population evolves on all training views. Beside it, one for each fold never meets that fold's
views, which later test its winner. Their leaders join the main population, and nothing goes back.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pcl_ga.datasets.splits import Trial
from pcl_ga.evolution.cost import estimated_milliseconds
from pcl_ga.evolution.fitness import Training
from pcl_ga.evolution.history import Chromosome, History, Record, Score
from pcl_ga.evolution.open.breeding import Breeder, random_blocks
from pcl_ga.evolution.open.fitness import Fitness
from pcl_ga.evolution.open.genome import MAX_FRESH_LENGTH, MAX_LENGTH, OpenFamily
from pcl_ga.evolution.open.paired_test import Comparison, compare
from pcl_ga.evolution.open.scorer import Answers
from pcl_ga.evolution.open.winner import outcome_of
from pcl_ga.evolution.search import Outcome, Search
from pcl_ga.evolution.settings import Goal, Settings

# New blocks that are screened for each child: a wide choice for the first, and few for the later.
FIRST_OFFER, LATER_OFFER = 150, 25


@dataclass(frozen=True)
class Pressure:
    survivors: float = 1 / 3
    """The share of a generation's children that is put to every trial. As many survive."""
    cost: float = 0.15
    """1% more time must bring this many % less loss, which keeps out blocks that only fit noise"""
    over_budget: float = 8
    """The same for time beyond the budget"""
    haste: float = 4
    """The same under `fastest`, where loss above the aim counts three times as much"""
    cuts: tuple[float, ...] = (0.8, 0.9, 1.05)
    """The shares of the leader's cost that children get in turn under `fastest`"""
    aim: float = 0.9
    """The share of the preset's loss that `fastest` aims at, as steering views flatter a recipe"""


class Island(NamedTuple):
    history: History
    trials: Sequence[Trial]


class OpenSearch(Search):
    POPULATION, GENERATIONS = 6, 3
    family: OpenFamily
    pressure = Pressure()

    def __init__(self, family: OpenFamily, settings: Settings, goal: Goal, training: Training):
        self.fitness = Fitness(family, training)
        super().__init__(family, settings, goal, self.fitness.scores)
        self.trials, self.folds = self.fitness.selection.trials, self.fitness.selection.folds
        self.max_length = MAX_FRESH_LENGTH if settings.random_start else MAX_LENGTH

    def next_population(self) -> list[Chromosome]:
        main, *folds = islands = self._islands()
        generation = len(self.history.populations)
        seeds = [] if self.settings.random_start else [self.family.start]
        parents = [one.history.populations[-1] if generation else seeds for one in islands]
        immigrants = [population[0] for population in parents[1:] if population]
        parents[0] = self._ranked(main, [*parents[0], *immigrants])

        random = np.random.default_rng([self.settings.seed, generation])
        is_first = generation == (0 if seeds else 1)
        offer = FIRST_OFFER if is_first else LATER_OFFER
        offered = random_blocks(self.family, random, offer * self.settings.population)
        broods = [
            (
                self._children(island, own, offered, number),
                island.trials[generation % len(island.trials)],
            )
            for number, (island, own) in enumerate(zip(islands, parents, strict=True))
        ]
        # All at once, so that their new blocks share a pass over the views.
        self.fitness.of([(child, trial) for children, trial in broods for child in children])

        count = max(round(self.pressure.survivors * self.settings.population), 2)
        population, *others = (
            self._ranked(island, own + self._promising(island, *brood, count))[:count]
            for island, own, brood in zip(islands, parents, broods, strict=True)
        )
        for fold, survivors in zip(folds, others, strict=True):
            fold.history.populations.append(survivors)
        return population

    def score(self, chromosomes: Sequence[Chromosome]) -> list[Score]:
        return self.fitness.over(self.trials, chromosomes)

    def rank(self, score: Score, trials: Sequence[Trial] = ()) -> float:
        loss, cost = math.log(score.loss), math.log(score.cost)
        excess = max(cost - math.log(max(self.goal.budget, 1e-3)), 0)
        rank = loss + self.pressure.cost * cost + self.pressure.over_budget * excess
        if self.goal.fastest:  # once a recipe is accurate enough, time counts far more
            (preset,) = self.fitness.over(trials or self.trials, [self.family.start])
            rank += self.pressure.haste * cost
            rank += (
                self.pressure.haste * 3 * max(loss - math.log(self.pressure.aim * preset.loss), 0)
            )
        return rank

    def would_score_alike(self, history: History) -> bool:
        has_preset = self.settings.random_start or self.family.start in history.records
        is_alike = has_preset and len(history.folds) == len(self.folds)
        return is_alike and super().would_score_alike(history)

    def outcome(self) -> Outcome:
        main, *folds = self._islands()
        start, records = self.family.start, self.history.records
        preset = records[start].score if start in records else self.score([start])[0]
        found = self._cross_validated([self._best(fold).chromosome for fold in folds])
        return outcome_of(self.family, self.history, self.goal, self._best(main), preset, found)

    def _islands(self) -> list[Island]:
        self.history.folds = self.history.folds or [History() for _ in self.folds]
        steering = (fold.steering for fold in self.folds)
        folds = map(Island, self.history.folds, steering, strict=True)
        return [Island(self.history, self.trials), *folds]

    def _children(
        self, island: Island, parents: list[Chromosome], offered: list[int], number: int
    ) -> list[Chromosome]:
        codes = sorted(set(offered).union(*parents))
        gains = self.fitness.gains(parents[0], island.trials, codes) if parents else {}
        random = np.random.default_rng(
            [self.settings.seed, len(island.history.populations), 1 + number]
        )
        breeder = Breeder(self.family, random, self.max_length, gains)
        budgets = [self.goal.budget]
        if self.goal.fastest and parents:
            cost = estimated_milliseconds(self.family.recipe(parents[0]))
            budgets = [min(share * cost, self.goal.budget) for share in self.pressure.cuts]
        return breeder.children(parents, self.settings.population, island.history.records, budgets)

    def _promising(
        self, island: Island, children: list[Chromosome], trial: Trial, count: int
    ) -> list[Chromosome]:
        """The best in one trial. The others enter the history as dropped."""
        scores = dict(zip(children, self.fitness.over([trial], children), strict=True))
        ranked = sorted(children, key=lambda one: self.rank(scores[one], [trial]))
        island.history.record({one: scores[one]._replace(loss=math.inf) for one in ranked[count:]})
        return ranked[:count]

    def _ranked(self, island: Island, chromosomes: list[Chromosome]) -> list[Chromosome]:
        records, distinct = island.history.records, dict.fromkeys(chromosomes)
        new = [one for one in distinct if one not in records or records[one].score.loss == math.inf]
        island.history.record(dict(zip(new, self.fitness.over(island.trials, new), strict=True)))
        return sorted(distinct, key=lambda one: self.rank(records[one].score, island.trials))

    def _best(self, island: Island) -> Record:
        front = island.history.front()
        affordable = [one for one in front if one.score.cost <= self.goal.budget] or front[:1]
        if self.goal.fastest:
            return min(affordable, key=lambda one: self.rank(one.score, island.trials))
        return affordable[-1]

    def _cross_validated(self, winners: list[Chromosome]) -> Comparison | None:
        """Each fold's winner against the preset, on the views that it never met."""
        pairs = zip(winners, self.folds, strict=True)
        if not (tasks := [(winner, trial) for winner, fold in pairs for trial in fold.testing]):
            return None
        found = self.fitness.answers(tasks + [(self.family.start, trial) for _, trial in tasks])
        ours, preset = Answers.joined(found[: len(tasks)]), Answers.joined(found[len(tasks) :])
        labels = self.fitness.selection.labels
        clusters = [labels[trial.queries] * len(tasks) + n for n, (_, trial) in enumerate(tasks)]
        return compare(ours, preset, np.concatenate(clusters))
