"""Meshes whose symmetries are known, and frames of them with their true poses."""

import numpy as np

from pcl_ga.core.cloud import Cloud
from pcl_ga.core.mesh import merged
from pcl_ga.core.transforms import inverse, rotation_degrees, transform_points
from pcl_ga.simulation import camera, solids
from pcl_ga.simulation.conditions import Conditions

EYE = camera.looking_down(40, 0.7, 0.04)


def standing(mesh):
    return solids.moved(mesh, (0, 0, -mesh.bounds[0, 2]))


def blotched(mesh):
    x, y, z = mesh.vertices.T
    shades = np.clip(0.5 + 0.2 * np.sin(130 * x + 60 * z) + 3 * y, 0, 1)
    return solids.tinted(mesh, np.outer(shades, (1, 0.8, 0.4)))


STEPS = merged(
    [
        solids.moved(solids.box((0.07, 0.04, 0.02)), (0, 0, 0.02)),
        solids.moved(solids.box((0.02, 0.03, 0.025)), (0.04, 0, 0.06)),
        solids.moved(solids.superquadric((0.025, 0.025, 0.025)), (-0.035, 0.01, 0.045)),
    ]
)
BOX = standing(solids.box((0.045, 0.03, 0.07), steps=24))
CAN = standing(solids.cylinder((0.04, 0.04, 0.06), steps=24))
BALL = standing(solids.superquadric((0.04, 0.04, 0.04)))
ROD = standing(solids.moved(solids.cylinder((0.025, 0.025, 0.09)), turn=(np.pi / 2, 0, 0)))
TABLE = solids.moved(solids.box((0.45, 0.35, 0.01)), (0, 0, -0.01))


def view(mesh, turn, seed=0):
    """A view from a turntable, and the object's pose in it."""
    pose = EYE @ camera.turned(turn)
    return camera.render_view(mesh, pose, Conditions(), np.random.default_rng(seed)), pose


def on_table(*placed, eye=EYE, seed=0):
    """A frame of (mesh, degrees, x, y) tuples, and each one's pose in it."""
    canvas, conditions = camera.Canvas(camera.KINECT, camera.VGA), Conditions()
    poses = [eye @ camera.turned(*place) for _, *place in placed]
    canvas.draw(TABLE, eye)
    for (mesh, *_), pose in zip(placed, poses, strict=True):
        canvas.draw(mesh, pose)
    shot = canvas.shoot(conditions.light, conditions.sensor, np.random.default_rng(seed))
    return Cloud.from_depth(shot.depth, shot.color, camera.KINECT, "the frame"), poses


def is_near(pose, truth, centre, degrees=3, metres=0.003):
    shift = transform_points(pose, centre[None]) - transform_points(truth, centre[None])
    return rotation_degrees(pose @ inverse(truth)) < degrees and np.linalg.norm(shift) < metres
