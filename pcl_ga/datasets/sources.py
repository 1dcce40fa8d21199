"""Whatever users hold, as views and data sets."""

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
from pcl_ga.io.bags import is_bag
from pcl_ga.io.meshes import is_whole_model
from pcl_ga.io.source import PathLike

DatasetLike = Dataset | PathLike | Mapping[str, Any] | Mesh | Sequence[Mesh | PathLike]
type Clouds = io.CloudLike | Iterable[io.CloudLike | View]


def as_dataset(data: DatasetLike, **reading: Unpack[io.ReadOptions]) -> Dataset:
    """A data set, a folder, meshes, or clouds and meshes by the name of their object."""
    if isinstance(data, Dataset):
        return data
    if isinstance(data, Mapping):
        each = (labelled_views(given, str(name), **reading) for name, given in data.items())
        return Dataset(view for views in each for view in views)
    if isinstance(data, str | os.PathLike):
        return read_folder(Path(data).expanduser(), **reading)
    meshes = [data] if isinstance(data, Mesh) else list(data)
    if not all(map(_is_model, meshes)):
        raise InputError("a list must hold meshes; give clouds by name, as in {'mug': clouds}")
    return Dataset(_rendered(meshes, "", reading), "simulated views of meshes")


def _is_model(thing: Any) -> bool:
    return isinstance(thing, Mesh) or (
        isinstance(thing, str | os.PathLike) and is_whole_model(thing)
    )


def _rendered(models: Sequence[Any], name: str, reading: io.ReadOptions) -> list[View]:
    labelled = [(one if isinstance(one, Mesh) else Path(one), name, "") for one in models]
    return rendered_views(labelled, reading.get("unit"))


def labelled_views(given: Any, name: str, **reading: Unpack[io.ReadOptions]) -> list[View]:
    """Of clouds, meshes and folders of either, all as views of the object with that `name`."""
    views = []
    for one in [given] if is_one_cloud(given) else given:
        models, clouds = ([one], []) if _is_model(one) else ([], [one])
        if isinstance(one, str | os.PathLike) and Path(one).is_dir():
            models = list(filter(_is_model, sorted(Path(one).rglob("[!.]*"))))
            if models:  # such a folder's other files are textures and notes
                files = (file for file, _ in cloud_files(Path(one)) if file not in models)
                clouds = list(filter(io.is_cloud_file, files))
        views += as_views(clouds, **reading) + (_rendered(models, name, reading) if models else [])
    return [replace(view, object=name, category=view.category * bool(name)) for view in views]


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
    is_folder = path.is_dir() and not is_bag(path)
    if files := [file for file, _ in cloud_files(path)] if is_folder else [path]:
        return files
    raise InputError(f"{path} holds no clouds")


def is_one_cloud(thing: object) -> bool:
    """Lists and generators hold many; an array, or a (points, colors) tuple, is one."""
    if isinstance(thing, np.ndarray):
        return thing.dtype != object and thing.dtype.kind != "U"
    if isinstance(thing, tuple) and len(thing) == 2:
        return isinstance(thing[0], np.ndarray)
    return not isinstance(thing, Dataset | list | tuple | Iterator)
