"""The result of every segmenter."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcl_ga.core.cloud import Cloud, Floats, Indices

type Labels = NDArray[np.int32]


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
        """The labels that are no object: the support, walls, furniture and specks."""
        return np.unique(self.labels[self.object_labels == 0]).tolist()

    @property
    def object_labels(self) -> Labels:
        """Each point's object, or 0 for background."""
        return self.object_of[self.labels]

    def objects(self) -> dict[int, Cloud]:
        """Each whole object by its label, at full resolution."""
        return {label: self.cloud.select(rows) for label, rows in self.object_rows().items()}

    def object_rows(self) -> dict[int, Indices]:
        """Each whole object's rows in the cloud."""
        owners = self.object_labels
        rows = np.flatnonzero(owners)
        rows = rows[np.argsort(owners[rows], kind="stable")]
        labels, starts = np.unique(owners[rows], return_index=True)
        return dict(zip(labels.tolist(), np.split(rows, starts[1:]), strict=False))

    def source_labels(self, *, whole_objects: bool = False) -> Labels:
        """A label per point of the source, flat and in its order; 0 for no reading.

        With `whole_objects`, all segments of an object carry the object's label.
        """
        labels = self.labels
        if whole_objects:
            labels = np.where(self.object_labels > 0, self.object_labels, labels)
        return labels if self.cloud.source_index is None else self.cloud.scatter(labels).ravel()


def placement(label: int, part: Cloud) -> dict[str, Any]:
    """Where a part of a scene is: in metres and, for an organized scene, in pixels."""
    pixels = None
    if part.is_organized:
        pixels = [*part.pixels.min(axis=0).tolist(), *part.pixels.max(axis=0).tolist()]
    return {
        "label": label,
        "points": len(part),
        "centroid": part.centroid.tolist(),
        "box": [part.points.min(axis=0).tolist(), part.points.max(axis=0).tolist()],
        "pixel_box": pixels,
    }
