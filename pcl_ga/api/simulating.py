"""Simulated views, cluttered frames and videos, from meshes or from random objects."""

import json
import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Unpack

from pcl_ga.core.keywords import accepts_options
from pcl_ga.core.mesh import Mesh
from pcl_ga.datasets.dataset import Dataset, natural_order
from pcl_ga.datasets.rendered import VIEWS, render_views
from pcl_ga.datasets.simulated import MAX_OBJECTS, MAX_SEED, MAX_VIEWS
from pcl_ga.errors import InputError, require_between, require_choice
from pcl_ga.io import write
from pcl_ga.io.atomic import folder_written_whole
from pcl_ga.io.meshes import is_whole_model, read_mesh
from pcl_ga.io.source import PathLike
from pcl_ga.runtime.options import RunOptions, open_workers
from pcl_ga.runtime.workers import Workers
from pcl_ga.simulation import scenes as staging
from pcl_ga.simulation.frames import Frames, SimulatedFrame
from pcl_ga.simulation.furniture import SUPPORTS
from pcl_ga.simulation.pouring import MAX_PARTS, require_physics
from pcl_ga.simulation.random_objects import random_object

type Meshes = PathLike | Mesh | Iterable[PathLike | Mesh]

MAX_FRAMES = 100_000


@accepts_options
def simulate(
    meshes: Meshes | None = None,
    out: PathLike | None = None,
    *,
    objects: int | None = None,
    views: int = VIEWS,
    scenes: int | None = None,
    video: int | None = None,
    support: str | None = None,
    moving_camera: bool = False,
    stereo: bool | None = None,
    seed: int = 0,
    unit: str | None = None,
    **options: Unpack[RunOptions],
) -> Dataset | Sequence[SimulatedFrame]:
    """A data set with `views` simulated views of each object; or else frames with true poses.

    - `meshes`: meshes, their files or a folder of them. Without any, `objects` (12) random ones.
    - `out`: a new folder to save the result in. Frames are saved in the BOP layout.
    - `scenes`: so many cluttered frames of 5 to 12 objects. `support` is "table", "floor",
      "shelf", "bin" or "two tables"; by default it varies.
    - `objects`, with `meshes` and `scenes`: so many in each frame, as copies. In a "bin" they are
      poured into a pile, which needs the extra `piles`.
    - `stereo`: whether the frames' depth is a stereo camera's or structured light's. It varies.
    - `video`: so many frames of five moving objects, at 30 a second, perhaps by a `moving_camera`.
    - `seed`: the same one gives the same result.
    - `unit`: that of the mesh files, where their size doesn't show it.

    >>> frame = simulate(objects=3, scenes=1, support="bin")[0]
    >>> sorted({placed.name for placed in frame.objects})
    ['can_2', 'carton_1', 'toy_3']
    """
    require_between("`seed=`", seed, 0, MAX_SEED)
    if scenes is not None and video is not None:
        raise InputError("give `scenes=` or `video=`, not both")
    if support is not None and scenes is None:
        raise InputError("`support=` needs `scenes=`")
    if moving_camera and video is None:
        raise InputError("`moving_camera=True` needs `video=`")
    if stereo is not None and scenes is None and video is None:
        raise InputError("`stereo=` needs `scenes=` or `video=`")
    models = _meshes(meshes, 12 if objects is None else objects, seed, unit)
    with open_workers(options) as workers:
        if scenes is not None:
            require_between("`scenes=`", scenes, 1, MAX_FRAMES)
            require_choice("support", support, SUPPORTS)
            stage = _stage(support, None if meshes is None else objects)
            frames = Frames(scenes, partial(stage, models, seed=seed, stereo=stereo))
        elif video is not None:
            require_between("`video=`", video, 1, MAX_FRAMES)
            frames = staging.video(models, video, seed, moving_camera=moving_camera, stereo=stereo)
        else:
            require_between("objects × `views=`", len(models) * views, 1, MAX_VIEWS)
            each = workers.map_here(lambda mesh: render_views(mesh, views=views, seed=seed), models)
            dataset = Dataset((view for some in each for view in some), "simulated views")
            if out is not None:
                _save_views(dataset, out, workers)
            return dataset
        if out is not None:
            _save_frames(frames, models, out, workers)
    return frames


def _stage(support: str | None, count: int | None) -> Callable[..., SimulatedFrame]:
    if count is None:
        return partial(staging.cluttered_frame, support=support)
    require_between("`objects=` in a frame", count, 0 if support == "bin" else 1, MAX_PARTS)
    if support != "bin":
        return partial(staging.cluttered_frame, support=support, counts=(count, count))
    require_physics()
    return partial(staging.pile_frame, count=count)


def _meshes(given: Meshes | None, objects: int, seed: int, unit: str | None) -> list[Mesh]:
    if given is None:
        require_between("`objects=`", objects, 1, MAX_OBJECTS)
        return [random_object(number, seed) for number in range(objects)]
    models = []
    for one in [given] if isinstance(given, str | os.PathLike | Mesh) else given:
        if isinstance(one, Mesh):
            models.append(one)
        elif Path(one).is_dir():
            files = sorted(Path(one).glob("[!.]*"), key=lambda file: natural_order(file.name))
            models += [read_mesh(file, unit=unit) for file in files if is_whole_model(file)]
        else:
            models.append(read_mesh(one, unit=unit))
    if not models:
        raise InputError(f"no meshes in {given}; give PLY, OBJ, STL or GLB files")
    name, copies = Counter(model.object for model in models).most_common(1)[0]
    if copies > 1:
        raise InputError(f"{copies} meshes are named {name!r}; give each object its own name")
    return models


def _save_views(dataset: Dataset, out: PathLike, workers: Workers) -> None:
    views = {
        f"{name.replace('/', '_').lstrip('.')}/{recording}/{frame:04}.pcd": dataset[index]
        for name, recordings in dataset.frames().items()
        for recording, indices in recordings.items()
        for frame, index in enumerate(indices)
    }
    poses = {file: view.pose.tolist() for file, view in views.items() if view.pose is not None}
    with folder_written_whole(out) as folder:
        written = workers.map_here(lambda file: write(folder / file, views[file].load()), views)
        list(workers.tracked("saving", written, len(views)))
        (folder / "poses.json").write_text(json.dumps(poses))


def _save_frames(frames: Frames, models: list[Mesh], out: PathLike, workers: Workers) -> None:
    from pcl_ga.datasets.bop_writing import BopWriter
    from pcl_ga.scoring.references import symmetry_entry

    with folder_written_whole(out) as folder:
        symmetries = workers.map_here(symmetry_entry, models)
        writer = BopWriter(folder, dict(zip(models, symmetries, strict=True)))
        records = workers.map_here(lambda n: writer.write_frame(n, frames[n]), range(len(frames)))
        writer.finish(list(workers.tracked("simulating", records, len(frames))))
