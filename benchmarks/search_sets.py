"""The data sets that the presets are searched on, and that they and the search are tested on."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

import pcl_ga
from pcl_ga import Dataset, View
from pcl_ga.core.mesh import Mesh
from pcl_ga.datasets.rendered import render_dataset
from pcl_ga.io.meshes import read_mesh
from pcl_ga.simulation.camera import random_view
from pcl_ga.simulation.conditions import Conditions
from pcl_ga.simulation.random_objects import random_object
from pcl_ga.simulation.solids import tinted

PRESET_SEED, TEST_SEED = 11, 12


def kept_out(dataset: Dataset) -> list[str]:
    """The objects that the presets' search never sees: five real ones, and every fourth scan."""
    real = ["apple_2", "ball_1", "camera_1", "cell_phone_1", "lemon_1"]
    return real if real[0] in dataset.objects else dataset.objects[1::4]


def scans(data: Path, views: int = 36, seed: int = TEST_SEED) -> Dataset:
    meshes = map(read_mesh, sorted(data.glob("ycb/scans/*.glb")))
    return render_dataset(meshes, views=views, seed=seed)


def hots(data: Path) -> Dataset:
    """The views of the objects that both of its parts show."""
    views = pcl_ga.load_dataset(data / "hots")
    shared = {name for name, recordings in views.frames().items() if len(recordings) == 2}
    return Dataset((view for view in views if view.object in shared), "HOTS")


def tuw(data: Path) -> Dataset:
    return Dataset(
        replace(view, recording=recording)
        for part, recording in (("gallery", "train"), ("queries", "test"))
        for view in pcl_ga.load_dataset(data / "tuw" / part)
    )


def parts(count: int, seed: int) -> list[Mesh]:
    """Tools and gadgets of blocks and barrels, all grey."""
    made = (random_object(number, seed) for number in range(5 * count))
    chosen = (mesh for mesh in made if mesh.name.startswith(("tool", "gadget")))
    return [tinted(replace(mesh, uv=None, texture=None), (0.6, 0.6, 0.6)) for mesh in chosen]


def plain_colors() -> Dataset:
    return pcl_ga.simulate_dataset(24, frames=12, seed=TEST_SEED, plain=True)


def varied_objects(count: int, seed: int) -> Iterator[View]:
    """Random objects of half to full size. Each recording has its own sensor, range and light, and
    two thirds of the objects come with their pictures."""
    random = np.random.default_rng(seed)
    for number in range(count):
        mesh = random_object(number, seed)
        mesh = replace(mesh, vertices=mesh.vertices * np.float32(random.uniform(0.5, 1)))
        for recording in "123":
            usual, dimming = Conditions.random(random), random.uniform(0.5, 1.1)
            light = replace(usual.light, gains=tuple(dimming * np.array(usual.light.gains)))
            noise, fringe = usual.sensor.noise * random.uniform(0.5, 2), random.uniform(0, 4)
            sensor, distance = (
                replace(usual.sensor, noise=noise, fringe=fringe),
                random.uniform(0.5, 1.3),
            )
            conditions = Conditions(
                light, sensor, distance, random.uniform(450, 900), number % 3 > 0
            )
            for _ in range(4):
                side = random.normal((0, 0, 1), 0.8)
                yield View(random_view(mesh, random, conditions, side)[0], mesh.name, "", recording)


def for_presets(data: Path, *, color: bool = True) -> Dataset:
    """Real objects, scans and random objects; things of one colour; for `color`, things of one
    shape; and real clutter, which is in no recording."""
    real, scanned = pcl_ga.load_dataset(data / "objects20").every(2), scans(data, 18, PRESET_SEED)

    def named(prefix: str, views: Iterable[View]) -> list[View]:
        return [
            replace(view, object=f"{prefix} {view.object}", recording=min(view.recording, "3"))
            for view in views
        ]

    grey = render_dataset(parts(5 if color else 12, PRESET_SEED), views=18, seed=PRESET_SEED)
    views = named("real", (view for view in real if view.object not in kept_out(real)))
    views += named("scanned", (view for view in scanned if view.object not in kept_out(scanned)))
    views += named("scanned", grey)
    views += named("random", varied_objects(50, PRESET_SEED))
    if color:
        views += named("plain", pcl_ga.simulate_dataset(20, 3, seed=PRESET_SEED, plain=True))
    clutter = [view.load() for view in pcl_ga.list_clouds([data / "strangers"])]
    clutter += pieces_of(pcl_ga.list_clouds([data / "mosd"])[::4])
    views += [View(piece, "clutter", "clutter") for piece in clutter]
    return Dataset(views, "real and simulated views")


def pieces_of(frames: Iterable[View]) -> list[pcl_ga.Cloud]:
    found = (pcl_ga.segment(frame.load()).objects().values() for frame in frames)
    return [piece for pieces in found for piece in pieces if len(piece) >= 50]
