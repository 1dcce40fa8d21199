"""Simulated camera frames of solids on a table, with each point's true solid."""

import numpy as np

from pcl_ga.core.cloud import Cloud
from pcl_ga.simulation import camera
from pcl_ga.simulation.solids import BOX, ELLIPSOID, UPRIGHT_CYLINDER, Solid, Thing

TABLE = Solid(BOX, (0.3, 0.25, 0.01), (0, 0, -0.01))
WALL = Solid(BOX, (0.3, 0.01, 0.17), (0, 0.26, 0.17))


def box(x, y, half_size=(0.05, 0.04, 0.04), on=0.0):
    return Solid(BOX, half_size, (x, y, on + half_size[2]))


def can(x, y, radius=0.035, height=0.1, on=0.0):
    return Solid(UPRIGHT_CYLINDER, (radius, radius, height / 2), (x, y, on + height / 2))


def ball(x, y, radius=0.04, on=0.0):
    return Solid(ELLIPSOID, (radius,) * 3, (x, y, on + radius))


def frame(*solids, distance=0.85, elevation=45, tints=None):
    """An organized cloud, and for each of its points the number of its solid, from 1."""
    random = np.random.default_rng(0)
    pose = camera.looking_down(elevation, distance, 0.03) @ camera.standing(15)
    light = camera.Light.random(random, 0)
    size = camera.WIDTH * camera.HEIGHT
    depths, truth = np.full(size, np.inf), np.zeros(size, int)
    points, colors = np.zeros((size, 3), np.float32), np.zeros((size, 3), np.uint8)
    if tints is None:
        tints = 0.2 + 0.6 * np.unpackbits(np.arange(1, 8, dtype=np.uint8)[:, None], axis=1)[:, 5:]
    for number, (solid, tint) in enumerate(zip(solids, tints, strict=False), 1):
        thing = Thing("", "", (solid,), lambda _, tint=tint: np.reshape(tint, (3, 1)))
        seen = camera.photograph(thing, pose, light, random)
        nearer = seen.true_depths < depths[seen.pixels]
        pixels = seen.pixels[nearer]
        depths[pixels], truth[pixels] = seen.true_depths[nearer], number
        points[pixels] = camera.back_project(pixels, seen.millimetres[nearer])
        colors[pixels] = seen.colors[nearer]
    shape = (camera.HEIGHT, camera.WIDTH, 3)
    cloud = Cloud.from_arrays(points.reshape(shape), colors.reshape(shape))
    return cloud, truth[cloud.source_index]


def cluttered(**view):
    """The table, a box with a can on it, and a ball."""
    return frame(
        TABLE, box(-0.1, 0, (0.08, 0.07, 0.03)), can(-0.1, 0, on=0.06), ball(0.12, 0), **view
    )


def iou(first, second):
    return (first & second).sum() / (first | second).sum()


def awkward_clouds():
    random = np.random.default_rng(0)
    line = np.linspace(0, 1, 400)[:, None]
    sheet = np.dstack([*np.mgrid[:0.4:0.004, :0.4:0.004], np.ones((100, 100))]).reshape(-1, 3)
    shapes = {
        "one point": [[0, 0, 1]],
        "one point, repeated": [[0, 0, 1]] * 500,
        "two far points": [[0, 0, 1], [30, 0, 1]],
        "a line of sight": line * [0, 0, 1] + [0, 0, 0.5],
        "a perfect plane": sheet,
        "a plane through the sensor": sheet - [0.201, 0.201, 1],
        "a plane and an outlier": [*sheet, [0, 0, 45]],
        "dust": random.uniform(1, 3, (500, 3)),
        "a filled cube": random.uniform(1, 1.06, (3000, 3)),
    }
    return [Cloud.from_arrays(points, name=name) for name, points in shapes.items()]
