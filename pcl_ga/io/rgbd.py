"""Clouds from colour and depth images: whole frames, and the Washington data set's crops."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np

from pcl_ga.core.cloud import MAX_RANGE, METRES_PER_UNIT, Cloud
from pcl_ga.errors import InputError
from pcl_ga.io.images import ImageLike, color_pixels, depth_pixels, mask_pixels, name_of
from pcl_ga.io.intrinsics import KINECT, KINECT_SHAPE, Intrinsics, IntrinsicsLike, as_intrinsics
from pcl_ga.io.source import FormatError, blaming, content_of

WASHINGTON_FOCAL_LENGTH = 570.3422


def read_rgbd(
    color: ImageLike,
    depth: ImageLike,
    *,
    intrinsics: IntrinsicsLike | None,
    mask: ImageLike | None = None,
    depth_unit: str = "mm",
) -> Cloud:
    """An organized cloud from aligned images, each a path or an array.

    With None for `intrinsics`, a 640 × 480 frame is taken to be a Kinect's.

    >>> read_rgbd([[[255, 0, 0]]], [[500]], intrinsics="525,0,0").points.tolist()
    [[0.0, 0.0, 0.5]]
    """
    if depth_unit not in METRES_PER_UNIT:
        raise InputError(f"unknown unit {depth_unit!r}; use one of {', '.join(METRES_PER_UNIT)}")
    name = name_of(depth, "depth")
    metres = depth_pixels(depth) * METRES_PER_UNIT[depth_unit]
    colors = color_pixels(color, metres.shape)
    camera = _camera(intrinsics, metres.shape, name)
    if mask is not None:
        metres[~mask_pixels(mask, metres.shape)] = 0
    plausible = np.count_nonzero((metres > MAX_RANGE / 1000) & (metres < MAX_RANGE))
    if 2 * plausible < np.count_nonzero(metres[np.isfinite(metres)]):
        raise InputError(
            f"{name}: read as {depth_unit}, most depths are under 5 cm or over {MAX_RANGE:g} m; "
            "save millimetres, or give read_rgbd the right depth_unit"
        )
    return Cloud.from_depth(metres, colors, camera, name_of(color, "RGB-D"))


def read_crop(color: Path, depth: Path, mask: Path, location: Path) -> Cloud:
    """The points of the published PCD, with its axes: y is depth and z is up."""
    metres = depth_pixels(depth) * METRES_PER_UNIT["mm"]
    colors, on_object = color_pixels(color, metres.shape), mask_pixels(mask, metres.shape)
    left, top = _corner(location)
    focal = WASHINGTON_FOCAL_LENGTH
    camera = Intrinsics(focal, focal, KINECT.cx - left, KINECT.cy - top)
    # The published clouds take depth and colour one pixel down and right of the mask's.
    metres, colors = (np.roll(image, (-1, -1), axis=(0, 1)) for image in (metres, colors))
    metres[-1] = metres[:, -1] = metres[~on_object] = 0
    points = camera.back_project(metres)[..., [0, 2, 1]] * (1, 1, -1)
    return Cloud.from_arrays(points, colors, name=str(color))


def _camera(given: IntrinsicsLike | None, shape: tuple[int, ...], name: str) -> Intrinsics:
    height, width = shape
    if given is None and shape != KINECT_SHAPE:
        raise InputError(
            f"{name} is {width} × {height}, so its camera is unknown; "
            "pass `intrinsics='fx,fy,cx,cy'`, or put those numbers in an intrinsics.txt beside it"
        )
    return KINECT if given is None else as_intrinsics(given)


def _corner(location: Path) -> tuple[int, int]:
    with blaming(location):
        text = content_of(location).decode("utf-8-sig", errors="replace")
        if not (corner := re.fullmatch(r"(\d{1,5})[\s,]+(\d{1,5})", text.strip())):
            raise FormatError("it must hold the crop's left column and top row, like 276,212")
        return int(corner[1]), int(corner[2])
