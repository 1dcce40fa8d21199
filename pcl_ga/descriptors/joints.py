"""Joint histograms: two measures against each other, over a sample of a view's pairs."""

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, model_validator

from pcl_ga._native import histograms as native
from pcl_ga._native.points import all_below
from pcl_ga.core.cloud import Cloud, Colors, Floats, as_floats
from pcl_ga.core.geometry import MAX_COORDINATE
from pcl_ga.descriptors.settings import MAX_LENGTH, Length, LengthOrZero, Sampling, Settings
from pcl_ga.errors import InputError, suggestion

JOINT_MEASURES = native.SAMPLED_MEASURES
WHOLE_VIEW = (0.0, MAX_LENGTH)

_NUMBERS = {name: number for number, name in enumerate(JOINT_MEASURES)}
_LEVELS = np.linspace(0, 1, 255)
# These are a half where nothing happens; the others are 0 there.
_SIGNED = {
    *("slope", "height", "convexity", "curvature", "pfh_alpha", "pfh_phi", "pfh_theta"),
    *("redness_trend", "blueness_trend", "redness", "blueness", "red_tint", "blue_tint"),
    *("centred_lightness", "centred_redness", "centred_blueness"),
    *("depth", "centroid_slope", "centroid_height"),
}


class Joint(Settings):
    """A soft histogram of two measures together, or of one."""

    measures: Annotated[tuple[str, ...], Field(min_length=1, max_length=2)]
    bins: tuple[Annotated[int, Field(ge=2, le=64)], ...]
    scales: tuple[Annotated[float, Field(ge=0.05, le=20)], ...] = ()
    ring: tuple[LengthOrZero, Length] = WHOLE_VIEW
    voxel: Annotated[float, Field(ge=0.001, le=0.08)] = 0.005
    pairs: Annotated[int, Field(ge=64, le=65536)] = 2048
    pooling: Literal["pairs", "keypoints"] = "pairs"
    weight: Annotated[float, Field(ge=0, le=1e6)] = 1.0

    @model_validator(mode="after")
    def _consistent(self) -> Joint:
        for measure in self.measures:
            if measure not in JOINT_MEASURES:
                raise ValueError(f"unknown measure {measure!r}{suggestion(measure, _NUMBERS)}")
        if {len(self.bins), len(self.scales or self.bins)} != {len(self.measures)}:
            raise ValueError("bins and scales need one value for each measure")
        if self.ring[0] >= self.ring[1]:
            raise ValueError("a ring is its inner radius, then a larger outer one")
        return self

    @property
    def name(self) -> str:
        return " × ".join(self.measures)

    @property
    def region(self) -> str:
        """In words."""
        inner, outer = (1000 * radius for radius in self.ring)
        reach = "whole view" if self.ring == WHOLE_VIEW else f"{inner:g}–{outer:g} mm"
        pooled = ", by keypoint" * (self.pooling == "keypoints")
        return f"{reach}, {1000 * self.voxel:g} mm voxels{pooled}"

    @property
    def needs_color(self) -> bool:
        return any(JOINT_MEASURES[measure]["needs_color"] for measure in self.measures)

    @property
    def needs_normals(self) -> bool:
        return any(JOINT_MEASURES[measure]["needs_normals"] for measure in self.measures)

    @property
    def length(self) -> int:
        return math.prod(self.bins)

    @property
    def has_deviations(self) -> bool:
        return False

    @property
    def sampling(self) -> Sampling:
        """Where `local_features` takes this block's rows."""
        spacing = max(self.voxel, 0.01)
        return Sampling(
            thinning=spacing,
            keypoint_spacing=spacing,
            normal_radius=2.4 * spacing,
            normals_from="surface",
        )


def native_joints(blocks: Iterable[Joint]) -> native.Joints:
    joints = native.Joints()
    for block in blocks:
        axes = list(map(_axis, block.measures, block.bins, block.scales or (1, 1), strict=False))
        first, second = axes if len(axes) == 2 else (axes[0], _axis(block.measures[0], 1, 1))
        by_keypoint = block.pooling == "keypoints"
        joints.add(first, second, block.voxel, block.ring, block.pairs, by_keypoint)
    return joints


def sampled_pairs(cloud: Cloud) -> native.SampledPairs:
    """It keeps the measures that it has taken, at a byte a pair."""
    return native.SampledPairs(*_arrays(cloud))


def joint_rows(block: Joint, cloud: Cloud, keypoints: Floats) -> Floats:
    return native_joints([block]).rows(*_arrays(cloud), keypoints)


def _arrays(cloud: Cloud) -> tuple[Floats, Colors | None, Floats]:
    points = as_floats(cloud.points)
    colors = None if cloud.colors is None else np.ascontiguousarray(cloud.colors, np.uint8)
    is_whole = points.shape[1:] == (3,) and (colors is None or colors.shape == points.shape)
    if not (is_whole and len(points) and all_below(points, MAX_COORDINATE)):
        raise InputError(f"{cloud.name} is no valid cloud; make it with Cloud.from_arrays")
    return points, colors, as_floats(cloud.viewpoint).reshape(3)


@lru_cache(maxsize=4096)
def _axis(measure: str, bins: int, scale: float) -> tuple[int, int, Floats]:
    """Scaling turns x / (x + t) into x / (x + scale · t)."""

    def rescaled(sizes: np.ndarray) -> np.ndarray:
        return sizes / (sizes + scale * (1 - sizes))

    if measure in _SIGNED:
        values = 0.5 + 0.5 * np.copysign(rescaled(abs(2 * _LEVELS - 1)), _LEVELS - 0.5)
    else:
        values = rescaled(_LEVELS)
    return _NUMBERS[measure], bins, as_floats(values * (bins - 1))
