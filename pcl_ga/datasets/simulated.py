"""Simulated turntable recordings and tabletop frames, for trying everything without a download."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from pcl_ga.core.camera import Camera
from pcl_ga.core.mesh import Mesh
from pcl_ga.core.transforms import Poses, inverse
from pcl_ga.datasets.dataset import Dataset, View
from pcl_ga.errors import require_between
from pcl_ga.simulation import camera, catalogue
from pcl_ga.simulation.conditions import Conditions, Light, Rng, random_lamp
from pcl_ga.simulation.frames import SimulatedFrame, category_of, photograph

MAX_OBJECTS, MAX_VIEWS, MAX_SEED = 1000, 30_000, 2**63
TURNTABLE_DISTANCE, TABLE_DISTANCE, AIM_HEIGHT = 0.7, 0.75, 0.04
COLOR_CAST = 0.04  # the deviation of each channel's log gain between recordings
MAX_ON_TABLE, SPACING = 7, 0.16


def simulate_dataset(
    objects: int = 12, frames: int = 12, recordings: int = 3, *, seed: int = 0, plain: bool = False
) -> Dataset:
    """Textured objects on a turntable, recorded from 30° up to 60° under changing light.

    Each of the `objects` has so many `recordings` of so many `frames`; `seed` picks the objects.
    With `plain`, the objects differ only in plain colour, and the white balance is steady.

    >>> len(simulate_dataset(objects=2, frames=4).views)
    24
    """
    require_between("the number of simulated objects", objects, 1, MAX_OBJECTS)
    require_between("the number of frames", frames, 1, MAX_VIEWS)
    require_between("the number of recordings", recordings, 1, MAX_VIEWS)
    require_between("objects × frames × recordings", objects * frames * recordings, 1, MAX_VIEWS)
    require_between("the seed", seed, 0, MAX_SEED)
    make = catalogue.plain_object if plain else catalogue.textured_object
    views: list[View] = []
    for number in range(objects):
        mesh = make(number, seed)
        for recording, elevation in enumerate(np.linspace(30, 60, recordings), start=1):
            rng = np.random.default_rng([seed, 3, number, recording])
            light = _light(rng, 0 if plain else COLOR_CAST)
            views += _record(mesh, str(recording), elevation, frames, light, rng)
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
    the middle, in degrees. The camera looks down from `elevation` degrees. `noise_seed` picks the
    light and the sensor's noise.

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

    pose = inverse(camera.looking_down(elevation, TABLE_DISTANCE, AIM_HEIGHT))
    placed = [
        (catalogue.textured_object(number, seed), camera.turned(turn) @ place)
        for number, place in zip(objects, _ring(len(objects)), strict=True)
    ]
    rng = np.random.default_rng([seed, 4, noise_seed])
    kinect = Camera(camera.KINECT, camera.VGA, pose)
    conditions = Conditions(_light(rng, COLOR_CAST))
    return photograph([catalogue.table()], placed, kinect, conditions, rng)


def _light(rng: Rng, color_cast: float) -> Light:
    lamp = random_lamp(rng, 0.3)
    return Light(lamp, tuple(np.exp(rng.normal(0, 0.1) + rng.normal(0, color_cast, 3)).tolist()))


def _record(
    mesh: Mesh, recording: str, elevation: float, frames: int, light: Light, rng: Rng
) -> Iterator[View]:
    table_pose = camera.looking_down(elevation, TURNTABLE_DISTANCE, AIM_HEIGHT)
    first_turn = rng.uniform(0, 360)
    for frame in range(frames):
        pose = table_pose @ camera.turned(first_turn + 360 * frame / frames)
        cloud = camera.render_view(mesh, pose, Conditions(light), rng)
        cloud = replace(cloud, name=f"simulated {mesh.name}_{recording}_{frame + 1}")
        yield View(cloud, mesh.name, category_of(mesh), recording)


def _ring(count: int) -> list[Poses]:
    radius = SPACING / (2 * np.sin(np.pi / count)) if count > 1 else 0
    turns = np.linspace(0, 360, count, endpoint=False)
    return [camera.turned(turn) @ camera.turned(0, x=radius) for turn in turns]
