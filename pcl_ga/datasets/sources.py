"""Whatever users hold, as views and data sets."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack, cast

import numpy as np

from pcl_ga import io
from pcl_ga.core.mesh import Mesh
from pcl_ga.datasets.dataset import Dataset, View
from pcl_ga.datasets.folders import cloud_files, read_folder
from pcl_ga.datasets.models import rendered_views
from pcl_ga.errors import InputError
from pcl_ga.io.meshes import is_whole_model
from pcl_ga.io.source import PathLike

DatasetLike = (
    Dataset | str | os.PathLike[str] | Mapping[str, Any] | Mesh | Sequence[Mesh | PathLike]
)
Clouds = io.CloudLike | Iterable[io.CloudLike | View]


def as_dataset(data: DatasetLike) -> Dataset:
    """A data set, a folder, meshes, or clouds and meshes by the name of their object."""
    if isinstance(data, Dataset):
        return data
    if isinstance(data, Mapping):
        return Dataset(view for name, given in data.items() for view in _views_of(given, str(name)))
    if isinstance(data, str | os.PathLike):
        return read_folder(Path(data).expanduser())
    meshes = [data] if isinstance(data, Mesh) else list(data)
    if not all(map(_is_model, meshes)):
        raise InputError("a list must hold meshes; give clouds by name, as in {'mug': clouds}")
    views = (view for mesh in meshes for view in _views_of(mesh, ""))
    return Dataset(views, "simulated views of meshes")


def _is_model(thing: Any) -> bool:
    return isinstance(thing, Mesh) or (
        isinstance(thing, str | os.PathLike) and is_whole_model(thing)
    )


def _views_of(given: Any, name: str) -> list[View]:
    views = []
    for one in [given] if is_one_cloud(given) else given:
        if _is_model(one):
            views += rendered_views([(one if isinstance(one, Mesh) else Path(one), name, "")])
        else:
            views += [replace(view, object=name) for view in as_views([one])]
    return views


def as_views(clouds: Clouds, **reading: Unpack[io.ReadOptions]) -> list[View]:
    """Views of one cloud or many. A folder stands for the clouds in it."""
    if isinstance(clouds, Dataset):
        return list(clouds)
    views = []
    for cloud in cast("Iterable[Any]", [clouds] if is_one_cloud(clouds) else clouds):
        if isinstance(cloud, View):
            views.append(cloud)
        elif not isinstance(cloud, str | os.PathLike):
            views.append(View(io.as_cloud(cloud, **reading)))
        else:
            files = _files_at(Path(cloud))
            views += (View(file, reading=reading) for file in files)
    return views


def _files_at(path: Path) -> list[Path]:
    if files := [file for file, _ in cloud_files(path)] if path.is_dir() else [path]:
        return files
    raise InputError(f"{path} holds no clouds")


def is_one_cloud(thing: object) -> bool:
    """Lists and generators hold many; an array, or a (points, colors) tuple, is one."""
    if isinstance(thing, np.ndarray):
        return thing.dtype != object and thing.dtype.kind != "U"
    if isinstance(thing, tuple) and len(thing) == 2:
        return isinstance(thing[0], np.ndarray)
    return not isinstance(thing, Dataset | list | tuple | Iterator)
