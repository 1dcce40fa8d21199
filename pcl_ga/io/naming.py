"""Which images belong together, going by their names. Strings, as listings call this per file."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from pcl_ga.io.intrinsics import FILE_NAMES as INTRINSICS_NAMES

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg")
COLOR_WORDS = ("color", "rgb", "colour")
CROP_ENDINGS = ("_crop.png", "_depthcrop.png", "_maskcrop.png", "_loc.txt")

_ROLE = "|".join([*COLOR_WORDS, "depth"])
_ROLE_IN_NAME = re.compile(rf"(.*[_.-]|)({_ROLE})")
_ROLE_IN_FOLDER = re.compile(rf"(.*/)({_ROLE})/([^/]*)")


class Frame(NamedTuple):
    color: str
    depth: str
    mask: str | None
    intrinsics: str | None


def crop_stem(path: str) -> str | None:
    """What the four files of a Washington crop have in common, if this is one of them."""
    return next((path.removesuffix(end) for end in CROP_ENDINGS if path.endswith(end)), None)


def frame_of(path: str) -> Frame | None:
    """The frame that has this colour or depth image, if the other of the two exists."""
    stem = path.rpartition(".")[0]
    folder, slash, name = stem.rpartition("/")
    folder += slash
    # A naming is the word for this image's role, and the text before and after that word.
    namings = [(f"{stem}_", "", "")]
    if named := _ROLE_IN_NAME.fullmatch(name):
        namings.insert(0, (folder + named[1], named[2], ""))
    if named := _ROLE_IN_FOLDER.fullmatch(os.path.abspath(stem)):  # noqa: PTH100
        namings.append((named[1], named[2], f"/{named[3]}"))
    for before, role, after in namings:
        plain = [before[:-1]] if before.endswith("_") and not after else []
        colors = [*(before + word + after for word in COLOR_WORDS), *plain]
        depth = path if role == "depth" else _first_image([f"{before}depth{after}"], [".png"])
        color = depth and (path if role != "depth" else _first_image(colors, IMAGE_SUFFIXES))
        if depth and color:
            mask = _first_image([f"{before}mask{after}", f"{before}masks{after}"], [".png"])
            folders = [folder, before] if after else [folder]
            calibration = _first(place + name for place in folders for name in INTRINSICS_NAMES)
            return Frame(color, depth, mask, calibration)
    return None


def _first_image(stems: Iterable[str], suffixes: Iterable[str]) -> str | None:
    return _first(
        stem + spelling
        for stem in stems
        for suffix in suffixes
        for spelling in (suffix, suffix.upper())
    )


def _first(paths: Iterable[str]) -> str | None:
    return next(filter(os.path.isfile, paths), None)
