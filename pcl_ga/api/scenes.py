"""The segments of a whole scene."""

from pathlib import Path
from typing import Unpack

from numpy.typing import ArrayLike

from pcl_ga.api.options import SceneOptions, placed, trajectory_of, workspace_of
from pcl_ga.core.keywords import accepts_options, only
from pcl_ga.errors import InputError
from pcl_ga.io import CloudLike, ReadOptions, as_cloud, write
from pcl_ga.io.atomic import write_array
from pcl_ga.io.outputs import require_output
from pcl_ga.io.source import PathLike
from pcl_ga.scene.segmentation import pipeline
from pcl_ga.scene.segmentation.result import Segmentation


@accepts_options
def segment(
    scene: CloudLike,
    *,
    method: str = "auto",
    seeds: ArrayLike | None = None,
    seed_labels: ArrayLike | None = None,
    out: PathLike | None = None,
    whole_objects: bool = False,
    **options: Unpack[SceneOptions],
) -> Segmentation:
    """Split a `scene` into surfaces: by a `method`, "auto" or "spectral", or by a random walker
    from `seeds`, which are points (x, y, z) or pixels (column, row). Seeds with the same number in
    `seed_labels` grow one segment.

    `out` is a .npy with a label per point of the source, a labelled .pcd or .ply, or a .png.
    With `whole_objects`, it gives all surfaces of an object one label.
    """
    workspace, trajectory = workspace_of(options), trajectory_of(options)
    require_output(out, ".npy", ".pcd", ".ply", ".png", inputs=[scene])
    cloud = placed(as_cloud(scene, **only(ReadOptions, options)), trajectory)
    workspace.require_points(cloud)
    if seeds is None:
        result = pipeline.segment(cloud, method=method, workspace=workspace)
    elif method == "auto":
        from pcl_ga.scene.walker import segment_from_seeds  # SciPy is slow to import

        result = segment_from_seeds(cloud, seeds, seed_labels, workspace)
    else:
        raise InputError(f"seeds steer the random walker, and not the method {method!r}")
    if out is not None:
        _write_labels(result, Path(out), whole_objects)
    return result


def _write_labels(result: Segmentation, path: Path, whole_objects: bool) -> None:
    in_source = result.source_labels(whole_objects=whole_objects)
    rows = result.cloud.source_index
    labels = in_source if rows is None else in_source[rows]
    if path.suffix.lower() == ".npy":
        write_array(path, in_source)
    elif path.suffix.lower() == ".png":
        from pcl_ga.report.clouds import plot_scene

        plot_scene(result.cloud, labels, path)
    else:
        write(path, result.cloud, labels=labels)
