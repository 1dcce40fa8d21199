"""Lays a model on a frame by its outline as well as its depth, after ICG (Stoiber et al., 2022).

Lines across the outline find where the object's colours end. Those colours are learnt from the
frames, so the model needs none.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pcl_ga._native import pose as native
from pcl_ga.core.cloud import Floats, Indices
from pcl_ga.core.mesh import pinhole
from pcl_ga.core.transforms import Poses, Vectors, transform_points
from pcl_ga.core.voxels import Mask
from pcl_ga.pose.frame import Frame
from pcl_ga.pose.model import ObjectModel

DRAWN_PIXELS = 30_000  # of a box round the model, at most
BORDER = 5  # blank pixels around a drawing
POOR_OUTLINE = 0.1  # the weight of an outline that may be where the model's views end

Tolerance = Mapping[str, float]
"""As `DepthImage.tolerance` gives it"""


class Pass(NamedTuple):
    """One step of a fit."""

    reach: float
    """The gap in depth at which a point loses its weight, in metres; the tolerance at least"""
    segment: int
    """Pixels that are judged together. The outline is sought over 5 segments to each side."""


NEAR = (Pass(0.012, 3), Pass(0.008, 2), Pass(0, 1), Pass(0, 1))
FAR = (Pass(0.03, 7), Pass(0.025, 5), Pass(0.02, 4), *NEAR)


class Sighting(NamedTuple):
    """The first six are shares of the silhouette. `Overlap` explains the words."""

    inliers: float
    clashing: float
    violating: float
    occluded: float
    missing: float
    outside: float
    residual: float
    """The inliers' mean distance from the scene, in metres"""
    contrast: float
    """Up to 1: how well the known colours tell the silhouette from its surroundings"""
    colors: Floats
    """Histograms of the two in this frame"""
    is_shown: Mask
    """The drawing's pixels in which the frame may show the model"""


class Silhouette:
    """A model as a frame's camera sees it at one pose. It serves to fit poses near that."""

    def __init__(self, model: ObjectModel, frame: Frame, pose: Poses) -> None:
        lens, size = frame.camera.intrinsics, max(frame.camera.shape)
        places = lens.project(transform_points(pose, model.extremes)).clip(-size, 2 * size)
        (left, top), (right, bottom) = places.min(axis=0).tolist(), places.max(axis=0).tolist()
        area = (right - left + 1) * (bottom - top + 1)
        self.stride = stride = math.ceil(math.sqrt(area / DRAWN_PIXELS))
        margin = BORDER * stride + 0.04 * math.sqrt(area)
        self.corner = math.floor(left - margin), math.floor(top - margin)
        height, width = (int((side + 2 * margin) / stride) for side in (bottom - top, right - left))
        window = lens.cropped(*self.corner).binned(stride)
        drawn = model.surface.depth_image(pose, window, (height, width))
        self.model, self.pose = model, np.ascontiguousarray(pose)
        self._native = native.Silhouette(
            model.surfels, model.spacing, self.pose,
            drawn, pinhole(window, (height, width)), self.corner, stride,
        )  # fmt: skip

    @property
    def facing(self) -> float:
        """The share of the model's surface that it shows."""
        return self._native.facing

    def observe(self, frame: Frame, tolerance: Tolerance, colors: Floats | None = None) -> Sighting:
        """What the frame shows at its pose. Without known `colors`, the frame's own count."""
        layers = frame.depth, frame.picture, frame.pinhole
        return Sighting(*self._native.observe(*layers, tolerance, colors))

    def fit(
        self,
        frame: Frame,
        tolerance: Tolerance,
        colors: Floats,
        guess: Poses,
        passes: Sequence[Pass] = NEAR,
    ) -> tuple[Poses, Vectors]:
        """The pose, and its 6 × 6 information as `align` gives it."""
        layers = frame.depth, frame.picture, frame.pinhole
        weight = POOR_OUTLINE if self.model.is_poor else 1
        steps = [one._asdict() for one in passes]
        return self._native.fit(*layers, tolerance, colors, weight, steps, guess)

    def pixels(self, sighting: Sighting, shape: tuple[int, int]) -> Indices:
        """The flat pixels of a frame of that shape that may show the model, column by column."""
        (left, top), (height, width), shown = self.corner, shape, sighting.is_shown
        if self.stride > 1:
            shown = shown.repeat(self.stride, axis=0).repeat(self.stride, axis=1)
        shown = shown[max(-top, 0) : max(height - top, 0), max(-left, 0) : max(width - left, 0)]
        columns, rows = np.nonzero(shown.T)
        return (rows + max(top, 0)) * width + (columns + max(left, 0))


def align_outline(
    model: ObjectModel, frame: Frame, pose: Poses, rounds: int = 2, passes: Sequence[Pass] = NEAR
) -> tuple[Poses, Sighting]:
    """From one frame alone: each round learns the colours at the pose so far, and fits to them."""
    tolerance = frame.image(model.diameter).tolerance(model.diameter)
    for _ in range(rounds):
        silhouette = Silhouette(model, frame, pose)
        colors = silhouette.observe(frame, tolerance).colors
        pose, _ = silhouette.fit(frame, tolerance, colors, pose, passes)
    return pose, Silhouette(model, frame, pose).observe(frame, tolerance)
