"""Work that can pause, so that a tracker may spread one search over several frames."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from pcl_ga.runtime.workers import Workers, chunked

Item = TypeVar("Item")
Result = TypeVar("Result")

Steps = Generator[float, None, Result]
"""Before each step it yields about how many milliseconds of one core that takes. These are fixed
estimates, so that no result depends on the machine."""


@dataclass(frozen=True)
class Crew:
    workers: Workers | None
    batch: int = 10**9
    """Items between two pauses"""

    def map(
        self, function: Callable[[Item], Result], items: Sequence[Item], cost: float
    ) -> Steps[list[Result]]:
        results: list[Result] = []
        for batch in chunked(items, self.batch):
            yield cost * len(batch)
            results += self.now(function, batch)
        return results

    def now(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        if self.workers and self.workers.jobs > 1 and len(items) > 1:
            return list(self.workers.map_here(function, items))
        return list(map(function, items))


class Paced:
    """Steps that are taken a few at a time."""

    def __init__(self, steps: Steps[None]) -> None:
        self._steps, self._next_cost = steps, 0.0

    def advance(self, effort: float) -> bool:
        """Takes those that fit in so many milliseconds, or else one. Tells if they ended."""
        effort -= self._next_cost
        for cost in self._steps:
            self._next_cost, effort = cost, effort - cost
            if effort < 0:
                return False
        return True


def finish(steps: Steps[Result]) -> Result:
    while True:
        try:
            next(steps)
        except StopIteration as end:
            return end.value
