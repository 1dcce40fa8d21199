"""The frames of a ROS 1 or ROS 2 bag: PointCloud2 messages, or images with camera_info."""

from __future__ import annotations

import warnings
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcl_ga.core.cloud import Cloud
from pcl_ga.errors import InputError, listed
from pcl_ga.io.calibration import Calibration, as_calibration
from pcl_ga.io.foreign import as_cloud
from pcl_ga.io.images import decoded
from pcl_ga.io.options import ReadOptions
from pcl_ga.io.rgbd import read_rgbd
from pcl_ga.io.source import FormatError

SUFFIXES = (".bag", ".mcap", ".db3")
ENCODINGS = {
    "16uc1": ("u2", [0]), "mono16": ("u2", [0]), "32fc1": ("f4", [0]), "mono8": ("u1", [0]),
    "rgb8": ("u1", [0, 1, 2]), "bgr8": ("u1", [2, 1, 0]), "8uc3": ("u1", [2, 1, 0]),
    "rgba8": ("u1", [0, 1, 2, 3]), "bgra8": ("u1", [2, 1, 0, 3]),
}  # fmt: skip
MAX_SECONDS_APART = 0.02  # of the colour and depth of one frame
MAX_WAITING = 30  # images of one kind, while the other lags


class Message(NamedTuple):
    seconds: float
    load: partial[Cloud]


class _Topics(NamedTuple):
    main: str
    """Of the clouds or the depth images"""
    color: str = ""
    camera: str = ""


def is_bag(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES or (path / "metadata.yaml").is_file()


def bag_frames(path: Path, reading: ReadOptions) -> Iterator[Message]:
    """Each frame in turn. A bag that breaks off gives those before the break, and a warning."""
    try:
        from rosbags.highlevel import AnyReader
        from rosbags.typesys import Stores, get_typestore
    except ImportError:
        raise InputError(f'{path} is a ROS bag, which needs: pip install ".[bags]"') from None
    count = 0
    with ExitStack() as opened:
        try:
            types = get_typestore(Stores.LATEST)
            bag = opened.enter_context(AnyReader([path], default_typestore=types))
            topics = _choose_topics(bag.connections, reading.get("topic"), path)
            has_images = "image" in _kind(bag.connections, topics.main)
            frames = _image_frames if has_images else _cloud_frames
            for frame in frames(bag, topics, reading, path):
                yield frame
                count += 1
        except InputError:
            raise
        except Exception as error:  # the readers of three containers each raise their own
            cause = " ".join(str(error).split())[:200] or type(error).__name__
            if not count:
                raise InputError(
                    f"can't read the bag {path}: {cause}; if its recording was cut short, "
                    "mend it with `rosbag reindex`, `ros2 bag reindex` or `mcap recover`"
                ) from None
            warnings.warn(f"{path} breaks off after {count:,} frames: {cause}", stacklevel=1)
    if not count:
        raise InputError(f"{path} has no whole frame on {listed([*filter(None, topics)])}")


def _kind(connections: Any, topic: str) -> str:
    return next(one.msgtype for one in connections if one.topic == topic).split("/")[-1].lower()


def _choose_topics(connections: Any, given: str | None, path: Path) -> _Topics:
    kinds = {one.topic: _kind(connections, one.topic) for one in connections}
    clouds = [topic for topic, kind in kinds.items() if kind == "pointcloud2"]
    images = [topic for topic, kind in kinds.items() if kind in ("image", "compressedimage")]
    depths = [topic for topic in images if "depth" in topic.lower()]
    colors = [t for t in images if t not in depths and "infra" not in t and "/ir/" not in t]

    def only(topics: list[str], what: str) -> str:
        if len(topics) != 1:
            raise InputError(
                f"{path} has {len(topics) or 'no'} topics of {what}; choose with `topic=` "
                f"from {listed(clouds + images) or 'a bag that has clouds or images'}"
            )
        return topics[0]

    main, _, color = (given or "").partition(",")
    if not main:
        aligned = [topic for topic in depths if "aligned" in topic or "registered" in topic]
        main = only(clouds or aligned or depths, "clouds or depths")
    only([topic for topic in clouds + images if topic == main], f"the name {main}")
    if main in clouds:
        return _Topics(main)
    if color or colors:
        color = only([topic for topic in images if topic == color] if color else colors, "colour")
    cameras = (
        info
        for image in (main, color)
        for info, kind in kinds.items()
        if kind == "camerainfo" and image.startswith(info.rpartition("/")[0] + "/")
    )
    return _Topics(main, color, next(cameras, ""))


def _messages(bag: Any, *topics: str) -> Iterator[tuple[str, float, Any]]:
    chosen = [one for one in bag.connections if one.topic in topics]
    for connection, nanoseconds, content in bag.messages(chosen) if chosen else ():
        message = bag.deserialize(content, connection.msgtype)
        stamp = message.header.stamp
        yield connection.topic, stamp.sec + stamp.nanosec / 1e9 or nanoseconds / 1e9, message


def _cloud_frames(bag: Any, topics: _Topics, reading: ReadOptions, _: Path) -> Iterator[Message]:
    for _topic, seconds, message in _messages(bag, topics.main):
        yield Message(seconds, partial(as_cloud, message, **reading))


def _image_frames(bag: Any, topics: _Topics, reading: ReadOptions, path: Path) -> Iterator[Message]:
    if (given := reading.get("intrinsics")) is not None:
        calibration = as_calibration(given)
    elif info := next((message for *_, message in _messages(bag, topics.camera)), None):
        matrix = info.K if hasattr(info, "K") else info.k
        calibration = as_calibration(matrix)._replace(
            shape=(info.height, info.width), name=topics.camera
        )
    else:
        raise InputError(f"{path} has no camera_info for {topics.main}; pass `intrinsics=`")
    waiting: dict[str, deque[tuple[float, Any]]] = {
        t: deque(maxlen=MAX_WAITING) for t in topics[:2]
    }
    depths, colors = waiting.values()
    for topic, seconds, message in _messages(bag, topics.main, topics.color):
        waiting[topic].append((seconds, message))
        while depths and (colors or not topics.color):
            lead = colors[0][0] - depths[0][0] if colors else 0
            if abs(lead) > MAX_SECONDS_APART:  # the earlier one's partner was dropped
                (depths if lead > 0 else colors).popleft()
                continue
            taken, depth = depths.popleft()
            color = colors.popleft()[1] if colors else None
            yield Message(taken, partial(_from_images, color, depth, calibration, reading))


def _from_images(color: Any, depth: Any, calibration: Calibration, reading: ReadOptions) -> Cloud:
    if color and color.header.frame_id != depth.header.frame_id:
        raise InputError(
            f"the bag's depth is in the frame {depth.header.frame_id!r} and its colour in "
            f"{color.header.frame_id!r}; record depth that is aligned to the colour"
        )
    depths = _pixels(depth)
    calibration.require_fit(depths.shape[:2], "the depth image")
    return read_rgbd(
        color and _pixels(color),
        depths,
        intrinsics=calibration.intrinsics,
        depth_unit=reading.get("unit"),
        depth_scale=reading.get("depth_scale"),
    )


def _pixels(image: Any) -> NDArray[Any]:
    content = bytes(image.data)
    encoding = getattr(image, "encoding", None) or image.format
    try:
        if not hasattr(image, "encoding"):  # compressedDepth has 12 bytes before its PNG
            return decoded(
                content[12:] if encoding.startswith("16UC1; compressedDepth") else content
            )
        kind, channels = ENCODINGS[encoding.lower()]
        dtype = np.dtype("<>"[image.is_bigendian] + kind)
        shape = image.height, image.width, len(channels)
        strides = image.step, len(channels) * dtype.itemsize, dtype.itemsize
        return np.ndarray(shape, dtype, content, 0, strides)[..., channels].astype(kind)
    except (FormatError, KeyError, TypeError, ValueError):
        raise InputError(
            f"the bag has an image that is damaged or encoded as {encoding!r}; "
            f"record {', '.join(ENCODINGS)}, JPEG or PNG"
        ) from None
