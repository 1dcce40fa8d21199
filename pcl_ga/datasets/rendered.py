"""Data sets of simulated views, from the whole models of objects."""

from __future__ import annotations

import zlib
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from pcl_ga.core.mesh import Mesh, sphere_directions
from pcl_ga.datasets.dataset import Dataset, View
from pcl_ga.errors import require_between
from pcl_ga.simulation.camera import random_view
from pcl_ga.simulation.conditions import Conditions

VIEWS, MAX_VIEWS = 72, 10_000  # of one object; 72 lie about 24° apart
# Each recording's range in metres, and whether its sensor is a stereo camera.
RECORDINGS = {"1": ((0.6, 0.8), False), "2": ((0.55, 0.95), True), "3": ((0.85, 1.15), False)}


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
    directions, rendered = sphere_directions(views), []
    for first, (recording, (distances, stereo)) in enumerate(RECORDINGS.items()):
        for frame, direction in enumerate(directions[first :: len(RECORDINGS)], start=1):
            conditions = replace(Conditions.random(rng, stereo), distance=rng.uniform(*distances))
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
