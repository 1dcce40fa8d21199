"""Scores recipes by what a gallery answers with them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from pcl_ga.core.cloud import Cloud, Floats, Indices
from pcl_ga.datasets.splits import Trial
from pcl_ga.descriptors.appearance import appearance_of
from pcl_ga.evolution.history import Chromosome
from pcl_ga.evolution.open.block_counter import BlockCounter
from pcl_ga.evolution.open.genome import OpenFamily, block_of
from pcl_ga.evolution.open.loss import query_losses
from pcl_ga.recognition import background, verdict
from pcl_ga.recognition.classifier import Classifier
from pcl_ga.runtime.options import open_workers
from pcl_ga.runtime.workers import Workers, chunked
from pcl_ga.simulation.augmentation import augmented, in_other_light

_TOGETHER = 64  # chromosomes whose new blocks share a pass over the views

type Task = tuple[Chromosome, Trial]


class Problem(NamedTuple):
    """All that a scorer needs, which travels to a cluster's workers once."""

    clouds: Sequence[Cloud]
    labels: Indices
    family: OpenFamily


class Answers(NamedTuple):
    """A row for the views as they are, and one for their variations; a column per query."""

    losses: Floats
    wrong: np.ndarray


class Scorer:
    """One for each machine. It scores every `machines`-th chromosome, by their hashes, so that one
    that is asked again finds its blocks."""

    def __init__(
        self, problem: Problem, memory: float, jobs: int | None, share: tuple[int, int] = (0, 1)
    ) -> None:
        self._arguments = problem, memory, jobs, share
        self._problem, self._memory, self._jobs, self._share = self._arguments
        self._counter: BlockCounter | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Scorer, self._arguments

    def answers(self, tasks: Sequence[Task]) -> dict[int, Answers]:
        """By their places among the `tasks`."""
        (machine, machines), places = self._share, defaultdict(list)
        for place, (chromosome, _) in enumerate(tasks):
            if hash(chromosome) % machines == machine:
                places[chromosome].append(place)

        def answer(chromosome: Chromosome) -> list[tuple[int, Answers]]:
            trials = (tasks[place][1] for place in places[chromosome])
            return list(zip(places[chromosome], self._answer(chromosome, trials), strict=True))

        found: dict[int, Answers] = {}
        with open_workers({"jobs": self._jobs, "progress": False}) as workers:
            self._counter = self._counter or self._prepare(workers)
            for some in chunked(list(places), _TOGETHER):
                self._counter.prepare(list(map(block_of, sorted(set().union(*some)))), workers)
                found.update(chain(*workers.map_here(answer, some)))
        return found

    def _prepare(self, workers: Workers) -> BlockCounter:
        """Its rows: the background, the views, the copies that teach, the variations to ask."""
        clouds, copies = self._problem.clouds, self._problem.family.metric.copies
        rendered = workers.map_here(background.background_views, range(background.OBJECTS))
        others, labels = zip(*chain(*rendered), strict=True)
        varied = [list(workers.map_here(augmented, clouds, copy)) for copy in range(2 + copies)]
        varied[-1] = list(workers.map_here(in_other_light, varied[-1]))
        self._background_labels = np.array(labels, np.int32)
        self._appearances = np.array([list(map(appearance_of, varied[n])) for n in (0, -1)], "f4")
        return BlockCounter([*others, *chain(*varied)], self._memory)

    def _answer(self, chromosome: Chromosome, trials: Iterator[Trial]) -> Iterator[Answers]:
        assert self._counter is not None
        (_, labels, family), count = self._problem, len(self._background_labels)
        rows = self._counter.signatures((recipe := family.recipe(chromosome)).joint)
        others = background.Background(rows[:count], self._background_labels)
        *taught, varied = rows[count:].reshape(-1, len(labels), recipe.length)
        for queries, gallery in trials:
            known = Classifier.fit(recipe, taught, self._appearances[0], labels, gallery, others)
            truth = np.where(np.isin(labels[queries], labels[gallery]), labels[queries], -1)
            found = []
            for is_varied, signatures in enumerate((taught[0], varied)):
                asked = signatures[queries], self._appearances[is_varied, queries]
                cues = known.cues(*asked, hidden=bool(is_varied))[2]
                merits = verdict.merits(cues, recipe.appearance)
                found.append(query_losses(merits, verdict.log_odds(cues, recipe.appearance), truth))
            yield Answers(*map(np.stack, zip(*found, strict=True)))
