"""The search: generation after generation until a rule stops it, then the choice of a winner."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from pcl_ga.errors import InputError, suggestion
from pcl_ga.evolution.families import Family
from pcl_ga.evolution.fitness import Fitness
from pcl_ga.evolution.history import Chromosome, History, Record, Score
from pcl_ga.evolution.open_family import OPEN_FAMILIES
from pcl_ga.evolution.settings import Goal, Settings
from pcl_ga.evolution.thesis_families import THESIS_FAMILIES

FAMILIES = {family.name: family for family in OPEN_FAMILIES + THESIS_FAMILIES}

# The best of hundreds of recipes flatters itself on the training views, so it has to be this far
# ahead of the preset's loss to replace it.
CLEAR_GAIN = 0.25
# Fitness learns its metric from fewer recordings than the final gallery does, and so undervalues
# blocks whose quirks that gallery can learn. Leaving a block out has to gain this much.
GAIN_TO_DROP_A_BLOCK = 0.03

_VALIDATION_ROSE = "the validation error rose"


def family_named(name: str) -> Family:
    if name not in FAMILIES:
        raise InputError(f"unknown family {name!r}{suggestion(name, FAMILIES)}")
    return FAMILIES[name]


class Search:
    def __init__(self, settings: Settings, goal: Goal, fitness: Fitness, history: History) -> None:
        self.family = family_named(settings.family)
        self.settings, self.goal, self.fitness, self.history = settings, goal, fitness, history
        start = None if settings.random_start else self.family.start
        self.preset = start() if start else None

    def generations(self) -> Iterator[Record]:
        """Adds generations to the history, and yields the best of each."""
        while not self.stopped_because():
            population = self._next_population()
            losses = dict(zip(population, self._score(population), strict=True))
            self.history.populations.append(sorted(population, key=lambda one: losses[one].loss))
            yield self.history.leaders()[-1]

    def stopped_because(self) -> str:
        """Empty while the search should go on."""
        scores = [leader.score for leader in self.history.leaders()]
        if len(scores) > 1 and scores[-1].validation_error > scores[-2].validation_error:
            return _VALIDATION_ROSE
        if scores and scores[-1].loss == 0 and not self.family.weighs_cost:
            return "the error reached zero"
        patience = self.goal.patience
        if len(scores) > patience and scores[-1].loss >= scores[-1 - patience].loss:
            return f"{patience} generations found nothing better"
        if len(scores) >= self.goal.generations:
            return "it reached the generation limit"
        return ""

    def winner(self) -> Record:
        if not self.family.weighs_cost:
            return self.history.leaders()[-2 if self.stopped_because() == _VALIDATION_ROSE else -1]
        front = self.history.front()
        best = [front[0], *(one for one in front if one.score.cost <= self.goal.budget)][-1]
        if self.preset:
            preset = self.history.records[self.preset]
            is_clearly_beaten = best.score.loss < (1 - CLEAR_GAIN) * preset.score.loss
            if preset.score.cost <= self.goal.budget and not is_clearly_beaten:
                return preset
        return best

    def _next_population(self) -> list[Chromosome]:
        if not self.history.populations:
            drawn = random_chromosomes(self.family, self.settings.population, self.settings.seed)
            return [self.preset, *drawn[1:]] if self.preset else drawn
        from pcl_ga.evolution.breeding import next_population  # pymoo is slow to import

        parents = self.history.populations
        return next_population(self.family, self.settings, len(parents), parents[-1], self._score)

    def _score(self, chromosomes: Sequence[Chromosome]) -> list[Score]:
        records, generation = self.history.records, len(self.history.populations)
        new = [one for one in dict.fromkeys(chromosomes) if one not in records]
        recipes = [self.family.recipe(one) for one in new]
        for one, recipe, score in zip(new, recipes, self.fitness.scores(recipes), strict=True):
            dropped = max(self.family.blocks_on_offer - len(recipe.blocks), 0)
            loss = score.loss * (1 + GAIN_TO_DROP_A_BLOCK) ** dropped
            records[one] = Record(one, generation, score._replace(loss=loss))
        return [records[chromosome].score for chromosome in chromosomes]


def random_chromosomes(family: Family, count: int, seed: int) -> list[Chromosome]:
    sizes = [len(gene.values) for gene in family.genes]
    drawn = np.random.default_rng([seed, 0]).integers(sizes, size=(count, len(sizes)))
    return [tuple(genes) for genes in drawn.tolist()]
