"""A pinhole camera's focal lengths and centre, from text and from calibration files."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcl_ga.errors import InputError
from pcl_ga.io.source import FormatError, blaming, content_of

FILE_NAMES = ("intrinsics.txt", "intrinsics.json")


@dataclass(frozen=True)
class Intrinsics:
    """In pixels. The top left pixel is (0, 0)."""

    fx: float
    fy: float
    cx: float
    cy: float

    def __post_init__(self) -> None:
        if not (1 < self.fx < math.inf and 1 < self.fy < math.inf):
            raise InputError(f"focal lengths must be in pixels, not {self.fx:g} and {self.fy:g}")
        if not math.isfinite(self.cx + self.cy):
            raise InputError(f"the camera's centre must be a pixel, not {self.cx:g}, {self.cy:g}")

    @classmethod
    def parse(cls, text: str) -> Intrinsics:
        """From "fx,fy,cx,cy", "f,cx,cy" or the rows of a camera matrix.

        >>> Intrinsics.parse("525,319.5,239.5")
        Intrinsics(fx=525.0, fy=525.0, cx=319.5, cy=239.5)
        """
        try:
            return _from_numbers(re.findall(r"[^\s,;\[\]()]+", re.sub("#.*", "", text)))
        except ValueError:
            raise InputError(
                f"intrinsics must be fx,fy,cx,cy or f,cx,cy in pixels, not {text[:60]!r}"
            ) from None

    def back_project(self, metres: NDArray[Any]) -> NDArray[np.float32]:
        """The (height, width, 3) points of a depth image: x right, y down, z ahead."""
        height, width = metres.shape
        points = np.empty((height, width, 3), np.float32)
        with np.errstate(over="ignore", invalid="ignore"):  # such points are dropped later
            points[..., 0] = metres * ((np.arange(width) - self.cx) / self.fx)
            points[..., 1] = metres * ((np.arange(height) - self.cy) / self.fy)[:, None]
            points[..., 2] = metres
        return points


IntrinsicsLike = Intrinsics | str | Sequence[float] | NDArray[Any]

KINECT, KINECT_SHAPE = Intrinsics(570.3, 570.3, 320, 240), (480, 640)


def as_intrinsics(given: IntrinsicsLike) -> Intrinsics:
    if isinstance(given, Intrinsics):
        return given
    if isinstance(given, str):
        return Intrinsics.parse(given)
    return Intrinsics.parse(",".join(map(str, np.array(given, object).flat)))


def read_intrinsics(path: Path) -> Intrinsics:
    with blaming(path):
        text = content_of(path).decode("utf-8-sig", errors="replace")
        try:
            return (
                _from_json(json.loads(text)) if path.suffix == ".json" else Intrinsics.parse(text)
            )
        except (ValueError, TypeError, OverflowError, RecursionError):
            raise FormatError(
                "it must give fx, fy, cx and cy in pixels, or a 3 × 3 camera matrix; "
                "mend it, or pass --intrinsics fx,fy,cx,cy"
            ) from None


def _from_json(document: Any) -> Intrinsics:
    match document:
        case {"fx": fx, "fy": fy, "cx": cx, "cy": cy} | {"fx": fx, "fy": fy, "ppx": cx, "ppy": cy}:
            return _from_numbers([fx, fy, cx, cy])
        case {"intrinsic_matrix": matrix} | {"K": matrix} | {"k": matrix}:
            return as_intrinsics(matrix)
    return as_intrinsics(document)


def _from_numbers(words: Sequence[Any]) -> Intrinsics:
    match [float(word) for word in words]:
        case [f, cx, cy]:
            return Intrinsics(f, f, cx, cy)
        case (
            [fx, fy, cx, cy]
            | [fx, 0, cx, 0, fy, cy, 0, 0, 1]
            | [fx, 0, 0, 0, fy, 0, cx, cy, 1]  # Open3D lists it by column
            | [fx, 0, cx, 0, 0, fy, cy, 0, 0, 0, 1, 0, 0, 0, 0, 1]
        ):
            return Intrinsics(fx, fy, cx, cy)
    raise ValueError("not a camera's numbers")
