"""The scores of chromosomes in trials: from the cache, or from scorers on the workers."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from pcl_ga.datasets.splits import Trial
from pcl_ga.evolution.fitness import Scores, Training
from pcl_ga.evolution.history import Chromosome, Score
from pcl_ga.evolution.open.folds import Selection
from pcl_ga.evolution.open.genome import OpenFamily
from pcl_ga.evolution.open.loss import blended, closeness
from pcl_ga.evolution.open.scorer import Answers, Problem, Scorer, Task
from pcl_ga.evolution.open.screening import Gains, Triplets
from pcl_ga.recognition.background import BACKGROUND_VERSION
from pcl_ga.recognition.verdict import NAMING_LOG_ODDS, TOLERANCES, WEIGHTS
from pcl_ga.store.cache import key_of

FITNESS_VERSION = 3  # raise it when any score changes
_VERDICT = WEIGHTS, TOLERANCES, NAMING_LOG_ODDS, BACKGROUND_VERSION
MEASURES_SHARE = 0.75  # of the memory that the clouds leave


class Fitness:
    def __init__(self, family: OpenFamily, training: Training) -> None:
        rest = key_of(str((family.start, family.metric, *_VERDICT)))
        self.scores = Scores(training, f"{FITNESS_VERSION}, preset and verdict {rest.hex()[:6]}")
        self.selection, self._family, self._source = Selection(training), family, training.source
        self._answers: dict[tuple[Chromosome, bytes], Answers] = {}
        self._gains = self._source.cache.table(
            "chromosomes", key_of(training.key, self.scores.versions, "gains")
        )

    def over(self, trials: Sequence[Trial], chromosomes: Sequence[Chromosome]) -> list[Score]:
        """The means over all of the `trials`' queries."""
        found = self.of([(one, trial) for one in chromosomes for trial in trials])
        counts, means = np.array([len(trial.queries) for trial in trials]), []
        for scores in np.reshape(found, (-1, len(trials), len(Score._fields))):
            loss, error = (counts @ scores[:, :2] / counts.sum()).tolist()
            means.append(Score(loss, error, math.nan, float(scores[0, 3]), scores[:, 4].sum()))
        return means

    def of(self, tasks: Sequence[Task]) -> list[Score]:
        def evaluate(places: list[int]) -> list[tuple[float, float, float]]:
            return [
                (
                    100 * blended(one.losses).mean().item() + 1e-6,
                    100 * one.wrong[0].mean().item(),
                    math.nan,
                )
                for one in self.answers([tasks[place] for place in places])
            ]

        recipes = [self._family.recipe(chromosome) for chromosome, _ in tasks]
        return self.scores.of(recipes, lambda: evaluate, [_key_of(trial) for _, trial in tasks])

    def gains(self, leader: Chromosome, trials: Sequence[Trial], codes: Sequence[int]) -> Gains:
        """How well each block with these `codes` tells apart what the `leader` confuses."""
        keys = {code: key_of(str((leader, code)), *map(_key_of, trials)) for code in codes}
        known = self._gains.get(list(keys.values()))
        if new := [code for code in codes if keys[code] not in known]:
            found = Answers.joined(self.answers([(leader, trial) for trial in trials]))
            queries, gallery = map(np.concatenate, zip(*trials, strict=True))
            triplets = Triplets(
                queries, found.own_views, found.other_views, closeness(found.margins)
            )
            shares = self._source.workers.map(
                Scorer.gains, self._scorers, new, np.unique(gallery), triplets
            )
            rows = {keys[code]: np.array([one]) for share in shares for code, one in share.items()}
            self._gains.put(rows)
            known |= rows
        return {code: known[key].item() for code, key in keys.items()}

    def answers(self, tasks: Sequence[Task]) -> list[Answers]:
        keys = [(chromosome, _key_of(trial)) for chromosome, trial in tasks]
        new = {key: task for key, task in zip(keys, tasks, strict=True) if key not in self._answers}
        if new:
            places = list(new)
            for share in self._source.workers.map(Scorer.answers, self._scorers, [*new.values()]):
                self._answers |= {places[place]: one for place, one in share.items()}
        return [self._answers[key] for key in keys]

    @cached_property
    def _scorers(self) -> list[Any]:
        workers = self._source.workers
        problem = Problem(self.selection.clouds(), self.selection.labels, self._family)
        memory = MEASURES_SHARE * (workers.memory - self._source.kept_bytes)
        jobs = workers.jobs if workers.see_our_files else None
        shares = ((machine, workers.machines) for machine in range(workers.machines))
        return [workers.hold(Scorer(problem, memory, jobs, share)) for share in shares]


def _key_of(trial: Trial) -> bytes:
    return key_of(*(np.int64(part).tobytes() for part in trial))
