"""A superquadric: boxes, cylinders, ellipsoids and what lies between, in eleven numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pcl_ga.core.cloud import Floats
from pcl_ga.core.transforms import Poses, Vectors, dot, transform_points
from pcl_ga.errors import InputError, require_between, require_choice

ROUND_EXPONENT = 0.6  # a section is square at 0 and round at 1
MAX_SURFACE_POINTS = 5000
# By whether the profile along z, and the section across it, are round.
SHAPES = {
    "box": (False, False),
    "cylinder": (False, True),
    "ellipsoid": (True, True),
    "barrel": (True, False),
}


@dataclass(frozen=True, eq=False)
class Superquadric:
    """((x/a₁)^(2/ε₂) + (y/a₂)^(2/ε₂))^(ε₂/ε₁) + (z/a₃)^(2/ε₁) = 1, for absolute x, y and z."""

    half_axes: Vectors
    """a₁, a₂ and a₃, in metres"""
    exponents: Vectors
    """ε₁ along z, and ε₂ across it"""
    transform: Poses
    """4 × 4, from the superquadric's own axes to the cloud's"""
    residual: float = 0.0
    """The median distance from the cloud's points to the surface"""

    @property
    def shape(self) -> str:
        """The nearest of `SHAPES`."""
        roundness = tuple(self.exponents > ROUND_EXPONENT)
        return next(name for name, pattern in SHAPES.items() if pattern == roundness)

    def matches(
        self,
        shape: str | None = None,
        half_axes: Sequence[float] | None = None,
        tolerance: float = 0.2,
    ) -> bool:
        """Whether it has this `shape` and, to a share `tolerance`, `half_axes` in any order."""
        require_between("the size tolerance", tolerance, 0, 10)
        require_choice("shape", shape, SHAPES)
        wanted = np.sort(self.half_axes if half_axes is None else half_axes)
        if wanted.shape != (3,) or not (wanted > 0).all():
            raise InputError("a size is three positive half-axes, in metres")
        has_size = np.allclose(np.sort(self.half_axes), wanted, rtol=tolerance, atol=0)
        return has_size and shape in (None, self.shape)

    def surface_points(self, count: int = 1000) -> Floats:
        """About `count` evenly spread points of the surface, in the cloud's axes."""
        require_between("the number of surface points", count, 1, MAX_SURFACE_POINTS)
        rays = np.random.default_rng(0).normal(size=(10 * count, 3)) * self.half_axes
        dense = rays / gauge(rays, self.half_axes, self.exponents).value[:, None]
        gaps, chosen = np.full(len(dense), np.inf), []
        for _ in range(count):  # each is the farthest from those before it
            chosen.append(dense[gaps.argmax()])
            offsets = dense - chosen[-1]
            gaps = np.minimum(gaps, dot(offsets, offsets))
        return transform_points(self.transform, np.array(chosen)).astype(np.float32)


class Gauge(NamedTuple):
    value: Vectors
    """By how much the superquadric must be scaled to reach each point: 1 on its surface"""
    by_position: Vectors
    """The gradient of that"""
    by_exponents: Vectors


def gauge(points: Vectors, half_axes: Vectors, exponents: Vectors) -> Gauge:
    """For (..., N, 3) points in the axes of superquadrics with (..., 3) and (..., 2) numbers."""
    places = np.where(np.abs(points) < 1e-12, 1e-12, points)
    x, y, z = np.moveaxis(np.log(np.abs(places) / half_axes[..., None, :]), -1, 0)
    across, x_share, across_entropy = _log_norm(x, y, exponents[..., 1:])
    whole, across_share, entropy = _log_norm(across, z, exponents[..., :1])
    value = np.exp(whole)
    shares = [across_share * x_share, across_share * (1 - x_share), 1 - across_share]
    return Gauge(
        value,
        value[..., None] * np.stack(shares, axis=-1) / places,
        value[..., None] / 2 * np.stack([entropy, across_share * across_entropy], axis=-1),
    )


def _log_norm(first: Vectors, second: Vectors, exponent: Vectors) -> tuple[Vectors, ...]:
    """The 2/ε-norm of two values, all as logarithms so that no power overflows; the first's share
    in it; and the entropy of the shares, which is twice the result's derivative by ε."""
    lead = np.abs(first - second) * 2 / exponent
    lesser = np.exp(-lead)
    excess, lesser_share = np.log1p(lesser), lesser / (1 + lesser)
    return (
        np.maximum(first, second) + excess * exponent / 2,
        np.where(first < second, lesser_share, 1 - lesser_share),
        excess + lesser_share * lead,
    )
