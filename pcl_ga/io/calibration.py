"""A camera's calibration, from numbers and from the files that tools write."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcl_ga.core.camera import Intrinsics, intrinsics_from_numbers
from pcl_ga.errors import InputError
from pcl_ga.io.source import FormatError, PathLike, blaming, content_of

FILE_NAMES = (
    "intrinsics.txt", "intrinsics.json", "intrinsics.yaml", "intrinsics.yml", "intrinsic.json",
    "camera_intrinsic.json", "scene_camera.json", "camera_info.yaml", "cam_K.txt",
)  # fmt: skip
KINECT = Intrinsics(570.3, 570.3, 320, 240)
IntrinsicsLike = Intrinsics | PathLike | Sequence[float] | NDArray[Any]


class Calibration(NamedTuple):
    intrinsics: Intrinsics
    shape: tuple[int, int] | None = None
    """The (height, width) that it was made for"""
    depth_scale: float | None = None
    """Metres a count"""
    name: str = "the calibration"

    def require_fit(self, shape: tuple[int, ...], image: str) -> None:
        (height, width), camera = shape, self.intrinsics
        if self.shape not in (None, shape):
            assert self.shape
            cause = f"is for {self.shape[1]} × {self.shape[0]} pixels"
        elif not (-1 < camera.cx < width and -1 < camera.cy < height):
            cause = f"has its centre at {camera.cx:g}, {camera.cy:g}"
        else:
            return
        raise InputError(
            f"{self.name} {cause}, but {image} is {width} × {height}; "
            "give `intrinsics=` for images of that size"
        )


def as_calibration(given: IntrinsicsLike, frame: str = "") -> Calibration:
    """`frame` is the depth image's path, by which a BOP scene's file is searched."""
    if isinstance(given, Intrinsics):
        return Calibration(given)
    if isinstance(given, str) and given.lower() == "kinect":
        return Calibration(KINECT, (480, 640), name="a Kinect's calibration")
    if path := calibration_file(given):
        return _read(path, frame)
    return Calibration(_from_text_or_numbers(given))


def calibration_file(given: IntrinsicsLike | None) -> Path | None:
    is_named = isinstance(given, str) and re.search(r"\.[A-Za-z]+$|/", given)
    return Path(given).expanduser() if is_named or isinstance(given, os.PathLike) else None  # type: ignore[arg-type]


def _read(path: Path, frame: str) -> Calibration:
    with blaming(path):
        text = content_of(path).decode("utf-8-sig", errors="replace")
        try:
            if path.suffix.lower() == ".txt":
                return Calibration(Intrinsics.parse(text), name=str(path))
            document = _parsed(text, is_json=path.suffix.lower() == ".json")
            return _from_document(_of_frame(document, frame))._replace(name=str(path))
        except (ValueError, TypeError, ArithmeticError, RecursionError):
            raise FormatError(
                "it must give fx, fy, cx and cy in pixels, or a 3 × 3 camera matrix; "
                "mend it, or pass `intrinsics='fx,fy,cx,cy'`"
            ) from None


@lru_cache(maxsize=4)  # a BOP scene has one long file for all its frames
def _parsed(text: str, *, is_json: bool) -> Any:
    if is_json:
        return json.loads(text)
    import yaml

    try:  # `ros2 topic echo` ends each message with ---
        return next(yaml.load_all(text.removeprefix("%YAML:1.0"), yaml.BaseLoader), None)
    except yaml.YAMLError as error:
        raise ValueError from error


def _of_frame(document: Any, frame: str) -> Any:
    if not (isinstance(document, dict) and document and all(map(str.isdecimal, document))):
        return document
    number = Path(frame).stem.lstrip("0") or "0"
    if number not in document:
        raise FormatError(f"it has no entry for {frame}; pass `intrinsics='fx,fy,cx,cy'`")
    return document[number]


def _from_document(document: Any) -> Calibration:
    match document:
        case {"intrinsic": dict(inner)}:  # Open3D's PinholeCameraParameters
            return _from_document(inner)
        case {"fx": fx, "fy": fy, "cx": cx, "cy": cy} | {"fx": fx, "fy": fy, "ppx": cx, "ppy": cy}:
            intrinsics = intrinsics_from_numbers([fx, fy, cx, cy])
        case (
            {"intrinsic_matrix": matrix}
            | {"camera_matrix": {"data": matrix} | matrix}
            | {"cam_K": matrix}
            | {"K": matrix}
            | {"k": matrix}
        ):
            intrinsics = _from_text_or_numbers(matrix)
        case _:
            return Calibration(_from_text_or_numbers(document))
    shape = None
    match document:
        case {"height": height, "width": width} | {"image_height": height, "image_width": width}:
            shape = int(height), int(width)
    return Calibration(intrinsics, shape, _metres_a_count(document))


def _metres_a_count(document: dict[str, Any]) -> float | None:
    """Tools share the key and not its meaning, but their values lie far apart."""
    if "depth_scale" not in document:
        return None
    if not 0 < (scale := float(document["depth_scale"])) < np.inf:
        raise FormatError(f"its depth_scale is {scale:g}; mend it")
    if "cam_K" in document or 0.02 < scale < 20:
        return scale / 1000  # BOP's millimetres a count
    return scale if scale < 1 else 1 / scale  # RealSense's metres; Open3D's counts a metre


def _from_text_or_numbers(given: Any) -> Intrinsics:
    if isinstance(given, str):
        return Intrinsics.parse(given)
    rows = given if isinstance(given, list | tuple | np.ndarray) else [given]
    if len(rows) > 16 or any(isinstance(row, list) and len(row) > 4 for row in rows):
        raise InputError("intrinsics must be fx,fy,cx,cy in pixels, or a 3 × 3 camera matrix")
    values = (value for row in rows for value in (row if np.ndim(row) else [row]))
    return Intrinsics.parse(",".join(map(str, values)))
