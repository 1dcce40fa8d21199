"""The `pcl-ga` command: argument parsing and printing only."""

from __future__ import annotations

import os
import sys
import warnings
from typing import NoReturn

import typer

from pcl_ga.cli import descriptors, galleries, housekeeping, scenes  # noqa: F401
from pcl_ga.cli.options import app
from pcl_ga.errors import InputError


def main() -> None:
    # Our own threads use the cores. Idle BLAS threads would spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    warnings.formatwarning = lambda message, *_, **__: f"pcl-ga: {message}\n"
    try:
        status = app(sys.argv[1:] or ["--help"], "pcl-ga", standalone_mode=False)
    except typer.TyperException as error:
        _fail(f"{error.format_message()} See pcl-ga --help.", status=2)
    except (InputError, OSError) as error:
        _fail(str(error))
    except MemoryError:
        _fail("out of memory; lower --memory or --jobs, or take fewer frames with --every")
    if status == 130:
        _fail("interrupted; run the same command again to resume", status)


def _fail(message: str, status: int = 1) -> NoReturn:
    print(f"pcl-ga: {' '.join(message.splitlines())}", file=sys.stderr, flush=True)
    os._exit(status)  # without waiting for threads that are deep in native code
