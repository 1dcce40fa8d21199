"""Making a data set from camera frames."""

import warnings
from itertools import count, islice
from pathlib import Path
from typing import Unpack

from numpy.typing import ArrayLike

from pcl_ga.api.options import SceneOptions, trajectory_of, workspace_of
from pcl_ga.core.cloud import Cloud
from pcl_ga.core.keywords import accepts_options, only
from pcl_ga.core.transforms import inverse
from pcl_ga.datasets.frames import RecordedFrame, read_frames
from pcl_ga.datasets.layouts import as_recording_name
from pcl_ga.datasets.placement import Placement, write_placements
from pcl_ga.datasets.sources import Clouds
from pcl_ga.errors import EmptyCloud, InputError, listed, require_step
from pcl_ga.io import ReadOptions, write
from pcl_ga.io.atomic import folder_written_whole, require_writable_folder
from pcl_ga.io.source import PathLike
from pcl_ga.pose.following import Follower, Observation
from pcl_ga.runtime.options import open_workers
from pcl_ga.scene.pointing import Pointer


@accepts_options
def extract(
    frames: Clouds,
    name: str,
    out: PathLike,
    *,
    category: str | None = None,
    recording: str | None = None,
    pixel: ArrayLike | None = None,
    pixel_box: ArrayLike | None = None,
    every: int = 1,
    turned_over: bool = False,
    **options: Unpack[SceneOptions],
) -> list[Path]:
    """Cut the object `name` out of each frame, and file the views in `out` as a new recording.

    - `frames`: clouds, files, folders or ROS bags. `every` n-th frame is used.
    - `category` and `recording` name its folders; the recording is the next number by default.
    - `pixel`: (column, row) on the object in the first frame, or one on each of its parts.
      `pixel_box` is (left, top, right, bottom) around it. Without them, the object is the one that
      stands out in the middle. It is followed from there, while it or the camera moves.
    - `turned_over` says that it stands upside down, compared with its first recording.
    - Only points within the workspace count. Views stay in their cameras' frames.

    Frames that don't show it are skipped, with a warning. Returns the views' files.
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
    require_step(every)
    trajectory, recorded = trajectory_of(options), read_frames(frames, **only(ReadOptions, options))
    chosen = islice(enumerate(recorded), 0, None, every)

    def prepared(numbered: tuple[int, RecordedFrame]) -> Observation | InputError:
        number, frame = numbered
        pose = trajectory.at(frame.name, number, frame.seconds) if trajectory else None
        within = workspace if pose is None else workspace.transformed(inverse(pose))
        try:
            cloud = frame.load()
        except EmptyCloud as problem:
            return problem
        try:
            return Observation.of(cloud, within, pose)
        except InputError as problem:
            return problem

    def cut(seen: Observation | InputError) -> tuple[Cloud, Placement] | InputError:
        try:
            return seen if isinstance(seen, InputError) else follower.cut(seen)
        except InputError as problem:
            return problem

    require_writable_folder(Path(out))
    follower, results = Follower(pointer), list[tuple[Cloud, Placement] | InputError]()
    with open_workers(options) as workers, workers.progress("extracting", 0, "frame") as bar:
        for seen in workers.stream(prepared, chosen):
            results.append(cut(seen))
            bar.update()
    views = {f"{n:04}.pcd": one for n, one in enumerate(results) if isinstance(one, tuple)}
    causes = listed(list({str(one): 0 for one in results if not isinstance(one, tuple)}), 3, " | ")
    if not views:
        raise InputError(f"no frame gives a view: {causes or 'there are none'}")
    if causes:
        warnings.warn(f"skipped {len(results) - len(views)} frames: {causes}", stacklevel=3)

    with folder_written_whole(folder) as hidden:
        for file, (cloud, _) in views.items():
            write(hidden / file, cloud)
        notes = {
            file: one._replace(is_turned_over=bool(turned_over)) for file, (_, one) in views.items()
        }
        write_placements(hidden, notes)
    return [folder / file for file in views]
