"""Reading any cloud by one path."""

import os
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from pcl_ga.core.cloud import Cloud
from pcl_ga.core.keywords import accepts_options
from pcl_ga.errors import InputError
from pcl_ga.io import pcd, ply, text
from pcl_ga.io.bags import first_frame, is_bag
from pcl_ga.io.naming import CROP_ENDINGS, IMAGE_SUFFIXES, crop_stem, frame_of
from pcl_ga.io.options import ReadOptions
from pcl_ga.io.rgbd import read_crop, read_rgbd
from pcl_ga.io.source import FormatError, PathLike, array_in, blaming, checked_size, content_of
from pcl_ga.io.table import Fields, Table, array_table

TEXT_SUFFIXES = (".xyz", ".xyzrgb", ".xyzn", ".pts", ".asc", ".csv")
PARSERS = {".pcd": pcd.parse, ".ply": ply.parse} | dict.fromkeys(
    (*TEXT_SUFFIXES, ".txt"), text.parse
)
# Where one view is stored in several forms, the first of these stands for it.
PREFERRED_FORMS = (".pcd", ".ply", CROP_ENDINGS[0])
_OF_FRAMES = ("intrinsics", "extrinsics", "depth_intrinsics", "depth_scale")


@accepts_options
def read(path: PathLike, **reading: Unpack[ReadOptions]) -> Cloud:
    """The cloud at `path`: PCD, PLY, text or .npy, a Washington crop, or a colour and depth frame.

    Name any one image of a crop or frame; the others are found by their names. A ROS bag gives
    its first frame.
    """
    name = os.fspath(path)
    if _suffix(name) not in PARSERS and is_bag(Path(name)):
        return first_frame(Path(name), reading)
    if (stem := crop_stem(name)) is not None:
        return read_crop(*_crop_files(stem))
    if _suffix(name) in IMAGE_SUFFIXES and (frame := frame_of(name)):
        if reading.get("viewpoint") is not None and np.any(reading["viewpoint"]):
            raise InputError(f"{name} is a frame, seen from its origin; leave out `viewpoint=`")
        camera: Any = {key: reading.get(key) for key in _OF_FRAMES}
        return read_rgbd(
            frame.color, frame.depth, mask=frame.mask, depth_unit=reading.get("unit"), **camera
        )
    with blaming(name):
        if _suffix(name) == ".npy":
            table = array_table(array_in(content_of(name)), name, reading)
        else:
            table = _table(name)
        return table.to_cloud(name, reading)


def read_fields(path: PathLike) -> Fields:
    """Every field of the PCD, PLY or text file at `path` by name, with all its rows in order."""
    with blaming(path):
        fields = _table(os.fspath(path)).fields
        return {name: values.astype(values.dtype.type) for name, values in fields.items()}


def is_cloud_file(path: PathLike) -> bool:
    """True for exactly one file of each view. It goes by names, and opens nothing."""
    name = os.fspath(path)
    suffix = _suffix(name)
    if name.rpartition("/")[2].startswith("."):
        return False
    if suffix in PREFERRED_FORMS:
        stem, preferred = name[: -len(suffix)], PREFERRED_FORMS[: PREFERRED_FORMS.index(suffix)]
    elif (shared := crop_stem(name)) is not None:
        stem, preferred = shared, PREFERRED_FORMS[:-1]
        if name != stem + CROP_ENDINGS[0] or not _has_any(stem, CROP_ENDINGS[2:3]):
            return False
    elif suffix in IMAGE_SUFFIXES and (frame := frame_of(name)) and frame.color == name:
        stem, preferred = name[: -len(suffix)], PREFERRED_FORMS
        # One depth image may have two colour images, say a PNG and a JPEG.
        by_depth = frame_of(frame.depth)
        if by_depth is None or not Path(by_depth.color).samefile(name):
            return False
    else:
        return False
    return not _has_any(stem, preferred)


def files_of(path: PathLike) -> list[Path]:
    """Every file whose bytes decide what `read` gives for this path."""
    name = os.fspath(path)
    if (stem := crop_stem(name)) is not None:
        return _crop_files(stem)
    if _suffix(name) in IMAGE_SUFFIXES and (frame := frame_of(name)):
        return [Path(file) for file in frame if file]
    return [Path(path)]


def _table(name: str) -> Table:
    if parse := PARSERS.get(_suffix(name)):
        return parse(content_of(name))
    checked_size(Path(name).stat())  # a folder or a missing file is the likelier fault
    if _suffix(name) in IMAGE_SUFFIXES:
        raise FormatError(
            "the other image of this frame is missing; name the pair X.png and X_depth.png, "
            "or rgb/X.png and depth/X.png"
        )
    raise FormatError("unknown kind of file; give a .pcd, .ply, .xyz, .csv, .npy or a frame's .png")


def _suffix(name: str) -> str:
    return name[name.rfind(".") :].lower()


def _crop_files(stem: str) -> list[Path]:
    return [Path(stem + ending) for ending in CROP_ENDINGS]


def _has_any(stem: str, endings: tuple[str, ...]) -> bool:
    return any(map(os.path.isfile, (stem + ending for ending in endings)))
