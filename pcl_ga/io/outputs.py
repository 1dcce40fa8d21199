"""The rule for every output: it never takes the place of a user's own work.

A file that the user names may be replaced, unless it is an input or a camera's image. A file that
we name, inside the user's folder, only if its checksum shows that we wrote it and nobody edited it.
"""

import os
import re
import zlib
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from pcl_ga.errors import InputError
from pcl_ga.io.atomic import require_ending, require_writable_folder, write_bytes
from pcl_ga.io.files import files_of
from pcl_ga.io.source import PathLike

SEAL = "pcl_ga-00000000"
"""Stands in a text where `write_sealed` is to put its checksum"""
_CHECKSUM = re.compile(rb"pcl_ga-[0-9a-f]{8}")
_RELEASED_WITHOUT_CHECKSUM = re.compile(
    rb'format = 1\nname = "evolved|descriptor,object_error,object_error_low,'
    rb'|<!doctype html>.*<p class="product">pcl_ga</p>',
    re.DOTALL,
)


def require_output(path: PathLike | None, *endings: str, inputs: Iterable[object] = ()) -> None:
    """Check a file that the user named, before the work. `inputs` are paths, clouds or views."""
    require_ending(path, *endings)
    if path is None or not Path(path).exists():
        return
    if len(files_of(path)) > 1:
        raise InputError(f"can't write {path}: it is an image of a camera frame; name another file")
    for given in inputs:
        name = given if isinstance(given, str | os.PathLike) else getattr(given, "name", None)
        if name and any(os.path.exists(one) and one.samefile(path) for one in files_of(name)):  # noqa: PTH110
            raise InputError(f"can't write {path}: it is one of the inputs; name another file")


def require_output_folder(folder: Path, *patterns: str) -> None:
    """Check a folder, before the work, for the files that `write_sealed` will put there."""
    require_writable_folder(folder)
    for pattern in patterns:
        for path in folder.glob(pattern):
            _require_ours(path)


def write_sealed(path: Path, text: str | bytes) -> None:
    """Write a text that holds `SEAL`, in place of an earlier one that nobody has touched."""
    content = text.encode(errors="replace") if isinstance(text, str) else text
    if path.exists():
        _require_ours(path)
        if not is_sealed(path):  # it may have been edited, so it is kept
            names = (path.with_name(f"{path.name}.{number}") for number in count(1))
            path.rename(next(name for name in names if not name.exists()))
    write_bytes(path, content.replace(SEAL.encode(), _checksum(content)))


def is_sealed(path: Path) -> bool:
    """Whether the file is just as `write_sealed` left it."""
    content = path.read_bytes() if path.is_file() else b""
    return _checksum(content) in content


def _checksum(content: bytes) -> bytes:
    return b"pcl_ga-%08x" % zlib.crc32(_CHECKSUM.sub(b"", content))


def _require_ours(path: Path) -> None:
    content = path.read_bytes() if path.is_file() else b""
    has_checksum = _CHECKSUM.search(content)
    if not (is_sealed(path) if has_checksum else _RELEASED_WITHOUT_CHECKSUM.match(content)):
        cause = "has been edited" if has_checksum else "was not written by pcl_ga"
        raise InputError(f"{path} {cause}, and would be lost; move it, or choose another `out=`")
