"""Clouds from colour and depth images: whole frames, and the Washington data set's crops."""

import os
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pcl_ga.core.camera import Camera, Intrinsics
from pcl_ga.core.cloud import MAX_RANGE, Cloud, metres_per
from pcl_ga.errors import InputError, require_between
from pcl_ga.io.alignment import registered, undistorted
from pcl_ga.io.calibration import (
    KINECT,
    Calibration,
    IntrinsicsLike,
    Rig,
    as_calibration,
    as_extrinsics,
)
from pcl_ga.io.images import ImageLike, color_pixels, depth_pixels, mask_pixels, name_of
from pcl_ga.io.naming import calibration_beside, timestamp_of
from pcl_ga.io.options import ReadOptions
from pcl_ga.io.source import FormatError, PathLike, blaming, content_of

WASHINGTON_FOCAL_LENGTH = 570.3422


def read_rgbd(
    color: ImageLike | None,
    depth: ImageLike,
    *,
    intrinsics: IntrinsicsLike | None = None,
    mask: ImageLike | None = None,
    depth_unit: str | None = None,
    depth_scale: float | None = None,
    extrinsics: ArrayLike | PathLike | None = None,
    depth_intrinsics: IntrinsicsLike | None = None,
) -> Cloud:
    """An organized cloud from `color`, `depth` and `mask` images, each a path or an array.

    `intrinsics` are (fx, fy, cx, cy) or a calibration file; by default the one beside the depth
    image. Depths are in `depth_unit`, or `depth_scale` metres a count; by default as the
    calibration says, or else in millimetres, or in metres if they are small floats.

    Depth that is not aligned to colour needs its own `depth_intrinsics`, and `extrinsics`: the
    4 × 4 pose in metres that takes its points to the colour camera, whose frame the cloud is in.

    >>> read_rgbd([[[255, 0, 0]]], [[500]], intrinsics="525,0,0").points.tolist()
    [[0.0, 0.0, 0.5]]
    """
    if (extrinsics is None) != (depth_intrinsics is None):
        raise InputError("unaligned depth needs both `extrinsics=` and `depth_intrinsics=`")
    counts = depth_pixels(depth)
    lens = own = _calibration(intrinsics, depth)
    if depth_intrinsics is not None:
        own = as_calibration(depth_intrinsics)
        own = own._replace(depth_scale=own.depth_scale or lens.depth_scale)
    rig = Rig(lens, own, np.eye(4) if extrinsics is None else as_extrinsics(extrinsics))
    units: ReadOptions = {"unit": depth_unit, "depth_scale": depth_scale}
    return frame_cloud(color, counts, mask, rig, units, name_of(depth, "depth"))


def frame_cloud(
    color: ImageLike | None,
    counts: NDArray[Any],
    mask: ImageLike | None,
    rig: Rig,
    units: ReadOptions,
    name: str = "the depth image",
) -> Cloud:
    """As the colour camera would see it without distortion."""
    is_aligned = rig.color is rig.depth
    shape = counts.shape if is_aligned else rig.color.shape or counts.shape
    colors = kept = None
    if color is not None:
        colors, kept = color_pixels(color, shape if is_aligned else None)
        shape = colors.shape[:2]
    kept = kept if mask is None else mask_pixels(mask, shape)
    rig.depth.require_fit(counts.shape, name)
    rig.color.require_fit(shape, "the colour image")
    unit, scale = units.get("unit"), units.get("depth_scale")
    is_assumed = not (unit or scale or rig.depth.depth_scale)
    sample = counts * kept if is_aligned and kept is not None else counts
    scale = _depth_scale(sample, unit, scale, rig.depth, name)
    pinhole, metres = rig.color.intrinsics, undistorted(counts, rig.depth) * scale
    metres = registered(metres, rig.depth.intrinsics, rig.extrinsics, pinhole, shape)
    if kept is not None:
        metres = metres * undistorted(kept, rig.color)
    if color is not None and colors is not None:
        name, colors = name_of(color, "RGB-D"), undistorted(colors, rig.color, blend=True)
    camera = Camera(pinhole, shape, scale_is_assumed=is_assumed and scale != 1)
    return replace(Cloud.from_depth(metres, colors, pinhole, name), camera=camera)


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
        scale = ", with `depth_scale=0.0002` if it is TUM's" if timestamp_of(path) else ""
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
