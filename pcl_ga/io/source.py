"""Getting a file's bytes, with every failure as one line that names the file."""

import json
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcl_ga._native.files import small_file
from pcl_ga.errors import InputError

PathLike = str | os.PathLike[str]

SMALL_FILE_BYTES, MAX_FILE_BYTES = 1 << 18, 2_000_000_000
COPY_AGAIN = "copy or save the file again"
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)
"""What using a document can raise, if it lacks the structure that is expected"""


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


@contextmanager
def json_in(path: PathLike, standard: str) -> Iterator[Any]:
    """A JSON file's content. What goes wrong in using it is blamed on the file."""
    with blaming(path):
        try:
            yield json.loads(content_of(path))
        except MALFORMED as error:
            cause = f"no {error}" if isinstance(error, KeyError) else str(error)
            raise FormatError(
                f"this is not {standard}'s format ({cause[:90]}); mend it, or export it again"
            ) from None


def content_of(path: PathLike) -> bytes:
    if content := small_file(os.fsencode(path), SMALL_FILE_BYTES):
        return content
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)  # opening a pipe would block
    try:
        return os.read(descriptor, checked_size(os.fstat(descriptor)))
    finally:
        os.close(descriptor)


def checked_size(status: os.stat_result) -> int:
    if not stat.S_ISREG(status.st_mode):
        raise FormatError("this is a folder or a device; name a file")
    if status.st_size == 0:
        raise FormatError(f"the file is empty; {COPY_AGAIN}")
    if status.st_size > MAX_FILE_BYTES:
        raise FormatError(
            f"the file is over {MAX_FILE_BYTES / 1e9:g} GB, the limit; crop or thin it"
        )
    return status.st_size


def array_in(content: bytes) -> NDArray[Any]:
    """Of a .npy file."""
    try:
        return np.lib.format.read_array(BytesIO(content), allow_pickle=False)
    except ValueError, TypeError, SyntaxError, OverflowError, TokenError:
        raise FormatError(f"this is not a whole .npy file of numbers; {COPY_AGAIN}") from None
