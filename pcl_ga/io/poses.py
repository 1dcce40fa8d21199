"""Where a camera or a bin stands, from numbers, ROS messages and the files that tools write."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pcl_ga.core.cloud import MAX_RANGE, Doubles
from pcl_ga.core.transforms import Poses, as_pose, inverse, norms, quaternion_pose
from pcl_ga.errors import InputError
from pcl_ga.io.calibration import calibration_file, document_in, frame_number, is_by_frame
from pcl_ga.io.naming import timestamp_of
from pcl_ga.io.source import MALFORMED, PathLike, array_in, blaming, content_of

type PoseLike = ArrayLike | PathLike | Mapping[str, Any]
MAX_LAG = 0.02  # seconds between a frame and the pose that it takes
WRAPPERS = ("transform", "transformation", "pose", "matrix", "data")
SHIFTS, TURNS = ("translation", "position", "t"), ("rotation", "orientation", "quaternion", "r")
SEVEN = ("x", "y", "z", "qx", "qy", "qz", "qw")
# A spreadsheet's #DIV/0! and its (0.5) for −0.5 stay whole, and so are refused.
_COMMENT = re.compile(r"#(?![a-z/0]+[!?][,;\t]|n/a[,;\t]).*")
_CELL = re.compile(r'\([0-9.]+\)|[^\s,;"\[\]()]+')


@dataclass(frozen=True)
class Trajectory:
    """One pose for all frames, or one for each: by its `numbers`, its `seconds` or their order."""

    poses: Poses
    what: str
    numbers: tuple[str, ...] = ()
    seconds: Doubles | None = None

    @classmethod
    def of(cls, given: PoseLike, keyword: str = "camera_pose") -> Trajectory:
        path = None if isinstance(given, Mapping) else calibration_file(given)
        what = f"`{keyword}=` ({path})" if path else f"`{keyword}=`"
        try:
            return cls._of_document(_read(path) if path else given, what)
        except InputError:
            raise
        except MALFORMED:
            raise InputError(
                f"{what} must be a 4 × 4 matrix by rows, or x,y,z,qx,qy,qz,qw, or a file of such"
            ) from None

    @classmethod
    def _of_document(cls, document: Any, what: str) -> Trajectory:
        if is_by_frame(document):
            poses = np.array([_pose(one, what) for one in document.values()])
            return cls(poses, what, tuple(str(int(number)) for number in document))
        if isinstance(document, str):
            document = _rows(document)
        if not isinstance(document, list | tuple | np.ndarray):
            return cls(_pose(document, what)[None], what)
        if isinstance(document[0], Mapping):
            return cls(np.array([_pose(one, what) for one in document]), what)
        rows, seconds = np.array(document, float), None
        if rows.shape[1:] == (8,):  # TUM's
            rows, seconds = rows[:, 1:], rows[:, 0]
        elif rows.size in (7, 12, 16):
            rows = rows[None]
        elif rows.shape[1:] == (4,):
            rows = rows.reshape(-1, 16)
        return cls(np.array([_pose(row, what) for row in rows]), what, (), seconds)

    def at(self, name: str, place: int | None = None, seconds: float | None = None) -> Poses:
        """For the frame of that `name`, which has that `place` among several."""
        if seconds is None and len(self.poses) > 1:
            seconds = timestamp_of(name)
        if self.numbers:
            if (number := frame_number(name)) in self.numbers:
                return self.poses[self.numbers.index(number)]
        elif self.seconds is not None and seconds is not None:
            if (lags := np.abs(self.seconds - seconds)).min() <= MAX_LAG:
                return self.poses[lags.argmin()]
        elif len(self.poses) == 1:
            return self.poses[0]
        elif place is None:
            raise InputError(f"{self.what} holds {len(self.poses):,} poses; give one")
        elif place < len(self.poses):
            return self.poses[place]
        raise InputError(f"{self.what} has no pose for {name}; give one for each frame")


def _rows(text: str) -> list[Any]:
    """Each line's cells, by name if a header gives the order of the seven numbers."""
    rows = list(filter(None, map(_CELL.findall, _COMMENT.sub("", text.lower()).splitlines())))
    if sorted(rows[0]) == sorted(SEVEN):
        return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]
    return rows


def _read(path: Path) -> Any:
    with blaming(path):
        if path.suffix.lower() == ".npy":
            return array_in(content_of(path))
        return document_in(path)


def _pose(given: Any, what: str) -> Poses:
    pose = as_pose(_matrix(given, what), what)
    if (distance := norms(pose[:3, 3])) > MAX_RANGE:
        raise InputError(
            f"{what} shifts by {distance:.0f} m, and the limit is {MAX_RANGE:g}; "
            "if that is millimetres, give it in metres"
        )
    return pose


def _matrix(given: Any, what: str) -> NDArray[Any]:
    if (fields := _fields(given)) is None:
        numbers = np.array(given, float).ravel()
        if len(numbers) != 7:
            return np.append(numbers, [0, 0, 0, 1] if len(numbers) == 12 else []).reshape(4, 4)
        if not abs(norms(numbers[3:]) - 1) < 0.01:
            raise InputError(f"{what} must be x,y,z and then a quaternion x,y,z,w of length 1")
        return quaternion_pose(numbers[3:], numbers[:3])
    if "cam_r_w2c" in fields:  # BOP's is the other way, and in millimetres
        shift = np.array(fields["cam_t_w2c"], float) / 1000
        return inverse(_matrix({"r": fields["cam_r_w2c"], "t": shift}, what))
    if "qw" in fields:  # easy_handeye's
        return _matrix([fields[key] for key in SEVEN], what)
    for key in fields:
        if key in WRAPPERS or len(fields) == 1:
            return _matrix(fields[key], what)
    fields = {key.partition("_")[0]: value for key, value in fields.items()}  # as R_cam2base
    shift, turn = (_numbers(fields[min(fields.keys() & keys)]) for keys in (SHIFTS, TURNS))
    parts = np.append(shift, turn) if len(turn) == 4 else np.c_[turn.reshape(3, 3), shift]
    return _matrix(parts, what)


def _numbers(given: Any) -> NDArray[Any]:
    if (fields := _fields(given)) is not None:
        given = fields.get("data") or [fields[axis] for axis in "xyzw" if axis in fields]
    return np.array(given, float).ravel()


def _fields(given: Any) -> dict[str, Any] | None:
    """Of a document or a message; None for numbers."""
    if isinstance(given, Mapping):
        return {str(key).lower(): value for key, value in given.items()}
    if isinstance(given, list | tuple) or hasattr(given, "__array__"):
        return None
    keys = (*WRAPPERS, *SHIFTS, *TURNS, *"xyzw")
    return {key: getattr(given, key) for key in keys if hasattr(given, key)}
