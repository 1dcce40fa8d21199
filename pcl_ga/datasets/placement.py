"""How an object stood in each view of a recording, which `extract` notes beside the views."""

import json
import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pcl_ga.core.transforms import Poses, Vectors, as_pose, norms
from pcl_ga.io.source import MALFORMED

FILE_NAME = "recording.json"


class Placement(NamedTuple):
    support: Vectors | None
    """The plane that it stands on, in the cloud's frame: a point's height is (x, y, z, 1) · this"""
    pose: Poses
    """From a frame that the views of its run share, to the cloud's"""
    run: str
    """The same for views between which the object stood still and the camera's motion is known"""
    is_turned_over: bool = False
    """Whether the user said that it stands upside down"""


def write_placements(folder: Path, placements: Mapping[str, Placement]) -> None:
    """By the names of the views' files."""
    views = {
        name: one._asdict()
        | {"support": np.asarray(one.support).tolist(), "pose": one.pose.tolist()}
        for name, one in placements.items()
    }
    (folder / FILE_NAME).write_text(json.dumps({"format": 1, "views": views}))


def placements_of(files: Sequence[Path]) -> list[Placement | None]:
    """What is noted beside each view's file, if anything."""
    noted = {folder: _read(folder) for folder in {file.parent for file in files}}
    return [noted[file.parent].get(file.name) for file in files]


def _read(folder: Path) -> dict[str, Placement]:
    if not os.path.isfile(path := folder / FILE_NAME):  # noqa: PTH113 (a name may be no path)
        return {}
    try:
        document = json.loads(path.read_bytes())
        if not (isinstance(document, dict) and document.keys() >= {"format", "views"}):
            return {}  # another program's
        return {
            name: Placement(
                _plane(one["support"]),
                as_pose(one["pose"], "a pose"),
                f"{folder} {one['run']}",
                bool(one["is_turned_over"]),
            )
            for name, one in document["views"].items()
        }
    except (OSError, *MALFORMED) as error:
        warnings.warn(f"{path} is damaged, and not used ({error}); extract again", stacklevel=1)
        return {}


def _plane(numbers: list[float] | None) -> Vectors | None:
    if numbers is None:
        return None
    plane = np.array(numbers, float).reshape(4)
    if not (abs(norms(plane[:3]) - 1) < 0.01 and abs(plane[3]) < 1e5):
        raise ValueError("a support must be a unit normal and an offset")
    return plane
