"""Simulated camera frames of solids on a table, with each point's true solid."""

import numpy as np

from pcl_ga.core.cloud import Cloud
from pcl_ga.simulation import camera, solids
from pcl_ga.simulation.conditions import DepthSensor, Light


def box(x, y, half_size=(0.05, 0.04, 0.04), on=0.0):
    return solids.moved(solids.box(half_size), (x, y, on + half_size[2]))


def can(x, y, radius=0.035, height=0.1, on=0.0):
    return solids.moved(solids.cylinder((radius, radius, height / 2)), (x, y, on + height / 2))


def ball(x, y, radius=0.04, on=0.0):
    return solids.moved(solids.superquadric((radius,) * 3), (x, y, on + radius))


TABLE = box(0, 0, (0.3, 0.25, 0.01), on=-0.02)
WALL = box(0, 0.26, (0.3, 0.01, 0.17))


def frame(*meshes, distance=0.85, elevation=45, tints=None, sensor=None):
    """An organized cloud, and for each of its points the number of its solid, from 1."""
    pose = camera.looking_down(elevation, distance, 0.03) @ camera.turned(15)
    if tints is None:
        tints = 0.2 + 0.6 * np.unpackbits(np.arange(1, 16, dtype=np.uint8)[:, None], axis=1)[:, 5:]
    canvas = camera.Canvas(camera.KINECT, camera.VGA)
    for number, (mesh, tint) in enumerate(zip(meshes, tints, strict=False), 1):
        canvas.draw(solids.tinted(mesh, tint), pose, number)
    shot = canvas.shoot(Light(), sensor or DepthSensor(), np.random.default_rng(0))
    cloud = Cloud.from_depth(shot.depth, shot.color, camera.KINECT, "the cloud")
    return cloud, shot.labels.ravel()[cloud.source_index]


def cluttered(**view):
    """The table, a box with a can on it, and a ball."""
    return frame(
        TABLE, box(-0.1, 0, (0.08, 0.07, 0.03)), can(-0.1, 0, on=0.06), ball(0.12, 0), **view
    )


def iou(first, second):
    return (first & second).sum() / (first | second).sum()


def assert_objects_are(found, truth, numbers, least_iou=0.9, others=0):
    assert len(found.objects()) <= len(numbers) + others
    for number in numbers:
        best = max(iou(found.object_labels == label, truth == number) for label in found.objects())
        assert best > least_iou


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
