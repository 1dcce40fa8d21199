"""The `pcl-ga` command: argument parsing and printing only."""

import gc
import os
import re
import signal
import sys
import warnings
from typing import NoReturn

import typer

from pcl_ga.cli import (  # noqa: F401
    descriptors,
    evolution,
    galleries,
    housekeeping,
    poses,
    scenes,
    simulation,
)
from pcl_ga.cli.options import app
from pcl_ga.errors import InputError


def main() -> None:
    # Our own threads use the cores. Idle BLAS threads would spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)  # imports make many objects, and no garbage
    # Process 1 of a container ignores a signal that it has no handler for.
    signal.signal(signal.SIGTERM, lambda *_: _fail("terminated", 128 + signal.SIGTERM))
    warnings.formatwarning = lambda message, *_, **__: _line(with_flags(str(message)))
    try:
        status = app(sys.argv[1:] or ["--help"], "pcl-ga", standalone_mode=False)
    except typer.TyperException as error:
        _fail(f"{error.format_message()} See pcl-ga --help.", status=2)
    except (InputError, OSError) as error:
        _fail(with_flags(str(error)))
    except MemoryError:
        _fail("out of memory; lower --memory or --jobs, or take fewer frames with --every")
    if status == 130:
        _fail("interrupted; run the same command again to resume", status)
    gc.freeze()  # or Python searches them all again as it exits


def with_flags(message: str) -> str:
    """The library's messages name Python's keywords, in backquotes. Here they become flags.

    >>> with_flags("pass `unit='mm'`, `skip_unreadable=True`, `cache=False` or another `out=`")
    'pass --unit mm, --skip-unreadable, --no-cache or another --out'
    """

    def flag(keyword: re.Match[str]) -> str:
        name, value = keyword[1].replace("_", "-"), keyword[2].strip("'\"()")
        switches = {"": f"--{name}", "True": f"--{name}", "False": f"--no-{name}"}
        return switches.get(value, f"--{name} {value}")

    return re.sub(r"`(\w+)=([^`]*)`", flag, message).replace("`recognize_scene`", "--scene")


def _line(message: str) -> str:
    erase = "\r\033[K" * sys.stderr.isatty()  # a progress bar may be there
    return f"{erase}pcl-ga: {message}\n"


def _fail(message: str, status: int = 1) -> NoReturn:
    print(_line(" ".join(message.splitlines())), end="", file=sys.stderr, flush=True)
    os._exit(status)  # without waiting for threads that are deep in native code
