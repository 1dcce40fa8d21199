"""Processes for work that holds the GIL, so that threads would only take turns at it.

On two cores they register objects in three quarters of the threads' time.
`multiprocessing` would run the user's script again in each. loky's outlive a parent that is killed.
"""

import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from queue import LifoQueue
from typing import Any

PROCESS_BYTES = 300_000_000


class Processes:
    """So many threads can `call` at once. One does its own work, and the others each wait for a
    process, which starts when it is first needed."""

    def __init__(self, count: int) -> None:
        self._children = [_Child() for _ in range(count - 1)]
        self._idle: LifoQueue[_Child | None] = LifoQueue()
        for child in (*self._children, None):
            self._idle.put(child)

    def call[Result](self, function: Callable[..., Result], *arguments: Any) -> Result:
        """The `function` must be importable."""
        child = self._idle.get()
        try:
            return child.call(function, arguments) if child else function(*arguments)
        finally:
            self._idle.put(child)

    def close(self) -> None:
        for child in self._children:
            child.close()


class _Child:
    """It ends when its pipe does."""

    _process: subprocess.Popen[bytes] | None = None

    def call(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        if self._process is None:
            self._start()
        try:
            self._pipe.send((function, arguments))
            result, error = self._pipe.recv()
        except EOFError, OSError:
            raise ChildProcessError(
                "a worker process died, perhaps for lack of memory; lower `jobs=`"
            ) from None
        if error:
            raise error
        return result

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()

    def _start(self) -> None:
        self._pipe, theirs = Pipe()
        settings = {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "OPENBLAS_NUM_THREADS": "1"}
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | settings,
                process_group=0,  # Ctrl-C is for the parent to answer
            )


def _serve(pipe: Connection) -> None:
    with suppress(EOFError, OSError):
        while True:
            function, arguments = pipe.recv()
            try:
                result = function(*arguments)
            except Exception as error:
                pipe.send((None, error))
            else:
                pipe.send((result, None))


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
