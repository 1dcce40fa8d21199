"""A data set: views of objects, grouped in categories and recordings."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from pcl_ga import io
from pcl_ga.core.cloud import Cloud, Indices
from pcl_ga.core.mesh import Mesh
from pcl_ga.core.transforms import Poses
from pcl_ga.datasets.shelf import Shelved
from pcl_ga.errors import InputError, require_step
from pcl_ga.io.calibration import calibration_file
from pcl_ga.io.source import FormatError, content_of

STRANGER = ""
"""The object of a view that shows nothing of the user's"""
CUT = "-cut"
"""Ends the name of the detector's own cut of a view. A frame's views are named FRAME#REMARK."""


@dataclass(frozen=True, eq=False)
class View:
    """One cloud of one object. A file is read when it is needed, and not kept."""

    source: Path | Cloud | Shelved
    object: str = ""
    category: str = ""
    recording: str = ""
    reading: io.ReadOptions = field(default_factory=io.ReadOptions)
    pose: Poses | None = None
    """4 × 4, from the object's frame to the cloud's, where that is known"""
    model: Mesh | None = None
    """The mesh or whole cloud that the view was rendered from"""

    @property
    def name(self) -> str:
        return self.source.name if isinstance(self.source, Cloud | Shelved) else str(self.source)

    def load(self) -> Cloud:
        source = self.source.load() if isinstance(self.source, Shelved) else self.source
        return io.as_cloud(source, **self.reading)

    def digest(self) -> bytes:
        """A hash of the content as it is now, whatever the file's name or date."""
        hashed = hashlib.sha256()
        if isinstance(self.source, Cloud | Shelved):
            cloud = self.source if isinstance(self.source, Cloud) else self.source.load()
            for array in (cloud.points, cloud.colors, cloud.viewpoint):
                hashed.update(b"none" if array is None else array.tobytes())
            if cloud.mask is not None and cloud.picture is not None:
                hashed.update(cloud.mask.tobytes() + cloud.picture.tobytes())
        else:
            given: dict[str, Any] = {k: v for k, v in self.reading.items() if v is not None}
            unit, intrinsics = given.pop("unit", "m"), given.pop("intrinsics", None)
            hashed.update(f"{unit} {intrinsics}{sorted(given.items()) or ''}".encode())
            cameras = intrinsics, given.get("depth_intrinsics"), given.get("extrinsics")
            calibrations = filter(None, map(calibration_file, cameras))
            try:
                for path in [*io.files_of(self.source), *calibrations]:
                    hashed.update(content_of(path))
            except OSError, InputError, FormatError:
                hashed.update(b"unreadable")  # never cached, so loading it will name the cause
        return hashed.digest()


class Dataset:
    """Views in a fixed order. Within a recording, that is the order of its frames."""

    def __init__(self, views: Iterable[View], name: str = "the data set") -> None:
        self.views = tuple(views)
        self.name = name
        self.extras: dict[int, list[View]] = {}
        """By row, what goes with a view into a search: the detector's cut of it, and strangers"""
        if not self.views:
            raise InputError(f"{name} has no views")
        self.category_of = {view.object: view.category or view.object for view in self.views}
        self.objects = list(self.category_of)
        self.categories = list(dict.fromkeys(self.category_of.values()))
        self.recordings = sorted({view.recording for view in self.views}, key=natural_order)

    def __len__(self) -> int:
        return len(self.views)

    def __iter__(self) -> Iterator[View]:
        return iter(self.views)

    def __getitem__(self, index: int) -> View:
        return self.views[index]

    def __repr__(self) -> str:
        counts = Counter(view.object for view in self.views).values()
        each = " to ".join(map(str, sorted({min(counts), max(counts)})))
        named = [name for name in self.recordings if name]
        listed = ", ".join(named[:6]) + (", ..." if len(named) > 6 else "")
        return (
            f"{self.name}: views {len(self):,} ({each} an object), objects {len(self.objects)}, "
            f"categories {len(self.categories)}, recordings {listed or 'not named'}"
        )

    @property
    def has_categories(self) -> bool:
        """Whether some objects share one."""
        return len(self.categories) < len(self.objects)

    @property
    def is_simulated(self) -> bool:
        return any(view.model is not None for view in self.views)

    @cached_property
    def object_labels(self) -> Indices:
        """For each view, its object's place in `objects`."""
        return _places(self.objects, (view.object for view in self.views))

    @cached_property
    def category_labels(self) -> Indices:
        """For each view, its category's place in `categories`."""
        return _places(self.categories, (self.category_of[view.object] for view in self.views))

    def add_extras(self, views: Iterable[View]) -> None:
        """Of these `views`, a cut goes with its own view, and a stranger with one from its frame,
        or else with any."""
        rows = {view.name.partition("#")[0]: row for row, view in enumerate(self.views)}
        rows |= {view.name + CUT: row for row, view in enumerate(self.views)}
        for number, view in enumerate(views):
            if view.object == STRANGER:
                row = rows.get(view.name.partition("#")[0], number % len(self))
                self.extras.setdefault(row, []).append(view)
            elif view.name in rows:
                self.extras.setdefault(rows[view.name], []).append(view)

    def subset(self, indices: Iterable[int]) -> Dataset:
        """The views at these `indices`."""
        return Dataset((self.views[index] for index in indices), self.name)

    def frames(self) -> dict[str, dict[str, list[int]]]:
        """The views' indices by object, then by recording in natural order."""
        grouped: dict[str, dict[str, list[int]]] = {name: {} for name in self.objects}
        for index, view in enumerate(self.views):
            grouped[view.object].setdefault(view.recording, []).append(index)
        return {
            name: {key: recordings[key] for key in sorted(recordings, key=natural_order)}
            for name, recordings in grouped.items()
        }

    def every(self, step: int) -> Dataset:
        """Every `step`-th frame of each recording."""
        require_step(step)
        recordings = (frames for owned in self.frames().values() for frames in owned.values())
        return self.subset(sorted(index for frames in recordings for index in frames[::step]))


def natural_order(text: str) -> tuple[list[str | int], str]:
    """A sort key that puts frame 9 before frame 10."""
    parts = re.split(r"([0-9]+)", text)
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], text


def _places(names: list[str], values: Iterable[str]) -> Indices:
    place_of = {name: place for place, name in enumerate(names)}
    return np.array([place_of[value] for value in values], np.int32)
