"""Runs a function over chunks of work, on this machine's threads."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from typing import TYPE_CHECKING, Any

from pcl_ga.errors import require_between
from pcl_ga.runtime.limits import available_bytes, available_cores

if TYPE_CHECKING:
    from pcl_ga.core.progress import Bar


GIGABYTE = 10**9
DEFAULT_MEMORY = 2.5 * GIGABYTE


def chunked[Item](items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


class Workers:
    """Threads. Results come in the order of the items, so none depends on the number of jobs."""

    see_our_files = True
    machines = 1

    def __init__(
        self, jobs: int | None = None, memory: float | None = None, *, progress: bool = True
    ) -> None:
        """`memory` is the gigabytes of clouds and geometry that may be kept to save time."""
        self.jobs = available_cores() if jobs is None else jobs
        require_between("`jobs=`", self.jobs, 1, 1024)
        if memory is None:
            memory = min(DEFAULT_MEMORY, available_bytes() / 3) / GIGABYTE
        require_between("`memory=`, in gigabytes,", memory, 0, 100_000)
        self.memory = int(memory * GIGABYTE)
        self.shows_progress = progress
        self._pool = ThreadPoolExecutor(self.jobs)

    @property
    def total_memory(self) -> int:
        """The bytes that all held items may take."""
        return self.memory * self.machines

    def map_here[Result](
        self, function: Callable[..., Result], items: Iterable[Any], *shared: Any
    ) -> Iterator[Result]:
        """For work that needs this machine's files or memory."""
        return self._pool.map(function, items, *map(repeat, shared))

    def stream[Result](
        self, function: Callable[..., Result], items: Iterable[Any]
    ) -> Iterator[Result]:
        """As `map_here`, but only a few items ahead of the caller, as all may not fit in memory."""
        return self._pool.map(function, items, buffersize=2 * self.jobs)

    def each[Result](
        self, function: Callable[..., Result], items: Sequence[Any], *shared: Any
    ) -> list[Result]:
        """As `map_here`, for tasks so short that a future for each would cost as much. The calling
        thread works too."""
        results: list[Any] = [None] * len(items)
        rows = iter(range(len(items)))

        def work() -> None:
            for row in rows:
                results[row] = function(items[row], *shared)

        helpers = [self._pool.submit(work) for _ in range(min(self.jobs, len(items)) - 1)]
        try:
            work()
        finally:
            deque(rows, maxlen=0)  # after an error, the helpers stop too
        for helper in helpers:
            helper.result()
        return results

    def hold(self, item: Any) -> Any:
        """Put an item where `map` works, to stay there with whatever it comes to remember."""
        return item

    def map[Result](
        self, function: Callable[..., Result], held: Sequence[Any], *shared: Any
    ) -> Iterator[Result]:
        return self.map_here(function, held, *shared)

    def progress(self, label: str, total: int, unit: str = "cloud", initial: int = 0) -> Bar:
        """A bar on stderr, for work that turns out to take a while."""
        from pcl_ga.core.progress import Bar

        return Bar(
            desc=label,
            total=total,
            initial=initial,
            unit=unit,
            delay=1,
            leave=False,
            mininterval=0.2 if sys.stderr.isatty() else 10,
            disable=not self.shows_progress,
        )

    def tracked[Item](self, label: str, items: Iterable[Item], total: int) -> Iterator[Item]:
        with self.progress(label, total) as bar:
            for item in items:
                yield item
                bar.update()

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
