"""Making a data set from camera frames."""

from __future__ import annotations

import os
import tempfile
import warnings
from itertools import count
from pathlib import Path
from typing import Unpack

from numpy.typing import ArrayLike

from pcl_ga.core.cloud import Cloud
from pcl_ga.core.keywords import accepts, only
from pcl_ga.datasets.dataset import View
from pcl_ga.datasets.folders import as_recording_name
from pcl_ga.datasets.sources import Clouds, as_views
from pcl_ga.errors import InputError, listed
from pcl_ga.io import ReadOptions, write
from pcl_ga.io.atomic import require_writable_folder
from pcl_ga.runtime.options import Options, RunOptions, open_workers
from pcl_ga.scene.extraction import cut_out_object


@accepts(ReadOptions, RunOptions)
def extract(
    frames: Clouds,
    name: str,
    out: str | os.PathLike[str],
    *,
    category: str | None = None,
    recording: str | None = None,
    depth_range: ArrayLike | None = None,
    box: ArrayLike | None = None,
    **options: Unpack[Options],
) -> list[Path]:
    """Cut the object `name` out of each frame, and file the views in `out` as a new recording.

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
    views = as_views(frames, **only(ReadOptions, options))

    def cut(view: View) -> Cloud | InputError:
        frame = view.load()
        try:
            return cut_out_object(frame, depth_range=depth_range, box=box)
        except InputError as problem:
            return problem

    require_writable_folder(Path(out))
    with open_workers(options) as workers:
        results = list(workers.tracked("extracting", workers.map_here(cut, views), len(views)))
    clouds = {f"{n:04}.pcd": one for n, one in enumerate(results) if isinstance(one, Cloud)}
    causes = listed(list({str(one): 0 for one in results if not isinstance(one, Cloud)}), 3, " | ")
    if not clouds:
        raise InputError(f"no frame gives a view: {causes or 'there are none'}")
    if causes:
        warnings.warn(f"skipped {len(views) - len(clouds)} frames: {causes}", stacklevel=2)

    require_writable_folder(home)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=home) as hidden:
        for file, cloud in clouds.items():
            write(Path(hidden, folder.name, file), cloud)
        Path(hidden, folder.name).rename(folder)  # the recording appears whole
    return [folder / file for file in clouds]
