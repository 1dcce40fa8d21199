"""Joint histograms: two measures against each other, over a sample of a view's pairs or pixels."""

import math
from collections.abc import Iterable
from functools import lru_cache, partial
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from pcl_ga._native import histograms as native
from pcl_ga._native.points import all_below
from pcl_ga.core.cloud import Cloud, Colors, Floats, as_floats
from pcl_ga.core.geometry import MAX_COORDINATE
from pcl_ga.descriptors.settings import MAX_LENGTH, Length, LengthOrZero, Sampling, Settings
from pcl_ga.errors import InputError, suggestion

JOINT_MEASURES = {"pairs": native.SAMPLED_MEASURES, "pixels": native.PIXEL_MEASURES}
WHOLE_VIEW = (0.0, MAX_LENGTH)

_LEVELS = np.linspace(0, 1, 255)
# These are a half where nothing happens; the others are 0 there.
_SIGNED = {
    *("slope", "height", "convexity", "curvature", "pfh_alpha", "pfh_phi", "pfh_theta"),
    *("redness_trend", "blueness_trend", "redness", "blueness", "red_tint", "blue_tint"),
    *("centred_lightness", "centred_redness", "centred_blueness"),
    *("depth", "centroid_slope", "centroid_height"),
    *("along", "across", "towards_light", "towards_red", "outline_direction", "gradient_direction"),
    *("relative_lightness", "relative_redness", "relative_blueness"),
}


class Joint(Settings):
    """A soft histogram of two measures together, or of one."""

    measures: Annotated[tuple[str, ...], Field(min_length=1, max_length=2)]
    bins: tuple[Annotated[int, Field(ge=2, le=64)], ...]
    scales: tuple[Annotated[float, Field(ge=0.05, le=20)], ...] = ()
    over: Literal["pairs", "pixels"] = "pairs"
    ring: tuple[LengthOrZero, Length] = WHOLE_VIEW
    voxel: Annotated[float, Field(ge=0.001, le=0.08)] = 0.005
    pairs: Annotated[int, Field(ge=64, le=65536)] = 2048
    pooling: Literal["pairs", "keypoints"] = "pairs"
    weight: Annotated[float, Field(ge=0, le=1e6)] = 1.0

    @model_validator(mode="after")
    def _consistent(self) -> Joint:
        known, other = JOINT_MEASURES[self.over], "pixels" if self.over == "pairs" else "pairs"
        for measure in (name for name in self.measures if name not in known):
            if measure in JOINT_MEASURES[other]:
                raise ValueError(f'{measure} needs over = "{other}"')
            raise ValueError(f"unknown measure {measure!r}{suggestion(measure, known)}")
        if self.over == "pixels" and (self.ring, self.pooling) != (WHOLE_VIEW, "pairs"):
            raise ValueError('ring and pooling only apply to over = "pairs"')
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
        if self.over == "pixels":
            return "whole view, pixels"
        inner, outer = (1000 * radius for radius in self.ring)
        reach = "whole view" if self.ring == WHOLE_VIEW else f"{inner:g}–{outer:g} mm"
        pooled = ", by keypoint" * (self.pooling == "keypoints")
        return f"{reach}, {1000 * self.voxel:g} mm voxels{pooled}"

    @property
    def needs_color(self) -> bool:
        return any(JOINT_MEASURES[self.over][name]["needs_color"] for name in self.measures)

    @property
    def needs_normals(self) -> bool:
        return any(JOINT_MEASURES[self.over][name]["needs_normals"] for name in self.measures)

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
        axis = partial(_axis, block.over)
        axes = list(map(axis, block.measures, block.bins, block.scales or (1, 1), strict=False))
        first, second = axes if len(axes) == 2 else (axes[0], axis(block.measures[0], 1, 1))
        kind = block.pooling == "keypoints", block.over == "pixels"
        joints.add(first, second, block.voxel, block.ring, block.pairs, *kind)
    return joints


def sampled_pairs(cloud: Cloud) -> native.SampledPairs:
    """It keeps the measures that it has taken, at a byte a pair or pixel."""
    return native.SampledPairs(*_arrays(cloud), _picture(cloud))


def joint_rows(block: Joint, cloud: Cloud, keypoints: Floats) -> Floats:
    """A histogram over pixels is the whole view's, and so the same in each row."""
    joints = native_joints([block])
    if block.over == "pixels":
        return np.tile(sampled_pairs(cloud).count(joints), (len(keypoints), 1))
    return joints.rows(*_arrays(cloud), keypoints)


def _picture(cloud: Cloud) -> tuple[Colors, Colors, NDArray[np.int32], float] | None:
    """None unless it was cut from a frame."""
    mask, picture, pixels = cloud.mask, cloud.picture, cloud.source_index
    if mask is None or picture is None or pixels is None or cloud.camera is None:
        return None
    if not mask.size or picture.shape != (*mask.shape, 3) or len(pixels) != len(cloud):
        raise InputError(f"{cloud.name} doesn't fit its mask; make it with Cloud.cut")
    mask, picture = (np.ascontiguousarray(one, np.uint8) for one in (mask, picture))
    return mask, picture, np.ascontiguousarray(pixels, np.int32), cloud.camera.intrinsics.fx


def _arrays(cloud: Cloud) -> tuple[Floats, Colors | None, Floats]:
    points = as_floats(cloud.points)
    colors = None if cloud.colors is None else np.ascontiguousarray(cloud.colors, np.uint8)
    is_whole = points.shape[1:] == (3,) and (colors is None or colors.shape == points.shape)
    if not (is_whole and len(points) and all_below(points, MAX_COORDINATE)):
        raise InputError(f"{cloud.name} is no valid cloud; make it with Cloud.from_arrays")
    return points, colors, as_floats(cloud.viewpoint).reshape(3)


@lru_cache(maxsize=4096)
def _axis(over: str, measure: str, bins: int, scale: float) -> tuple[int, int, Floats]:
    """Scaling turns x / (x + t) into x / (x + scale · t)."""

    def rescaled(sizes: np.ndarray) -> np.ndarray:
        return sizes / (sizes + scale * (1 - sizes))

    if measure in _SIGNED:
        values = 0.5 + 0.5 * np.copysign(rescaled(abs(2 * _LEVELS - 1)), _LEVELS - 0.5)
    else:
        values = rescaled(_LEVELS)
    return list(JOINT_MEASURES[over]).index(measure), bins, as_floats(values * (bins - 1))
