"""Lays a model on a frame by its outline as well as its depth, after ICG (Stoiber et al., 2022).

Lines across the outline find where the object's colours end. Those colours are learnt from the
frames, so the model needs none.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pcl_ga._native import pose as native
from pcl_ga.core.camera import Intrinsics
from pcl_ga.core.cloud import Floats, Mask
from pcl_ga.core.mesh import looking_at, pinhole
from pcl_ga.core.transforms import Poses, Vectors, norms, transform_points
from pcl_ga.pose.frame import Frame
from pcl_ga.pose.model import ObjectModel

DRAWN_PIXELS = 12_000  # of a box round the model
BORDER = 10  # blank pixels around that
SAME_SIDE = 0.06  # how far the camera may move, over its distance, until a silhouette is outdated
POOR_OUTLINE = 0.1  # the weight of an outline that may be where the model's views end

Window = tuple[slice, slice]
"""Rows and columns of a frame"""
Tolerance = Mapping[str, float]
"""As `DepthImage.tolerance` gives it"""


class Pass(NamedTuple):
    """One step of a fit."""

    reach: float
    """The gap in depth at which a point loses its weight, in metres; the tolerance at least"""
    segment: int
    """Pixels that are pooled. The outline is sought over 5 segments to each side."""


NEAR = (Pass(0.012, 3), Pass(0.006, 2), Pass(0, 1))
FAR = (Pass(0.03, 7), Pass(0.025, 5), Pass(0.02, 4), Pass(0.015, 3), *NEAR)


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
    """Histograms of the silhouette and its surroundings, in this frame"""


class Silhouette:
    """A model's outline, holes included, and its surface, as seen from one side.

    It is drawn once, and serves for all poses that see the model from there.
    """

    def __init__(self, model: ObjectModel, pose: Poses) -> None:
        self.model, self._eye = model, _eye_of(model, pose)
        distance = max(float(norms(self._eye)), model.diameter)
        facing = looking_at(model.centre, self._eye + 1e-9, distance)
        x, y, z = transform_points(facing, model.extremes).T
        left, right, top, bottom = (float(f(s / z)) for s in (x, y) for f in (np.min, np.max))
        focal = math.sqrt(DRAWN_PIXELS / ((right - left + 0.01) * (bottom - top + 0.01)))
        lens = Intrinsics(focal, focal, BORDER - focal * left, BORDER - focal * top)
        shape = int(focal * (bottom - top)) + 2 * BORDER, int(focal * (right - left)) + 2 * BORDER
        drawn = model.surface.depth_image(facing, lens, shape)
        self._native = native.Silhouette(
            model.surfels, model.spacing, facing, drawn, pinhole(lens, shape)
        )

    @property
    def facing(self) -> float:
        """The share of the model's surface that it shows."""
        return self._native.facing

    def at(self, pose: Poses) -> Silhouette:
        """Itself, or a new one if that pose sees another side."""
        moved = _eye_of(self.model, pose) - self._eye
        is_same = moved @ moved < SAME_SIDE**2 * (self._eye @ self._eye)
        return self if is_same else Silhouette(self.model, pose)

    def observe(
        self, frame: Frame, tolerance: Tolerance, pose: Poses, colors: Floats | None = None
    ) -> Sighting:
        """What the frame shows there. Without known `colors`, the frame's own count."""
        layers = frame.depth, frame.picture, frame.pinhole
        return Sighting(*self._native.observe(*layers, tolerance, colors, np.array(pose)))

    def fit(
        self,
        frame: Frame,
        tolerance: Tolerance,
        guess: Poses,
        colors: Floats,
        passes: Sequence[Pass] = NEAR,
    ) -> tuple[Poses, Vectors]:
        """The pose, and its 6 × 6 information as `align` gives it."""
        layers = frame.depth, frame.picture, frame.pinhole
        weight = POOR_OUTLINE if self.model.is_poor else 1
        steps = [one._asdict() for one in passes]
        return self._native.fit(*layers, tolerance, colors, weight, steps, guess)

    def mask(self, frame: Frame, tolerance: Tolerance, pose: Poses) -> tuple[Window, Mask]:
        """The pixels around the model, and those of them that may show it."""
        rows, columns = window = window_of(self.model, frame, pose, 0.03)
        shown = np.zeros(frame.depth[window].shape, np.uint8)
        if shown.size:
            place = np.array(pose), columns.start, rows.start
            self._native.mark(frame.depth, frame.pinhole, tolerance, *place, shown)
        return window, shown.view(bool)


def window_of(model: ObjectModel, frame: Frame, pose: Poses, margin: float) -> Window:
    """The frame's pixels around a model. The `margin` is a share of its size."""
    corners = transform_points(pose, model.extremes)
    columns, rows = frame.camera.intrinsics.project(corners).T.tolist()
    more = margin * min(max(max(rows) - min(rows), max(columns) - min(columns)), 1e4) + 1

    def span(places: list[float], size: int) -> slice:
        ends = min(places) - more, max(places) + more + 1
        return slice(*(int(min(max(end, 0), size)) for end in ends))

    return span(rows, frame.camera.shape[0]), span(columns, frame.camera.shape[1])


def align_outline(
    model: ObjectModel, frame: Frame, pose: Poses, rounds: int = 4, passes: Sequence[Pass] = NEAR
) -> tuple[Poses, Sighting]:
    """From one frame alone: each round learns the colours at the pose so far, and fits to them."""
    tolerance = frame.image(model.diameter).tolerance(model.diameter)
    silhouette = Silhouette(model, pose)
    for _ in range(rounds):
        colors = silhouette.observe(frame, tolerance, pose).colors
        pose, _ = silhouette.fit(frame, tolerance, pose, colors, passes)
        silhouette = silhouette.at(pose)
    return pose, silhouette.observe(frame, tolerance, pose)


def _eye_of(model: ObjectModel, pose: Poses) -> Vectors:
    """From the model's centre to the camera, in the model's axes."""
    return -pose[:3, 3] @ pose[:3, :3] - model.centre
