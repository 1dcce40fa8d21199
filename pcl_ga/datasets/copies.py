"""Views that a data set holds twice. One of the two would make testing on the other trivial."""

import warnings
from collections import Counter

from pcl_ga.core.cloud import Cloud
from pcl_ga.datasets.dataset import Dataset, View
from pcl_ga.datasets.shelf import Shelved
from pcl_ga.errors import InputError


def rows_without_copies(dataset: Dataset) -> list[int]:
    """The first of each set of equal views. Only those of equal size are read."""
    sizes = [_size(view) for view in dataset]
    counts = Counter(sizes)
    first: dict[bytes, View] = {}
    rows, copied = [], ""
    for row, (view, size) in enumerate(zip(dataset, sizes, strict=True)):
        original = first.setdefault(view.digest(), view) if size and counts[size] > 1 else view
        if original is view:
            rows.append(row)
        elif original.object != view.object:
            raise two_names(original, view)
        else:
            copied = f"{view.name} is {original.name}"
    if copied:
        warnings.warn(
            f"left out {len(dataset) - len(rows):,} copies of views: {copied}", stacklevel=1
        )
    return rows


def two_names(original: View, copy: View) -> InputError:
    return InputError(
        f"{copy.name}, of {copy.object!r}, is the same cloud as {original.name}, of "
        f"{original.object!r}; keep it under one name"
    )


def _size(view: View) -> int:
    if isinstance(view.source, Cloud | Shelved):
        return len(view.source)
    try:
        return view.source.stat().st_size
    except OSError:  # reading it will name the cause
        return 0
