"""A few clouds that are described together, on one thread or one remote worker."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pcl_ga.core.cloud import Cloud, Floats
from pcl_ga.datasets.dataset import View
from pcl_ga.descriptors.appearance import appearance_of
from pcl_ga.descriptors.custom import Custom
from pcl_ga.descriptors.engine import Geometry, Plan
from pcl_ga.descriptors.sampling import object_view
from pcl_ga.simulation.augmentation import augmented

BATCH_SIZE = 16


class Values(NamedTuple):
    rows: Floats
    seconds: Floats
    """Of processor time, for each cloud"""


class Batch:
    """Keeps its clouds' geometry between calls, as far as `allowance` bytes reach."""

    def __init__(
        self,
        sources: Sequence[Cloud | View],
        copy: int = 0,
        allowance: int = 0,
        shells: Sequence[float] = (),
    ) -> None:
        """A Cloud has been through `object_view` already. For `shells`, see Geometry."""
        self._arguments = sources, copy, allowance, shells
        self._sources, self._copy, self._allowance, self._shells = self._arguments
        self._kept: dict[int, Geometry] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Batch, self._arguments  # geometry is quicker to rebuild than to send

    def describe(self, plan: Plan | Custom, appearances: list[Any] | None = None) -> Values:
        rows, seconds = [], []
        for number in range(len(self._sources)):
            started = time.thread_time()
            geometry = self._kept.get(number) or self._prepare(number)
            rows.append(plan.run(geometry))
            seconds.append(time.thread_time() - started)
            if appearances is not None:
                appearances.append(appearance_of(geometry.cloud))
            if self._allowance:
                self._kept[number] = geometry
        self._fit_allowance()
        return Values(np.stack(rows), np.array(seconds, np.float32))

    def describe_with_appearance(self, plan: Plan | Custom) -> tuple[Values, Floats]:
        """For a batch that is described once."""
        appearances: list[tuple[float, ...]] = []
        return self.describe(plan, appearances), np.array(appearances, np.float32)

    def _prepare(self, number: int) -> Geometry:
        source = self._sources[number]
        cloud = source if isinstance(source, Cloud) else object_view(source.load())
        return Geometry(augmented(cloud, self._copy), self._shells)

    def _fit_allowance(self) -> None:
        """Pairs go first: they take the most room for the time that they save."""
        excess = sum(geometry.nbytes for geometry in self._kept.values()) - self._allowance
        if excess <= 0:
            return
        self._shells = ()
        for geometry in self._kept.values():
            if excess > 0:
                excess -= geometry.forget_pairs()
        while excess > 0 and self._kept:
            excess -= self._kept.popitem()[1].nbytes
