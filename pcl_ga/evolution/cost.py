"""What a recipe costs, estimated from its settings so that a search is repeatable."""

import math
from collections.abc import Sequence

from pcl_ga.descriptors import Recipe
from pcl_ga.descriptors.joints import WHOLE_VIEW, Joint
from pcl_ga.descriptors.recipe import Histogram, Sampling

# A typical view: a hand-sized object at 0.7 m from a Kinect.
POINTS, AREA = 4000, 0.015  # square metres

# Nanoseconds, from profiles on one AVX2 core.
READING = 220_000
PER_SAMPLING = 30_000
PER_THINNED_POINT = 40
PER_NORMAL, PER_NORMAL_NEIGHBOUR = 400, 2
PER_SURFACE_POINT = 15
PER_KEYPOINT_RING = 40
PER_PAIR, PER_COUNTED_PAIR = 4, 1.2
# For joint histograms:
CENTRING = 15_000
PER_STACKED_POINT, PER_VOXEL, PER_VOXEL_NORMAL = 4, 17, 72
PER_DRAWN_PAIR, PER_PAIR_IN_RING, PER_MEASURE, PER_BINNED_PAIR = 4, 8, 0.6, 0.7
PICTURE, PER_PIXEL_MEASURE = 65_000, 3
PER_JOINT, PER_VALUE = 500, 60  # the second is the metric's


def estimated_milliseconds(recipe: Recipe) -> float:
    """To read and describe a typical view."""
    return round((READING + _histograms(recipe.histogram) + _joints(recipe.joint)) / 1e6, 4)


def _joints(blocks: Sequence[Joint]) -> float:
    total = CENTRING * bool(blocks) + sum(
        PER_JOINT + PER_VALUE * block.length + PER_BINNED_PAIR * block.pairs for block in blocks
    )
    over_pairs = [block for block in blocks if block.over == "pairs"]
    by_size = sorted((block for block in blocks if block.over == "pixels"), key=lambda b: b.pairs)
    if pixels := {measure: block.pairs for block in by_size for measure in block.measures}:
        total += PICTURE + PER_PIXEL_MEASURE * sum(pixels.values())
    for voxel in sorted({block.voxel for block in over_pairs}):
        alike = [block for block in over_pairs if block.voxel == voxel]
        per_voxel = PER_VOXEL + PER_VOXEL_NORMAL * any(block.needs_normals for block in alike)
        total += PER_STACKED_POINT * POINTS + per_voxel * _points(voxel)
        for ring in sorted({block.ring for block in alike}):
            sharing = [block for block in alike if block.ring == ring]
            per_pair: float = PER_DRAWN_PAIR if ring == WHOLE_VIEW else PER_PAIR_IN_RING
            per_pair += PER_MEASURE * len({name for block in sharing for name in block.measures})
            total += per_pair * max(block.pairs for block in sharing)
    return total


def _histograms(blocks: Sequence[Histogram]) -> float:
    reach: dict[Sampling, float] = {}
    total = 0.0
    for block in blocks:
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
    return total


def _points(leaf: float) -> float:
    return min(AREA / leaf**2, POINTS) if leaf else POINTS


def _within(leaf: float, radius: float) -> float:
    return _points(leaf) * min(math.pi * radius**2 / AREA, 1)


def _keypoints(sampling: Sampling) -> float:
    return min(_points(sampling.keypoint_spacing), sampling.max_keypoints or math.inf)


def _pairs(sampling: Sampling, radius: float) -> float:
    return _keypoints(sampling) * _within(sampling.thinning, radius)
