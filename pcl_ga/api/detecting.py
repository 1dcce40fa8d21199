"""The names of the objects in a scene."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from pcl_ga.api.scenes import OutPath, placement
from pcl_ga.core.cloud import Cloud
from pcl_ga.core.keywords import accepts, only
from pcl_ga.detection.steps import Crew
from pcl_ga.errors import EmptyCloud, require_between
from pcl_ga.io import CloudLike, ReadOptions, as_cloud
from pcl_ga.io.outputs import require_output
from pcl_ga.runtime.options import Options, RunOptions, open_workers
from pcl_ga.runtime.workers import available_cores
from pcl_ga.scene.workspace import Workspace

if TYPE_CHECKING:
    from pcl_ga.api.recognizing import GalleryLike
    from pcl_ga.detection.naming import Detection, Naming
    from pcl_ga.recognition.answers import Answer


@dataclass(frozen=True)
class SceneObject:
    """The `cloud` of one object or unknown piece of a scene, and the gallery's `answer`."""

    label: int
    """That of its main segment; a new one if it has none to itself"""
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
    box: ArrayLike | None = None,
    depth_range: ArrayLike | None = None,
    picture: OutPath = None,
    **options: Unpack[Options],
) -> list[SceneObject]:
    """The objects of a `gallery` in a `scene`, surest first, and then its unknown pieces.

    An answer lists so many `candidates`. With a `threshold`, only what lies within that distance
    is named. `box` (two opposite corners) and `depth_range` (near and far) limit the search.
    `picture` is a .png to draw the result in.
    """
    from pcl_ga.api.recognizing import as_gallery
    from pcl_ga.detection.naming import Naming

    require_output(picture, ".png", inputs=[gallery, scene])
    require_between("the threshold", threshold or 0, 0, np.inf)
    require_between("the number of candidates", candidates, 1, np.inf)
    naming = Naming(as_gallery(gallery, options), threshold, candidates)
    cloud = scene_or_none(scene, only(ReadOptions, options))
    found = detections(cloud, naming, Workspace.of(box, depth_range), picture, options)
    return [SceneObject(*one[:3]) for one in found]


def detections(
    scene: Cloud | None, naming: Naming, workspace: Workspace, picture: OutPath, options: RunOptions
) -> list[Detection]:
    from pcl_ga.detection.pipeline import detect

    if scene is None:
        return []
    with open_workers(options) as workers:
        found = detect(scene, naming, workspace, Crew(workers))
    if picture is not None:
        from pcl_ga.report.poses import Drawn, plot_poses

        drawn = [
            Drawn(one.answer.object, one.cloud, one.fit.model if one.fit else None, one.location)
            for one in found
        ]
        plot_poses(scene, drawn, picture)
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
