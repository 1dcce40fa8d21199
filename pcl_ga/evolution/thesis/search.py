"""The thesis's search: its fitness, its stopping rules and its winner."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from pcl_ga.datasets.splits import Trial
from pcl_ga.descriptors import Recipe
from pcl_ga.errors import InputError
from pcl_ga.evolution.fitness import Evaluator, Scores, Training
from pcl_ga.evolution.history import Chromosome, Score
from pcl_ga.evolution.search import Outcome, Search
from pcl_ga.evolution.settings import Goal, Settings
from pcl_ga.evolution.thesis.families import INNER_RADII, OUTER_RADII, ThesisFamily
from pcl_ga.evolution.thesis.workbench import Workbench
from pcl_ga.recognition.classifier import Classifier

FITNESS_VERSION = 1  # raise it when any score changes
_VALIDATION_ROSE = "the validation error rose"


class ThesisSearch(Search):
    POPULATION, GENERATIONS = 10, 200
    family: ThesisFamily

    def __init__(
        self, family: ThesisFamily, settings: Settings, goal: Goal, training: Training
    ) -> None:
        if goal.fastest:
            raise InputError(f"`fastest=True` needs `family='open'`; {family.name} ignores time")
        super().__init__(family, settings, goal, Scores(training, f"thesis {FITNESS_VERSION}"))
        self._training = training
        self._workbench: Workbench | None = None

    def next_population(self) -> list[Chromosome]:
        if populations := self.history.populations:
            from pcl_ga.evolution.thesis.breeding import next_population  # pymoo is slow to import

            generation, parents = len(populations), populations[-1]
            return self.ranked(
                next_population(self.family, self.settings, generation, parents, self.record)
            )
        sizes = [len(gene.values) for gene in self.family.genes]
        random = np.random.default_rng([self.settings.seed, 0])
        drawn = random.integers(sizes, size=(self.settings.population, len(sizes)))
        return self.ranked([tuple(genes) for genes in drawn.tolist()])

    def stopped_because(self) -> str:
        scores = [leader.score for leader in self.history.leaders()]
        if len(scores) > 1 and scores[-1].validation_error > scores[-2].validation_error:
            return _VALIDATION_ROSE
        if scores and scores[-1].loss == 0:
            return "the error reached zero"
        return super().stopped_because()

    def outcome(self) -> Outcome:
        leaders = self.history.leaders()
        return Outcome(leaders[-2 if self.stopped_because() == _VALIDATION_ROSE else -1])

    def score(self, chromosomes: Sequence[Chromosome]) -> list[Score]:
        recipes = [self.family.recipe(one) for one in chromosomes]
        return self.scores.of(recipes, partial(self._evaluator, recipes))

    def record(self, chromosomes: Sequence[Chromosome]) -> list[Score]:
        """Their scores; the new ones enter the history."""
        new = [one for one in dict.fromkeys(chromosomes) if one not in self.history.records]
        self.history.record(dict(zip(new, self.score(new), strict=True)))
        return [self.history.records[one].score for one in chromosomes]

    def ranked(self, chromosomes: Sequence[Chromosome]) -> list[Chromosome]:
        scores = dict(zip(chromosomes, self.record(chromosomes), strict=True))
        return sorted(chromosomes, key=lambda one: scores[one].loss)

    def _evaluator(self, recipes: list[Recipe]) -> Evaluator:
        if self._workbench is None:
            source, rows = self._training.source, self._training.rows.tolist()
            source.check(rows, recipes[0])
            self._workbench = Workbench(source, rows, INNER_RADII + OUTER_RADII)
            self._workbench.prepare(recipes[:1], "preparing geometry")
        workbench = self._workbench
        return lambda places: self._errors(workbench, [recipes[place] for place in places])

    def _errors(
        self, workbench: Workbench, recipes: list[Recipe]
    ) -> list[tuple[float, float, float]]:
        training, labels = self._training, self._training.labels

        def wrong(task: tuple[Recipe, Trial]) -> np.ndarray:
            recipe, trial = task
            signatures = workbench.signatures(recipe)
            known = Classifier.fit(recipe, [signatures], labels, trial.gallery)
            return known.nearest(signatures[trial.queries]).best != labels[trial.queries]

        workbench.prepare(recipes)
        trials = [*training.trials, *filter(None, [training.validation])]
        tasks = [(recipe, trial) for recipe in recipes for trial in trials]
        outcomes, errors = training.source.workers.map_here(wrong, tasks), []
        for _ in recipes:
            error = float(100 * np.concatenate([next(outcomes) for _ in training.trials]).mean())
            validation = float(100 * next(outcomes).mean()) if training.validation else np.nan
            errors.append((error, error, validation))
        return errors
