"""The cache, and what this installation is made of."""

import platform
from importlib import metadata
from typing import Any

from pcl_ga.core.geometry import PCL_VERSION
from pcl_ga.descriptors.engine import VECTOR_PATH
from pcl_ga.runtime.limits import available_cores
from pcl_ga.runtime.options import CacheLike
from pcl_ga.runtime.signatures import open_cache
from pcl_ga.store.cache import KINDS

_PACKAGES = ("pcl_ga", "numpy", "h5py", "pymoo", "scipy", "scikit-learn", "distributed")


def cache(folder: CacheLike = True, *, prune_to: float | None = None) -> dict[str, Any]:
    """What the cache in `folder` holds, once the least recently used is dropped down to
    `prune_to` gigabytes."""
    opened = open_cache(folder)
    freed = 0 if prune_to is None else opened.prune(prune_to)
    usage = {kind: opened.usage(kind) for kind in KINDS}
    return {
        "folder": str(opened.folder),
        "bytes": sum(used.bytes for used in usage.values()),
        "freed_bytes": freed,
        **{kind: used._asdict() for kind, used in usage.items()},
    }


def doctor() -> dict[str, Any]:
    """Versions, threads and the vector path, for a bug report."""
    return {
        "python": platform.python_version(),
        "platform": platform.platform(),
        "pcl": PCL_VERSION,
        **{name: _version(name) for name in _PACKAGES},
        "threads": available_cores(),
        "vector_path": VECTOR_PATH,
        "cache": str(open_cache().folder),
    }


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None
