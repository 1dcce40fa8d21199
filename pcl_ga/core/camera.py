"""A pinhole camera: x is right, y is down and z is ahead."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcl_ga.core.transforms import Poses
from pcl_ga.errors import InputError

MAX_FOCAL = 1e9  # pixels
MAX_SKEW = 0.005  # of the focal length; a metre away, that shifts an image's edge by 2 mm
WIDEST_COSINE = 0.45  # no depth camera sees further than 63° from its axis


@dataclass(frozen=True)
class Intrinsics:
    """The focal lengths `fx` and `fy` and the centre `cx`, `cy`. The top left pixel is (0, 0)."""

    fx: float
    fy: float
    cx: float
    cy: float

    def __post_init__(self) -> None:
        if not (1 < self.fx < MAX_FOCAL and 1 < self.fy < MAX_FOCAL):
            raise InputError(f"focal lengths must be in pixels, not {self.fx:g} and {self.fy:g}")
        if not 1 / 4 < self.fx / self.fy < 4:
            raise InputError(f"no camera has focal lengths as unlike as {self.fx:g}, {self.fy:g}")
        if not math.isfinite(self.cx + self.cy):
            raise InputError(f"the camera's centre must be a pixel, not {self.cx:g}, {self.cy:g}")

    @classmethod
    def parse(cls, text: str) -> Intrinsics:
        """From the `text` "fx,fy,cx,cy", "f,cx,cy" or the rows of a camera matrix.

        >>> Intrinsics.parse("525,319.5,239.5")
        Intrinsics(fx=525.0, fy=525.0, cx=319.5, cy=239.5)
        """
        plain = re.sub(r"#.*|[\[\]()]", " ", text)
        with suppress(ValueError):  # decimal commas, as in 385,3 320 240
            return intrinsics_from_numbers(re.findall(r"[^\s;]+", plain.replace(",", ".")))
        try:
            return intrinsics_from_numbers(re.findall(r"[^\s,;]+", plain))
        except ValueError as error:
            cause = f": {error}" if isinstance(error, InputError) else ""
            raise InputError(
                f"intrinsics must be fx,fy,cx,cy or f,cx,cy in pixels, not {text[:60]!r}{cause}"
            ) from None

    @property
    def matrix(self) -> NDArray[np.float64]:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    def project(self, points: NDArray[Any]) -> NDArray[Any]:
        """The column and row of each of the `points`. What is not ahead lands far outside."""
        slopes = points[..., :2] / np.maximum(points[..., 2:], 1e-6)
        return slopes * (self.fx, self.fy) + (self.cx, self.cy)

    def cropped(self, left: float, top: float) -> Intrinsics:
        """For an image that starts at column `left` and row `top`."""
        return Intrinsics(self.fx, self.fy, self.cx - left, self.cy - top)

    def binned(self, size: float) -> Intrinsics:
        """For an image whose pixels each join `size` × `size`."""
        cx, cy = ((centre + 0.5) / size - 0.5 for centre in (self.cx, self.cy))
        return Intrinsics(self.fx / size, self.fy / size, cx, cy)

    def slopes(self, shape: tuple[int, ...]) -> tuple[NDArray[Any], NDArray[Any]]:
        """x / z of each column and y / z of each row, in an image of that `shape`."""
        return (np.arange(shape[1]) - self.cx) / self.fx, (np.arange(shape[0]) - self.cy) / self.fy

    def back_project(self, metres: NDArray[Any]) -> NDArray[np.float32]:
        """The (height, width, 3) points of a depth image in `metres`: x right, y down, z ahead."""
        rights, downs = self.slopes(metres.shape)
        points = np.empty((*metres.shape, 3), np.float32)
        with np.errstate(over="ignore", invalid="ignore"):  # such points are dropped later
            points[..., 0] = metres * rights
            points[..., 1] = metres * downs[:, None]
            points[..., 2] = metres
        return points


@dataclass(frozen=True, eq=False)
class Camera:
    """What took a frame: its `intrinsics`, the image's `shape`, and its `pose`."""

    intrinsics: Intrinsics
    shape: tuple[int, int]
    """(height, width)"""
    pose: Poses = field(default_factory=lambda: np.eye(4))
    """4 × 4, from the camera's axes to the cloud's"""
    scale_is_assumed: bool = False
    """Whether nothing said that the depths are millimetres"""


def intrinsics_from_numbers(words: Sequence[Any]) -> Intrinsics:
    match [float(word) for word in words]:
        case [f, cx, cy]:
            return Intrinsics(f, f, cx, cy)
        case [fx, fy, cx, cy]:
            return Intrinsics(fx, fy, cx, cy)
        case (
            [fx, skew, cx, 0, fy, cy, 0, 0, 1]
            | [fx, 0, 0, skew, fy, 0, cx, cy, 1]  # Open3D and MATLAB list it by column
            | [fx, skew, cx, _, 0, fy, cy, _, 0, 0, 1, 0]
            | [fx, skew, cx, 0, 0, fy, cy, 0, 0, 0, 1, 0, 0, 0, 0, 1]
        ):
            if not abs(skew) <= MAX_SKEW * abs(fx):
                raise InputError(f"a skew of {skew:g} is too much to ignore; calibrate without it")
            return Intrinsics(fx, fy, cx, cy)
    raise ValueError("not a camera's numbers")
