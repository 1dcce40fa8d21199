"""Clouds from colour and depth images: whole frames, and the Washington data set's crops."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcl_ga.core.camera import Camera, Intrinsics
from pcl_ga.core.cloud import MAX_RANGE, Cloud, metres_per
from pcl_ga.errors import InputError, require_between
from pcl_ga.io.calibration import KINECT, Calibration, IntrinsicsLike, as_calibration
from pcl_ga.io.images import ImageLike, color_pixels, depth_pixels, mask_pixels, name_of
from pcl_ga.io.naming import calibration_beside, is_timestamp
from pcl_ga.io.source import FormatError, blaming, content_of

WASHINGTON_FOCAL_LENGTH = 570.3422


def read_rgbd(
    color: ImageLike | None,
    depth: ImageLike,
    *,
    intrinsics: IntrinsicsLike | None = None,
    mask: ImageLike | None = None,
    depth_unit: str | None = None,
    depth_scale: float | None = None,
) -> Cloud:
    """An organized cloud from aligned `color`, `depth` and `mask` images, each a path or an array.

    `intrinsics` are (fx, fy, cx, cy) or a calibration file; by default the one beside the depth
    image. Depths are in `depth_unit`, or `depth_scale` metres a count; by default as the
    calibration says, or else in millimetres, or in metres if they are small floats.

    >>> read_rgbd([[[255, 0, 0]]], [[500]], intrinsics="525,0,0").points.tolist()
    [[0.0, 0.0, 0.5]]
    """
    name, counts = name_of(depth, "depth"), depth_pixels(depth)
    colors, opaque = (None, None) if color is None else color_pixels(color, counts.shape)
    kept = opaque if mask is None else mask_pixels(mask, counts.shape)
    if kept is not None:
        counts = counts * kept
    calibration = _calibration(intrinsics, depth)
    calibration.require_fit(counts.shape, name)
    scale = _depth_scale(counts, depth_unit, depth_scale, calibration, name)
    name = name if color is None else name_of(color, "RGB-D")
    cloud = Cloud.from_depth(counts * scale, colors, calibration.intrinsics, name)
    is_assumed = scale != 1 and not (depth_unit or depth_scale or calibration.depth_scale)
    return replace(
        cloud, camera=Camera(calibration.intrinsics, counts.shape, scale_is_assumed=is_assumed)
    )


def read_crop(color: Path, depth: Path, mask: Path, location: Path) -> Cloud:
    """The points of the published PCD, with its axes: y is depth and z is up."""
    metres = depth_pixels(depth) * metres_per("mm")
    (colors, _), on_object = color_pixels(color, metres.shape), mask_pixels(mask, metres.shape)
    left, top = _corner(location)
    focal = WASHINGTON_FOCAL_LENGTH
    camera = Intrinsics(focal, focal, KINECT.cx - left, KINECT.cy - top)
    # The published clouds take depth and colour one pixel down and right of the mask's.
    metres, colors = (np.roll(image, (-1, -1), axis=(0, 1)) for image in (metres, colors))
    metres[-1] = metres[:, -1] = metres[~on_object] = 0
    points = camera.back_project(metres)[..., [0, 2, 1]] * (1, 1, -1)
    return Cloud.from_arrays(points, colors, name=str(color))


def _calibration(given: IntrinsicsLike | None, depth: ImageLike) -> Calibration:
    path = os.fspath(depth) if isinstance(depth, str | os.PathLike) else ""
    beside = path and calibration_beside(path)
    if given is None and not beside:
        scale = ", with `depth_scale=0.0002` if it is TUM's" * is_timestamp(Path(path).stem)
        raise InputError(
            f"the camera of {name_of(depth, 'depth')} is unknown; pass `intrinsics='fx,fy,cx,cy'` "
            f"or a calibration file{scale}, or put those numbers in an intrinsics.txt beside it"
        )
    calibration = as_calibration(Path(str(beside)) if given is None else given, path)
    if given is not None and beside and calibration.depth_scale is None:
        with suppress(InputError):  # the numbers given may stand in for a faulty file
            scale_beside = as_calibration(Path(beside), path).depth_scale
            return calibration._replace(depth_scale=scale_beside)
    return calibration


def _depth_scale(
    counts: NDArray[Any], unit: str | None, scale: float | None, camera: Calibration, name: str
) -> float:
    some = counts.ravel()[:: 1 + counts.size // 5000]
    typical = float(np.median(some[some > 0])) if some.any() else float(counts.max())
    stated = camera.depth_scale
    if scale is not None:
        require_between("`depth_scale=`, in metres a count,", scale, 1e-7, 1)
    elif unit is not None:
        scale = metres_per(unit)
        if stated and not np.isclose(stated, scale):
            raise InputError(
                f"{camera.name} gives {stated:g} m a count, not 1 {unit}; "
                "leave out `unit=`, or overrule both with `depth_scale=`"
            )
    else:
        scale = 1.0 if counts.dtype.kind == "f" and typical < MAX_RANGE else stated or 0.001
    if typical and not MAX_RANGE / 1000 < typical * scale < MAX_RANGE:
        raise InputError(
            f"{name}: at {scale:g} m a count, the scene is {typical * scale:.3g} m away; "
            "pass the right `depth_scale=`"
        )
    return scale


def _corner(location: Path) -> tuple[int, int]:
    with blaming(location):
        text = content_of(location).decode("utf-8-sig", errors="replace")
        if not (corner := re.fullmatch(r"(\d{1,5})[\s,]+(\d{1,5})", text.strip())):
            raise FormatError("it must hold the crop's left column and top row, like 276,212")
        return int(corner[1]), int(corner[2])
