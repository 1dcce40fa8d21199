"""Making a data set from camera frames."""

import os
import warnings
from itertools import count, islice
from pathlib import Path
from typing import Unpack

from numpy.typing import ArrayLike

from pcl_ga.api.placing import Bounds, Placing, trajectory_of, workspace_of
from pcl_ga.api.scenes import SceneOptions
from pcl_ga.core.cloud import Cloud
from pcl_ga.core.keywords import accepts, only
from pcl_ga.core.transforms import inverse
from pcl_ga.datasets.folders import as_recording_name
from pcl_ga.datasets.frames import Frame, read_frames
from pcl_ga.datasets.sources import Clouds
from pcl_ga.errors import EmptyCloud, InputError, listed, require_between
from pcl_ga.io import ReadOptions, write
from pcl_ga.io.atomic import require_writable_folder
from pcl_ga.io.atomic_folders import folder_written_whole
from pcl_ga.runtime.options import RunOptions, open_workers
from pcl_ga.scene.extraction import cut_out_object
from pcl_ga.scene.pointing import Pointer


@accepts(Bounds, Placing, ReadOptions, RunOptions)
def extract(
    frames: Clouds,
    name: str,
    out: str | os.PathLike[str],
    *,
    category: str | None = None,
    recording: str | None = None,
    pixel: ArrayLike | None = None,
    pixel_box: ArrayLike | None = None,
    every: int = 1,
    **options: Unpack[SceneOptions],
) -> list[Path]:
    """Cut the object `name` out of each frame, and file the views in `out` as a new recording.

    - `frames`: clouds, files, folders or ROS bags. `every` n-th frame is used.
    - `category` and `recording` name its folders; the recording is the next number by default.
    - `pixel`: (column, row) on the object, or one on each of its parts. `pixel_box` is (left, top,
      right, bottom) around it. Either holds for all frames. Without them, the object is the one
      that stands out in the middle.
    - Only points within the workspace count. Views stay in their cameras' frames.

    Frames that show no single object are skipped, with a warning. Returns the files written.
    """
    for part in (name, category, recording):
        if part is not None and (not part or part.startswith(".") or "/" in part or "\0" in part):
            raise InputError(f"{part!r} can't name a folder; leave out slashes and leading dots")
    home = Path(out, category or "", name)
    free_number = next(str(number) for number in count(1) if not (home / str(number)).exists())
    folder = home / as_recording_name(recording or free_number)
    if folder.exists():
        raise InputError(
            f"{folder} exists already; name another `recording=`, or none for the next"
        )
    workspace, pointer = workspace_of(options), Pointer.of(pixel, pixel_box)
    require_between("`every=`", every, 1, 1e9)
    trajectory, recorded = trajectory_of(options), read_frames(frames, **only(ReadOptions, options))
    chosen = islice(enumerate(recorded), 0, None, every)

    def cut(numbered: tuple[int, Frame]) -> Cloud | InputError:
        number, frame = numbered
        pose = trajectory.at(frame.name, number, frame.seconds) if trajectory else None
        within = workspace if pose is None else workspace.transformed(inverse(pose))
        try:
            cloud = frame.load()
        except EmptyCloud as problem:
            return problem
        try:
            return cut_out_object(cloud, within, pointer)
        except InputError as problem:
            return problem

    require_writable_folder(Path(out))
    results: list[Cloud | InputError] = []
    with open_workers(options) as workers, workers.progress("extracting", 0, "frame") as bar:
        while batch := list(islice(chosen, 4 * workers.jobs)):  # a bag may not fit in memory
            results += workers.map_here(cut, batch)
            bar.update(len(batch))
    clouds = {f"{n:04}.pcd": one for n, one in enumerate(results) if isinstance(one, Cloud)}
    causes = listed(list({str(one): 0 for one in results if not isinstance(one, Cloud)}), 3, " | ")
    if not clouds:
        raise InputError(f"no frame gives a view: {causes or 'there are none'}")
    if causes:
        warnings.warn(f"skipped {len(results) - len(clouds)} frames: {causes}", stacklevel=3)

    with folder_written_whole(folder) as hidden:
        for file, cloud in clouds.items():
            write(hidden / file, cloud)
    return [folder / file for file in clouds]
