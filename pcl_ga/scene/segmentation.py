"""Split a scene into its supporting surface, other background and objects."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pcl_ga.cloud import Cloud, Floats, Indices
from pcl_ga.errors import InputError
from pcl_ga.scene.convex_parts import convex_parts
from pcl_ga.scene.objects import find_background, join_parts
from pcl_ga.scene.planes import find_planes
from pcl_ga.scene.voxels import voxelise

Labels = NDArray[np.int32]
METHODS = ("auto", "spectral")


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Segments are surfaces. An object has one or more: a mug's outside, inside and handle."""

    cloud: Cloud
    labels: Labels
    """Each point's segment, from 1"""
    object_of: Labels
    """By segment: its object's label, which is that of its largest segment; 0 for background"""
    support: int | None
    """The label of the table or floor that the objects stand on"""
    probabilities: Floats | None = None
    """From the random walker, per point: a column for each seed label, and one for no seed"""

    @property
    def background(self) -> list[int]:
        """The labels that are no object: the support, walls, furniture and crumbs."""
        return [int(label) for label in np.flatnonzero(self.object_of == 0)[1:]]

    @property
    def object_labels(self) -> Labels:
        """Each point's object, or 0 for background."""
        return self.object_of[self.labels]

    def objects(self) -> dict[int, Cloud]:
        """Each whole object by its label, at full resolution."""
        owners = self.object_labels
        rows = np.flatnonzero(owners)
        rows = rows[np.argsort(owners[rows], kind="stable")]
        labels, starts = np.unique(owners[rows], return_index=True)
        clouds = map(self.cloud.select, np.split(rows, starts[1:]))
        return dict(zip(labels.tolist(), clouds, strict=False))

    def source_labels(self, *, whole_objects: bool = False) -> Labels:
        """A label per point of the source, flat and in its order; 0 for no reading.

        With `whole_objects`, all segments of an object carry the object's label.
        """
        labels = self.labels
        if whole_objects:
            labels = np.where(self.object_labels > 0, self.object_labels, labels)
        if self.cloud.source_index is None:
            return labels
        in_source = np.zeros(math.prod(self.cloud.source_shape), np.int32)
        in_source[self.cloud.source_index] = labels
        return in_source


def segment(cloud: Cloud, *, method: str = "auto") -> Segmentation:
    """Segment a scene without seeds. Labels run from the largest segment to the smallest."""
    if method not in METHODS:
        raise InputError(f"unknown method {method!r}; use one of {', '.join(METHODS)}")
    voxels, voxel_of_point = voxelise(cloud)
    planes = list(find_planes(voxels, cloud.viewpoint))
    numbers = convex_parts(cloud, voxels, voxel_of_point, planes)

    labels, label_of_number = _by_size(numbers)
    voxel_labels = np.empty(len(voxels), np.int32)
    voxel_labels[voxel_of_point] = labels
    count = int(labels.max()) + 1
    background, support = find_background(voxels, voxel_labels, count, planes, cloud.viewpoint)
    background[label_of_number[0]] = True
    wholes = join_parts(voxels, voxel_labels, background)
    _, largest_part, whole = np.unique(wholes, return_index=True, return_inverse=True)
    object_of = np.where(background, 0, largest_part[whole]).astype(np.int32)
    return Segmentation(cloud, labels, object_of, support)


def _by_size(numbers: Indices) -> tuple[Labels, Labels]:
    """Labels from 1 in place of the numbers, and each number's label: 0 if it is unused."""
    sizes = np.bincount(numbers)
    used = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    label_of_number = np.zeros(len(sizes), np.int32)
    label_of_number[used] = np.arange(1, len(used) + 1)
    return label_of_number[numbers], label_of_number
