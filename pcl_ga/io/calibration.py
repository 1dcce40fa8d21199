"""A camera's calibration, from numbers and from the files that tools write."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pcl_ga.core.camera import Intrinsics, intrinsics_from_numbers
from pcl_ga.core.transforms import Poses
from pcl_ga.errors import InputError
from pcl_ga.io.source import MALFORMED, FormatError, PathLike, blaming, content_of

FILE_NAMES = (
    "intrinsics.txt", "intrinsics.json", "intrinsics.yaml", "intrinsics.yml", "intrinsic.json",
    "camera_intrinsic.json", "scene_camera.json", "camera_info.yaml", "cam_K.txt",
)  # fmt: skip
KINECT = Intrinsics(570.3, 570.3, 320, 240)
type IntrinsicsLike = Intrinsics | PathLike | Sequence[float] | NDArray[Any]
DISTORTION_KEYS = ("distortion_coefficients", "d", "coeffs", "dist_coeffs", "distcoeffs", "dist")
TERMS = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")  # in OpenCV's order
MAX_BASELINE = 1.0  # metres between a depth camera and its colour camera
_NAMED = re.compile(r"([A-Za-z]\w*)[ \t]*[=:][ \t]*([-+]?[\d.]+(?:[eE][-+]?\d+)?|\w+)")
_RECTIFIED = re.compile(r"(?i)(?<![a-z])(rect|rectified|undistorted)(?![a-z])")


class Calibration(NamedTuple):
    intrinsics: Intrinsics
    shape: tuple[int, int] | None = None
    """The (height, width) that it was made for"""
    depth_scale: float | None = None
    """Metres a count"""
    name: str = "the calibration"
    distortion: tuple[float, ...] = ()
    """OpenCV's terms"""
    is_fisheye: bool = False
    may_be_cropped: bool = False
    """Whether a centre far from the middle is meant, though no size is stated"""

    def require_fit(self, shape: tuple[int, ...], image: str) -> None:
        (height, width), camera = shape, self.intrinsics
        # A centre that is as far off along both axes is the middle of a smaller or larger image.
        low, high = sorted([(2 * camera.cx + 1) / width, (2 * camera.cy + 1) / height])
        is_scaled = high < 1.4 * low and (high < 0.72 or low > 1.3) and min(shape) >= 100
        is_scaled = is_scaled and not (self.shape or self.may_be_cropped)
        if self.shape and self.shape != shape:
            cause = f"is for {self.shape[1]} × {self.shape[0]} pixels"
        elif is_scaled or not (-1 < camera.cx < width and -1 < camera.cy < height):
            cause = f"has its centre at {camera.cx:g}, {camera.cy:g}"
        else:
            return
        cure = ", or for a crop, a file that states its width and height" if is_scaled else ""
        raise InputError(
            f"{self.name} {cause}, but {image} is {width} × {height}; "
            f"give `intrinsics=` for images of that size{cure}"
        )


class Rig(NamedTuple):
    color: Calibration
    """Of the camera that frames are from, even those without a colour image"""
    depth: Calibration
    extrinsics: Poses
    """From the depth camera to the colour camera"""


def as_calibration(given: IntrinsicsLike, frame: str = "") -> Calibration:
    """`frame` is the image's path or topic, by which a BOP scene's file is searched too."""
    if isinstance(given, Intrinsics):
        return Calibration(given, may_be_cropped=True)
    if isinstance(given, str) and given.lower() == "kinect":
        return Calibration(KINECT, (480, 640), name="a Kinect's calibration")
    if not (path := calibration_file(given)):
        try:
            return from_document(_plain(given) if isinstance(given, str) else given, frame)
        except (FormatError, TypeError, ValueError) as error:
            raise InputError(f"in `intrinsics=`: {error}") from None
    with blaming(path):
        try:
            document = _of_frame(document_in(path), frame)
            return from_document(document, frame)._replace(name=str(path))
        except MALFORMED as error:
            is_skewed = isinstance(error, InputError) and "a skew" in str(error)
            cause = "it must give fx, fy, cx and cy in pixels, or a 3 × 3 camera matrix; mend it"
            cause = str(error).rpartition(": ")[2] if is_skewed else cause
            raise FormatError(f"{cause}, or pass `intrinsics='fx,fy,cx,cy'`") from None


def as_extrinsics(given: Any) -> Poses:
    """From x, y, z, a matrix by rows, or a file with either or with rotation and translation."""
    pose, path = np.eye(4), calibration_file(given)
    try:
        with blaming(path or ""):
            document = document_in(path) if path else given
        if isinstance(document, dict):
            rotation = np.array(document["rotation"], float)  # RealSense's is flat, by column
            rotation = rotation.reshape(3, 3).T if rotation.ndim == 1 else rotation
            document = np.column_stack([rotation, np.array(document["translation"], float)])
        words = re.findall(r"[^\s,;\[\]]+", document) if isinstance(document, str) else document
        if len(numbers := np.array(words, float).ravel()) == 3:
            pose[:3, 3] = numbers
        else:
            rows = 3 if len(numbers) == 12 else 4
            pose[:rows] = numbers.reshape(rows, 4)
    except InputError:
        raise
    except MALFORMED:
        pose[:] = np.nan
    turn, shift = pose[:3, :3], np.abs(pose[:3, 3]).max()
    is_rigid = np.allclose(turn @ turn.T, np.eye(3), atol=0.01) and np.linalg.det(turn) > 0
    if not (is_rigid and pose[3].tolist() == [0, 0, 0, 1] and shift < MAX_BASELINE):
        raise InputError(
            "`extrinsics=` must be a rigid 4 × 4 pose by rows, or a shift x,y,z, in metres and "
            f"under {MAX_BASELINE:g} m"
        )
    return pose


def calibration_file(given: IntrinsicsLike | ArrayLike | None) -> Path | None:
    is_named = isinstance(given, str) and re.search(r"\.[A-Za-z]+$|/", given)
    return Path(given).expanduser() if is_named or isinstance(given, os.PathLike) else None  # type: ignore[arg-type]


def document_in(path: Path) -> Any:
    text, kind = content_of(path).decode("utf-8-sig", errors="replace"), path.suffix.lower()
    is_plain = kind in (".txt", ".ini", ".cfg", ".conf", ".csv")
    return _plain(text) if is_plain else _parsed(text, is_json=kind == ".json")


def _plain(text: str) -> Any:
    """Lines such as fx=525 by name, or else the text."""
    pairs = {(key.lower(), value) for key, value in _NAMED.findall(re.sub("#.*", "", text))}
    if sum(key == "fx" for key, _ in pairs) > 1:
        raise FormatError("it holds several cameras; keep the lines of one")
    return dict(pairs) if "fx" in dict(pairs) else text


@lru_cache(maxsize=4)  # a BOP scene has one long file for all its frames
def _parsed(text: str, *, is_json: bool) -> Any:
    if is_json:
        return json.loads(text)
    import yaml

    try:  # `ros2 topic echo` ends each message with ---
        return next(yaml.load_all(text.removeprefix("%YAML:1.0"), yaml.BaseLoader), None)
    except yaml.YAMLError as error:
        raise ValueError from error


def is_by_frame(document: Any) -> bool:
    """Whether it has an entry for each frame, under its `frame_number`, as BOP's files do."""
    return isinstance(document, Mapping) and bool(document) and all(map(str.isdecimal, document))


def frame_number(path: str) -> str:
    return Path(path).stem.lstrip("0") or "0"


def _of_frame(document: Any, frame: str) -> Any:
    if not is_by_frame(document):
        return document
    if frame_number(frame) not in document:
        raise FormatError(f"it has no entry for {frame}; pass `intrinsics='fx,fy,cx,cy'`")
    return document[frame_number(frame)]


def from_document(document: Any, image: str) -> Calibration:
    """`image` is the path or topic of one that it is for, which tells if that is rectified."""
    if not isinstance(document, dict):
        return Calibration(_from_text_or_numbers(document))
    fields = {
        key.lower().removeprefix("camera."): value.get("data", value)
        if isinstance(value, dict)
        else value
        for key, value in document.items()
    }
    is_rectified = bool(_RECTIFIED.search("/".join(image.split("/")[-3:])))
    projection = fields.get("p", fields.get("projection_matrix", ()))
    match fields:
        case {"intrinsic": dict(inner)}:  # Open3D's PinholeCameraParameters
            return from_document(inner, image)
        case _ if is_rectified and np.array(projection, float).any():
            pinhole = intrinsics_from_numbers(np.ravel(projection).tolist())
        case {"fx": fx, "fy": fy, "cx": cx, "cy": cy} | {"fx": fx, "fy": fy, "ppx": cx, "ppy": cy}:
            pinhole = intrinsics_from_numbers([fx, fy, cx, cy])
        case {"intrinsic_matrix": k} | {"camera_matrix": k} | {"cam_k": k} | {"k": k}:
            pinhole = _from_text_or_numbers(k)
        case _:
            raise ValueError("it must give fx, fy, cx and cy")
    shape = None
    match fields:
        case {"height": height, "width": width} | {"image_height": height, "image_width": width}:
            pinhole, shape = _binned(pinhole, int(height), int(width), fields)
    lens = Calibration(pinhole, shape, _metres_a_count(document), may_be_cropped="cam_k" in fields)
    return lens if is_rectified else _with_distortion(lens, fields)


def _binned(
    full: Intrinsics, height: int, width: int, fields: dict[str, Any]
) -> tuple[Intrinsics, tuple[int, int]]:
    """A CameraInfo is of the whole sensor, from which a region may be cut and then binned."""
    region = dict(fields.get("roi", {}))
    left, top = (int(region.get(key, 0)) for key in ("x_offset", "y_offset"))
    height, width = int(region.get("height", 0)) or height, int(region.get("width", 0)) or width
    x, y = (int(fields.get(key, 0)) or 1 for key in ("binning_x", "binning_y"))
    binned = Intrinsics(full.fx / x, full.fy / y, (full.cx - left) / x, (full.cy - top) / y)
    return binned, (height // y, width // x)


def _with_distortion(lens: Calibration, fields: dict[str, Any]) -> Calibration:
    model = str(fields.get("distortion_model", fields.get("model", ""))).lower()
    is_fisheye = bool(re.search("equidistant|fisheye|kannala", model))
    named = [fields.get(key, 0) for key in TERMS if not (is_fisheye and key.startswith("p"))]
    listed = (fields[key] for key in (*DISTORTION_KEYS, "distortion") if key in fields)
    given = next((one for one in listed if not isinstance(one, str)), named)
    terms = np.array(given, float).ravel()
    if not terms.any() or model.endswith("none"):
        return lens
    is_known = is_fisheye or not model or re.search("plumb|rational|brown|radtan|pinhole", model)
    if not (is_known and np.isfinite(terms).all()):
        raise FormatError(f"its distortion {model[:40]!r} can't be undone; use rectified images")
    return lens._replace(distortion=tuple(terms.tolist()), is_fisheye=is_fisheye)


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
