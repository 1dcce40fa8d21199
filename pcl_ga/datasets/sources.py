"""Whatever users hold, as views and data sets."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Unpack, cast

import numpy as np

from pcl_ga import io
from pcl_ga.datasets.dataset import Dataset, View
from pcl_ga.datasets.folders import cloud_files, read_folder
from pcl_ga.errors import InputError

DatasetLike = Dataset | str | os.PathLike[str] | Mapping[str, Any]
Clouds = io.CloudLike | Iterable[io.CloudLike | View]


def as_dataset(data: DatasetLike) -> Dataset:
    """A data set, a folder to read as one, or clouds by the name of their object."""
    if isinstance(data, Dataset):
        return data
    if isinstance(data, Mapping):
        return Dataset(view for name, clouds in data.items() for view in as_views(clouds, name))
    return read_folder(Path(data).expanduser())


def as_views(clouds: Clouds, name: str = "", **reading: Unpack[io.ReadOptions]) -> list[View]:
    """Views of one cloud or many. A folder stands for the clouds in it."""
    if isinstance(clouds, Dataset):
        return list(clouds)
    views = []
    for cloud in cast("Iterable[Any]", [clouds] if is_one_cloud(clouds) else clouds):
        if isinstance(cloud, View):
            views.append(cloud)
        elif not isinstance(cloud, str | os.PathLike):
            views.append(View(io.as_cloud(cloud, **reading), str(name)))
        else:
            files = _files_at(Path(cloud))
            views += (View(file, str(name), reading=reading) for file in files)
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
