"""Keeps two processes from rewriting one run or gallery."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pcl_ga.errors import InputError
from pcl_ga.io.atomic import require_writable_folder, write_failure


@contextmanager
def sole_writer(path: Path) -> Iterator[None]:
    """The system drops the lock when its process dies, so none is ever stale. A thread that
    holds it may take it again."""
    import filelock  # it imports asyncio

    target = path.resolve()  # every link to a file shares its lock
    require_writable_folder(target.parent)
    lock = filelock.FileLock(target.with_name(f".{target.name}.lock"), timeout=0, is_singleton=True)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise InputError(
            f"{path} is in use by another process; wait for it, or choose another `out=`"
        ) from None
    except OSError as error:
        raise write_failure(path, error) from None
    try:
        yield
    finally:
        lock.release()
