"""Getting a file's bytes, with every failure as one line that names the file."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from io import FileIO

from pcl_ga.errors import InputError

PathLike = str | os.PathLike[str]

MAX_FILE_BYTES = 2_000_000_000
COPY_AGAIN = "copy or save the file again"


class FormatError(Exception):
    """What is wrong with a file's content, in words that follow the file's name."""


@contextmanager
def blaming(path: PathLike) -> Iterator[None]:
    """Turn what goes wrong while reading `path` into an InputError."""
    try:
        yield
    except FormatError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(
            f"can't read {path}: {error.strerror or error}; check the path and its permissions"
        ) from error
    except MemoryError:
        raise InputError(f"{path} does not fit in memory; crop or thin it") from None


def require_file(path: PathLike) -> None:
    status = os.stat(path)  # noqa: PTH116
    if not stat.S_ISREG(status.st_mode):  # a pipe or a device may never end
        raise FormatError("this is a folder or a device; name a file")
    if status.st_size == 0:
        raise FormatError(f"the file is empty; {COPY_AGAIN}")
    if status.st_size > MAX_FILE_BYTES:
        raise FormatError(
            f"the file is over {MAX_FILE_BYTES / 1e9:g} GB, the limit; crop or thin it"
        )


def content_of(path: PathLike) -> bytes:
    require_file(path)
    with FileIO(path) as file:
        return file.readall()
