"""Whether a pose is right, by what the sensor should and should not have seen."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pcl_ga._native import pose as native
from pcl_ga.core.cloud import Indices
from pcl_ga.core.transforms import Poses
from pcl_ga.core.voxels import Mask
from pcl_ga.pose import weights
from pcl_ga.pose.depth_image import DepthImage
from pcl_ga.pose.evidence import Evidence
from pcl_ga.pose.model import ObjectModel

MAX_SHARED = 0.3  # of its pixels, that a pose may share with better ones
ALONE = 3.0  # log-odds for a model that fills its scene, where no clutter can fit by chance


@dataclass(frozen=True, eq=False)
class Fit:
    """A model at a pose in an image."""

    model: ObjectModel
    image: DepthImage
    pose: Poses
    """To the camera"""
    evidence: Evidence
    pixels: Indices
    """The flat pixels that it explains"""
    alternatives: Poses = field(default_factory=lambda: np.empty((0, 4, 4)))
    """Poses that symmetry makes just as good"""

    @cached_property
    def cues(self) -> dict[str, float]:
        """The evidence, free of the object's size and range."""
        seen, depth = self.evidence, float(self.pose[2, :3] @ self.model.centre + self.pose[2, 3])
        tolerance = self.image.tolerance(self.model.diameter)
        slack = tolerance["base"] + tolerance["growth"] * depth**2
        area = seen.agreeing * (depth / self.image.camera.intrinsics.fx) ** 2
        seamless = (seen.seamless + 1) / (seen.outline + 2)
        return {
            "prior": 1,
            "clashing": seen.clashing / seen.exposed,
            "pierced": seen.pierced / seen.exposed,
            "blank": seen.blank / seen.exposed,
            "seen": seen.agreeing / seen.drawn,
            "continued": (seen.continued + 1) / (seen.outline + 2),
            "seamless": seamless,
            "flat and seamless": math.exp(-seen.relief / 0.05) * min(seamless, 0.25),
            "misfit": seen.misfit,
            "relief": math.sqrt(min(max(seen.relief, 0), 0.3)),
            # Independent readings: any shape fits where the noise is as large as it is.
            "detail": math.log1p(min(area / slack**2, seen.agreeing, 300)),
            "pattern": max(seen.pattern, 0),
            "like tint": self.compares_color * math.exp(-seen.tint_gap / 0.1),
        }

    @property
    def compares_color(self) -> bool:
        return self.model.has_color and self.image.cloud.colors is not None

    @cached_property
    def log_odds(self) -> float:
        """That the model's shape is there. Its colours can speak for that, but not against."""
        filled = len(self.pixels) / max(self.image.readings, 100)
        return (
            weighed(self.cues, weights.of("shape", self.image.cloud.colors is not None))
            + ALONE * filled
        )

    @property
    def rank(self) -> float:
        """What orders rival fits: sure, and large."""
        return self.log_odds + math.log(max(self.evidence.merit, 1))


def verify(model: ObjectModel, image: DepthImage, poses: Poses, threads: int = 1) -> list[Fit]:
    scene = image.pixels, image.lens, image.tolerance(model.diameter)
    poses = np.ascontiguousarray(poses, np.float64)
    rows, pixels = native.verify(
        model.surfels, model.spacing, *scene, model.seen_from, poses, threads
    )
    return [
        Fit(model, image, pose, Evidence(*row), own)
        for pose, row, own in zip(poses, rows.tolist(), pixels, strict=True)
    ]


def weighed(cues: Mapping[str, float], worth: Mapping[str, float]) -> float:
    return sum(weight * cues[name] for name, weight in worth.items())


def is_free(fit: Fit, taken: Mask) -> bool:
    return int(np.count_nonzero(taken[fit.pixels])) < MAX_SHARED * len(fit.pixels)


def compete(best_first: Iterable[Fit], taken: Mask) -> list[Fit]:
    """The fits whose pixels no better one explains. Marks theirs as taken."""
    winners = []
    for fit in best_first:
        if is_free(fit, taken):
            taken[fit.pixels] = True
            winners.append(fit)
    return winners
