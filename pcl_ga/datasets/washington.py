"""Downloads objects of the Washington RGB-D Object Dataset, which come one archive each."""

import re
import shutil
import tarfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from filelock import FileLock, Timeout

from pcl_ga.core.progress import Bar
from pcl_ga.errors import InputError
from pcl_ga.io.atomic import write_failure, written_whole
from pcl_ga.io.source import PathLike

BASE_URL = "https://rgbd-dataset.cs.washington.edu/dataset/rgbd-dataset_pcd_ascii"
THESIS_CATEGORIES = (
    "apple", "ball", "banana", "bell_pepper", "binder",
    "bowl", "calculator", "camera", "cap", "cell_phone",
)  # fmt: skip
LICENCE = (
    "The Washington RGB-D Object Dataset (Lai, Bo, Ren and Fox, 2011) "
    "is for non-commercial research and education only."
)

MAX_GAP = 5  # missing object numbers in a row that don't yet end a category
MAX_OBJECT_NUMBER = 50
TIMEOUT_SECONDS = 30
CHUNK_BYTES = 1 << 16


class Archive(NamedTuple):
    category: str
    name: str
    url: str
    size: int


def download_washington(
    folder: PathLike, categories: Iterable[str] = THESIS_CATEGORIES, *, base_url: str = BASE_URL
) -> list[Path]:
    """Fill `folder`/category/object/ with PCD files, and return the objects' folders.

    `categories` are fetched from `base_url`.
    Run it again after an interruption, and it carries on where it stopped.
    """
    if not base_url.startswith(("http://", "https://")):
        raise InputError(f"the address must start with http:// or https://, not {base_url!r}")
    names = dict.fromkeys([categories] if isinstance(categories, str) else categories)
    archives = [archive for name in names for archive in _archives_of(name, base_url.rstrip("/"))]
    root, total = Path(folder), sum(archive.size for archive in archives)
    try:
        root.mkdir(parents=True, exist_ok=True)
        with (
            FileLock(root / ".download.lock", timeout=0),
            Bar(total=total, unit="B", unit_scale=True, disable=None) as progress,
        ):
            return [_fetch_object(archive, root, progress) for archive in archives]
    except Timeout:
        raise InputError(f"another download into {folder} is running; let it finish") from None
    except OSError as error:
        raise write_failure(folder, error) from error


def _archives_of(category: str, base_url: str) -> list[Archive]:
    archives, last_found = [], 0
    for number in range(1, MAX_OBJECT_NUMBER + 1):
        if number > last_found + MAX_GAP + 1 or not re.fullmatch("[a-z_]+", category):
            break
        name = f"{category}_{number}"
        url = f"{base_url}/{name}.tar"
        if (size := _size_of(url)) is not None:
            archives.append(Archive(category, name, url, size))
            last_found = number
    if not archives:
        raise InputError(
            f"{base_url} has no category {category!r}; check its spelling (like bell_pepper)"
        )
    return archives


def _size_of(url: str) -> int | None:
    with _talking_to(url):
        try:
            with urlopen(Request(url, method="HEAD"), timeout=TIMEOUT_SECONDS) as response:
                return int(response.headers.get("Content-Length", ""))
        except HTTPError as error:
            error.close()
            if error.code != HTTPStatus.NOT_FOUND:
                raise
    return None


def _fetch_object(archive: Archive, root: Path, progress: Bar) -> Path:
    destination = root / archive.category / archive.name
    partial = root / f".{archive.name}.tar"  # stays until the last cloud is out of it
    progress.set_description(archive.name)
    if not partial.exists() and any(destination.glob("*.pcd")):
        progress.update(archive.size)
        return destination
    with partial.open("ab") as file:
        _download(archive, file, progress)
    try:
        _unpack(partial, destination)
    except tarfile.TarError as error:
        partial.write_bytes(b"")
        raise InputError(f"can't unpack {archive.url}: {error}; run the download again") from error
    partial.unlink()
    return destination


def _download(archive: Archive, file: IO[bytes], progress: Bar) -> None:
    if file.tell() > archive.size:
        file.truncate(file.seek(0))
    progress.update(file.tell())
    if file.tell() < archive.size:
        for chunk in _chunks(archive, file.tell()):
            progress.update(file.write(chunk))


def _chunks(archive: Archive, start: int) -> Iterator[bytes]:
    """The archive's bytes from `start` on, even from a server that sends them all."""
    request = Request(archive.url, headers={"Range": f"bytes={start}-"})
    with _talking_to(archive.url), urlopen(request, timeout=TIMEOUT_SECONDS) as response:
        at = start if response.status == HTTPStatus.PARTIAL_CONTENT else 0
        while at < archive.size:
            if not (chunk := response.read(min(CHUNK_BYTES, archive.size - at))):
                raise ConnectionError("the connection was lost")
            yield chunk[max(start - at, 0) :]
            at += len(chunk)


def _unpack(partial: Path, destination: Path) -> None:
    """Only plain PCD files are taken, and no folder named in the archive is ever used."""
    with tarfile.open(partial, "r:") as archive:
        clouds = [
            member
            for member in archive.getmembers()
            if member.isfile() and not member.issparse() and _is_cloud_name(member.name)
        ]
        if not clouds:
            raise tarfile.ReadError("it holds no PCD files")
        for member in clouds:
            source = archive.extractfile(member)
            assert source is not None
            target = destination / PurePosixPath(member.name).name
            with written_whole(target) as temporary, temporary.open("wb") as file:
                shutil.copyfileobj(source, file)


def _is_cloud_name(name: str) -> bool:
    return re.fullmatch(r"(\./)?(\w[\w-]*/)*\w+\.pcd", name, re.ASCII) is not None


@contextmanager
def _talking_to(url: str) -> Iterator[None]:
    try:
        yield
    except (OSError, HTTPException, ValueError) as error:
        raise InputError(
            f"can't download {url}: {getattr(error, 'reason', error)}; "
            "check the connection and run the download again, which resumes it"
        ) from error
