"""A simulated colour and depth camera: x is right, y is down and z is ahead."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pcl_ga._native import render as native
from pcl_ga.core.camera import Camera, Intrinsics
from pcl_ga.core.cloud import Cloud, Colors, Floats, as_floats
from pcl_ga.core.mesh import Mesh, looking_at, pinhole
from pcl_ga.core.transforms import (
    Poses,
    Vectors,
    pose_from,
    rotations_from_vectors,
    transform_points,
)
from pcl_ga.errors import InputError
from pcl_ga.simulation.conditions import Conditions, DepthSensor, Light, Rng

KINECT, VGA = Intrinsics(570.3, 570.3, 320, 240), (480, 640)
WIDEST_VIEW = 150  # pixels across one object; descriptors thin away any more
WIDEST_FRINGE = 0.1  # of the root of its area; a small object with more would not be cut out
MARGIN = 4  # pixels around it, for blur and wandering outlines


class Shot(NamedTuple):
    color: Colors
    depth: Floats
    """Whole millimetres, in metres; 0 is no reading"""
    labels: NDArray[np.int32]
    """Of the surface that each reading is from; 0 is no reading"""


class Canvas:
    """What an ideal camera sees of the meshes drawn so far."""

    def __init__(
        self, intrinsics: Intrinsics, shape: tuple[int, int], backdrop: ArrayLike = 70
    ) -> None:
        self._camera = pinhole(intrinsics, shape)
        self.depth, self.labels = np.zeros(shape, np.float32), np.zeros(shape, np.int32)
        self.albedo = np.full((*shape, 3), backdrop, np.uint8)
        self.normals = np.zeros((*shape, 3), np.float32)
        self._layers = self.depth, self.normals, self.albedo, self.labels

    def draw(self, mesh: Mesh, pose: Poses, label: int = 1, *, smooth: bool = True) -> int:
        """Returns how many pixels the mesh covers, hidden or not. A plain mesh is white."""
        paint = mesh.vertex_normals if smooth else None, mesh.colors, mesh.uv, mesh.texture
        place = as_floats(pose).reshape(4, 4)
        return native.draw(
            mesh.vertices, mesh.faces, *paint, place, self._camera, label, self._layers
        )

    def shoot(self, light: Light, sensor: DepthSensor, rng: Rng) -> Shot:
        """What a real camera would make of it."""
        seed = int(rng.integers(2**32))
        return Shot(*native.sense(self._layers, self._camera, vars(light), vars(sensor), seed))


def render_view(mesh: Mesh, pose: Poses, conditions: Conditions, rng: Rng) -> Cloud:
    """A camera's view of one object, already cut out. `pose` takes the mesh to the camera."""
    return render_together([(mesh, pose)], conditions, rng)


def render_together(placed: list[tuple[Mesh, Poses]], conditions: Conditions, rng: Rng) -> Cloud:
    """One view of several meshes, which lie wholly ahead of the camera."""
    name = f"a view of {placed[0][0].name}"
    outline = np.vstack([transform_points(pose, mesh.extremes) for mesh, pose in placed])
    if not outline[:, 2].min() > 0.01:
        raise InputError(f"{name}: the pose must put all of it ahead of the camera, along z")
    slopes = outline[:, :2] / outline[:, 2:]
    low, span = slopes.min(axis=0), np.ptp(slopes, axis=0)
    focal = max(min(conditions.focal_length, WIDEST_VIEW / max(span.max(), 1e-6)), 2)
    fringe = conditions.sensor.fringe * focal / conditions.focal_length
    margin = MARGIN + int(fringe)
    lens = Intrinsics(focal, focal, *(margin - np.floor(focal * low)))
    width, height = (focal * span).astype(int) + 2 * margin + 2
    canvas = Canvas(lens, (height, width), rng.uniform(30, 210) * rng.uniform(0.85, 1.15, 3))
    area = sum(canvas.draw(mesh, pose) for mesh, pose in placed)
    sensor = replace(conditions.sensor, fringe=min(fringe, WIDEST_FRINGE * area**0.5))
    shot = canvas.shoot(conditions.light, sensor, rng)
    pixels = np.flatnonzero(shot.depth)
    points = lens.back_project(shot.depth).reshape(-1, 3).take(pixels, axis=0)
    has_color = any(mesh.has_color for mesh, _ in placed)
    colors = shot.color.reshape(-1, 3).take(pixels, axis=0) if has_color else None
    view = Cloud(points, colors, source_shape=(len(points),), name=name)
    if not (conditions.keeps_picture and has_color):
        return view
    mask = np.pad((canvas.labels > 0) | (shot.depth > 0), MARGIN)
    picture = np.pad(shot.color, ((MARGIN,) * 2, (MARGIN,) * 2, (0, 0)), "edge")
    camera = Camera(lens.cropped(-MARGIN, -MARGIN), mask.shape)
    return replace(view.pictured(camera, picture), mask=mask)


def random_view(
    mesh: Mesh,
    rng: Rng,
    conditions: Conditions | None = None,
    direction: Vectors | None = None,
) -> tuple[Cloud, Poses]:
    """A view with its pose, from `direction` in the mesh's frame. What is not given is drawn.

    Where the sensor sees next to nothing, as of a blade on edge, the camera moves.
    """
    conditions = conditions or Conditions.random(rng)
    side = rng.normal(size=3) if direction is None else direction
    for attempt in range(1, 9):
        pose = looking_at(mesh.centre, side, max(conditions.distance, 3 * mesh.radius))
        pose = turned(rng.uniform(0, 360)) @ pose
        pose[:2, 3] += rng.normal(0, 0.08 * conditions.distance, 2)
        cloud = render_view(mesh, pose, conditions, rng)
        if len(cloud) >= 60:
            return cloud, pose
        side = side + rng.normal(0, 0.1 * attempt, 3)
        conditions = replace(conditions, distance=0.75 * conditions.distance)
    raise InputError(f"{mesh.name} is too small or thin for a depth camera; check `unit=`")


def looking_down(elevation: float, distance: float, height: float = 0) -> Poses:
    """From table to camera, for a camera aimed at a spot `height` above the table's origin."""
    angle = np.radians(elevation)
    return looking_at([0, 0, height], np.array([0, -np.cos(angle), np.sin(angle)]), distance)


def turned(degrees: float, x: float = 0, y: float = 0, z: float = 0) -> Poses:
    """A turn about z, and then a shift."""
    return pose_from(rotations_from_vectors(np.array([0, 0, np.radians(degrees)])), (x, y, z))
