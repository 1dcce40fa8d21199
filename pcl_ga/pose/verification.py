"""Whether a pose is right, by what the sensor should and should not have seen."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pcl_ga._native import pose as native
from pcl_ga.core.cloud import Indices
from pcl_ga.core.transforms import Poses
from pcl_ga.core.voxels import Mask
from pcl_ga.pose.depth_image import DepthImage
from pcl_ga.pose.model import ObjectModel

MAX_SHARED = 0.3  # of its pixels, that a pose may share with better ones


class Evidence(NamedTuple):
    """From drawing the model into the image. The first ten count pixels."""

    agreeing: float
    """The sensor saw the model's surface"""
    clashing: float
    """It saw another surface at about that depth"""
    pierced: float
    """It saw through the model"""
    hidden: float
    """It saw something well in front"""
    blank: float
    """It gave no reading"""
    outside: float
    """Out of the image"""
    rim: float
    """Pixels on the model's outline"""
    outline: float
    """Those of them that agree"""
    continued: float
    """Those past which the scene's surface simply goes on, as round a small box on a large one"""
    detached: float
    """Those past which it falls away"""
    misfit: float
    """The mean height of the scene over the agreeing surface, in tolerances"""
    relief: float
    """How much the agreeing normals spread: 0 for a plane"""
    pattern: float
    """The correlation of the two sides' colours; near 0 if either is plain"""
    contrast: float
    """The deviation of the model's colours, over their brightness"""
    tint_gap: float
    """The mean distance between the two sides' chromaticities"""
    log_exposure: float
    """Of the scene's brightness over the model's"""

    @property
    def drawn(self) -> float:
        return sum(self[:6]) + 1e-9

    @property
    def exposed(self) -> float:
        """The pixels in which the sensor should have seen the model."""
        return self.agreeing + self.clashing + self.pierced + self.blank + 1e-9

    @property
    def support(self) -> float:
        """The pixels for the pose, less those against it."""
        against = self.clashing + 3 * self.pierced + self.blank / 4 + 3 * self.continued
        return self.agreeing * (1 - self.misfit / 2) - against

    @property
    def merit(self) -> float:
        """What ranks the poses of one model."""
        return self.support + abs(self.support) * max(self.pattern, 0)


@dataclass(frozen=True, eq=False)
class Fit:
    """A model at a pose in an image."""

    model: ObjectModel
    pose: Poses
    """To the camera"""
    evidence: Evidence
    pixels: Indices
    """The flat pixels that it explains"""
    alternatives: Poses = field(default_factory=lambda: np.empty((0, 4, 4)))
    """Poses that symmetry makes just as good"""

    @property
    def rank(self) -> float:
        """What orders fits of one object anywhere in the image: sure, and large."""
        return min(self.log_odds, 2) + 4 * math.log(max(self.evidence.merit, 1))

    @cached_property
    def log_odds(self) -> float:
        e = self.evidence
        return (
            10 * (e.support / e.exposed - 0.5)
            + 3 * (e.agreeing / e.drawn - 0.7)
            - 10 * max(e.continued / (e.outline + 1) - 0.15, 0)
        )


def verify(model: ObjectModel, image: DepthImage, poses: Poses, threads: int = 1) -> list[Fit]:
    scene = image.pixels, image.lens, image.tolerance(model.diameter)
    poses = np.ascontiguousarray(poses, np.float64)
    rows, pixels = native.verify(model.surfels, model.spacing, *scene, poses, threads)
    return [
        Fit(model, pose, Evidence(*row), own)
        for pose, row, own in zip(poses, rows.tolist(), pixels, strict=True)
    ]


def compete(best_first: Iterable[Fit], taken: Mask) -> list[Fit]:
    """The fits whose pixels no better one explains. Marks theirs as taken."""
    winners = []
    for fit in best_first:
        if np.count_nonzero(taken[fit.pixels]) < MAX_SHARED * len(fit.pixels):
            taken[fit.pixels] = True
            winners.append(fit)
    return winners
