"""Which of the views on offer a gallery takes, and under which names."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pcl_ga.datasets.copies import two_names
from pcl_ga.datasets.dataset import View
from pcl_ga.errors import InputError
from pcl_ga.recognition.collection import STRANGER, StoredView
from pcl_ga.runtime.signatures import SignatureSource


def named_among(categories: Mapping[str, str], view: View) -> View:
    """A view without a category keeps the gallery's. One of another category is another object:
    a red cap is not a red cup."""
    name, category = view.object, view.category
    if name == STRANGER:
        return view
    if category in ("", name):
        return replace(view, category=categories.get(name, ""))
    plain = name.removeprefix(f"{category}/")
    if f"{category}/{plain}" in categories or categories.get(plain, category) not in (
        category,
        plain,
    ):
        return replace(view, object=f"{category}/{plain}")
    return replace(view, object=plain) if categories.get(plain) == category else view


def fresh_views(held: Sequence[StoredView], source: SignatureSource) -> dict[int, StoredView]:
    """By their rows in the source: the views that the gallery lacks, each once."""
    known = {key: view.labels for view in held for key in (view.digest, view.packed) if key}

    def is_new(key: bytes, view: View) -> bool:
        if (original := known.get(key)) and original.object != view.object:
            raise two_names(original, view)
        return original is None

    rows = [row for row, view in enumerate(source.views) if is_new(source.digests[row], view)]
    source.check(rows)

    def stored(row: int) -> StoredView:
        return StoredView.of(source.views[row], source.digests[row], source.cloud(row))

    fresh = {}
    for row, view in zip(rows, source.workers.map_here(stored, rows), strict=True):
        if is_new(content := view.packed or view.digest, view.labels):
            known[content], fresh[row] = view.labels, view
    if centred := [view.labels.name for view in fresh.values() if view.is_centred]:
        warnings.warn(
            f"{lost_viewpoint(centred[0])}, or only views that were centred likewise will match",
            stacklevel=1,
        )
    return fresh


def lost_viewpoint(name: str) -> InputError:
    return InputError(f"{name} has its sensor inside the object; pass the true `viewpoint=`")
