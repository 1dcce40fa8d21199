"""Scores chromosomes as a gallery would answer with them, doing each block's work once.

The learnt metric is fitted from scatter matrices, which are made of one piece for each pair of
blocks. A child shares nearly all of those with its parents.
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from pcl_ga.core.cloud import Cloud, Floats, Indices
from pcl_ga.datasets.splits import Trial
from pcl_ga.descriptors.appearance import EXTENTS, appearance_of
from pcl_ga.evolution.history import Chromosome
from pcl_ga.evolution.open import background_exam
from pcl_ga.evolution.open.block_counter import BlockCounter
from pcl_ga.evolution.open.exams import Exam, Lesson
from pcl_ga.evolution.open.genome import OpenFamily, block_of
from pcl_ga.recognition.metric import discriminants, pooled_scatter, roots
from pcl_ga.runtime.options import open_workers
from pcl_ga.runtime.workers import Workers, chunked
from pcl_ga.simulation.augmentation import augmented

GLIMPSE_QUERIES = 400  # the most that are asked of a recipe that may be hopeless
KEPT_BLOCKS = 150  # the survivors' and a generation's
_TOGETHER = 48  # chromosomes whose new blocks share a pass over the views


class Problem(NamedTuple):
    """All that a scorer needs, which travels to a cluster's workers once."""

    clouds: Sequence[Cloud]
    labels: Indices
    trials: Sequence[Trial]
    family: OpenFamily


class Answers(NamedTuple):
    """A row for the views as they are, and one for their variations; a column per query."""

    losses: Floats
    wrong: np.ndarray
    background_loss: float
    """Of naming the background's own objects; NaN if they were not asked"""


class _Block:
    """One block's values for all views, and what has been worked out from them."""

    def __init__(self, code: int, values: Floats, background: Lesson) -> None:
        self.code = code
        self.roots = roots(values)
        self.roots -= self.roots.take(background.columns[0], axis=1).mean(axis=1, keepdims=True)
        self.scatters: dict[tuple[Lesson, int], Floats] = {}  # with each other block, by its code
        self._taught: dict[Lesson, tuple[Floats, Floats]] = {}
        self._examined: dict[Exam, Floats] = {}

    def taught(self, lesson: Lesson) -> tuple[Floats, Floats]:
        if lesson not in self._taught:
            self._taught[lesson] = lesson.means_and_residuals(self.roots)
        return self._taught[lesson]

    def examined(self, exam: Exam) -> Floats:
        if exam not in self._examined:
            self._examined[exam] = self.roots.take(exam.columns, axis=1)
        return self._examined[exam]


class Scorer:
    """One for each machine. It scores every `machines`-th chromosome, by their hashes, so that one
    that is asked again finds its blocks."""

    def __init__(
        self, problem: Problem, memory: float, jobs: int | None, share: tuple[int, int] = (0, 1)
    ) -> None:
        self._arguments = problem, memory, jobs, share
        self._problem, self._memory, self._jobs, self._share = self._arguments
        self._counter: BlockCounter | None = None
        self._blocks: dict[int, _Block] = {}  # least recently used first

    def __reduce__(self) -> tuple[Any, ...]:
        return Scorer, self._arguments

    def answers(
        self, chromosomes: Sequence[Chromosome], only_trial: int | None = None
    ) -> dict[Chromosome, Answers]:
        machine, machines = self._share
        ours = [one for one in chromosomes if hash(one) % machines == machine]
        with open_workers({"jobs": self._jobs, "progress": False}) as workers:
            return dict(zip(ours, self._answer_all(ours, only_trial, workers), strict=True))

    def _answer_all(
        self, chromosomes: list[Chromosome], only_trial: int | None, workers: Workers
    ) -> Iterator[Answers]:
        self._counter = self._counter or self._prepare(workers)
        for some in chunked(chromosomes, _TOGETHER):
            wanted = sorted(set().union(*some))
            self._keep_only(wanted)
            if new := [code for code in wanted if code not in self._blocks]:
                counted = self._counter.count([block_of(code) for code in new], workers)
                for code, values in zip(new, counted, strict=True):
                    self._blocks[code] = _Block(code, values, self._background.lesson)
            yield from workers.map_here(self._answer, some, only_trial)

    def _prepare(self, workers: Workers) -> BlockCounter:
        """Columns are the views, their variations, and then the background's views."""
        clouds, labels, trials, family = self._problem
        others = list(workers.map_here(background_exam.views_of, range(background_exam.OBJECTS)))
        every = [*clouds, *workers.map_here(augmented, clouds, 1), *chain(*others)]
        appearances = np.array(list(map(appearance_of, every)), np.float32)
        if not family.has_color:
            appearances = appearances[:, EXTENTS]

        objects, shots = np.indices((len(others), len(others[0])))
        columns = 2 * len(clouds) + objects * len(others[0]) + shots
        taught = shots < background_exam.TAUGHT
        lesson = Lesson(columns[taught][None], objects[taught], np.ones(1, np.float32))
        cohort, asked = columns[taught][::2], columns[~taught][None]
        self._background = Exam(lesson, asked, objects[~taught], cohort[:0], appearances)

        def with_variations(views: Indices) -> Indices:
            return np.array([views, views + len(clouds)])

        copies = family.metric.copies  # one variation stands for them all
        weights = np.array([1 / (1 + copies), copies / (1 + copies)], np.float32)
        self._exams: list[Exam] = []
        self._glimpses: list[Exam] = []
        for trial in trials:
            views = trial.gallery[np.argsort(labels[trial.gallery], kind="stable")]
            lesson = Lesson(with_variations(views), labels[views], weights)
            sample = trial.asking_at_most(GLIMPSE_QUERIES).queries
            for exams, queries in (self._exams, trial.queries), (self._glimpses, sample):
                exams.append(
                    Exam(lesson, with_variations(queries), labels[queries], cohort, appearances)
                )
        return BlockCounter(every, family.every_measure, self._memory, workers)

    def _keep_only(self, wanted: list[int]) -> None:
        """The wanted blocks, and a few more of the latest."""
        self._blocks |= {code: self._blocks.pop(code) for code in wanted if code in self._blocks}
        outdated = set(list(self._blocks)[:-KEPT_BLOCKS]) - set(wanted)
        self._blocks = {code: one for code, one in self._blocks.items() if code not in outdated}
        for block in self._blocks.values():
            block.scatters = {k: v for k, v in block.scatters.items() if k[1] not in outdated}

    def _answer(self, chromosome: Chromosome, only_trial: int | None) -> Answers:
        blocks = [self._blocks[code] for code in chromosome]
        background, found = self._background.lesson, []
        for exam in self._exams if only_trial is None else [self._glimpses[only_trial]]:
            means = np.hstack([_means(blocks, exam.lesson), _means(blocks, background)]).T
            scatter = _pooled_scatter(blocks, exam.lesson, background)
            projection = discriminants(scatter, means, self._problem.family.metric.shrinkage)
            found.append(_sit(exam, blocks, projection))
        losses, wrong = (np.hstack(part) for part in zip(*found, strict=True))
        if only_trial is not None:
            return Answers(losses, wrong, np.nan)
        return Answers(losses, wrong, float(_sit(self._background, blocks, projection)[0].mean()))


def _sit(exam: Exam, blocks: list[_Block], projection: Floats) -> tuple[Floats, np.ndarray]:
    return exam.answer(np.concatenate([block.examined(exam) for block in blocks]), projection)


def _means(blocks: list[_Block], lesson: Lesson) -> Floats:
    """A column for each object."""
    return np.concatenate([block.taught(lesson)[0] for block in blocks])


def _pooled_scatter(blocks: list[_Block], lesson: Lesson, background: Lesson) -> Floats:
    """Its lower triangle. Piece by piece, so that no bit depends on what else was computed."""

    def product(block: _Block, other: _Block, of: Lesson) -> Floats:
        return block.taught(of)[1] @ other.taught(of)[1].T

    def piece(block: _Block, other: _Block) -> Floats:
        known, key, shared = block.scatters, (lesson, other.code), (background, other.code)
        if key not in known:
            if shared not in known:
                known[shared] = product(block, other, background)
            own = product(block, other, lesson)
            known[key] = pooled_scatter(own, known[shared], len(lesson.labels))
        return known[key]

    ends = np.cumsum([len(block.roots) for block in blocks]).tolist()
    scatter = np.empty((ends[-1], ends[-1]), np.float32)
    for place, (block, end) in enumerate(zip(blocks, ends, strict=True)):
        pieces = [piece(block, other) for other in blocks[: place + 1]]
        np.concatenate(pieces, axis=1, out=scatter[end - len(block.roots) : end, :end])
    return scatter
