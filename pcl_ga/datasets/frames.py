"""A recording's frames, one at a time: from files, folders and ROS bags."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack, cast

from pcl_ga.core.cloud import Cloud
from pcl_ga.core.keywords import accepts_options
from pcl_ga.datasets.dataset import View
from pcl_ga.datasets.sources import Clouds, as_views, is_one_cloud
from pcl_ga.io import ReadOptions, as_cloud
from pcl_ga.io.bags import bag_frames, is_bag
from pcl_ga.io.naming import timestamp_of


@dataclass(frozen=True)
class RecordedFrame:
    name: str
    seconds: float | None
    """When it was taken, if a bag or the file's name tells"""
    _load: Callable[[], Cloud]

    def load(self) -> Cloud:
        """Raises `EmptyCloud` for a frame without a reading, and `InputError` for a faulty one."""
        return replace(self._load(), name=self.name)


@accepts_options
def read_frames(frames: Clouds, **reading: Unpack[ReadOptions]) -> Iterator[RecordedFrame]:
    """The `frames` in bags, folders, files or memory, in order. Each is decoded when loaded."""
    for source in cast("Iterable[Any]", [frames] if is_one_cloud(frames) else frames):
        if isinstance(source, str | os.PathLike) and is_bag(Path(source)):
            for number, (seconds, load, _) in enumerate(bag_frames(Path(source), reading)):
                yield RecordedFrame(f"{source}, frame {number}", seconds, load)
        else:
            yield from _plain_frames(source, reading)


def _plain_frames(source: Any, reading: ReadOptions) -> Iterator[RecordedFrame]:
    if not isinstance(source, str | os.PathLike | View):
        load = partial(as_cloud, source, **reading)
        yield RecordedFrame(getattr(source, "name", "the frame"), None, load)
        return
    for view in as_views([source], **reading):
        yield RecordedFrame(view.name, timestamp_of(view.name), view.load)
