"""Finding clouds and data sets."""

import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from pcl_ga.core.cloud import Cloud
from pcl_ga.core.keywords import accepts_options, only
from pcl_ga.datasets.dataset import Dataset, View
from pcl_ga.datasets.folders import read_folder
from pcl_ga.datasets.labelled import read_labelled
from pcl_ga.datasets.sources import DatasetLike, as_dataset, as_views
from pcl_ga.errors import InputError, listed, require_step
from pcl_ga.io import CloudLike, ReadOptions, as_cloud
from pcl_ga.io.meshes import is_whole_model, read_mesh
from pcl_ga.io.source import PathLike
from pcl_ga.runtime.options import Options, RunOptions, open_workers


@accepts_options
def load_dataset(
    folder: PathLike,
    *,
    layout: str | None = None,
    every: int = 1,
    skip_unreadable: bool = False,
    **options: Unpack[Options],
) -> Dataset:
    """Label the clouds in a `folder` by their names, and render its meshes; or cut the objects out
    of its labelled frames. Print the result to see what was understood.

    `layout`, such as "object/recording", says what the levels of folders mean where their names
    don't. `every` keeps each n-th frame of a recording.
    `skip_unreadable` leaves out faulty files.
    """
    root, reading = Path(folder).expanduser(), only(ReadOptions, options)
    if frames := read_labelled(root, reading):
        from pcl_ga.labelling.views import LabelledDataset, examples_of

        require_step(every)
        with open_workers({**only(RunOptions, options), "scheduler": None}) as workers:
            examples = examples_of(frames[::every], workers, skip_unreadable=skip_unreadable)
        return LabelledDataset(examples, str(root))
    dataset = read_folder(root, layout=layout, **reading).every(every)
    if not skip_unreadable:
        return dataset

    from pcl_ga.runtime.signatures import signature_source

    with signature_source(dataset.views, {"cache": False, "memory": 0}) as source:
        problems = source.unreadable()
    causes = listed(list(problems.values()), 100, " | ")
    if len(problems) == len(dataset):
        raise InputError(f"no cloud in {root} can be used: {causes}")
    if problems:
        warnings.warn(f"skipped {len(problems)} of {len(dataset):,} clouds: {causes}", stacklevel=2)
    return dataset.subset(row for row in range(len(dataset)) if row not in problems)


def dataset_of(data: DatasetLike, **options: Unpack[Options]) -> Dataset:
    """As `as_dataset`, but a folder may hold labelled frames too."""
    if isinstance(data, str | os.PathLike):
        return load_dataset(data, **options)
    return as_dataset(data, **only(ReadOptions, options))


@accepts_options
def list_clouds(paths: Iterable[PathLike], **reading: Unpack[ReadOptions]) -> list[View]:
    """The files among `paths` and the clouds in its folders, in the order that verbs take them."""
    return as_views(list(paths), **reading)


@accepts_options
def info(cloud: CloudLike, **reading: Unpack[ReadOptions]) -> dict[str, Any]:
    """The size, place and colour of a `cloud`, or of a mesh's vertices."""
    if isinstance(cloud, str | os.PathLike) and is_whole_model(cloud):
        mesh = read_mesh(cloud, unit=reading.get("unit"))
        vertices = Cloud(mesh.vertices, mesh.with_vertex_colors().colors, name=mesh.name)
        return info(vertices) | {"faces": len(mesh.faces), "unit": mesh.unit, "viewpoint": None}
    cloud = as_cloud(cloud, **reading)
    return {
        "file": cloud.name,
        "points": len(cloud),
        "has_color": cloud.colors is not None,
        "centroid": cloud.centroid.tolist(),
        "mean_color": None if cloud.colors is None else cloud.colors.mean(axis=0).tolist(),
        "extent": np.ptp(cloud.points, axis=0).tolist(),
        "viewpoint": cloud.viewpoint.tolist(),
        "source_shape": list(cloud.source_shape),
    }
