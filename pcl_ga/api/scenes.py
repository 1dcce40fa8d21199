"""Whole scenes: their segments, and the names of the objects in them."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pcl_ga.core.cloud import Cloud
from pcl_ga.detection.segment_naming import name_objects
from pcl_ga.errors import InputError, require_between
from pcl_ga.io import CloudLike, as_cloud, write
from pcl_ga.io.atomic import require_ending, write_array
from pcl_ga.scene.segmentation import pipeline
from pcl_ga.scene.segmentation.result import Segmentation

if TYPE_CHECKING:
    from pcl_ga.api.recognizing import GalleryLike
    from pcl_ga.recognition.gallery import Answer

OutPath = str | os.PathLike[str] | None


@dataclass(frozen=True)
class SceneObject:
    label: int
    """In the scene's segmentation"""
    cloud: Cloud
    answer: Answer

    def to_dict(self) -> dict[str, Any]:
        return self.answer.to_dict() | placement(self.label, self.cloud)


def segment(
    scene: CloudLike,
    *,
    method: str = "auto",
    seeds: ArrayLike | None = None,
    seed_labels: ArrayLike | None = None,
    out: OutPath = None,
    whole_objects: bool = False,
    **reading: Any,
) -> Segmentation:
    """Split a scene into surfaces: by itself ("auto" or "spectral"), or by a random walker from
    `seeds`, which are points (x, y, z) or pixels (column, row).

    `out` is a .npy with a label per point of the source, a labelled .pcd or .ply, or a .png.
    With `whole_objects`, it gives all surfaces of an object one label.
    """
    require_ending(out, ".npy", ".pcd", ".ply", ".png")
    cloud = as_cloud(scene, **reading)
    if seeds is None:
        result = pipeline.segment(cloud, method=method)
    elif method == "auto":
        from pcl_ga.scene.walker import segment_from_seeds  # SciPy is slow to import

        result = segment_from_seeds(cloud, seeds, seed_labels)
    else:
        raise InputError(f"seeds steer the random walker, and not the method {method!r}")
    if out is not None:
        _write_labels(result, Path(out), whole_objects)
    return result


def surface_distances(
    scene: CloudLike, start: ArrayLike, kind: str = "biharmonic", *, time: float = 0.1
) -> NDArray[np.float64]:
    """Each point's "diffusion", "commute-time" or "biharmonic" distance from a point or pixel."""
    from pcl_ga.scene.graph import distances

    return distances.surface_distances(as_cloud(scene), start, kind, time=time)


def recognize_scene(
    gallery: GalleryLike,
    scene: CloudLike,
    *,
    threshold: float | None = None,
    candidates: int = 3,
    picture: OutPath = None,
    **reading: Any,
) -> list[SceneObject]:
    """Segment a scene and name each object in it. `picture` is a .png to draw them in."""
    from pcl_ga.api.recognizing import as_gallery
    from pcl_ga.descriptors.engine import no_color

    require_ending(picture, ".png")
    require_between("the threshold", threshold or 0, 0, np.inf)
    require_between("the number of candidates", candidates, 1, np.inf)
    known, cloud = as_gallery(gallery), as_cloud(scene, **reading)
    if known.recipe.needs_color and cloud.colors is None:
        raise no_color([cloud.name], known.recipe)
    recognize = partial(known.recognize, threshold=threshold, candidates=candidates)
    segments, answers = name_objects(pipeline.segment(cloud), recognize)
    pieces = segments.objects()
    found = [SceneObject(label, pieces[label], answer) for label, answer in answers.items()]
    if picture is not None:
        from pcl_ga.report import plot_scene

        names = {one.label: one.answer.object or "unknown" for one in found}
        plot_scene(cloud, segments.object_labels, picture, names)
    return found


def placement(label: int, piece: Cloud) -> dict[str, Any]:
    """Where a part of a scene is: in metres and, for an organized scene, in pixels."""
    pixels = None
    if piece.source_index is not None and len(piece.source_shape) == 2:
        rows, columns = np.divmod(piece.source_index, piece.source_shape[1])
        pixels = [int(edge) for edge in (columns.min(), rows.min(), columns.max(), rows.max())]
    return {
        "label": label,
        "points": len(piece),
        "centroid": piece.centroid.tolist(),
        "box": [piece.points.min(axis=0).tolist(), piece.points.max(axis=0).tolist()],
        "pixel_box": pixels,
    }


def _write_labels(result: Segmentation, path: Path, whole_objects: bool) -> None:
    in_source = result.source_labels(whole_objects=whole_objects)
    rows = result.cloud.source_index
    labels = in_source if rows is None else in_source[rows]
    if path.suffix.lower() == ".npy":
        write_array(path, in_source)
    elif path.suffix.lower() == ".png":
        from pcl_ga.report import plot_scene

        plot_scene(result.cloud, labels, path)
    else:
        write(path, result.cloud, labels=labels)
