"""The points and pixels in ROS's PointCloud2, Image and CompressedImage messages."""

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcl_ga.core.cloud import MAX_POINTS
from pcl_ga.errors import EmptyCloud, InputError
from pcl_ga.io.images import decoded
from pcl_ga.io.source import FormatError
from pcl_ga.io.table import Table

ROS_TYPES = dict(enumerate(["i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8", "i8", "u8"], start=1))
# Each one's type, its channels, and OpenCV's conversion to RGB, which names mosaics by row two.
ENCODINGS = {
    "16uc1": ("u2", 1, ""), "mono16": ("u2", 1, ""), "32fc1": ("f4", 1, ""), "64fc1": ("f8", 1, ""),
    "mono8": ("u1", 1, ""), "8uc1": ("u1", 1, ""), "rgb8": ("u1", 3, ""), "rgba8": ("u1", 4, ""),
    "bgr8": ("u1", 3, "BGR2RGB"), "8uc3": ("u1", 3, "BGR2RGB"),
    "bgra8": ("u1", 4, "BGRA2RGB"), "8uc4": ("u1", 4, "BGRA2RGB"),
    "yuv422": ("u1", 2, "YUV2RGB_UYVY"), "uyvy": ("u1", 2, "YUV2RGB_UYVY"),
    "yuv422_yuy2": ("u1", 2, "YUV2RGB_YUY2"), "yuyv": ("u1", 2, "YUV2RGB_YUY2"),
    "bayer_rggb8": ("u1", 1, "BayerBG2RGB"), "bayer_bggr8": ("u1", 1, "BayerRG2RGB"),
    "bayer_gbrg8": ("u1", 1, "BayerGR2RGB"), "bayer_grbg8": ("u1", 1, "BayerGB2RGB"),
}  # fmt: skip


def point_cloud2_table(message: Any) -> Table:
    data, shape = np.frombuffer(bytes(message.data), np.uint8), (message.height, message.width)
    if not data.size or not all(shape):
        raise EmptyCloud("the message has no points")
    row_step = message.row_step if message.height > 1 else 0  # publishers often leave it out
    strides = row_step or message.width * message.point_step, message.point_step
    try:
        fields = {
            field.name: np.ndarray(
                shape,
                "<>"[message.is_bigendian] + ROS_TYPES[field.datatype],
                data,
                field.offset,
                strides,
            ).reshape(-1)
            for field in message.fields
        }
    except KeyError, ValueError, TypeError:
        raise InputError(
            "the message's fields, steps and size don't fit its data; mend its publisher"
        ) from None
    return Table(fields, shape if min(shape) > 1 else (max(shape),))


def encoding_of(image: Any) -> str:
    return str(image.encoding if hasattr(image, "encoding") else image.format)


def image_pixels(image: Any) -> NDArray[Any]:
    """Colours as red, green and blue."""
    content, encoding = bytes(image.data), encoding_of(image).lower()
    try:
        if hasattr(image, "encoding"):
            kind, channels, conversion = ENCODINGS[encoding]
            dtype = np.dtype("<>"[image.is_bigendian] + kind)
            shape = image.height, image.width, channels
            strides = image.step, channels * dtype.itemsize, dtype.itemsize
            pixels = np.ndarray(shape, dtype, content, 0, strides).astype(kind)
        elif "compresseddepth" in encoding:
            return _compressed_depth(content, encoding)
        else:  # The transport's codec takes whatever it is given for BGR.
            pixels, conversion = decoded(content), "BGR2RGB" if "compressed rgb" in encoding else ""
            if encoding.startswith("bayer") and pixels.ndim == 2:
                conversion = ENCODINGS[encoding.partition(";")[0]][2]
    except FormatError, LookupError, TypeError, ValueError, struct.error:
        raise InputError(
            f"the bag has an image that is damaged or encoded as {encoding_of(image)!r}; "
            "record rgb8 and 16UC1, or their compressed forms"
        ) from None
    if not (conversion and pixels.size):
        return pixels
    import cv2

    try:
        return cv2.cvtColor(pixels, getattr(cv2, f"COLOR_{conversion}"))
    except cv2.error:
        raise InputError(f"the bag has an image that is no {encoding}; record it again") from None


def _compressed_depth(content: bytes, encoding: str) -> NDArray[Any]:
    """After 12 bytes, a PNG or RVL image: of the counts, or for floats of their inverses."""
    body = content if content.startswith(b"\x89PNG") else content[12:]
    counts = _rvl(body) if encoding.endswith("rvl") else decoded(body)
    if not encoding.startswith("32f"):
        return counts
    scale, offset = struct.unpack_from("<2f", content, 4)
    with np.errstate(all="ignore"):
        return np.where(counts > 0, scale / (counts - offset), 0)


def _rvl(content: bytes) -> NDArray[Any]:
    """Wilson's code: the lengths of a run of zeros and of readings, then the readings' changes.
    A number takes three bits of each of its nibbles, whose fourth says that another follows."""
    width, height = struct.unpack_from("<2I", content)
    if width * height > MAX_POINTS:
        raise ValueError
    words = np.frombuffer(content, "<u4", len(content) // 4 - 2, 8)
    nibbles = (words[:, None] >> np.arange(28, -1, -4) & 15).ravel()
    starts = np.flatnonzero(np.r_[True, nibbles[:-1] < 8])
    places = np.arange(len(nibbles)) - starts.repeat(np.diff(starts, append=len(nibbles)))
    numbers = np.add.reduceat((nibbles & 7) << 3 * places.clip(max=10), starts)
    changes, has_reading = np.zeros(width * height, int), np.zeros(width * height, bool)
    pixel = at = 0
    while pixel < len(changes):
        start, count = pixel + int(numbers[at]), int(numbers[at + 1])
        pixel, at = start + count, at + 2 + count
        changes[start:pixel], has_reading[start:pixel] = numbers[at - count : at], True
    depths = np.cumsum(changes >> 1 ^ -(changes & 1)) * has_reading
    return depths.astype(np.uint16).reshape(height, width)
