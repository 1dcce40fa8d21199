"""Split a scene into its supporting surface, other background and objects, without seeds."""

import numpy as np

from pcl_ga.core.cloud import Cloud, Indices
from pcl_ga.core.voxels import labels_of_voxels
from pcl_ga.errors import require_choice
from pcl_ga.scene.segmentation.background import find_background, support_label
from pcl_ga.scene.segmentation.convex_parts import MAX_PART_VOXELS, PART_LEAF, convex_parts
from pcl_ga.scene.segmentation.grouping import group_parts
from pcl_ga.scene.segmentation.plausibility import require_possible
from pcl_ga.scene.segmentation.result import Labels, Segmentation
from pcl_ga.scene.segmentation.survey import Survey
from pcl_ga.scene.workspace import EVERYWHERE, Workspace

METHODS = ("auto", "spectral")


def segment(
    cloud: Cloud,
    *,
    method: str = "auto",
    workspace: Workspace = EVERYWHERE,
    survey: Survey | None = None,
) -> Segmentation:
    """Segment a scene. Labels run from the largest segment to the smallest.

    The planes are found in the whole frame, since a workspace may hold too little of the table.
    """
    require_choice("method", method, METHODS)
    survey = survey or Survey.of(cloud)
    require_possible(cloud, survey)
    # Most of a frame is bare table, floor and wall, which need no closer look.
    numbers = survey.clear_numbers(workspace, cloud.viewpoint) * (method == "auto")
    rows = np.flatnonzero(numbers == 0)
    if len(rows) == 0:
        rows = np.arange(len(cloud))
    rest = cloud.select(rows)
    voxels, voxel_of_point = survey.close_look(rest, PART_LEAF, MAX_PART_VOXELS)
    if method == "auto":
        parts, settled = convex_parts(rest, voxels, voxel_of_point, survey.planes)
    else:
        from pcl_ga.scene.segmentation.spectral import spectral_clusters  # SciPy is slow to import

        parts, settled = spectral_clusters(rest, voxels, voxel_of_point)
    numbers[rows] = parts[settled]
    np.maximum(numbers, 0, out=numbers)

    label_of_number = _labels_by_size(numbers)
    labels, specks = label_of_number.take(numbers), label_of_number[0]
    voxel_labels = labels_of_voxels(labels.take(rows), voxel_of_point, len(voxels))
    count = int(label_of_number.max()) + 1
    background, support = find_background(
        voxels, voxel_labels, count, survey.planes, cloud.viewpoint, workspace
    )
    background[specks] = True
    if method == "auto":
        background[label_of_number[: len(survey.planes) + 1]] = True
    object_of = group_parts(voxels, voxel_labels, background, cloud.viewpoint)
    object_of[background] = 0
    coarse_labels = labels_of_voxels(labels, survey.voxel_of_point, len(survey.voxels))
    return Segmentation(
        cloud, labels, object_of, support_label(support, survey.voxels, coarse_labels)
    )


def _labels_by_size(numbers: Indices) -> Labels:
    """For each number its label, from 1; 0 if it is unused."""
    sizes = np.bincount(numbers)
    used = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    label_of_number = np.zeros(len(sizes), np.int32)
    label_of_number[used] = np.arange(1, len(used) + 1)
    return label_of_number
