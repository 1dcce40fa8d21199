"""The names of the objects in a scene."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from pcl_ga.api.scenes import OutPath, placement
from pcl_ga.core.cloud import Cloud
from pcl_ga.core.keywords import accepts, only
from pcl_ga.detection.segment_naming import name_objects
from pcl_ga.errors import EmptyCloud, require_between
from pcl_ga.io import CloudLike, ReadOptions, as_cloud
from pcl_ga.io.atomic import require_ending
from pcl_ga.runtime.options import Options, RunOptions
from pcl_ga.runtime.workers import available_cores
from pcl_ga.scene.segmentation import pipeline

if TYPE_CHECKING:
    from pcl_ga.api.recognizing import GalleryLike
    from pcl_ga.recognition.gallery import Answer


@dataclass(frozen=True)
class SceneObject:
    label: int
    """In the scene's segmentation"""
    cloud: Cloud
    answer: Answer

    def to_dict(self) -> dict[str, Any]:
        return self.answer.to_dict() | placement(self.label, self.cloud)


@accepts(ReadOptions, RunOptions)
def recognize_scene(
    gallery: GalleryLike,
    scene: CloudLike,
    *,
    threshold: float | None = None,
    candidates: int = 3,
    picture: OutPath = None,
    **options: Unpack[Options],
) -> list[SceneObject]:
    """Segment a scene and name each object in it. `picture` is a .png to draw them in."""
    from pcl_ga.api.recognizing import as_gallery
    from pcl_ga.descriptors.engine import no_color

    require_ending(picture, ".png")
    require_between("the threshold", threshold or 0, 0, np.inf)
    require_between("the number of candidates", candidates, 1, np.inf)
    known, cloud = as_gallery(gallery), as_cloud(scene, **only(ReadOptions, options))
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


def scene_or_none(scene: CloudLike, options: ReadOptions) -> Cloud | None:
    """None for a frame without a valid depth, in which nothing is seen."""
    try:
        return as_cloud(scene, **options)
    except EmptyCloud:
        return None


def thread_count(options: RunOptions) -> int:
    jobs = options.get("jobs")
    require_between("`jobs=`", 1 if jobs is None else jobs, 1, 1024)
    return jobs or available_cores()
