"""Simulated turntable recordings and tabletop frames, for trying everything without a download."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pcl_ga.core.cloud import Cloud, Colors
from pcl_ga.datasets.dataset import Dataset, View
from pcl_ga.errors import require_between
from pcl_ga.io.intrinsics import KINECT
from pcl_ga.simulation import camera, catalogue
from pcl_ga.simulation.solids import Thing

MAX_OBJECTS, MAX_VIEWS, MAX_SEED = 1000, 30_000, 2**63
TURNTABLE_DISTANCE, TABLE_DISTANCE, AIM_HEIGHT = 0.7, 0.75, 0.04
COLOR_CAST = 0.04  # the deviation of each channel's log gain between recordings
MAX_ON_TABLE, SPACING = 7, 0.16
NO_READING, TABLE = 0, 1


@dataclass(frozen=True, eq=False)
class PlacedObject:
    name: str
    category: str
    label: int
    """Its value in the frame's `labels`"""
    pose: camera.Pose
    """4 × 4, from the object (z up, its base at the origin) to the camera"""


@dataclass(frozen=True, eq=False, repr=False)
class SimulatedFrame:
    color: Colors
    """(480, 640, 3)"""
    depth: NDArray[np.uint16]
    """(480, 640) millimetres; 0 is no reading"""
    labels: NDArray[np.int32]
    """(480, 640); 0 is no reading, 1 the table, and 2 and up the objects"""
    cloud: Cloud
    """Organized; `labels.ravel()[cloud.source_index]` labels its points"""
    objects: tuple[PlacedObject, ...]


def simulate_dataset(
    objects: int = 12, frames: int = 12, recordings: int = 3, *, seed: int = 0, plain: bool = False
) -> Dataset:
    """Textured objects on a turntable, recorded from 30° up to 60° under changing light.

    With `plain`, the objects differ only in plain colour, and the white balance is steady.

    >>> len(simulate_dataset(objects=2, frames=4).views)
    24
    """
    require_between("the number of simulated objects", objects, 1, MAX_OBJECTS)
    require_between("the number of frames", frames, 1, MAX_VIEWS)
    require_between("the number of recordings", recordings, 1, MAX_VIEWS)
    require_between("objects × frames × recordings", objects * frames * recordings, 1, MAX_VIEWS)
    require_between("the seed", seed, 0, MAX_SEED)
    make_thing = catalogue.plain_thing if plain else catalogue.textured_thing
    views: list[View] = []
    for number in range(objects):
        thing = make_thing(number, seed)
        for recording, elevation in enumerate(np.linspace(30, 60, recordings), start=1):
            rng = np.random.default_rng([seed, 3, number, recording])
            light = camera.Light.random(rng, 0 if plain else COLOR_CAST)
            views += _record(thing, str(recording), elevation, frames, light, rng)
    return Dataset(views, name="simulated plain objects" if plain else "simulated objects")


def simulate_frame(
    objects: Sequence[int] = (0, 3, 6, 9),
    *,
    elevation: float = 45,
    turn: float = 0,
    seed: int = 0,
    noise_seed: int = 0,
) -> SimulatedFrame:
    """A whole camera frame of the objects with these numbers in `simulate_dataset(seed=seed)`.

    One object stands in the middle of a table, and several in a ring. `turn` turns them about
    the middle, in degrees. `noise_seed` picks the light and the sensor's noise.

    >>> [placed.name for placed in simulate_frame([0, 4]).objects]
    ['can_1', 'fruit_2']
    """
    require_between("the number of objects on the table", len(objects), 0, MAX_ON_TABLE)
    require_between("the elevation", elevation, 15, 90)
    require_between("the turn", turn, -1e6, 1e6)
    require_between("the seed", seed, 0, MAX_SEED)
    require_between("the noise seed", noise_seed, 0, MAX_SEED)
    for number in objects:
        require_between("an object's number", number, 0, MAX_OBJECTS - 1)

    table_pose = camera.looking_down(elevation, TABLE_DISTANCE, AIM_HEIGHT)
    things = [catalogue.textured_thing(number, seed) for number in objects]
    poses = [table_pose @ camera.standing(turn) @ place for place in _ring(len(things))]
    placed = tuple(
        PlacedObject(thing.name, thing.category, label, pose)
        for label, (thing, pose) in enumerate(zip(things, poses, strict=True), start=TABLE + 1)
    )
    rng = np.random.default_rng([seed, 4, noise_seed])
    return _compose([catalogue.table(), *things], [table_pose, *poses], placed, rng)


def _record(
    thing: Thing,
    recording: str,
    elevation: float,
    frames: int,
    light: camera.Light,
    rng: np.random.Generator,
) -> Iterator[View]:
    table_pose = camera.looking_down(elevation, TURNTABLE_DISTANCE, AIM_HEIGHT)
    first_turn = rng.uniform(0, 360)
    for frame in range(frames):
        pose = table_pose @ camera.standing(first_turn + 360 * frame / frames)
        seen = camera.photograph(thing, pose, light, rng)
        read = seen.millimetres > 0
        points = camera.back_project(seen.pixels[read], seen.millimetres[read])
        name = f"simulated {thing.name}_{recording}_{frame + 1}"
        cloud = Cloud.from_arrays(points, seen.colors[read], name=name)
        yield View(cloud, thing.name, thing.category, recording)


def _ring(count: int) -> list[camera.Pose]:
    radius = SPACING / (2 * np.sin(np.pi / count)) if count > 1 else 0
    turns = np.linspace(0, 360, count, endpoint=False)
    return [camera.standing(turn) @ camera.standing(0, x=radius) for turn in turns]


def _compose(
    things: list[Thing],
    poses: list[camera.Pose],
    placed: tuple[PlacedObject, ...],
    rng: np.random.Generator,
) -> SimulatedFrame:
    """Photograph each thing, and keep the nearest at each pixel."""
    light = camera.Light.random(rng, COLOR_CAST)
    shape, size = (camera.HEIGHT, camera.WIDTH), camera.HEIGHT * camera.WIDTH
    nearest = np.full(size, np.inf, np.float32)
    color = np.full((size, 3), 40, np.uint8)
    depth, labels = np.zeros(size, np.uint16), np.zeros(size, np.int32)
    for label, (thing, pose) in enumerate(zip(things, poses, strict=True), start=TABLE):
        seen = camera.photograph(thing, pose, light, rng)
        front = seen.true_depths < nearest[seen.pixels]
        pixels = seen.pixels[front]
        nearest[pixels], labels[pixels] = seen.true_depths[front], label
        color[pixels], depth[pixels] = seen.colors[front], seen.millimetres[front]
    labels[depth == 0] = NO_READING

    image = color.reshape(*shape, 3)
    cloud = Cloud.from_depth(depth.reshape(shape) / 1000, image, KINECT, "a simulated frame")
    return SimulatedFrame(image, depth.reshape(shape), labels.reshape(shape), cloud, placed)
