"""Signatures of the training views under recipe after recipe, each piece of work done once."""

from collections.abc import Iterable, Sequence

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

    def __init__(self, source: SignatureSource, rows: Sequence[int], shells: Sequence[float]):
        self._workers = source.workers
        self._views = len(rows)
        self._room = BLOCK_SHARE * (self._workers.memory - source.kept_bytes)
        for_geometry = GEOMETRY_SHARE * (self._workers.total_memory - source.kept_bytes)
        self._batches = source.batches(rows, 0, for_geometry, shells)
        self._blocks: dict[Block, Floats] = {}  # (views, values); least recently used first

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

    def signatures(self, recipe: Recipe) -> Floats:
        """Of a prepared recipe."""
        return recipe.assemble([self._blocks[_unweighted(block)] for block in recipe.blocks])

    def _describe(self, blocks: list[Block], label: str) -> list[Floats]:
        plan, done = Plan(blocks), 0
        results = [np.empty((self._views, width), np.float32) for width in plan.widths]
        with self._workers.progress(label, self._views) as bar:
            for rows, _ in self._workers.map(Batch.describe, self._batches, plan):
                for result, columns in zip(results, plan.split(rows), strict=True):
                    result[done : done + len(rows)] = columns
                done += len(rows)
                bar.update(len(rows))
        return results


def _unweighted(block: Block) -> Block:
    return block.model_copy(update={"weight": 1.0})
