"""The cores and memory that this process may use, inside a container too."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

CGROUPS, OWN_CGROUP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def available_cores() -> int:
    quotas = [*_limits("cpu.max"), *_limits("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")]
    return min(
        [len(os.sched_getaffinity(0)), *(math.ceil(quota / period) for quota, period in quotas)]
    )


def available_bytes() -> int:
    installed = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    limits = [*_limits("memory.max"), *_limits("memory/memory.limit_in_bytes")]
    return min([installed, *(size for (size,) in limits)])


def _limits(*names: str) -> Iterator[list[int]]:
    """The numbers in these files, for our control group and each one above it that sets any."""
    own = Path()
    with suppress(OSError):
        own = Path(OWN_CGROUP.read_text().rpartition("0::/")[2].strip())
    for group in (own, *own.parents):
        with suppress(OSError, ValueError):  # absent, or "max"
            words = " ".join((CGROUPS / group / name).read_text() for name in names).split()
            if min(numbers := list(map(int, words))) > 0:
                yield numbers
