"""The options that every computing verb takes, and what they set up."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TypedDict

from threadpoolctl import threadpool_limits

from pcl_ga.io import ReadOptions
from pcl_ga.runtime.workers import Workers

CacheLike = bool | str | os.PathLike[str] | None


class RunOptions(TypedDict, total=False):
    """To run the work:

    - `jobs`: threads; all cores by default.
    - `cache`: a folder, True for the user's own, or False.
    - `memory`: the gigabytes that may be kept to save time.
    - `scheduler`: the address of a Dask scheduler.
    - `progress`: False hides the progress bars.
    """

    jobs: int | None
    cache: CacheLike
    memory: float | None
    scheduler: str | None
    progress: bool


class Options(ReadOptions, RunOptions, total=False):
    pass


@contextmanager
def open_workers(options: RunOptions) -> Iterator[Workers]:
    jobs, memory = options.get("jobs"), options.get("memory")
    progress = options.get("progress", True)
    if scheduler := options.get("scheduler"):
        from pcl_ga.runtime.cluster import Cluster

        workers: Workers = Cluster(scheduler, jobs, memory, progress=progress)
    else:
        workers = Workers(jobs, memory, progress=progress)
    # BLAS on one thread: the workers use the cores, and its sums depend on its thread count.
    with closing(workers), threadpool_limits(1, "blas"):
        yield workers
