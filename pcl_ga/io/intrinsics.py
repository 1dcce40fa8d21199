"""A pinhole camera's focal lengths and centre, from text and from calibration files."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcl_ga.core.camera import Intrinsics, intrinsics_from_numbers
from pcl_ga.io.source import FormatError, blaming, content_of

FILE_NAMES = ("intrinsics.txt", "intrinsics.json")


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
                "mend it, or pass `intrinsics='fx,fy,cx,cy'`"
            ) from None


def _from_json(document: Any) -> Intrinsics:
    match document:
        case {"fx": fx, "fy": fy, "cx": cx, "cy": cy} | {"fx": fx, "fy": fy, "ppx": cx, "ppy": cy}:
            return intrinsics_from_numbers([fx, fy, cx, cy])
        case {"intrinsic_matrix": matrix} | {"K": matrix} | {"k": matrix}:
            return as_intrinsics(matrix)
    return as_intrinsics(document)
