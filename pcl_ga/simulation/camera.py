"""A simulated Kinect: x is right, y is down and z is depth. Vectors are columns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcl_ga.core.cloud import Colors, Floats, Indices
from pcl_ga.simulation.solids import Thing

WIDTH, HEIGHT, FOCAL_LENGTH = 640, 480, 570.3
CENTRE = np.array([[320], [240]], np.float32)
INVERSE_DEPTH_STEP = 2.85e-3  # per metre: a Kinect's depths lie 1.4 mm apart at 0.7 m
INVERSE_DEPTH_NOISE = 1.6e-3
COLOR_NOISE = 3.0  # of 255
GRAZING_COSINE = 0.17  # beyond 80°, a surface returns too little of the projected pattern
AMBIENT = 0.55

Pose = NDArray[np.float64]


@dataclass(frozen=True)
class Light:
    direction: Floats
    """The unit vector to the lamp, in the camera's axes"""
    gains: Floats
    """Exposure times white balance, for red, green and blue"""

    @classmethod
    def random(cls, rng: np.random.Generator, color_cast: float) -> Light:
        direction = rng.normal((0, -0.7, -0.8), 0.3)
        gains = np.exp(rng.normal(0, 0.1) + rng.normal(0, color_cast, 3))
        return cls(
            (direction / np.linalg.norm(direction)).astype(np.float32), gains.astype(np.float32)
        )


class Readings(NamedTuple):
    """What the camera sees of one thing."""

    pixels: Indices
    """Flat, in the whole frame"""
    true_depths: Floats
    millimetres: NDArray[np.uint16]
    """0 where the surface gave no reading"""
    colors: Colors


def looking_down(elevation: float, distance: float, height: float) -> Pose:
    """From table to camera, for a camera aimed at a spot `height` above the table's origin."""
    sine, cosine = np.sin(np.radians(elevation)), np.cos(np.radians(elevation))
    pose = np.eye(4)
    pose[:3, :3] = [[1, 0, 0], [0, -sine, -cosine], [0, cosine, -sine]]
    pose[:3, 3] = (0, 0, distance) - height * pose[:3, 2]
    return pose


def standing(turn: float, x: float = 0, y: float = 0) -> Pose:
    """From thing to table, for a thing at (x, y), turned by so many degrees."""
    sine, cosine = np.sin(np.radians(turn)), np.cos(np.radians(turn))
    return np.array([[cosine, -sine, 0, x], [sine, cosine, 0, y], [0, 0, 1, 0], [0, 0, 0, 1]])


def photograph(thing: Thing, pose: Pose, light: Light, rng: np.random.Generator) -> Readings:
    """Cast rays at a thing that lies wholly in front of the camera; `pose` takes it there."""
    rotation, position = pose[:3, :3].astype(np.float32), pose[:3, 3:].astype(np.float32)
    corners = np.hstack([solid.corners for solid in thing.solids])
    pixels = _pixels_around(rotation @ corners + position)
    origin, rays = -rotation.T @ position, rotation.T @ _rays(pixels)

    by_solid = np.array([solid.depths(origin, rays) for solid in thing.solids])
    depths = by_solid.min(axis=0)
    seen = np.flatnonzero(np.isfinite(depths))
    rays, depths = rays.take(seen, axis=1), depths[seen]
    points = origin + rays * depths
    normals = np.empty_like(points)
    for solid, solid_depths in zip(thing.solids, by_solid, strict=True):
        on_it = np.flatnonzero(solid_depths[seen] == depths)
        normals[:, on_it] = solid.normals(points.take(on_it, axis=1))

    noise = rng.standard_normal((4, len(seen)), np.float32)
    lit = AMBIENT + (1 - AMBIENT) * np.maximum(light.direction @ rotation @ normals, 0)
    colors = 255 * thing.paint(points) * lit * light.gains[:, None] + COLOR_NOISE * noise[:3]
    steps = np.rint((1 / depths + INVERSE_DEPTH_NOISE * noise[3]) / INVERSE_DEPTH_STEP)
    facing = -(normals * rays).sum(axis=0) > GRAZING_COSINE
    millimetres = np.rint(1000 / (steps * INVERSE_DEPTH_STEP)) * facing
    return Readings(
        pixels[seen],
        depths,
        millimetres.astype(np.uint16),
        np.rint(colors.clip(0, 255)).astype(np.uint8).T,
    )


def back_project(pixels: Indices, millimetres: NDArray[np.uint16]) -> Floats:
    """(N, 3) points; those with no reading lie at the sensor, where a Cloud drops them."""
    return (_rays(pixels) * (millimetres / 1000)).astype(np.float32).T


def _rays(pixels: Indices) -> Floats:
    rays = np.ones((3, len(pixels)), np.float32)
    rays[1], rays[0] = np.divmod(pixels, WIDTH)
    rays[:2] = (rays[:2] - CENTRE) / FOCAL_LENGTH
    return rays


def _pixels_around(points: Floats) -> Indices:
    columns, rows = (
        np.arange(max(0, int(along.min())), min(size, int(along.max()) + 1), dtype=np.int32)
        for along, size in zip(
            FOCAL_LENGTH * points[:2] / points[2] + CENTRE, (WIDTH, HEIGHT), strict=True
        )
    )
    return (rows[:, None] * WIDTH + columns).ravel()
