"""HDF5 files that are written whole, checksummed throughout, and never changed in place."""

import hashlib
import io
import json
import os
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from pcl_ga.errors import InputError
from pcl_ga.io.atomic import write_bytes

FORMAT_VERSIONS = {"cache": 1, "run": 1, "gallery": 2}

# From this version on HDF5 checksums its own structures, though not variable-length strings.
# So all text is stored as fixed-length UTF-8.
_HDF5_VERSION = ("v110", "v110")
_CHUNK_BYTES = 1 << 20

Arrays = Mapping[str, NDArray[Any]]


class DamagedFile(InputError):
    pass


def write_file(path: Path, kind: str, settings: Mapping[str, Any], arrays: Arrays) -> None:
    """`settings` go in as JSON. A slash in an array's name makes a group."""
    # Built in memory: HDF5 can't close a file after a failed write, and may crash on exit.
    image = io.BytesIO()
    with h5py.File(image, "w", libver=_HDF5_VERSION) as file:
        file.attrs["kind"] = np.bytes_(f"pcl_ga {kind}")
        file.attrs["format_version"] = FORMAT_VERSIONS[kind]
        for name, array in {"settings": texts([json.dumps(settings)]), **arrays}.items():
            _write_array(file, name, array)
    write_bytes(path, image.getbuffer())


class _Handle(io.FileIO):
    """Keeps its position to itself, since forked processes share the system's."""

    _position = 0

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        starts = (0, self._position, whence == os.SEEK_END and os.fstat(self.fileno()).st_size)
        self._position = starts[whence] + offset
        return self._position

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        count = os.preadv(self.fileno(), [buffer], self._position)
        self._position += count
        return count


def _close(file: h5py.File, handle: _Handle) -> None:
    file.close()
    handle.close()


def identity_of(status: os.stat_result) -> tuple[int, int, int]:
    """It changes whenever a file is written."""
    return status.st_ino, status.st_size, status.st_mtime_ns


class StoredFile:
    """An open file. It keeps its content even if a newer file takes its name."""

    def __init__(self, path: Path, kind: str) -> None:
        self.path = path
        if not path.is_file():
            raise InputError(f"there is no {kind} at {path}")
        with self._reading():
            # Given the name, HDF5 would clash with the user's own h5py over its flags.
            handle = self._handle = _Handle(path)
            self.identity = identity_of(os.fstat(handle.fileno()))
            self._file = h5py.File(handle, "r")
            self._close = weakref.finalize(self, _close, self._file, handle)
            found = self._file.attrs.get("kind", b"")
            version = int(self._file.attrs.get("format_version", 0))
        if found != f"pcl_ga {kind}".encode():
            raise DamagedFile(f"{path} is not a pcl_ga {kind}, or is damaged; it is left as it is")
        if version > FORMAT_VERSIONS[kind]:
            raise InputError(
                f"{path} has format version {version}, and this release reads up to "
                f"{FORMAT_VERSIONS[kind]}; upgrade pcl_ga"
            )
        self.version = version
        self.settings: dict[str, Any] = json.loads(self.read("settings")[0])

    def __enter__(self) -> StoredFile:
        return self

    def __exit__(self, *exception: object) -> None:
        self._close()

    def read(self, name: str, rows: slice = slice(None)) -> NDArray[Any]:
        with self._reading():
            return self._file[name][rows]

    def read_group(self, name: str) -> dict[str, NDArray[Any]]:
        with self._reading():
            group = self._file[name]
            return {key: group[key][:] for key in group}

    def digest(self) -> bytes:
        """A hash of the whole file."""
        self._handle.seek(0)
        return hashlib.file_digest(self._handle, "sha256").digest()

    def __contains__(self, name: str) -> bool:
        with self._reading():
            return name in self._file

    def read_texts(self, name: str) -> list[str]:
        return [text.decode(errors="surrogateescape") for text in self.read(name).tolist()]

    def verify(self) -> None:
        """Read everything, which checks every checksum."""

        def read_through(_: str, item: Any) -> None:
            for chunk in item.iter_chunks() if getattr(item, "chunks", None) else ():
                item[chunk]

        with self._reading():
            self._file.visititems(read_through)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except PermissionError:
            raise InputError(f"can't read {self.path}: permission denied") from None
        except OSError, OverflowError, KeyError, RuntimeError, ValueError, TypeError:
            raise DamagedFile(
                f"{self.path} is damaged, or is not a file of pcl_ga's; it is left as it is, "
                "so restore it from a copy, or move it away and build it again"
            ) from None


def require_replaceable(path: Path, kind: str) -> None:
    """Refuse a file that is something else, or newer, or damaged: it may be the only copy."""
    if path.exists():
        with StoredFile(path, kind) as file:
            file.verify()


def texts(strings: Iterable[str]) -> NDArray[np.bytes_]:
    return np.array([text.encode(errors="surrogateescape") for text in strings], np.bytes_)


def _write_array(file: h5py.File, name: str, array: NDArray[Any]) -> None:
    if array.size == 0:
        file.create_dataset(name, data=array)
        return
    chunks = -(-array.nbytes // _CHUNK_BYTES)
    rows = -(-len(array) // chunks)  # even ones, as the last is stored whole
    # Texts, counts and poses hold many zeros. Signatures would take long, and shrink little.
    compression = "gzip" if array.dtype.kind == "S" or array.dtype.itemsize == 8 else None
    file.create_dataset(
        name, data=array, chunks=(rows, *array.shape[1:]), fletcher32=True, compression=compression
    )
