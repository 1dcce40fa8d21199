"""A gallery's views: all that fitting it again takes, though no answer needs them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np

from pcl_ga.core.cloud import Cloud, Floats, Indices
from pcl_ga.core.mesh import Mesh
from pcl_ga.datasets.dataset import STRANGER, View
from pcl_ga.descriptors import Recipe
from pcl_ga.errors import InputError
from pcl_ga.recognition.looks import look_of
from pcl_ga.recognition.packing import (
    mesh_arrays,
    pack,
    pack_surroundings,
    read_mesh_arrays,
    unpack,
    with_surroundings,
)
from pcl_ga.runtime.signatures import SignatureSource
from pcl_ga.store.files import Arrays, StoredFile, texts

UNLABELLED = "unlabelled"
"""The category of a stranger that is one only because nobody labelled it"""
MAX_RADIUS = 0.3  # metres; a larger cloud may be a room, with the sensor in it
_LABELS = ("name", "object", "category", "recording")


@dataclass(frozen=True, eq=False)
class StoredView:
    labels: View
    """Its file may be long gone. A view of a mesh has its `model` and `pose`."""
    digest: bytes
    packed: bytes
    """Empty for a view of a mesh, which takes less room than its views"""
    has_color: bool
    is_centred: bool = False
    """Whether its sensor lies among its points, so that its viewpoint must be lost"""
    surroundings: bytes = b""
    """The picture and mask of a view that was cut from a frame"""

    @classmethod
    def of(cls, view: View, digest: bytes, cloud: Cloud) -> StoredView:
        packed = pack(cloud) if view.model is None or view.pose is None else b""
        labels = replace(view, source=Path(view.name), reading={})
        facts = cloud.colors is not None, surrounds_sensor(cloud)
        return cls(labels, digest, packed, *facts, pack_surroundings(cloud))

    def relabelled(self, name: str, category: str) -> StoredView:
        return replace(self, labels=replace(self.labels, object=name, category=category))

    @cached_property
    def look(self) -> Floats | None:
        return look_of(self.load().load()) if self.surroundings else None

    def load(self) -> View:
        """A mesh is drawn again from the same side."""
        view = self.labels
        if self.packed:
            cloud = with_surroundings(unpack(self.packed, view.name), self.surroundings)
            return replace(view, source=cloud)
        from pcl_ga.simulation.camera import render_view
        from pcl_ga.simulation.conditions import Conditions, DepthSensor

        assert view.model is not None and view.pose is not None
        rng = np.random.default_rng(list(self.digest))
        for _ in range(5):  # another sensor may see next to nothing of a thin edge
            if len(cloud := render_view(view.model, view.pose, Conditions.random(rng), rng)) >= 60:
                break
        else:
            cloud = render_view(
                view.model, view.pose, Conditions(sensor=DepthSensor(grazing=0)), rng
            )
        return replace(view, source=replace(cloud, name=view.name))


@dataclass(frozen=True, eq=False)
class Described:
    """Views under one recipe. Those that it can't describe, for lack of colour, are zeros."""

    signatures: Floats
    """(1 + the recipe's copies, views, length)"""
    appearances: Floats

    @classmethod
    def of(cls, recipe: Recipe, source: SignatureSource, rows: Sequence[int]) -> Described:
        found = [source.signatures(recipe, rows, copy) for copy in range(1 + recipe.metric.copies)]
        return cls(np.stack([one.values for one in found]), found[0].appearances)

    def __add__(self, other: Described) -> Described:
        return Described(
            np.concatenate([self.signatures, other.signatures], axis=1),
            np.concatenate([self.appearances, other.appearances]),
        )

    def subset(self, rows: Sequence[int] | Indices) -> Described:
        return Described(self.signatures[:, rows], self.appearances[rows])

    def spread(self, rows: Sequence[int], count: int) -> Described:
        """At those rows, among so many."""
        copies, _, length = self.signatures.shape
        signatures = np.zeros((copies, count, length), self.signatures.dtype)
        appearances = np.zeros((count, self.appearances.shape[1]), np.float32)
        signatures[:, rows], appearances[rows] = self.signatures, self.appearances
        return Described(signatures, appearances)


@dataclass(frozen=True, eq=False)
class Collection:
    views: tuple[StoredView, ...]
    described: dict[str, Described]
    """Under the gallery's recipe, "search"; and under "shape" too if some view has no colour"""

    @cached_property
    def categories(self) -> dict[str, str]:
        """Each object's."""
        labels = (view.labels for view in self.views if view.labels.object != STRANGER)
        return {view.object: view.category or view.object for view in labels}

    @cached_property
    def object_labels(self) -> Indices:
        """Each view's place in `categories`. Strangers come after the objects, each on its own."""
        places = {name: place for place, name in enumerate(self.categories)}
        labels = np.array([places.get(view.labels.object, -1) for view in self.views], np.int32)
        labels[labels < 0] = len(places) + np.arange(np.count_nonzero(labels < 0))
        return labels

    def subset(self, rows: Sequence[int]) -> Collection:
        described = {key: one.subset(rows) for key, one in self.described.items()}
        return Collection(tuple(self.views[row] for row in rows), described)

    def relabelled(self, changes: Mapping[int, str | None]) -> Collection:
        """With those views given to other objects, and put last; None leaves one out."""
        kept = [number for number in range(len(self.views)) if number not in changes]
        moved = {
            number: self.views[number].relabelled(name, self.categories.get(name, ""))
            for number, name in changes.items()
            if name is not None
        }
        ordered = self.subset([*kept, *moved])
        return replace(ordered, views=(*ordered.views[: len(kept)], *moved.values()))

    def renamed(self, old: str, new: str) -> Collection:
        category = new if self.categories[old] == old else self.categories[old]
        views = (
            one.relabelled(new, category) if one.labels.object == old else one for one in self.views
        )
        return replace(self, views=tuple(views))

    def number_of(self, view: int | str | Path) -> int:
        """From that number itself, or from the end of a file's path."""
        if str(view).isdecimal() and int(str(view)) < len(self.views):
            return int(str(view))
        names = (f"/{one.labels.name}" for one in self.views)
        found = [number for number, name in enumerate(names) if name.endswith(f"/{view}")]
        if len(found) != 1:
            raise InputError(
                f"the gallery has {len(found) or 'no'} views called {str(view)!r}; give a view's "
                "number, or more of its path, as `info` lists them"
            )
        return found[0]

    def to_arrays(self) -> Arrays:
        labels = [view.labels for view in self.views]
        meshes = {mesh: place for place, mesh in enumerate(_meshes_of(self.views))}
        digests = b"".join(view.digest for view in self.views)
        arrays = {
            **{f"views/{key}": texts(getattr(view, key) for view in labels) for key in _LABELS},
            "views/digest": np.frombuffer(digests, np.uint8).reshape(-1, 32),
            **_joined("views/packed", [view.packed for view in self.views]),
            **_joined("views/surroundings", [view.surroundings for view in self.views]),
            "views/is_centred": np.array([view.is_centred for view in self.views], np.uint8),
            "views/mesh": np.array([meshes.get(view.model, -1) for view in labels], int),  # type: ignore[arg-type]
            "views/pose": np.array([np.eye(4) if one.pose is None else one.pose for one in labels]),
        }
        for mesh, place in meshes.items():
            arrays |= mesh_arrays(mesh, f"meshes/{place}")
        for key, one in self.described.items():
            arrays[f"{key}/signatures"] = one.signatures.transpose(1, 0, 2)
            arrays[f"{key}/appearances"] = one.appearances
        return arrays

    @classmethod
    def read(cls, file: StoredFile) -> Collection:
        """A file of format 1 gives its views alone, to be described again."""
        names, *labels = (file.read_texts(f"views/{key}") for key in _LABELS)
        views = list(map(View, map(Path, names), *labels, strict=True))
        packed = _parts(file, "views/packed")
        surroundings = _parts(file, "views/surroundings") or [b""] * len(views)
        if file.version == 1:
            centred = [surrounds_sensor(unpack(one, "")) for one in packed]
        else:
            centred, places = file.read("views/is_centred").tolist(), file.read("views/mesh")
            meshes = [
                read_mesh_arrays(file, f"meshes/{place}") for place in range(places.max() + 1)
            ]
            views = [
                view if place < 0 else replace(view, model=meshes[place], pose=pose)
                for view, place, pose in zip(views, places, file.read("views/pose"), strict=True)
            ]
        colors = [
            one[0] > 12 if one else bool(view.model and view.model.has_color)
            for view, one in zip(views, packed, strict=True)
        ]
        digests = (digest.tobytes() for digest in file.read("views/digest"))
        described = {
            key: Described(
                file.read(f"{key}/signatures").transpose(1, 0, 2), file.read(f"{key}/appearances")
            )
            for key in ("search", "shape")
            if f"{key}/signatures" in file
        }
        fields = views, digests, packed, colors, map(bool, centred), surroundings
        return cls(tuple(map(StoredView, *fields, strict=True)), described)


def _joined(name: str, parts: Sequence[bytes]) -> Arrays:
    starts = np.cumsum([0, *map(len, parts)])
    return {name: np.frombuffer(b"".join(parts), np.uint8), f"{name}_start": starts}


def _parts(file: StoredFile, name: str) -> list[bytes]:
    if name not in file:
        return []
    content, starts = file.read(name).tobytes(), file.read(f"{name}_start")
    return [content[start:end] for start, end in pairwise(starts.tolist())]


def surrounds_sensor(view: Cloud) -> bool:
    some = view.points[:: 1 + len(view) // 50]
    middle = some.mean(axis=0)
    squared_radius = np.square(some - middle).sum() / len(some)
    return bool(np.square(middle - view.viewpoint).sum() < squared_radius < MAX_RADIUS**2)


def _meshes_of(views: Iterable[StoredView]) -> list[Mesh]:
    return list(dict.fromkeys(view.labels.model for view in views if view.labels.model))
