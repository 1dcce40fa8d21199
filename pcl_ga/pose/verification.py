"""Draws a model at a pose, and compares that with the frame."""

import math
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcl_ga._native import pose as native
from pcl_ga.core.camera import Intrinsics
from pcl_ga.core.cloud import Cloud, Colors, Floats, Indices, Mask
from pcl_ga.core.mesh import pinhole
from pcl_ga.core.transforms import Poses, transform_points
from pcl_ga.pose.frame import Frame
from pcl_ga.pose.model import ObjectModel
from pcl_ga.simulation.camera import Canvas

DRAWN_PIXELS = 7_000  # of a box round the model, at most. Outlines are sought in the frame's own.


class State(IntEnum):
    """What the depth says of a drawn pixel; `Overlap` explains the words."""

    NONE, INLIER, CLASHING, VIOLATING, OCCLUDED, MISSING, OUTSIDE = range(7)


class Evidence(NamedTuple):
    """The first six count drawn pixels, those on the rim less. `Overlap` explains the words."""

    inliers: float
    clashing: float
    violating: float
    occluded: float
    missing: float
    outside: float
    covered: float
    """Of the clashing, those with the reading in front, as where a thin part lies on it"""
    area: float
    """m² of the model that the inliers show"""
    misfit: float
    relief: float
    """How much the inliers' normals spread: 0 for a plane"""
    seamless: float
    """The share of the outline at which neither the surface nor the colour changes"""
    steps: float
    """The share of the outline at which the depth steps back"""
    edges: float
    """From 0 to 1, how well the picture's edges follow the outline"""
    region: float
    """From 0 to 1, how unlike the colours within the outline are to those around it"""
    texture: float
    """The correlation of the drawing and the picture, at two scales"""
    contrast: float
    """The deviation of the drawing's colours, of 255; 0 if too little of it is in sight to tell"""
    color: float
    """From 0 to 1, the mean likeness of small areas"""
    tint_gap: float
    """Between the two sides' mean tints, squared, beyond what a camera's saturation explains"""

    @property
    def drawn(self) -> float:
        return sum(self[:6]) + 1e-9

    @property
    def visible(self) -> float:
        return 1 - (self.occluded + self.covered + self.outside) / self.drawn

    @property
    def exposed(self) -> float:
        """The pixels in which the sensor should have seen the model."""
        return self.inliers + self.clashing + self.violating + self.missing + 1e-9


@dataclass(frozen=True, eq=False)
class Comparison:
    """A window of the frame, whose pixels join `stride` × `stride` of the frame's."""

    frame: Frame
    lens: Intrinsics
    corner: tuple[int, int]
    """Its first column and row in the frame"""
    stride: int
    drawing: Canvas
    evidence: Evidence
    states: NDArray[np.uint8]
    depth: Floats
    colors: Colors
    slack: float
    """The tolerance at the model, in metres"""

    @cached_property
    def is_shown(self) -> Mask:
        """Where the frame may show the model."""
        return np.array([0, 1, 1, 0, 0, 1, 0], bool).take(self.states)

    @cached_property
    def pixels(self) -> Indices:
        """Those of the frame that may show the model, flat."""
        return self.pixels_of(self.is_shown & ~self.is_hidden)

    @cached_property
    def is_hidden(self) -> Mask:
        """Where the sensor saw something clearly in front, if only a thin part."""
        is_before = (self.states == State.CLASHING) & (
            self.depth < self.drawing.depth - 1.5 * self.slack
        )
        return is_before | (self.states == State.OCCLUDED)

    def pixels_of(self, mask: Mask) -> Indices:
        """The frame's, flat, from a mask of the window."""
        (left, top), (height, width) = self.corner, self.frame.camera.shape
        shown = mask.repeat(self.stride, axis=0).repeat(self.stride, axis=1)
        shown = shown[max(-top, 0) : max(height - top, 0), max(-left, 0) : max(width - left, 0)]
        rows, columns = np.indices(shown.shape, sparse=True)
        return ((rows + max(top, 0)) * width + (columns + max(left, 0)))[shown]

    def clouds(self) -> tuple[Cloud, Cloud]:
        """The model's points and the frame's, in the pixels where they meet."""
        rows = np.flatnonzero((self.states == State.INLIER) | (self.states == State.CLASHING))

        def cloud(depth: Floats, colors: Colors) -> Cloud:
            points = self.lens.back_project(depth).reshape(-1, 3).take(rows, axis=0)
            return Cloud(points, colors.reshape(-1, 3).take(rows, axis=0))

        return cloud(self.drawing.depth, self.drawing.albedo), cloud(self.depth, self.colors)


def compare(model: ObjectModel, frame: Frame, pose: Poses) -> Comparison:
    lens, size = frame.camera.intrinsics, max(frame.camera.shape)
    places = lens.project(transform_points(pose, model.extremes)).clip(-size, 2 * size).T
    low, high = places.min(axis=1), places.max(axis=1)
    stride = math.ceil(math.sqrt(float(np.prod(high - low + 1)) / DRAWN_PIXELS))
    margin = 0.1 * math.sqrt(float(np.prod(high - low))) + 4 * stride
    left, top = np.floor(low - margin).astype(int).tolist()
    width, height = ((high - low + 2 * margin) / stride + 1).astype(int).tolist()
    window = lens.cropped(left, top).binned(stride)
    drawing = Canvas(window, (height, width))
    drawing.draw(model.surface, pose, smooth=False)
    image = frame.image(model.diameter)
    evidence, states, depth, colors = native.compare(
        (drawing.depth, drawing.normals, drawing.albedo), pinhole(window, (height, width)),
        (left, top), stride, pose[:3, :3] @ model.seen_from,
        frame.depth, frame.picture, frame.pinhole,
        image.pixels, image.pinhole, image.tolerance(model.diameter),
    )  # fmt: skip
    seen, slack = Evidence(*evidence), float(image.slack(model.diameter, model.centres(pose)[2]))
    return Comparison(
        frame, window, (left, top), stride, drawing, seen, states, depth, colors, slack
    )
