"""Any blocks of fixed clouds, from measures that are taken once."""

from collections.abc import Sequence

import numpy as np

from pcl_ga.core.cloud import Cloud, Floats
from pcl_ga.descriptors.joints import Joint, native_joints, sampled_pairs
from pcl_ga.runtime.workers import Workers, chunked

_CHUNK = 64  # clouds


class BlockCounter:
    """Clouds whose measures don't fit in `memory` bytes are measured again each time."""

    def __init__(
        self,
        clouds: Sequence[Cloud],
        every_measure: Sequence[Joint],
        memory: float,
        workers: Workers,
    ) -> None:
        """`every_measure` has a block of one measure for each that will be asked for."""
        self._clouds = clouds
        fitting = int(max(memory, 0) // sum(block.pairs for block in every_measure))
        self._kept = list(map(sampled_pairs, clouds[:fitting]))
        joints = native_joints(every_measure)
        for _ in workers.map_here(lambda pairs: pairs.count(joints), self._kept):
            pass

    def count(self, blocks: Sequence[Joint], workers: Workers) -> list[Floats]:
        """For each block, a row per cell and a column per cloud."""
        joints, ends = native_joints(blocks), np.cumsum([block.length for block in blocks])
        values = np.empty((ends[-1], len(self._clouds)), np.float32)

        def count_chunk(rows: range) -> None:
            pairs = self._kept[rows.start : rows.stop]
            pairs += map(sampled_pairs, self._clouds[rows.start + len(pairs) : rows.stop])
            values[:, rows.start : rows.stop] = np.array([one.count(joints) for one in pairs]).T

        list(workers.map_here(count_chunk, chunked(range(len(self._clouds)), _CHUNK)))
        return np.split(values, ends[:-1])
