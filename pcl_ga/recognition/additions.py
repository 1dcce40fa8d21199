"""Which of the views on offer a gallery takes, and under which names."""

import warnings
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pcl_ga.datasets.copies import two_names
from pcl_ga.datasets.dataset import View
from pcl_ga.errors import InputError, listed
from pcl_ga.recognition.collection import STRANGER, UNLABELLED, Collection, StoredView
from pcl_ga.recognition.packing import mesh_digest
from pcl_ga.recognition.recognizer import MAIN, Recognizer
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


def as_renamed(held: Sequence[StoredView], source: SignatureSource) -> list[View]:
    """The source's views. An object that the gallery has renamed keeps its new name."""
    labels = {view.digest: view.labels for view in held}
    offered = Counter(view.object for view in source.views)
    pairs = zip(source.views, map(labels.get, source.digests), strict=True)
    found = Counter(
        (view.object, own.object, own.category)
        for view, own in pairs
        if own and own.object != view.object and _was_taught_as(own, view)
    )
    renamed = {old: new for (old, *new), count in found.items() if 2 * count > offered[old]}
    for old, (new, _) in renamed.items():
        warnings.warn(f"{old!r} is {new!r} in this gallery, and keeps that name", stacklevel=1)
    return [
        replace(view, object=now[0], category=now[1]) if (now := renamed.get(view.object)) else view
        for view in source.views
    ]


def _was_taught_as(held: View, copy: View) -> bool:
    """Whether a held view came in as its copy does now, so that its label is a correction."""
    is_same_file = Path(held.name).name == Path(copy.name).name
    return is_same_file and copy.object != STRANGER and Path(copy.object).name in held.name


def outdated_views(held: Sequence[StoredView], offered: Sequence[View]) -> set[int]:
    """The numbers of the views that were drawn from another mesh than their object has now."""
    meshes = dict.fromkeys((one.object, one.model) for one in offered if one.object != STRANGER)
    current = {(name, mesh_digest(mesh)) for name, mesh in meshes if mesh}
    names, files = {name for name, _ in current}, {mesh.name for _, mesh in meshes if mesh}
    drawn = {n: (view.labels.object, view.labels.model) for n, view in enumerate(held)}
    outdated = set()
    for name, mesh in dict.fromkeys(drawn.values()):
        if mesh and name in names and (name, mesh_digest(mesh)) not in current:
            outdated.add((name, mesh))
        elif mesh and name not in {*names, STRANGER} and mesh.name in files - {mesh.object}:
            warnings.warn(
                f"{name!r} keeps its earlier model from {mesh.name}; remove it if that is outdated",
                stacklevel=1,
            )
    return {number for number, origin in drawn.items() if origin in outdated}


def is_unlabelled(view: View) -> bool:
    return (view.object, view.category) == (STRANGER, UNLABELLED)


def now_labelled(held: Sequence[StoredView], source: SignatureSource) -> set[int]:
    """The numbers of the unlabelled segments that the source gives a label."""
    pairs = zip(source.views, source.digests, strict=True)
    labelled = {digest for view, digest in pairs if not is_unlabelled(view)}
    return {n for n, one in enumerate(held) if is_unlabelled(one.labels) and one.digest in labelled}


def no_longer_strangers(
    old: Collection, before: Recognizer, after: Recognizer, taught: Container[str]
) -> list[int]:
    """The unlabelled segments that an object which was just `taught` turns out to explain. They
    would veto it for good."""
    rows = [row for row, view in enumerate(old.views) if is_unlabelled(view.labels)]
    if not (rows and before.classifiers[MAIN].reports_odds):
        return []
    described = old.described[MAIN].subset(rows)

    def names(recognizer: Recognizer) -> list[str]:
        objects, signatures = list(recognizer.categories), described.signatures[0].astype("f4")
        odds = recognizer.classifiers[MAIN].match(signatures, described.appearances).log_odds
        return [objects[own.argmax()] * bool(own.max() > 0) for own in odds[:, : len(objects)]]

    each = zip(rows, names(before), names(after), strict=True)
    return [row for row, was, now in each if now and now != was and now in taught]


def fresh_views(
    held: Sequence[StoredView], source: SignatureSource, offered: Sequence[View]
) -> dict[int, StoredView]:
    """By their rows in the source: the views that the gallery lacks, each once, as labelled in
    `offered`."""
    known = {key: view.labels for view in held for key in (view.digest, view.packed) if key}
    earlier, corrected = set(known), []

    def is_new(key: bytes, row: int) -> bool:
        view = offered[row]
        original = known.get(key)
        if original and original.object != view.object and not is_unlabelled(view):
            if not (key in earlier and _was_taught_as(original, source.views[row])):
                raise two_names(original, view)
            corrected.append(f"{view.name} under {original.object!r}")
        return original is None

    rows = [row for row, digest in enumerate(source.digests) if is_new(digest, row)]
    source.check(rows)

    def stored(row: int) -> StoredView:
        return StoredView.of(offered[row], source.digests[row], source.cloud(row))

    fresh = {}
    for row, view in zip(rows, source.workers.map_here(stored, rows), strict=True):
        if is_new(content := view.packed or view.digest, row):
            known[content], fresh[row] = view.labels, view
    if corrected:
        warnings.warn(f"the gallery keeps {listed(corrected, 3)}", stacklevel=1)
    if centred := [view.labels.name for view in fresh.values() if view.is_centred]:
        warnings.warn(
            f"{lost_viewpoint(centred[0])}, or only views that were centred likewise will match",
            stacklevel=1,
        )
    return fresh


def say_remodelled(name: str) -> None:
    """Each time: `warnings.warn` would pass over a second edit of one mesh."""
    said = f"the mesh replaces the model of {name!r}; its poses are now from the mesh's frame"
    warnings.warn_explicit(said, UserWarning, "pcl_ga", 0)


def lost_viewpoint(name: str) -> InputError:
    return InputError(f"{name} has its sensor inside the object; pass the true `viewpoint=`")
