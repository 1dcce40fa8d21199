"""Colour, depth and mask images as checked arrays, from files or from memory."""

from __future__ import annotations

import os
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pcl_ga.core.cloud import MAX_POINTS
from pcl_ga.errors import InputError
from pcl_ga.io.source import COPY_AGAIN, FormatError, PathLike, blaming, content_of

ImageLike = PathLike | ArrayLike

JPEG_START = b"\xff\xd8"
SATURATED_DEPTH = 65535  # some cameras write this for no reading


def name_of(image: ImageLike, role: str) -> str:
    return str(image) if isinstance(image, str | os.PathLike) else f"the {role} image"


def depth_pixels(image: ImageLike) -> NDArray[np.float64]:
    """In the image's own unit, with 0 for no reading."""
    pixels = _pixels(image, "depth")
    if pixels.shape[2] != 1 or pixels.itemsize == 1:
        raise InputError(
            f"{name_of(image, 'depth')} is a picture, not depths; "
            "save the camera's raw depth as one 16-bit channel"
        )
    depths = pixels[..., 0].astype(np.float64)
    return np.where((depths > 0) & (depths != SATURATED_DEPTH), depths, 0)


def color_pixels(image: ImageLike, shape: tuple[int, ...]) -> NDArray[Any]:
    pixels = _aligned(image, "colour", shape, palette_as="RGBA")
    return pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., [0, 0, 0]]


def mask_pixels(image: ImageLike, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    pixels = _aligned(image, "mask", shape)
    mask = pixels[..., : 3 if pixels.shape[2] >= 3 else 1].max(axis=2) > 0
    if not mask.any():
        raise InputError(f"{name_of(image, 'mask')} is all black; make the object's pixels white")
    return mask


def _aligned(
    image: ImageLike, role: str, shape: tuple[int, ...], palette_as: str = "P"
) -> NDArray[Any]:
    pixels = _pixels(image, role, palette_as)
    if pixels.shape[:2] != shape:
        raise InputError(
            f"{name_of(image, role)} is {pixels.shape[1]} × {pixels.shape[0]}, but the depth image "
            f"is {shape[1]} × {shape[0]}; align the two with the camera's software"
        )
    return pixels


def _pixels(image: ImageLike, role: str, palette_as: str = "P") -> NDArray[Any]:
    """(height, width, channels)"""
    if isinstance(image, str | os.PathLike):
        with blaming(image):
            image = _decoded(content_of(image), palette_as)
    pixels = np.asarray(image)
    is_image = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] <= 4)
    if not (is_image and pixels.size and pixels.dtype.kind in "fiub"):
        raise InputError(
            f"the {role} image must be a path, or an array of numbers by row and column, "
            f"not {pixels.dtype} of shape {pixels.shape}"
        )
    return np.atleast_3d(pixels)


def _decoded(content: bytes, palette_as: str) -> NDArray[Any]:
    from PIL.JpegImagePlugin import JpegImageFile
    from PIL.PngImagePlugin import PngImageFile

    # Image.open would warn on the console of a huge image, before we could refuse it.
    decoder = JpegImageFile if content.startswith(JPEG_START) else PngImageFile
    try:
        image = decoder(BytesIO(content))
        if image.width * image.height > MAX_POINTS:
            raise FormatError(f"the image has over {MAX_POINTS:,} pixels, the limit; scale it down")
        return np.asarray(image.convert(palette_as) if image.mode == "P" else image)
    except (OSError, SyntaxError, ValueError) as error:
        raise FormatError(f"this is not a whole PNG or JPEG image; {COPY_AGAIN}") from error
