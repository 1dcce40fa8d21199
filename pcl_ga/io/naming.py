"""Which images belong together, going by their names. Strings, as listings call this per file."""

import os
import re
from bisect import bisect
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from pcl_ga.io.calibration import FILE_NAMES as CALIBRATION_NAMES

COLOR_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff")
DEPTH_SUFFIXES = (".png", ".tif", ".tiff", ".npy")
IMAGE_SUFFIXES = (*COLOR_SUFFIXES, ".npy")
MASK_WORDS = ("mask", "masks", "Mask", "MASK")
MAX_SECONDS_APART = 0.02  # of a colour and a depth image that are named by their times
COLOR_WORDS = ("color", "rgb", "colour")
CROP_ENDINGS = ("_crop.png", "_depthcrop.png", "_maskcrop.png", "_loc.txt")

_ROLE = "|".join([*COLOR_WORDS, "depth"])
_ROLE_IN_NAME = re.compile(rf"(.*[_.-]|)({_ROLE})")
_ROLE_IN_FOLDER = re.compile(rf"(.*/)({_ROLE})/([^/]*)")


class FrameFiles(NamedTuple):
    color: str
    depth: str
    mask: str | None
    intrinsics: str | None


def crop_stem(path: str) -> str | None:
    """What the four files of a Washington crop have in common, if this is one of them."""
    return next((path.removesuffix(end) for end in CROP_ENDINGS if path.endswith(end)), None)


def frame_of(path: str) -> FrameFiles | None:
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
        depth = path if role == "depth" else _first_image([f"{before}depth{after}"], DEPTH_SUFFIXES)
        color = path if role != "depth" else _first_image(colors, COLOR_SUFFIXES)
        if after and is_timestamp(name):
            depth = depth or _nearest_in_time([f"{before}depth"], name)
            color = color or _nearest_in_time([before + word for word in COLOR_WORDS], name)
        if depth and color:
            mask = _first_image([before + word + after for word in MASK_WORDS], COLOR_SUFFIXES)
            return FrameFiles(color, depth, mask, calibration_beside(depth))
    return None


def calibration_beside(depth: str) -> str | None:
    """In the frame's own folder, or in the one above it."""
    folder = Path(os.path.abspath(depth)).parent  # noqa: PTH100
    places = [folder, *folder.parents[: 2 if folder.name == "depth" else 1]]
    return _first(f"{place}/{name}" for place in places for name in CALIBRATION_NAMES)


def is_timestamp(stem: str) -> bool:
    return re.fullmatch(r"[0-9]{1,19}\.[0-9]{3,9}", stem) is not None


def timestamp_of(path: str) -> float | None:
    """When an image was taken, if its name tells."""
    return float(stem) if is_timestamp(stem := Path(path).stem) else None


def _nearest_in_time(folders: Iterable[str], stem: str) -> str | None:
    for folder in map(Path, filter(os.path.isdir, folders)):
        times, names = _timeline(folder, folder.stat().st_mtime_ns)
        after = bisect(times, float(stem))
        near = [(abs(times[n] - float(stem)), n) for n in (after - 1, after) if 0 <= n < len(times)]
        if near and min(near)[0] <= MAX_SECONDS_APART:
            return str(folder / names[min(near)[1]])
    return None


@lru_cache(maxsize=8)
def _timeline(folder: Path, _changed_at: int) -> tuple[list[float], list[str]]:
    images = sorted(
        (float(one.stem), one.name) for one in folder.iterdir() if is_timestamp(one.stem)
    )
    return [time for time, _ in images], [name for _, name in images]


def _first_image(stems: Iterable[str], suffixes: Iterable[str]) -> str | None:
    return _first(
        stem + spelling
        for stem in stems
        for suffix in suffixes
        for spelling in (suffix, suffix.upper())
    )


def _first(paths: Iterable[str]) -> str | None:
    return next(filter(os.path.isfile, paths), None)
