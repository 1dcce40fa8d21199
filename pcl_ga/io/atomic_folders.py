"""Folders that appear whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pcl_ga.errors import InputError
from pcl_ga.io.atomic import write_failure
from pcl_ga.io.source import PathLike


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
