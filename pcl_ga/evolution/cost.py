"""What a recipe costs, estimated from its settings so that a search is repeatable."""

from __future__ import annotations

import math

from pcl_ga.descriptors import Recipe
from pcl_ga.descriptors.recipe import Sampling

# A typical view: a hand-sized object at 0.7 m from a Kinect.
POINTS, AREA = 4000, 0.015  # square metres

# Nanoseconds, from profiles on one AVX2 core.
READING = 250_000
PER_SAMPLING = 30_000
PER_THINNED_POINT = 40
PER_NORMAL, PER_NORMAL_NEIGHBOUR = 400, 2
PER_SURFACE_POINT = 15
PER_KEYPOINT_RING = 40
PER_PAIR, PER_COUNTED_PAIR = 4, 1.2


def estimated_milliseconds(recipe: Recipe) -> float:
    """To read and describe a typical view."""
    reach: dict[Sampling, float] = {}
    total: float = READING
    for block in recipe.histogram:
        sampling = block.sampling
        reach[sampling] = max(reach.get(sampling, 0), block.rings[-1])
        total += PER_COUNTED_PAIR * _pairs(sampling, block.rings[-1])
        total += PER_KEYPOINT_RING * _keypoints(sampling) * len(block.rings)
    for sampling, radius in reach.items():
        total += PER_SAMPLING + PER_SURFACE_POINT * _points(sampling.thinning)
        total += PER_PAIR * _pairs(sampling, radius)

    leaves = {leaf for sampling in reach for leaf in (sampling.thinning, sampling.keypoint_spacing)}
    total += PER_THINNED_POINT * POINTS * len(leaves - {0})
    for leaf, radius in {(sampling.thinning, sampling.normal_radius) for sampling in reach}:
        if radius:
            total += _points(leaf) * (PER_NORMAL + PER_NORMAL_NEIGHBOUR * _within(leaf, radius))
    return round(total / 1e6, 4)


def _points(leaf: float) -> float:
    return min(AREA / leaf**2, POINTS) if leaf else POINTS


def _within(leaf: float, radius: float) -> float:
    return _points(leaf) * min(math.pi * radius**2 / AREA, 1)


def _keypoints(sampling: Sampling) -> float:
    return min(_points(sampling.keypoint_spacing), sampling.max_keypoints or math.inf)


def _pairs(sampling: Sampling, radius: float) -> float:
    return _keypoints(sampling) * _within(sampling.thinning, radius)
