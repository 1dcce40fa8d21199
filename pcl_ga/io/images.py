"""Colour, depth and mask images as checked arrays, from files or from memory."""

import os
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pcl_ga.core.cloud import MAX_POINTS, Mask
from pcl_ga.errors import InputError
from pcl_ga.io.source import COPY_AGAIN, FormatError, PathLike, array_in, blaming, content_of

type ImageLike = PathLike | ArrayLike

SATURATED_DEPTH = 65535  # some cameras write this for no reading


def name_of(image: ImageLike, role: str) -> str:
    return str(image) if isinstance(image, str | os.PathLike) else f"the {role} image"


def depth_pixels(image: ImageLike) -> NDArray[Any]:
    """In the image's own unit, with 0 for no reading."""
    pixels = _pixels(image, "depth")
    if pixels.shape[2] != 1 or pixels.itemsize == 1:
        raise InputError(
            f"{name_of(image, 'depth')} is a picture, not depths; "
            "save the camera's raw depth as one 16-bit channel"
        )
    depths = pixels[..., 0]
    if depths.dtype.kind == "u":  # as cameras give them, and in a fifth of the time
        return depths * (depths != SATURATED_DEPTH)
    return np.where((depths > 0) & (depths < np.inf) & (depths != SATURATED_DEPTH), depths, 0)


def color_pixels(
    image: ImageLike, shape: tuple[int, ...] | None
) -> tuple[NDArray[Any], Mask | None]:
    """The colours and, for a file with a transparent background, the opaque pixels."""
    pixels = _aligned(image, "colour", shape)
    colors = pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., [0, 0, 0]]
    return colors, _opaque(pixels) if isinstance(image, str | os.PathLike) else None


def mask_pixels(image: ImageLike, shape: tuple[int, ...]) -> Mask:
    pixels = _aligned(image, "mask", shape)
    levels = pixels[..., : 3 if pixels.shape[2] >= 3 else 1].max(axis=2)
    is_lossy = name_of(image, "mask").lower().endswith((".jpg", ".jpeg"))
    mask = levels > (levels.max() / 2 if is_lossy else 0)
    if (opaque := _opaque(pixels)) is not None:
        mask = opaque & mask if (opaque & mask).any() else opaque
    if not mask.any():
        raise InputError(f"{name_of(image, 'mask')} is all black; make the object's pixels white")
    return mask


def _opaque(pixels: NDArray[Any]) -> Mask | None:
    if pixels.shape[2] not in (2, 4):
        return None
    opaque = pixels[..., -1] > pixels[..., -1].max() / 2
    return opaque if opaque.any() and not opaque.all() else None


def _aligned(image: ImageLike, role: str, shape: tuple[int, ...] | None) -> NDArray[Any]:
    pixels = _pixels(image, role)
    if shape and pixels.shape[:2] != shape:
        raise InputError(
            f"{name_of(image, role)} is {pixels.shape[1]} × {pixels.shape[0]}, but the frame is "
            f"{shape[1]} × {shape[0]}; align the two, or pass `extrinsics=` and `depth_intrinsics=`"
        )
    return pixels


def _pixels(image: ImageLike, role: str) -> NDArray[Any]:
    """(height, width, channels)"""
    if isinstance(image, str | os.PathLike):
        with blaming(image):
            is_array = os.fspath(image).lower().endswith(".npy")
            image = (array_in if is_array else decoded)(content_of(image))
    pixels = np.asarray(image)
    is_image = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] <= 4)
    if not (is_image and pixels.size and pixels.dtype.kind in "fiub"):
        raise InputError(
            f"the {role} image must be a path, or an array of numbers by row and column, "
            f"not {pixels.dtype} of shape {pixels.shape}"
        )
    return np.atleast_3d(pixels)


def decoded(content: bytes) -> NDArray[Any]:
    from PIL.JpegImagePlugin import JpegImageFile
    from PIL.PngImagePlugin import PngImageFile
    from PIL.TiffImagePlugin import TiffImageFile

    # Image.open would warn on the console of a huge image, before we could refuse it.
    decoders: dict[bytes, Any] = {
        b"\xff\xd8": JpegImageFile,
        b"II": TiffImageFile,
        b"MM": TiffImageFile,
    }
    try:
        image = decoders.get(content[:2], PngImageFile)(BytesIO(content))
        if image.width * image.height > MAX_POINTS:
            raise FormatError(f"the image has over {MAX_POINTS:,} pixels, the limit; scale it down")
        return np.asarray(image.convert("RGBA") if image.mode in ("P", "CMYK") else image)
    except (OSError, SyntaxError, ValueError, TypeError) as error:
        raise FormatError(f"this is not a whole PNG, JPEG or TIFF image; {COPY_AGAIN}") from error
