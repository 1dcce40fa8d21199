"""Lays a model on a scene: point-to-plane ICP, from many poses at once."""

from __future__ import annotations

from typing import NamedTuple

from pcl_ga._native import pose as native
from pcl_ga.core.cloud import Floats
from pcl_ga.core.transforms import Poses, Vectors
from pcl_ga.pose.depth_image import DepthImage
from pcl_ga.pose.model import ObjectModel
from pcl_ga.pose.settings import VOTING, Schedule


class Aligned(NamedTuple):
    poses: Poses
    scores: Floats
    """Rough, to choose which poses of one model deserve more work"""
    information: Vectors
    """(N, 6, 6): how firmly the scene holds a small turn about the camera, and a shift"""


def align(
    model: ObjectModel, image: DepthImage, guesses: Poses, schedule: Schedule, threads: int = 1
) -> Aligned:
    """Only what faces the camera takes part. Brightness does too, as far as it already agrees."""
    in_metres = vars(schedule) | {
        "first_reach": schedule.first_reach * model.diameter,
        "last_reach": schedule.last_reach * model.diameter,
        "color_gain": color_gain(model, image),
    }
    scene = image.pixels, image.lens, image.tolerance(model.diameter)
    return Aligned(*native.align(model.surfels, model.spacing, *scene, in_metres, guesses, threads))


def color_gain(model: ObjectModel, image: DepthImage) -> float:
    return VOTING.color_gain * (model.has_color and image.cloud.colors is not None)
