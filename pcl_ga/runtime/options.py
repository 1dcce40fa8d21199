"""The options that every computing verb takes, and what they set up."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from pcl_ga.datasets.dataset import View
from pcl_ga.runtime.signatures import SignatureSource
from pcl_ga.runtime.workers import Cluster, Workers
from pcl_ga.store.cache import Cache, default_cache_folder

CacheLike = bool | str | os.PathLike[str] | None
Option = Any


@contextmanager
def signature_source(
    views: Sequence[View],
    *,
    jobs: int | None = None,
    cache: CacheLike = True,
    memory: float | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> Iterator[SignatureSource]:
    """`cache` is a folder, True for the user's own, or False. `memory` is in gigabytes."""
    workers = (
        Cluster(scheduler, jobs, memory, progress=progress)
        if scheduler
        else Workers(jobs, memory, progress=progress)
    )
    # BLAS on one thread: the workers use the cores, and its sums depend on its thread count.
    with closing(workers), threadpool_limits(1, "blas"):
        yield SignatureSource(views, workers, open_cache(cache))


def open_cache(cache: CacheLike = True) -> Cache:
    if not cache:
        return Cache(None)
    return Cache(default_cache_folder() if cache is True else Path(cache).expanduser())
