"""Workers on a Dask cluster."""

import logging
import operator
import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from functools import partial
from importlib import metadata
from typing import Any

from pcl_ga.errors import InputError
from pcl_ga.runtime.workers import Workers

CONNECT_SECONDS = 10
WORKERLESS_SECONDS = 30  # enough for a worker that was killed to start again


class Cluster(Workers):
    """Items travel with their tasks, so workers need no disk, and the scheduler can hand a lost
    worker's items to another. They travel as bytes, so the scheduler needs no pcl_ga.
    `memory` is per worker."""

    see_our_files = False

    def __init__(
        self, address: str, jobs: int | None, memory: float | None, *, progress: bool = True
    ) -> None:
        super().__init__(jobs, memory, progress=progress)
        try:
            from distributed import Client
        except ImportError:
            raise InputError('`scheduler=` needs Dask: pip install ".[cluster]"') from None
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # we say what failed
        self._address = address
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
        try:
            self.machines = self._checked_workers()
        except InputError:
            self.close()
            raise

    def hold(self, item: Any) -> Any:
        import cloudpickle

        return self._submit(pickle.loads, cloudpickle.dumps(item))

    def map[Result](
        self, function: Callable[..., Result], held: Sequence[Any], *shared: Any
    ) -> Iterator[Result]:
        call = self.hold(partial(_call, function, shared))
        futures = [self._submit(operator.call, call, item) for item in held]
        return map(self._result, futures)

    def close(self) -> None:
        self._client.close()
        super().close()

    def _checked_workers(self) -> int:
        try:
            self._client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError:
            raise InputError(
                f"the scheduler at {self._address} has no workers; start some"
            ) from None
        ours = metadata.version("pcl_ga")
        versions = self._client.run(partial(metadata.version, "pcl_ga"), on_error="return")
        for worker, version in versions.items():
            if version != ours:
                raise InputError(f"the worker at {worker} lacks pcl_ga {ours}; install it there")
        return len(versions)

    def _submit(self, *call: Any) -> Any:
        if self._client.status != "running":
            raise self._failure("was lost")
        return self._client.submit(*call, pure=False)

    def _failure(self, cause: str) -> InputError:
        return InputError(f"the cluster at {self._address} {cause}; mend it and run this again")

    def _result(self, future: Any) -> Any:
        from distributed import KilledWorker

        staffed_at = time.monotonic()
        try:
            while time.monotonic() - staffed_at < WORKERLESS_SECONDS:
                try:
                    return future.result(timeout=2)
                except TimeoutError:
                    if self._client.status == "running" and self._client.nthreads():
                        staffed_at = time.monotonic()
            cause = "has no workers left"
        except CancelledError, OSError:
            cause = "was lost"
        except KilledWorker:
            cause = "lost every worker that took one task, perhaps for lack of memory"
        except ImportError as error:
            cause = f"has a worker that lacks {error.name}"
        raise self._failure(cause)


def _call[Result](function: Callable[..., Result], shared: Sequence[Any], item: Any) -> Result:
    return function(item, *shared)
