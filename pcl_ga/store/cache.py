"""Rows of numbers by key, kept across runs in a folder of immutable files.

Each table is a subfolder. Writers only add files and readers skip what has gone, so any number
of processes can share a cache without locks.
"""

import hashlib
import os
import re
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import platformdirs
from numpy.typing import NDArray

from pcl_ga.errors import InputError, require_between
from pcl_ga.store.files import DamagedFile, StoredFile, write_file

KINDS = ("features", "chromosomes", "backgrounds", "galleries", "models")
MAX_SMALL_FILES, SMALL_FILE_BYTES = 16, 4 << 20  # past this many, a table merges them

_OUR_FILE = re.compile(r"[0-9a-f]{32}\.h5")
_ABANDONED_SECONDS = 3600


def default_cache_folder() -> Path:
    return Path(os.environ.get("PCL_GA_CACHE") or platformdirs.user_cache_dir("pcl_ga"))


def key_of(*parts: str | bytes) -> bytes:
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    return hashed.digest()


class CacheTable:
    """Equally long rows under 32-byte keys. With no folder, it forgets everything."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder

    def get(self, keys: Sequence[bytes] | None = None) -> dict[bytes, NDArray[Any]]:
        """The rows that it has, of those keys or of all."""
        wanted = None if keys is None else set(keys)
        rows: dict[bytes, NDArray[Any]] = {}
        for path in self._files():
            rows |= _read_rows(path, wanted)
        if rows and self.folder:
            with suppress(OSError):  # a read-only cache still serves
                os.utime(self.folder)  # pruning goes by last use
        return rows

    def put(self, rows: dict[bytes, NDArray[Any]]) -> None:
        if self.folder is None or not rows:
            return
        small = [path for path in self._files() if _size(path) < SMALL_FILE_BYTES]
        merged = small if len(small) >= MAX_SMALL_FILES else []
        for path in merged:
            rows = _read_rows(path, None) | rows
        keys = np.frombuffer(b"".join(rows), np.uint8).reshape(len(rows), -1)
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            arrays = {"keys": keys, "values": np.stack(list(rows.values()))}
            write_file(self.folder / f"{uuid.uuid4().hex}.h5", "cache", {}, arrays)
        except (OSError, InputError) as error:
            raise InputError(
                f"can't add to the cache ({error}); free space, or pass `cache=` or `cache=False`"
            ) from None
        for path in merged:
            path.unlink(missing_ok=True)

    @property
    def single_file(self) -> Path | None:
        """For a table that is one file of another kind."""
        return self.folder and self.folder / f"{self.folder.name}.h5"

    def _files(self) -> list[Path]:
        return list(_our_files(self.folder)) if self.folder else []


class Usage(NamedTuple):
    tables: int
    bytes: int


class Cache:
    def __init__(self, folder: Path | None) -> None:
        self.folder = folder

    def table(self, kind: str, key: bytes) -> CacheTable:
        return CacheTable(self.folder and self.folder / kind / key.hex()[:32])

    def usage(self, kind: str) -> Usage:
        tables = self._tables(kind)
        return Usage(len(tables), sum(map(_table_bytes, tables)))

    def prune(self, gigabytes: float) -> int:
        """Delete the least recently used tables until the rest fit. Returns the bytes freed."""
        require_between("the size to keep, in gigabytes,", gigabytes, 0, 1e6)
        tables = [table for kind in KINDS for table in self._tables(kind)]
        total = freed = 0
        for table in sorted(tables, key=lambda table: table.stat().st_mtime, reverse=True):
            size = _table_bytes(table)
            total += size
            if total > gigabytes * 1e9 or size == 0:
                _delete_table(table)
                freed += size
        return freed

    def _tables(self, kind: str) -> list[Path]:
        # Only names that we could have made: the folder may be one that holds the user's files.
        return list(self.folder.glob(f"{kind}/{'[0-9a-f]' * 32}/")) if self.folder else []


def _our_files(table: Path) -> Iterator[Path]:
    return (path for path in table.glob("*.h5") if _OUR_FILE.fullmatch(path.name))


def _read_rows(path: Path, wanted: set[bytes] | None) -> dict[bytes, NDArray[Any]]:
    try:
        with StoredFile(path, "cache") as file:
            keys = [key.tobytes() for key in file.read("keys")]
            found = [row for row, key in enumerate(keys) if wanted is None or key in wanted]
            values = file.read("values", slice(found[0], found[-1] + 1)) if found else np.empty(0)
    except DamagedFile:
        with suppress(OSError):
            path.unlink()
        return {}
    except InputError:  # merged away by another process, or written by a newer release
        return {}
    return {keys[row]: values[row - found[0], ...] for row in found}


def _size(path: Path) -> int:
    with suppress(FileNotFoundError):
        return path.stat().st_size
    return 0


def _table_bytes(table: Path) -> int:
    return sum(map(_size, _our_files(table)))


def _delete_table(table: Path) -> None:
    for path in table.glob("*"):
        with suppress(FileNotFoundError):
            is_abandoned = time.time() - path.stat().st_mtime > _ABANDONED_SECONDS
            if _OUR_FILE.fullmatch(path.name) or is_abandoned:
                path.unlink()
    with suppress(OSError):  # another process is writing to it
        table.rmdir()
