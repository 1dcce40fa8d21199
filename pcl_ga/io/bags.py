"""The frames of a ROS 1 or ROS 2 bag: PointCloud2 messages, or images with camera_info."""

import warnings
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from pcl_ga.core.cloud import Cloud
from pcl_ga.errors import InputError
from pcl_ga.io.calibration import Rig
from pcl_ga.io.images import depth_pixels
from pcl_ga.io.messages import image_pixels, point_cloud2_table
from pcl_ga.io.options import ReadOptions
from pcl_ga.io.rgbd import frame_cloud
from pcl_ga.io.source import FormatError
from pcl_ga.io.topics import VIEWER, Bag

SUFFIXES = (".bag", ".mcap", ".db3")
# Colour may be half a frame from its depth, within these bounds. Under 1/30 s, it is always used.
SECONDS_APART = 0.03, 0.1
_OF_FRAMES = ("", ".pcd", ".ply", ".png", ".jpg", ".npy")


class Message(NamedTuple):
    seconds: float
    load: Callable[[], Cloud]
    lacks_color: bool = False


def is_bag(path: Path) -> bool:
    """A folder is one if it holds a bag's files, and no frames or subfolders."""
    if path.suffix.lower() in SUFFIXES or (path / "metadata.yaml").is_file():
        return True
    suffixes = {one.suffix.lower() for one in path.glob("[!.]*")}
    return not suffixes.isdisjoint(SUFFIXES) and suffixes.isdisjoint(_OF_FRAMES)


def first_frame(path: Path, reading: ReadOptions) -> Cloud:
    """Colour often starts later than depth, and is waited for."""
    with closing(bag_frames(path, reading, quiet=True)) as frames:
        earliest = list(islice(frames, 2))
        while len(earliest) < 30 and all(one.lacks_color for one in earliest):
            earliest.append(next(frames, earliest[0]))
    number = next((n for n, one in enumerate(earliest) if not one.lacks_color), 0)
    if len(earliest) > 1:
        lack = ", which has no colour" if earliest[number].lacks_color else ""
        warnings.warn(f"{path}: used frame {number}{lack}; `track` reads them all", stacklevel=1)
    return replace(earliest[number].load(), name=f"{path}, frame {number}")


def bag_frames(path: Path, reading: ReadOptions, quiet: bool = False) -> Generator[Message]:
    """Each frame in turn. A bag that breaks off gives those before the break, and a warning."""
    try:
        from rosbags.highlevel import AnyReader
        from rosbags.typesys import Stores, get_typestore
    except ImportError:
        raise InputError(f'{path} is a ROS bag, which needs: pip install ".[bags]"') from None
    is_split = path.is_dir() and not (path / "metadata.yaml").is_file()
    parts = [one for one in path.glob("[!.]*") if one.suffix in SUFFIXES] if is_split else []
    files = sorted(parts) or [path]
    count, types = 0, get_typestore(Stores.LATEST)
    with ExitStack() as opened:

        def open_bag() -> Bag:
            return Bag(opened.enter_context(AnyReader(files, default_typestore=types)), path)

        try:
            bag = open_bag()
            main, color = bag.choose_topics(reading.get("topic"))
            if len(files) > 1 and VIEWER.fullmatch(main):
                raise InputError(f"{path} holds {len(files)} separate recordings; name one")
            if bag.kinds[main] == "PointCloud2":
                frames = (Message(t, partial(_cloud, m, reading)) for t, m in bag.messages(main))
            else:
                frames = _image_frames(bag, main, open_bag(), color, reading, quiet)
            for frame in frames:
                yield frame
                count += 1
        except InputError, Warning:
            raise
        except FormatError as error:
            raise InputError(f"{path}: {error}") from None
        except Exception as error:  # the readers of three containers each raise their own
            cause = " ".join(str(error).split())[:200] or type(error).__name__
            if not count:
                raise InputError(
                    f"can't read the bag {path}: {cause}; if its recording was cut short, "
                    "mend it with `rosbag reindex`, `ros2 bag reindex` or `mcap recover`"
                ) from None
            warnings.warn(f"{path} breaks off after {count:,} frames: {cause}", stacklevel=1)
    if not count:
        raise InputError(f"{path} has no frame on {main}; record it again")


def _cloud(message: Any, reading: ReadOptions) -> Cloud:
    return point_cloud2_table(message).to_cloud("the message", reading)


def _image_frames(
    bag: Bag, depth: str, again: Bag, color: str, reading: ReadOptions, quiet: bool
) -> Generator[Message]:
    """Each depth image with the nearest colour image. A reader for each lets either lag."""
    rig, depths = bag.rig(depth, color, reading), bag.reader.topics[depth].msgcount
    period = bag.reader.duration / 1e9 / max(depths - 1, 1)
    tolerance = min(max(period / 2, SECONDS_APART[0]), SECONDS_APART[1])
    colors: Iterator[tuple[float, Any]] = again.messages(color)
    nearest, following = next(colors, None), next(colors, None)
    used, lacking = set(), 0
    for seconds, image in bag.messages(depth):
        while nearest and following and abs(following[0] - seconds) <= abs(nearest[0] - seconds):
            nearest, following = following, next(colors, None)
        picture = None
        if nearest and abs(nearest[0] - seconds) <= tolerance:
            used.add(nearest[0])
            picture = nearest[1]
        lacking += (lacks_color := bool(color) and picture is None)
        yield Message(seconds, partial(_from_images, picture, image, rig, reading), lacks_color)
    spare = bag.reader.topics[color].msgcount - len(used) if color else 0
    if (lacking or spare) and not quiet:
        warnings.warn(
            f"{bag.path}: {lacking:,} of {depths:,} frames are from depth alone, with no colour "
            f"within {1000 * tolerance:.0f} ms; {spare:,} colour images had no depth",
            stacklevel=1,
        )


def _from_images(color: Any, depth: Any, rig: Rig, reading: ReadOptions) -> Cloud:
    counts = depth_pixels(image_pixels(depth))
    return frame_cloud(color and image_pixels(color), counts, None, rig, reading)
