"""Whole simulated camera frames, with the truth about them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcl_ga.core.camera import Camera
from pcl_ga.core.cloud import Cloud, Colors, Doubles
from pcl_ga.core.mesh import Mesh
from pcl_ga.core.transforms import Poses, inverse, transform_points
from pcl_ga.simulation.camera import Canvas
from pcl_ga.simulation.conditions import Conditions, Rng

FURNITURE = 1  # the label of all that is no object


@dataclass(frozen=True, eq=False)
class PlacedObject:
    name: str
    category: str
    label: int
    """Its value in the frame's `labels`"""
    pose: Poses
    """4 × 4, from the object's frame to the camera's"""
    visible: float
    """The share of its outline that is neither hidden nor outside the image"""
    model: Mesh


@dataclass(frozen=True, eq=False, repr=False)
class SimulatedFrame:
    color: Colors
    """(480, 640, 3)"""
    depth: NDArray[np.uint16]
    """(480, 640) millimetres; 0 is no reading"""
    labels: NDArray[np.int32]
    """(480, 640); 0 is no reading, 1 the table and other furniture, and 2 and up the objects"""
    objects: tuple[PlacedObject, ...]
    true_labels: NDArray[np.int32]
    """As `labels`, for a camera that reads every pixel exactly"""
    camera: Camera
    """Its pose is from the camera to the world, where z is up and the support is at z = 0"""
    box: Doubles | None = None
    """(2, 3): of a pile, the lowest and the highest corner of its bin's inside, in the world"""

    @cached_property
    def cloud(self) -> Cloud:
        """Organized, in the camera's axes; `labels.ravel()[cloud.source_index]` labels it."""
        metres = self.depth.astype(np.float32) / 1000
        return Cloud.from_depth(metres, self.color, self.camera.intrinsics, "a simulated frame")


class Frames(Sequence[SimulatedFrame]):
    """Each frame is rendered when it is asked for, and is the same every time."""

    def __init__(self, count: int, render: Callable[[int], SimulatedFrame]) -> None:
        self._numbers, self._render = range(count), render

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, index: Any) -> Any:
        chosen = self._numbers[index]
        if isinstance(chosen, range):
            return Frames(len(chosen), lambda place: self._render(chosen[place]))
        return self._render(chosen)


def photograph(
    furniture: Sequence[Mesh],
    objects: Sequence[tuple[Mesh, Poses]],
    camera: Camera,
    conditions: Conditions,
    rng: Rng,
    *,
    smooth: bool = True,
) -> SimulatedFrame:
    """The furniture is in the world's frame, and each object's pose takes it there.

    Without `smooth`, each face is shaded flat, and so a machined part keeps its edges.
    """
    to_camera, canvas = inverse(camera.pose), Canvas(camera.intrinsics, camera.shape)
    posed = [(mesh, to_camera @ pose) for mesh, pose in objects]
    # What is drawn behind something costs little, so the nearest things come first.
    for label, (mesh, pose) in enumerate(posed, FURNITURE + 1):
        canvas.draw(mesh, pose, label, smooth=smooth)
    for mesh in furniture:
        canvas.draw(mesh, to_camera, FURNITURE)
    seen = np.bincount(canvas.labels.ravel(), minlength=len(posed) + FURNITURE + 1)
    placed = []
    for label, (mesh, pose) in enumerate(posed, FURNITURE + 1):
        visible = min(1.0, float(seen[label]) / max(outline_area(mesh, pose, camera), 1))
        placed.append(PlacedObject(mesh.object, category_of(mesh), label, pose, visible, mesh))
    color, metres, labels = canvas.shoot(conditions.light, conditions.sensor, rng)
    depth = np.rint(1000 * metres).astype(np.uint16)
    return SimulatedFrame(color, depth, labels, tuple(placed), canvas.labels, camera)


def outline_area(mesh: Mesh, pose: Poses, camera: Camera) -> int:
    """In pixels, with those beyond the image's borders."""
    lens, size = camera.intrinsics, np.array(camera.shape[::-1])
    corners = transform_points(pose, mesh.extremes)
    corners[:, 2] = corners[:, 2].clip(min=1e-3)
    pixels = lens.project(corners)
    left, top = np.clip(pixels.min(axis=0) - 2, -size, 2 * size).astype(int)
    right, bottom = np.clip(pixels.max(axis=0) + 2, -size, 2 * size).astype(int) + 1
    window = lens.cropped(left, top)
    return int(np.count_nonzero(mesh.depth_image(pose, window, (bottom - top, right - left))))


def category_of(mesh: Mesh) -> str:
    """A name less the number at its end."""
    return mesh.object.rstrip("0123456789").removesuffix("_") or mesh.object
