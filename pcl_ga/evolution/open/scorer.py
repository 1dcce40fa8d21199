"""Scores recipes by what a gallery answers with them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg  # noqa: F401  Only a BLAS that is loaded gets limited to one thread.

from pcl_ga.core.cloud import Cloud, Floats, Indices
from pcl_ga.datasets.splits import Trial
from pcl_ga.descriptors.appearance import appearance_of
from pcl_ga.descriptors.joints import Joint
from pcl_ga.evolution.history import Chromosome
from pcl_ga.evolution.open.block_counter import BlockCounter
from pcl_ga.evolution.open.genome import OpenFamily, block_of
from pcl_ga.evolution.open.loss import are_wrong, query_losses
from pcl_ga.evolution.open.screening import Triplets, block_gain
from pcl_ga.recognition import background, verdict
from pcl_ga.recognition.background import Background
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
    margins: Floats
    """In log odds, by which the query's own object leads the best other; infinite for a stranger"""
    own_views: Indices
    other_views: Indices
    """The nearest of those two objects"""

    @classmethod
    def joined(cls, parts: Iterable[Answers]) -> Answers:
        return cls(*map(np.hstack, zip(*parts, strict=True)))


class Scorer:
    """One for each machine. It takes every `machines`-th chromosome and block, by their hashes, so
    that one that is asked again finds its values."""

    def __init__(
        self, problem: Problem, memory: float, jobs: int | None, share: tuple[int, int] = (0, 1)
    ) -> None:
        self._arguments = problem, memory, jobs, share
        self._problem, self._memory, self._jobs, self._share = self._arguments
        self._is_prepared = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Scorer, self._arguments

    def answers(self, tasks: Sequence[Task]) -> dict[int, Answers]:
        """By their places among the `tasks`."""
        places = defaultdict(list)
        for place, (chromosome, _) in enumerate(tasks):
            if self._is_ours(chromosome):
                places[chromosome].append(place)

        def answer(chromosome: Chromosome) -> list[tuple[int, Answers]]:
            trials = [tasks[place][1] for place in places[chromosome]]
            return list(zip(places[chromosome], self._answer(chromosome, trials), strict=True))

        found: dict[int, Answers] = {}
        with self._workers() as workers:
            for some in chunked(list(places), _TOGETHER):
                blocks = list(map(block_of, sorted(set().union(*some))))
                self._views.prepare(blocks, workers)
                self._background.prepare(blocks, workers)
                found.update(chain(*workers.map_here(answer, some)))
        return found

    def gains(self, codes: Sequence[int], gallery: Indices, triplets: Triplets) -> dict[int, float]:
        """The `block_gain` of each block with these `codes`."""
        ours, labels = list(filter(self._is_ours, codes)), self._problem.labels

        def gain(code: int) -> float:
            return block_gain(self._versions([block_of(code)]), labels, gallery, triplets)

        with self._workers() as workers:
            self._views.prepare(list(map(block_of, ours)), workers)
            return dict(zip(ours, workers.each(gain, ours), strict=True))

    def _is_ours(self, item: Chromosome | int) -> bool:
        return hash(item) % self._share[1] == self._share[0]

    @contextmanager
    def _workers(self) -> Iterator[Workers]:
        with open_workers({"jobs": self._jobs, "progress": False}) as workers:
            if not self._is_prepared:
                self._prepare(workers)
            yield workers

    def _prepare(self, workers: Workers) -> None:
        clouds, copies = self._problem.clouds, self._problem.family.metric.copies
        rendered = workers.map_here(background.background_views, range(background.OBJECTS))
        others, labels = zip(*chain(*rendered), strict=True)
        varied = [list(workers.map_here(augmented, clouds, copy)) for copy in range(2 + copies)]
        varied[-1] = list(workers.map_here(in_other_light, varied[-1]))
        self._appearances = np.array([list(map(appearance_of, varied[n])) for n in (0, -1)], "f4")
        self._views = BlockCounter(list(chain(*varied)), self._memory)
        self._background = BlockCounter(others, self._memory - self._views.most_bytes)
        self._background_labels, self._is_prepared = np.array(labels, np.int32), True

    def _versions(self, blocks: Sequence[Joint]) -> Floats:
        """The views' signatures, then their copies' that teach, then their variations' to ask."""
        rows = self._views.signatures(blocks)
        return rows.reshape(-1, len(self._problem.labels), rows.shape[1])

    def _answer(self, chromosome: Chromosome, trials: Sequence[Trial]) -> Iterator[Answers]:
        recipe, labels = self._problem.family.recipe(chromosome), self._problem.labels
        others = Background(self._background.signatures(recipe.joint), self._background_labels)
        *taught, varied = self._versions(recipe.joint)
        for queries, gallery in trials:
            known = Classifier.fit(recipe, taught, labels, gallery, self._appearances[0], others)
            truth = np.where(np.isin(labels[queries], labels[gallery]), labels[queries], -1)
            plain = _ask(known, taught[0][queries], self._appearances[0, queries], truth, False)
            harder = _ask(known, varied[queries], self._appearances[1, queries], truth, True)
            yield Answers(*map(np.stack, zip(plain, harder, strict=True)))


def _ask(
    known: Classifier, signatures: Floats, appearances: Floats, truth: Indices, hidden: bool
) -> Answers:
    """One row. A stranger's `truth` is -1."""
    _, views, cues = known.cues(signatures, appearances, hidden=hidden)
    merits, odds = verdict.merits(cues, known.ranking), verdict.log_odds(cues, known.ranking)
    is_own = np.arange(odds.shape[1]) == truth[:, None]
    queries, others = np.arange(len(truth)), np.where(is_own, -np.inf, merits)
    margins = np.where(truth < 0, np.inf, merits.max(1, where=is_own, initial=-1e3) - others.max(1))
    nearest = (known.rows[views[queries, objects]] for objects in (truth, others.argmax(axis=1)))
    return Answers(query_losses(margins, odds, truth), are_wrong(margins), margins, *nearest)
