"""Reading any cloud by one path."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Unpack

from pcl_ga.core.cloud import Cloud
from pcl_ga.core.keywords import accepts
from pcl_ga.io import pcd, ply
from pcl_ga.io.intrinsics import read_intrinsics
from pcl_ga.io.naming import CROP_ENDINGS, IMAGE_SUFFIXES, crop_stem, frame_of
from pcl_ga.io.options import ReadOptions
from pcl_ga.io.rgbd import read_crop, read_rgbd
from pcl_ga.io.source import FormatError, PathLike, blaming, checked_size, content_of
from pcl_ga.io.table import Fields, Table

PARSERS = {".pcd": pcd.parse, ".ply": ply.parse}
# Where one view is stored in several forms, the first of these stands for it.
PREFERRED_FORMS = (".pcd", ".ply", CROP_ENDINGS[0])


@accepts(ReadOptions)
def read(path: PathLike, **reading: Unpack[ReadOptions]) -> Cloud:
    """The cloud in a PCD or PLY file, a Washington crop, or a colour and depth frame.

    Name any one image of a crop or frame; the others are found by their names.
    `unit` is that of a PCD or PLY file. `intrinsics` are those of a frame, whose depths are mm.
    """
    name, unit, intrinsics = os.fspath(path), reading.get("unit") or "m", reading.get("intrinsics")
    if (stem := crop_stem(name)) is not None:
        return read_crop(*_crop_files(stem))
    if _suffix(name) not in IMAGE_SUFFIXES:
        with blaming(name):
            return _table(name).to_cloud(name, unit)
    if (frame := frame_of(name)) is None:
        with blaming(name):
            checked_size(Path(name).stat())  # a missing file is the likelier fault
            raise FormatError(
                "the other image of this frame is missing; name the pair X.png and X_depth.png, "
                "or rgb/X.png and depth/X.png"
            )
    if intrinsics is None and frame.intrinsics:
        intrinsics = read_intrinsics(Path(frame.intrinsics))
    return read_rgbd(frame.color, frame.depth, intrinsics=intrinsics, mask=frame.mask)


def read_fields(path: PathLike) -> Fields:
    """Every field of a PCD or PLY file by name, with all its rows, in the file's order."""
    with blaming(path):
        fields = _table(os.fspath(path)).fields
        return {name: values.astype(values.dtype.type) for name, values in fields.items()}


def is_cloud_file(path: PathLike) -> bool:
    """True for exactly one file of each view. It goes by names, and opens nothing."""
    name = os.fspath(path)
    suffix = _suffix(name)
    if name.rpartition("/")[2].startswith("."):
        return False
    if suffix in PARSERS:
        stem, rivals = name[: -len(suffix)], PREFERRED_FORMS[: PREFERRED_FORMS.index(suffix)]
    elif (shared := crop_stem(name)) is not None:
        stem, rivals = shared, PREFERRED_FORMS[:-1]
        if name != stem + CROP_ENDINGS[0] or not _has_any(stem, CROP_ENDINGS[1:]):
            return False
    elif suffix in IMAGE_SUFFIXES and (frame := frame_of(name)) and frame.color == name:
        stem, rivals = name[: -len(suffix)], PREFERRED_FORMS
        # One depth image may have two colour images, say a PNG and a JPEG.
        by_depth = frame_of(frame.depth)
        if by_depth is None or not Path(by_depth.color).samefile(name):
            return False
    else:
        return False
    return not _has_any(stem, rivals)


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
    raise FormatError("unknown kind of file; give a .pcd, a .ply, or a frame's .png")


def _suffix(name: str) -> str:
    return name[name.rfind(".") :].lower()


def _crop_files(stem: str) -> list[Path]:
    return [Path(stem + ending) for ending in CROP_ENDINGS]


def _has_any(stem: str, endings: tuple[str, ...]) -> bool:
    return any(map(os.path.isfile, (stem + ending for ending in endings)))
