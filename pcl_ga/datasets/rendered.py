"""Data sets of simulated views, from the whole models of objects."""

import zlib
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from pcl_ga.core.mesh import Mesh, is_default_color, sphere_directions
from pcl_ga.datasets.dataset import Dataset, View
from pcl_ga.errors import require_between
from pcl_ga.simulation.camera import random_view
from pcl_ga.simulation.conditions import Conditions, Rng

VIEWS, MAX_VIEWS = 72, 10_000  # of one object; 72 lie about 24° apart
# Each recording's range in metres, and whether its sensor is a stereo camera.
RECORDINGS = {"1": ((0.6, 0.8), False), "2": ((0.55, 0.95), True), "3": ((0.85, 1.15), False)}
FRINGE, FRINGED_SHARE = (2.5, 8), 0.4  # pixels; a stereo camera's views all have one
MAX_HEADROOM = 1.8  # scans' textures are often that much darker than a camera shows the object


def render_views(
    mesh: Mesh, object: str = "", category: str = "", *, views: int = VIEWS, seed: int = 0
) -> list[View]:
    """Views from all round, in three recordings. They follow from the mesh and the seed alone.

    Each recording covers the whole sphere, from directions of its own, and each view has its own
    light. `object` is the mesh's name unless given.
    """
    require_between("the number of views", views, 1, MAX_VIEWS)
    object = object or mesh.object
    rng = np.random.default_rng([seed, zlib.crc32(mesh.vertices.tobytes())])
    if mesh.has_color and is_default_color(mesh.with_vertex_colors().colors):
        mesh = Mesh(mesh.vertices, mesh.faces, name=mesh.name, unit=mesh.unit, files=mesh.files)
    directions, headroom, rendered = sphere_directions(views), _headroom(mesh), []
    for first, (recording, (distances, stereo)) in enumerate(RECORDINGS.items()):
        for frame, direction in enumerate(directions[first :: len(RECORDINGS)], start=1):
            conditions = _conditions(rng, stereo, rng.uniform(*distances), headroom)
            cloud, pose = random_view(mesh, rng, conditions, direction + rng.normal(0, 0.05, 3))
            cloud = replace(cloud, name=f"simulated {object}_{recording}_{frame}")
            rendered.append(View(cloud, object, category, recording, pose=pose, model=mesh))
    return rendered


def render_dataset(meshes: Iterable[Mesh], *, views: int = VIEWS, seed: int = 0) -> Dataset:
    """`views` simulated views of each mesh.

    >>> from pcl_ga.simulation.random_objects import random_object
    >>> render_dataset(map(random_object, range(2)), views=6).objects
    ['carton_1', 'can_2']
    """
    rendered = (view for mesh in meshes for view in render_views(mesh, views=views, seed=seed))
    return Dataset(rendered, name="simulated views of meshes")


def _headroom(mesh: Mesh) -> float:
    """The gain at which its brightest parts would turn white."""
    colors = mesh.with_vertex_colors().colors
    brightest = 255 if colors is None else np.percentile(colors.max(axis=1), 95)
    return float(np.clip(255 / max(brightest, 1), 1, MAX_HEADROOM))


def _conditions(rng: Rng, stereo: bool, distance: float, headroom: float) -> Conditions:
    drawn = Conditions.random(rng, stereo)
    gains = np.multiply(drawn.light.gains, headroom ** rng.uniform(0.3, 1.2))
    fringe = rng.uniform(*FRINGE) if stereo or rng.random() < FRINGED_SHARE else 0
    light, sensor = replace(drawn.light, gains=tuple(gains)), replace(drawn.sensor, fringe=fringe)
    return replace(drawn, light=light, sensor=sensor, distance=distance)
