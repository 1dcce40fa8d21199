"""Clouds that wait in a temporary file, as the views of many meshes would fill the memory."""

import os
import pickle
import tempfile
import weakref
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pcl_ga.core.cloud import Cloud


class Shelf:
    """The file has no name, and goes with its last cloud. One thread at a time may `put`."""

    def __init__(self) -> None:
        self.file, path = tempfile.mkstemp()
        Path(path).unlink()
        weakref.finalize(self, os.close, self.file)
        self._end = 0

    def put(self, cloud: Cloud) -> Shelved:
        content, start = pickle.dumps(cloud, pickle.HIGHEST_PROTOCOL), self._end
        if os.pwrite(self.file, content, start) < len(content):
            raise OSError("the disk is full")
        self._end += len(content)
        return Shelved(self, start, len(content), cloud.name, len(cloud))


@dataclass(frozen=True, eq=False)
class Shelved:
    shelf: Shelf
    start: int
    size: int
    name: str
    points: int

    def __len__(self) -> int:
        return self.points

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets the cloud itself."""
        return replace, (self.load(),)

    def load(self) -> Cloud:
        return pickle.loads(os.pread(self.shelf.file, self.size, self.start))
