"""How far off a pose may be."""

import numpy as np

from pcl_ga.core.transforms import Poses, Vectors
from pcl_ga.detection.turns import SAME_POSE
from pcl_ga.pose.alignment import FINAL, align
from pcl_ga.pose.frame import Frame
from pcl_ga.pose.model import ObjectModel
from pcl_ga.pose.symmetry import STEPS

PROBE = FINAL._replace(points=256, steps=1, first_reach=FINAL.last_reach)
# A sensor's errors are alike over much of an object, so more points don't average them away.
ALONG_NORMALS = 0.35  # of the residual
SHIFT, TURN = 2.2, 0.35  # residuals, at the rim: the bias of sensor and model, which no fit shows
FALSE_HOLD = 0.006  # the share of the information that noisy normals give a free motion
LOOSEST = 0.1  # diameters by which a pose may slide where nothing holds it


def covariance(
    model: ObjectModel, frame: Frame, pose: Poses, *, is_ambiguous: bool = False
) -> Vectors:
    """Of a `pose` to the camera, as `Detection.covariance` states it."""
    image, information = frame.image(model.diameter), np.zeros((1, 6, 6))
    seen = align(model, image, pose[None], PROBE, information).overlap
    residual = max(float(seen.misfit[0]), 0.1) * image.slack(model.diameter, model.centres(pose)[2])
    return covariance_of_fit(model, pose, information[0], residual, frame.camera.pose, is_ambiguous)


def covariance_of_fit(
    model: ObjectModel,
    pose: Poses,
    information: Vectors,
    residual: float,
    camera_pose: Poses,
    is_ambiguous: bool,
) -> Vectors:
    """The inverse of ICP's `information` matrix gives its shape, and the `residual` its size."""
    centre, radius = model.centres(pose), model.diameter / 2

    # Here a motion is a shift of the object's centre and a turn about it, in metres at its rim.
    lengths = np.repeat([1, radius], 3)
    about_camera = np.roll(_carried(-centre), 3, axis=0) / lengths
    firmness = about_camera.T @ information @ about_camera
    holds, motions = np.linalg.eigh(firmness / max(np.trace(firmness[:3, :3]), 1))
    holds = np.maximum(holds - FALSE_HOLD, 0) / (ALONG_NORMALS * residual) ** 2
    spread = motions / (holds + (LOOSEST * model.diameter) ** -2) @ motions.T
    spread += np.diag(np.repeat([SHIFT, TURN], 3) * residual) ** 2
    spread /= np.outer(lengths, lengths)

    to_origin = _carried(pose[:3, 3] - centre)
    spread = to_origin @ spread @ to_origin.T
    # Any turn about a round axis is as likely. A thin rod's moves too little to be called open.
    if len(model.symmetry.axes) and (
        is_ambiguous or not model.are_apart(model.symmetry.near[:STEPS], np.eye(4), SAME_POSE).any()
    ):
        rolls = _carried(-pose[:3, :3] @ model.symmetry.centre)[:, 3:] @ pose[:3, :3]
        rolls = rolls @ model.symmetry.axes.T
        spread += np.pi**2 / 3 * rolls @ rolls.T
    to_scene = np.zeros((6, 6))
    to_scene[:3, :3] = to_scene[3:, 3:] = camera_pose[:3, :3]
    spread = to_scene @ spread @ to_scene.T
    return (spread + spread.T) / 2


def _carried(lever: Vectors) -> Vectors:
    """From the shift and turn at one point of a body to those at the end of that `lever`."""
    x, y, z = lever
    matrix = np.eye(6)
    matrix[:3, 3:] = [[0, z, -y], [-z, 0, x], [y, -x, 0]]
    return matrix
