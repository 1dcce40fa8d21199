"""The part of space in which objects are looked for."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pcl_ga.core.cloud import Cloud, Floats
from pcl_ga.core.transforms import Vectors, norms
from pcl_ga.errors import InputError


@dataclass(frozen=True, eq=False)
class Workspace:
    """What lies within both limits. With neither, it is everywhere.

    >>> Workspace.of(depth_range=(0.3, 1)).holds(np.eye(3) * [0.1, 0.5, 2], np.zeros(3)).tolist()
    [False, True, False]
    """

    box: Floats | None = None
    """(2, 3): the lowest and the highest corner, in the cloud's coordinates"""
    depth_range: Floats | None = None
    """The nearest and the farthest metres from the sensor"""

    @classmethod
    def of(cls, box: ArrayLike | None = None, depth_range: ArrayLike | None = None) -> Workspace:
        """From a `box`, as two opposite corners, and a `depth_range`, as near and far."""
        return cls(
            _limits(box, (2, 3), "`box=` must be six numbers: x, y and z of two opposite corners"),
            _limits(depth_range, (2,), "`depth_range=` must be two numbers: near and far"),
        )

    @property
    def is_everywhere(self) -> bool:
        return self.box is None and self.depth_range is None

    def holds(self, points: Vectors, viewpoint: Vectors) -> NDArray[np.bool_]:
        """Which of the `points` lie within it, for a sensor at the `viewpoint`."""
        inside = np.ones(len(points), bool)
        if self.box is not None:
            for along, (low, high) in zip(points.T, self.box.T, strict=True):
                inside &= (along >= low) & (along <= high)
        if self.depth_range is not None:
            ranges = norms(points - viewpoint)
            inside &= (ranges >= self.depth_range[0]) & (ranges <= self.depth_range[1])
        return inside

    def require_points(self, cloud: Cloud) -> None:
        """Refuse a `cloud` that lies wholly outside."""
        if not (self.is_everywhere or self.holds(cloud.points, cloud.viewpoint).any()):
            raise InputError(
                f"{cloud.name} has no points within that `depth_range=` or `box=`; "
                "widen it, and give it in metres"
            )


EVERYWHERE = Workspace()


def _limits(given: ArrayLike | None, shape: tuple[int, ...], rule: str) -> Floats | None:
    if given is None:
        return None
    try:
        limits = np.sort(np.asarray(given, np.float32).reshape(shape), axis=0)
    except TypeError, ValueError:
        raise InputError(rule) from None
    if np.isnan(limits).any():
        raise InputError(rule)
    return limits
