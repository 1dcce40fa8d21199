"""Lays a model on a scene: point-to-plane ICP, from many poses at once."""

from typing import NamedTuple

import numpy as np

from pcl_ga._native import pose as native
from pcl_ga.core.cloud import Floats
from pcl_ga.core.transforms import Poses, Vectors
from pcl_ga.pose.frame import DepthImage
from pcl_ga.pose.model import ObjectModel
from pcl_ga.pose.surfels import distinct

COLOR_GAIN = 2.0  # a like colour multiplies votes and scores by up to 1 + this


class Schedule(NamedTuple):
    """One run of ICP. With no steps, it only measures."""

    points: int
    steps: int
    first_reach: float
    """The gap at which a pair loses its weight, in diameters; the tolerance at least"""
    last_reach: float
    shade_weight: float = 0.0
    """Tolerances of height that cost as much as one deviation of brightness"""


GLANCE = Schedule(24, 0, 0.14, 0.14)
ROUGH = Schedule(48, 4, 0.08, 0.03)
FINE = Schedule(200, 7, 0.05, 0.015, 0.3)
FINAL = Schedule(800, 8, 0.02, 0.01, 0.3)
TURNED = Schedule(160, 0, 0.05, 0.04, 0.3)
MEASURE = Schedule(600, 0, 0.01, 0.01, 0.3)
WIDE = Schedule(150, 10, 0.25, 0.05)


class Overlap(NamedTuple):
    """How each pose lies on the scene. The first five are shares of what faces the camera."""

    inliers: Floats
    """The sensor saw the model's surface"""
    clashing: Floats
    """It saw another surface at about that depth"""
    violating: Floats
    """It saw through the model"""
    occluded: Floats
    """It saw something well in front"""
    missing: Floats
    """It gave no reading"""
    misfit: Floats
    """The inliers' mean distance from the scene, in tolerances"""
    area: Floats
    """That the model covers in the image, over that of its surface"""
    continued: Floats
    """The share of the outline past which the scene's surface and colour simply go on"""
    color: Floats
    """The inliers' likeness, from 0 to 1"""
    pattern: Floats
    """The correlation of the two sides' colours, less their shading; near 0 if either is plain"""


class Aligned(NamedTuple):
    poses: Poses
    overlap: Overlap
    scores: Floats
    """Rough log-odds: which poses deserve more work"""


def align(
    model: ObjectModel,
    image: DepthImage,
    guesses: Poses,
    schedule: Schedule,
    information: Vectors | None = None,
) -> Aligned:
    """Only what faces the camera takes part. Brightness does too, as far as it already agrees.

    `information`, (N, 6, 6), gets how firmly the scene holds a small turn about the camera and a
    shift.
    """
    in_metres = schedule._asdict() | {
        "first_reach": schedule.first_reach * model.diameter,
        "last_reach": schedule.last_reach * model.diameter,
    }
    scene = image.pixels, image.pinhole, image.tolerance(model.diameter)
    poses, rows = native.align(
        model.surfels, model.spacing, *scene, in_metres, guesses, information
    )
    seen, gain = Overlap(*rows.T), color_gain(model, image)
    scores = 4.6 * seen.inliers - 2 * seen.violating - 4.3 * seen.misfit - 5.2 * seen.continued
    scores += 2 * seen.occluded
    if gain:
        scores += 5 * (seen.color - 0.45 + seen.pattern)
    return Aligned(poses, seen, np.where(seen.inliers > 0.15, scores, -np.inf))


def best_aligned(model: ObjectModel, image: DepthImage, guesses: Poses, count: int) -> Poses:
    """Up to so many different poses, best first. Each round spends more on fewer."""
    for schedule, kept in ((ROUGH, 3 * count), (FINE, count)):
        if len(guesses):
            poses, _, scores = align(model, image, guesses, schedule)
            poses = poses[np.argsort(-scores, kind="stable")]
            guesses = poses[distinct(poses, model.surfels, model.diameter, kept)]
    return guesses


def plausible_turns(
    model: ObjectModel, image: DepthImage, pose: Poses, steps: int = 0
) -> tuple[Poses, Floats]:
    """Those of the model's turns from that pose which its points can't rule out, best first, and
    the logarithm of each one's chance over the best one's."""
    turns = model.turns if shows_print(model, image) else model.shape_turns[0]
    poses, seen, _ = align(model, image, pose @ turns, TURNED._replace(steps=steps))
    scores = (
        6 * (seen.inliers + seen.missing + seen.area)
        - 12 * seen.violating
        - (12 if steps else 18) * seen.misfit
    )
    scores += (14 * seen.color + 10 * seen.pattern) * bool(color_gain(model, image))
    if part := model.telling_part:  # such as a handle, which is too small to count among the rest
        own = align(part, image, poses, TURNED._replace(points=64)).overlap
        scores += 16 * own.area * (own.inliers - own.violating)
    scores = np.nan_to_num(scores - scores.max())
    order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > -6)]
    return poses[order], scores[order]


def shows_print(model: ObjectModel, image: DepthImage) -> bool:
    """Whether colour may tell its symmetric poses apart."""
    return bool(color_gain(model, image)) and not model.is_painted


def color_gain(model: ObjectModel, image: DepthImage) -> float:
    return COLOR_GAIN * (model.shows_color and image.has_color)
