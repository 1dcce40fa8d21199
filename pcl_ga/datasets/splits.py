"""Which views train, which test, and which may be matched against which.

Neighbouring frames of a recording are near copies, so they never meet as query and gallery.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pcl_ga.core.cloud import Indices
from pcl_ga.datasets.copies import rows_without_copies
from pcl_ga.datasets.dataset import Dataset
from pcl_ga.errors import InputError

BLOCKS = 3  # a lone recording is cut into this many runs of frames
MAX_GROUPS = 4  # more recordings share groups, which bounds the metrics to fit
GALLERY_ONLY = -1


class Trial(NamedTuple):
    """Views to recognise, and the views to recognise them by."""

    queries: Indices
    gallery: Indices

    def asking_at_most(self, count: int) -> Trial:
        """With an even sample of the queries, so that time grows only with the gallery."""
        return Trial(self.queries[:: -(-len(self.queries) // count) or 1], self.gallery)


@dataclass(frozen=True)
class Split:
    name: str
    """In words: recording 2 held out"""
    train: Indices
    test: Indices
    groups: Indices
    """One per training view"""


def make_splits(dataset: Dataset, test: str | int | None = None) -> list[Split]:
    """`test` is a recording's name, "each", "none", or None for each object's middle recording.

    Copies of views are in no split. Real views and simulated ones never share a group.
    """
    rows = np.array(rows_without_copies(dataset))
    is_taught = _only_taught(dataset)[rows]
    asked, taught = rows[~is_taught], rows[is_taught]
    return [
        replace(
            split,
            train=np.concatenate([asked[split.train], taught]),
            test=asked[split.test],
            groups=np.concatenate([split.groups, np.full(len(taught), GALLERY_ONLY)]),
        )
        for split in _splits(dataset if len(asked) == len(dataset) else dataset.subset(asked), test)
    ]


def _only_taught(dataset: Dataset) -> np.ndarray:
    """Of an object with both kinds of view, the real ones are asked, unless they are too few."""
    is_real, labels = np.array([view.model is None for view in dataset]), dataset.object_labels
    real, simulated = (np.bincount(labels, kind)[labels] for kind in (is_real, ~is_real))
    return (simulated > 0) & (is_real != (real >= BLOCKS))


def _splits(dataset: Dataset, test: str | int | None) -> list[Split]:
    frames = dataset.frames()
    if test is None and "test" in dataset.recordings:
        test = "test"
    most = max(len(recordings) for recordings in frames.values())
    if test is None:
        return [_split(dataset, "middle")]
    if test == "each" and most > 1 and len(dataset.recordings) == most:
        return [_split(dataset, "name", name) for name in dataset.recordings]
    if test == "each":
        return [_split(dataset, "place", place) for place in range(most if most > 1 else BLOCKS)]
    if test == "none":
        return [_split(dataset, "none")]
    if str(test) not in dataset.recordings:
        choices = ", ".join([*filter(None, dataset.recordings), "each", "none"])
        raise InputError(f"{dataset.name} has no recording {test!r}; `test=` takes {choices}")
    return [_split(dataset, "name", str(test))]


def trials_across_groups(groups: Indices) -> list[Trial]:
    """Each group in turn as the queries, against all other views."""
    return [
        Trial(np.flatnonzero(groups == group), np.flatnonzero(groups != group))
        for group in np.unique(groups[groups != GALLERY_ONLY])
    ]


def thesis_trials(labels: Indices, seed: int) -> tuple[Trial, Trial]:
    """The thesis's fitness and validation trials: a quarter validates, the rest is halved."""
    random = np.random.default_rng(seed)
    validation, queries, gallery = [], [], []
    for label in np.unique(labels):
        views = random.permutation(np.flatnonzero(labels == label))
        quarter = len(views) // 4
        half = quarter + (len(views) - quarter) // 2
        validation.append(views[:quarter])
        queries.append(views[quarter:half])
        gallery.append(views[half:])
    held, asked, known = (np.sort(np.concatenate(part)) for part in (validation, queries, gallery))
    return Trial(asked, known), Trial(held, np.union1d(asked, known))


def _split(dataset: Dataset, rule: str, which: str | int = "") -> Split:
    groups = np.full(len(dataset), GALLERY_ONLY)
    is_test = np.zeros(len(dataset), bool)
    held_recordings: set[str] = set()
    held_thirds: set[int] = set()
    for recordings in dataset.frames().values():
        if sum(map(len, recordings.values())) < BLOCKS:
            continue
        names = list(recordings)
        parts = list(recordings.values()) if len(names) > 1 else _blocks(recordings[names[0]])
        held = _held_part(rule, which, names, len(parts))
        if held is not None:
            is_test[parts.pop(held)] = True
            held_recordings.add(names[held]) if len(names) > 1 else held_thirds.add(held)
        if len(parts) == 1:
            parts = _blocks(parts[0])
        if len(parts) > 1:
            for number, part in enumerate(parts):
                groups[part] = number % MAX_GROUPS
    name = _in_words(held_recordings, held_thirds)
    return Split(name, np.flatnonzero(~is_test), np.flatnonzero(is_test), groups[~is_test])


def _held_part(rule: str, which: str | int, recordings: list[str], parts: int) -> int | None:
    if rule == "none":
        return None
    if rule == "place":
        return int(which) if int(which) < parts else None
    if rule == "middle" or len(recordings) == 1:
        return parts // 2
    return recordings.index(str(which)) if which in recordings else None


def _blocks(frames: list[int]) -> list[list[int]]:
    return [block.tolist() for block in np.array_split(frames, min(BLOCKS, len(frames)))]


def _in_words(recordings: set[str], thirds: set[int]) -> str:
    held = [f"the {('first', 'middle', 'last')[third]} third of the frames" for third in thirds]
    if len(recordings) == 1:
        held.insert(0, f"recording {min(recordings)}")
    elif recordings:
        held.insert(0, "one recording of each object")
    return f"{' or '.join(held) or 'nothing'} held out"
