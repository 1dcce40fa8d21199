"""Any blocks of fixed clouds, from measures that are taken once."""

from collections.abc import Collection, Sequence

import numpy as np

from pcl_ga.core.cloud import Cloud, Floats
from pcl_ga.descriptors.joints import Joint, native_joints, sampled_pairs
from pcl_ga.evolution.open.genome import BYTES_OF_MEASURES
from pcl_ga.runtime.workers import Workers, chunked

KEPT_BLOCKS = 400  # about the survivors' and a generation's
_CHUNK = 64  # clouds


class BlockCounter:
    """Clouds whose measures may not fit in `memory` bytes are measured again each time."""

    def __init__(self, clouds: Sequence[Cloud], memory: float) -> None:
        self._clouds = clouds
        self._kept = list(map(sampled_pairs, clouds[: int(max(memory, 0) // BYTES_OF_MEASURES)]))
        self.most_bytes = len(self._kept) * BYTES_OF_MEASURES
        self._values: dict[Joint, Floats] = {}  # least recently used first

    def prepare(self, blocks: Collection[Joint], workers: Workers) -> None:
        """Counts the new ones among these `blocks` in one pass, and forgets old ones."""
        known = self._values
        known |= {block: known.pop(block) for block in blocks if block in known}
        new = [block for block in blocks if block not in known]
        for block in list(known)[: max(len(known) + len(new) - max(KEPT_BLOCKS, len(blocks)), 0)]:
            del known[block]
        if new:
            known |= zip(new, self._count(new, workers), strict=True)

    def signatures(self, blocks: Sequence[Joint]) -> Floats:
        """A row for each cloud, of blocks that were last prepared."""
        return np.hstack([self._values[block] for block in blocks])

    def _count(self, blocks: Sequence[Joint], workers: Workers) -> list[Floats]:
        joints, ends = native_joints(blocks), np.cumsum([block.length for block in blocks])
        values = np.empty((len(self._clouds), ends[-1]), np.float32)

        def count_chunk(rows: range) -> None:
            pairs = self._kept[rows.start : rows.stop]
            pairs += map(sampled_pairs, self._clouds[rows.start + len(pairs) : rows.stop])
            values[rows.start : rows.stop] = [one.count(joints) for one in pairs]

        list(workers.map_here(count_chunk, chunked(range(len(self._clouds)), _CHUNK)))
        return [part.copy() for part in np.split(values, ends[:-1], axis=1)]
