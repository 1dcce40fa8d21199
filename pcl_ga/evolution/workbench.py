"""Signatures of the training views under recipe after recipe, each piece of work done once."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from pcl_ga.cloud import Floats
from pcl_ga.descriptors import Recipe
from pcl_ga.descriptors.batch import Batch
from pcl_ga.descriptors.describer import Describer
from pcl_ga.descriptors.engine import Plan
from pcl_ga.descriptors.recipe import Block

GEOMETRY_SHARE, BLOCK_SHARE = 0.6, 0.15  # of the memory budget


class Workbench:
    """The workers keep geometry, and this keeps the blocks that recipes may share."""

    def __init__(
        self, describer: Describer, rows: Sequence[int], copies: int, shells: Sequence[float]
    ) -> None:
        self._workers = describer.workers
        self._views = len(rows)
        allowance = GEOMETRY_SHARE * self._workers.total_memory / (1 + copies)
        self._batches: list[list[Any]] = [
            describer.batches(rows, copy, allowance, shells) for copy in range(1 + copies)
        ]
        self._blocks: dict[Block, list[Floats]] = {}  # per copy; the least recently used first

    def prepare(self, recipes: Iterable[Recipe], label: str = "") -> None:
        """Compute the blocks that these recipes lack, in one pass over the geometry."""
        wanted = dict.fromkeys(_unweighted(block) for recipe in recipes for block in recipe.blocks)
        kept = {block: self._blocks.pop(block) for block in wanted if block in self._blocks}
        excess = sum(map(_bytes, self._blocks.values())) - BLOCK_SHARE * self._workers.memory
        while excess > 0:
            excess -= _bytes(self._blocks.pop(next(iter(self._blocks))))
        self._blocks |= kept

        if missing := [block for block in wanted if block not in kept]:
            plan = Plan(missing)
            per_copy = [plan.split(rows) for rows in self._describe(plan, label)]
            for block, *values in zip(missing, *per_copy, strict=True):
                self._blocks[block] = [np.array(columns) for columns in values]

    def signatures(self, recipe: Recipe) -> list[Floats]:
        """Of a prepared recipe: the views, then each of their copies."""
        per_block = [self._blocks[_unweighted(block)] for block in recipe.blocks]
        return [recipe.assemble(list(blocks)) for blocks in zip(*per_block, strict=True)]

    def _describe(self, plan: Plan, label: str) -> Floats:
        batches = [batch for copy in self._batches for batch in copy]
        rows = []
        with self._workers.progress(label or "describing", len(batches), "batch") as bar:
            for values in self._workers.map(Batch.describe, batches, plan):
                rows.append(values.rows)
                bar.update(bool(label))
        return np.concatenate(rows).reshape(len(self._batches), self._views, -1)


def _unweighted(block: Block) -> Block:
    return block.model_copy(update={"weight": 1.0})


def _bytes(arrays: list[Floats]) -> int:
    return sum(array.nbytes for array in arrays)
