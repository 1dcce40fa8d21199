"""Split a scene into its supporting surface, other background and objects, without seeds."""

from __future__ import annotations

import numpy as np

from pcl_ga.core.cloud import Cloud, Indices
from pcl_ga.core.planes import find_planes
from pcl_ga.core.voxels import labels_of_voxels, voxelise
from pcl_ga.errors import InputError
from pcl_ga.scene.segmentation.background import find_background
from pcl_ga.scene.segmentation.convex_parts import convex_parts
from pcl_ga.scene.segmentation.grouping import group_parts
from pcl_ga.scene.segmentation.result import Labels, Segmentation

METHODS = ("auto", "spectral")
LEAF = 0.005
MAX_VOXELS = 200_000


def segment(cloud: Cloud, *, method: str = "auto") -> Segmentation:
    """Segment a scene. Labels run from the largest segment to the smallest."""
    if method not in METHODS:
        raise InputError(f"unknown method {method!r}; use one of {', '.join(METHODS)}")
    voxels, voxel_of_point = voxelise(cloud, LEAF, MAX_VOXELS)
    planes = list(find_planes(voxels, cloud.viewpoint))
    if method == "auto":
        numbers, settled = convex_parts(cloud, voxels, voxel_of_point, planes)
    else:
        from pcl_ga.scene.segmentation.spectral import spectral_clusters  # SciPy is slow to import

        numbers, settled = spectral_clusters(cloud, voxels, voxel_of_point)

    label_of_number = _labels_by_size(numbers[settled])
    labels, crumbs = label_of_number[numbers[settled]], label_of_number[0]
    voxel_labels = labels_of_voxels(labels, voxel_of_point, len(voxels))
    count = int(labels.max()) + 1
    background, support = find_background(voxels, voxel_labels, count, planes, cloud.viewpoint)
    background[crumbs] = True
    object_of = group_parts(voxels, voxel_labels, background, cloud.viewpoint)
    object_of[background] = 0
    return Segmentation(cloud, labels, object_of, support)


def _labels_by_size(numbers: Indices) -> Labels:
    """For each number its label, from 1; 0 if it is unused."""
    sizes = np.bincount(numbers)
    used = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    label_of_number = np.zeros(len(sizes), np.int32)
    label_of_number[used] = np.arange(1, len(used) + 1)
    return label_of_number
