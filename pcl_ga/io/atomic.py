"""Files and folders that appear whole or not at all."""

import errno
import os
import shutil
import tempfile
from collections.abc import Buffer, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from pcl_ga.errors import InputError
from pcl_ga.io.source import PathLike


@contextmanager
def written_whole(path: PathLike) -> Iterator[Path]:
    """Yield an empty hidden file with the same suffix, which replaces `path` if all goes well.

    Missing folders are made. A link is followed, and a replaced file keeps its permissions.
    """
    target = Path(os.path.realpath(path))
    temporary = target.parent / f".partial-{os.urandom(8).hex()}{target.suffix}"
    try:
        if target.exists() and not target.is_file():
            raise InputError(f"can't write {path}: it is a folder or a device; name a file")
        target.parent.mkdir(parents=True, exist_ok=True)
        temporary.touch(exist_ok=False)
        yield temporary
        _sync(temporary)
        with suppress(OSError):  # no earlier file, or a disk without permissions
            shutil.copymode(target, temporary)
        temporary.replace(target)
        with suppress(OSError):  # some network disks can't sync a folder
            _sync(target.parent)
    except OSError as error:
        raise write_failure(path, error) from error
    finally:
        with suppress(OSError):
            temporary.unlink()


@contextmanager
def folder_written_whole(path: PathLike) -> Iterator[Path]:
    """Yield a hidden folder, whose content moves to `path` if all goes well.

    `path` must be new or empty, so nothing is ever replaced.
    """
    target = Path(os.path.realpath(path))
    try:
        exists = target.exists()
        if exists and not (target.is_dir() and next(target.iterdir(), None) is None):
            raise InputError(f"{path} exists already; name a new or empty folder as `out=`")
        target.parent.mkdir(parents=True, exist_ok=True)
        beside = target if exists else target.parent  # an empty folder may be a mounted disk
        with tempfile.TemporaryDirectory("", ".partial-", beside, True) as hidden:
            (content := Path(hidden, "content")).mkdir()
            yield content
            for made in list(content.iterdir()) if exists else [content]:
                made.rename(target / made.relative_to(content))
    except OSError as error:
        raise write_failure(path, error) from error


def write_bytes(path: PathLike, content: Buffer) -> None:
    with written_whole(path) as temporary:
        temporary.write_bytes(content)


def write_array(path: PathLike, array: np.ndarray) -> None:
    with written_whole(path) as temporary, temporary.open("wb") as file:
        np.save(file, array)


def require_ending(path: PathLike | None, *endings: str) -> None:
    if path is not None and Path(path).suffix.lower() not in endings:
        raise InputError(f"can't write {path}: its name must end in {' or '.join(endings)}")


def require_writable_folder(folder: Path) -> None:
    """Make the folder, so that long work doesn't end at a place where nothing can be written."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise write_failure(folder, error) from error


def write_failure(path: PathLike, error: OSError) -> InputError:
    # HDF5's own messages run over several lines.
    cause = os.strerror(error.errno) if error.errno else " ".join(str(error).split())
    is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
    cure = "free some space" if is_full else "choose a place that you can write to"
    return InputError(f"can't write {path}: {cause}; {cure}")


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
