"""Signatures of the training views under recipe after recipe, each piece of work done once."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from pcl_ga.core.cloud import Floats
from pcl_ga.descriptors import Recipe
from pcl_ga.descriptors.engine import Plan
from pcl_ga.descriptors.recipe import Block
from pcl_ga.runtime.batch import Batch
from pcl_ga.runtime.signatures import SignatureSource

GEOMETRY_SHARE, BLOCK_SHARE = 0.6, 0.3  # of the memory that the clouds leave


class Workbench:
    """The workers keep geometry, and this keeps the blocks that recipes may share."""

    def __init__(
        self, source: SignatureSource, rows: Sequence[int], copies: int, shells: Sequence[float]
    ) -> None:
        self._workers = source.workers
        self._views = len(rows)
        self._room = BLOCK_SHARE * (self._workers.memory - source.kept_bytes)
        for_geometry = GEOMETRY_SHARE * (self._workers.total_memory - source.kept_bytes)
        allowance = for_geometry / (1 + copies)
        self._batches: list[list[Any]] = [
            source.batches(rows, copy, allowance, shells) for copy in range(1 + copies)
        ]
        self._blocks: dict[Block, Floats] = {}  # (copies, views, values); least recently used first

    def prepare(self, recipes: Iterable[Recipe], label: str = "describing") -> None:
        """Compute the blocks that these recipes lack, in one pass over the geometry."""
        wanted = dict.fromkeys(_unweighted(block) for recipe in recipes for block in recipe.blocks)
        kept = {block: self._blocks.pop(block) for block in wanted if block in self._blocks}
        excess = sum(values.nbytes for values in self._blocks.values()) - self._room
        while excess > 0:
            excess -= self._blocks.pop(next(iter(self._blocks))).nbytes
        self._blocks |= kept

        if missing := [block for block in wanted if block not in kept]:
            self._blocks |= zip(missing, self._describe(missing, label), strict=True)

    def signatures(self, recipe: Recipe) -> list[Floats]:
        """Of a prepared recipe: the views, then each of their copies."""
        per_block = [self._blocks[_unweighted(block)] for block in recipe.blocks]
        return [recipe.assemble(list(blocks)) for blocks in zip(*per_block, strict=True)]

    def _describe(self, blocks: list[Block], label: str) -> list[Floats]:
        plan, batches = Plan(blocks), [batch for copy in self._batches for batch in copy]
        count, done = len(self._batches) * self._views, 0
        results = [np.empty((count, width), np.float32) for width in plan.widths]
        with self._workers.progress(label, count) as bar:
            for rows, _ in self._workers.map(Batch.describe, batches, plan):
                for result, columns in zip(results, plan.split(rows), strict=True):
                    result[done : done + len(rows)] = columns
                done += len(rows)
                bar.update(len(rows))
        return [result.reshape(len(self._batches), self._views, -1) for result in results]


def _unweighted(block: Block) -> Block:
    return block.model_copy(update={"weight": 1.0})
