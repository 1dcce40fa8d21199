"""A gallery's object models: made when first needed, and kept in its file."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from pcl_ga.core.mesh import Mesh
from pcl_ga.core.transforms import Poses, Vectors, inverse
from pcl_ga.datasets.dataset import CUT, View
from pcl_ga.datasets.placement import Placement, placements_of
from pcl_ga.errors import InputError, listed
from pcl_ga.pose.fusion import base_of
from pcl_ga.pose.likeness import Appearance, unlike_views
from pcl_ga.pose.meshing import Reconstruction, reconstruction_of
from pcl_ga.pose.model import ObjectModel
from pcl_ga.pose.registration import place, reframed
from pcl_ga.pose.surfels import COLOR, surfels_of
from pcl_ga.pose.symmetry import Symmetry
from pcl_ga.recognition.packing import read_mesh_arrays
from pcl_ga.recognition.registrar import Registrar, clouds_of, rounded
from pcl_ga.runtime.processes import PROCESS_BYTES, Processes
from pcl_ga.runtime.workers import Workers
from pcl_ga.store.cache import Cache
from pcl_ga.store.files import Arrays, StoredFile

ViewsOf = Callable[[str], Sequence[View]]
"""An object's stored views, in the order in which they were added"""

MESHED_VIEWS = 150  # more would only take longer
UNKNOWN_POSE = np.full((4, 4), np.nan)


@dataclass(frozen=True)
class _Entry:
    model: ObjectModel | None = None
    """None if the views show too little surface"""
    is_whole: bool = False
    """A mesh's, which views don't change"""
    base: Vectors | None = None
    """The plane that it stood on, in its frame"""


@dataclass(frozen=True)
class _Batch:
    """Views that were added together, and that the model has yet to take in."""

    poses: Poses
    mesh: Mesh | None
    placements: Sequence[Placement | None] = ()


class ModelStore:
    """Threads may share one. A model that a file lacks is registered from the stored views."""

    def __init__(self, file: StoredFile | None = None, cache: Cache | None = None) -> None:
        self._file = file
        self.cache = cache or Cache(None)
        """Keeps what is registered from recordings, which takes seconds an object"""
        models = file.settings.get("models", []) if file else []
        self._stored = {facts["object"]: (row, facts) for row, facts in enumerate(models)}
        self._state: dict[str, tuple[_Entry | None, tuple[_Batch, ...]]] = {}

    def add(self, views: Iterable[View]) -> None:
        """Note the views that the gallery appends, with their poses and meshes if they have any."""
        for name, own in groupby(sorted(views, key=lambda v: v.object), lambda v: v.object):
            fresh = list(own)
            mesh = next((view.model for view in fresh if view.model is not None), None)
            poses = [
                view.pose if view.pose is not None and view.model is mesh else UNKNOWN_POSE
                for view in fresh
            ]
            entry, batches = self._state_of(name)
            placements = placements_of([Path(view.name) for view in fresh])
            self._state[name] = entry, (*batches, _Batch(np.array(poses), mesh, placements))

    def keep(self, names: Iterable[str], views: Sequence[View]) -> None:
        """These objects now have only those views, whose poses keep each frame where it is."""
        for name in names:
            entry, _ = self._state_of(name)
            self.drop(name)
            if entry and any(view.object == name for view in views):
                self._state[name] = _Entry(base=entry.base), ()
        self.add(views)

    def drop(self, name: str) -> None:
        self._state.pop(name, None)
        self._stored.pop(name, None)

    def rename(self, old: str, new: str) -> None:
        """`new` must be no object's name yet."""
        entry, batches = self._state_of(old)
        self.drop(old)
        if entry and entry.model:
            entry = replace(entry, model=replace(entry.model, name=new))
        self._state[new] = entry, batches

    def find(self, name: str, views_of: ViewsOf) -> ObjectModel | None:
        """None for an object whose views show too little surface."""
        return self._entry(name, views_of).model

    def get(self, name: str, views_of: ViewsOf) -> ObjectModel:
        if (model := self.find(name, views_of)) is None:
            raise InputError(f"the views of {name} show too little for a model; add fuller ones")
        return model

    def reframe(self, name: str, frame: Poses, views_of: ViewsOf) -> None:
        """`frame` is the new one's pose in the old."""
        model, entry = self.get(name, views_of), self._entry(name, views_of)
        if entry.is_whole:
            raise InputError(f"{name} has its mesh's frame; move the mesh, and index it again")
        base = None if entry.base is None else entry.base @ frame
        self._state[name] = _Entry(rounded(reframed(model, frame)), base=base), ()

    def reconstruction(self, name: str, views_of: ViewsOf) -> Reconstruction:
        """Fused from the stored views, unless it was taught from a mesh."""
        model, entry = self.get(name, views_of), self._entry(name, views_of)
        if mesh := model.mesh:
            return Reconstruction(mesh, np.ones(len(mesh.vertices), bool))
        views = views_of(name)
        rows = np.flatnonzero(np.isfinite(model.view_poses[:, 0, 0]))
        rows = rows[:: 1 + len(rows) // MESHED_VIEWS]
        model, some = (
            replace(model, view_poses=model.view_poses[rows]),
            [views[n] for n in rows.tolist()],
        )
        return reconstruction_of(
            model, clouds_of(some), [one.recording for one in some], entry.base
        )

    def to_file(
        self, names: Sequence[str], views_of: ViewsOf, workers: Workers
    ) -> tuple[dict[str, Any], Arrays]:
        """The settings and the arrays that a gallery's file gains."""

        def packed(name: str) -> tuple[dict[str, Any], Arrays]:
            if self._file and name in self._stored and name not in self._state:  # untouched
                row, held = self._stored[name]
                return held, self._file.read_group(f"models/{row}") if "spacing" in held else {}
            entry = self._entry(name, views_of, processes)
            if (model := entry.model) is None:
                return {"object": name}, {}
            facts: dict[str, Any] = {"spacing": model.spacing, "has_color": model.has_color}
            facts["base"] = None if entry.base is None else entry.base.tolist()
            arrays = {key: getattr(model, key) for key in ("points", "normals", "view_poses")}
            arrays |= vars(model.symmetry) | {"colors": model.surfels[COLOR].astype(np.uint8)}
            return {"object": name, "is_whole": entry.is_whole, **facts}, arrays

        parts, processes = [], Processes(min(workers.jobs, 1 + workers.memory // PROCESS_BYTES))
        with closing(processes), workers.progress("modelling", len(names), "object") as bar:
            for part in workers.map_here(packed, names):
                parts.append(part)
                bar.update()
        return {"models": [facts for facts, _ in parts]}, {
            f"models/{row}/{key}": array
            for row, (_, arrays) in enumerate(parts)
            for key, array in arrays.items()
        }

    def __getstate__(self) -> dict[str, Any]:
        state = {name: self._state_of(name) for name in [*self._stored, *self._state]}
        return {"_file": None, "_stored": {}, "_state": state, "cache": self.cache}

    def _state_of(self, name: str) -> tuple[_Entry | None, tuple[_Batch, ...]]:
        if name not in self._state:
            file, stored, entry = self._file, self._stored.get(name), None
            if file and stored:
                mesh = self._mesh_places.get(name) if stored[1].get("is_whole") else None
                entry = _read(file, *stored, mesh)
            self._state[name] = entry, ()
        return self._state[name]

    @cached_property
    def _mesh_places(self) -> dict[str, int]:
        """Each object's first mesh in the file."""
        assert self._file is not None
        names, places = self._file.read_texts("views/object"), self._file.read("views/mesh")
        return {str(names[row]): int(places[row]) for row in np.flatnonzero(places >= 0)[::-1]}

    def _entry(self, name: str, views_of: ViewsOf, processes: Processes | None = None) -> _Entry:
        entry, batches = self._state_of(name)
        if entry is not None and not batches:
            return entry
        views, registrar = views_of(name), Registrar(self.cache, processes)
        # Batch by batch, so that a frame is the same whenever it is first asked for.
        end = len(views) - sum(len(batch.poses) for batch in batches)
        if entry is None:
            unknown = _Batch(np.tile(UNKNOWN_POSE, (end, 1, 1)), None)
            entry = _grown(name, _Entry(), views[:end], unknown, registrar) if end else _Entry()
        for batch in batches:
            end += len(batch.poses)
            entry = _grown(name, entry, views[:end], batch, registrar)
        if batches and not entry.is_whole:
            _point_out_unlike(name, [view for view in views if not view.name.endswith(CUT)])
        self._state[name] = entry, ()
        return entry


def _point_out_unlike(name: str, views: Sequence[View]) -> None:
    if views and (rows := unlike_views([Appearance.of(cloud) for cloud in clouds_of(views)])):
        warnings.warn(
            f"{len(rows)} of the {len(views)} views of {name!r} are unlike its others in colour or "
            f"size: {listed([views[row].name for row in rows], 3)}; if they show something else, "
            "remove them",
            stacklevel=1,
        )


def _grown(
    name: str, entry: _Entry, views: Sequence[View], batch: _Batch, registrar: Registrar
) -> _Entry:
    """With the batch, which is the last of the views."""
    model, earlier = entry.model, len(views) - len(batch.poses)
    if model is None and batch.mesh is not None:
        poses = np.concatenate([np.tile(UNKNOWN_POSE, (earlier, 1, 1)), batch.poses])
        entry = _Entry()
        with suppress(InputError):  # too small for a depth camera
            whole = ObjectModel.from_mesh(batch.mesh)
            entry = _Entry(_completed(replace(whole, name=name, view_poses=poses), views), True)
        return entry
    if model is not None and entry.is_whole:
        poses = np.concatenate([model.view_poses, place(model, clouds_of(views[earlier:]))])
        return _Entry(replace(model, view_poses=poses), True)
    old = model.view_poses if model else batch.poses[: 0 if earlier else None]
    placements: list[Placement | None] = [None] * (len(views) - len(batch.placements))
    placements += batch.placements
    if (base := entry.base) is not None:
        for row, pose in enumerate(old):
            placements[row] = Placement(base @ inverse(pose), np.eye(4), f"view {row}")
    if (grown := registrar.model_of(name, views, old, placements)) is None:
        return entry
    return _Entry(grown, base=base_of(placements, grown.view_poses) if base is None else base)


def _completed(model: ObjectModel, views: Sequence[View]) -> ObjectModel:
    """With the poses that it lacks, of views that were recorded and not rendered."""
    poses, model = model.view_poses.copy(), rounded(model)
    if len(rows := np.flatnonzero(np.isnan(poses[:, 0, 0]))):
        poses[rows] = place(model, clouds_of([views[row] for row in rows.tolist()]))
    return replace(model, view_poses=poses)


def _read(file: StoredFile, row: int, facts: dict[str, Any], mesh: int | None) -> _Entry:
    if "spacing" not in facts:
        return _Entry()
    arrays = file.read_group(f"models/{row}")
    model = ObjectModel(
        surfels_of(arrays["points"], arrays["normals"], arrays["colors"]),
        facts["spacing"],
        facts["has_color"],
        facts["object"],
        arrays["view_poses"],
        None if mesh is None else read_mesh_arrays(file, f"meshes/{mesh}"),
    )
    vars(model)["symmetry"] = Symmetry(*(arrays[key] for key in Symmetry.__annotations__))
    return _Entry(model, facts["is_whole"], np.array(base) if (base := facts.get("base")) else None)
