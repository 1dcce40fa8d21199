"""What a bag's topics hold: which are its depth and colour, and how their cameras lie."""

import re
import struct
import warnings
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from pcl_ga.core.transforms import Poses, inverse, quaternion_pose
from pcl_ga.errors import InputError, listed
from pcl_ga.io.calibration import Calibration, Rig, as_calibration, as_extrinsics, from_document
from pcl_ga.io.messages import encoding_of
from pcl_ga.io.options import ReadOptions

ALIGNED = r"aligned|registered|depth_to_"
VIEWER = re.compile(r"(/device_\d+/sensor_\d+)(/\w+)/image/data")  # librealsense's recorder
_OF_DEPTH = r"(?i)16uc1|mono16|(32|64)fc1|compresseddepth"
_NEITHER = r"(?i)infra|confidence|(?<![a-z])ir\d?(?![a-z])"
_TRANSPORT = r"(/compressed|/compressedDepth)?$"
D435_BASELINE = 0.015  # metres from its colour camera to its depth camera, as on a D415


class Bag:
    """An open reader of the rosbags package."""

    def __init__(self, reader: Any, path: Path) -> None:
        self.reader, self.path = reader, path
        filled = (one for one in reader.connections if one.msgcount)
        self.kinds = {one.topic: one.msgtype.split("/")[-1] for one in filled}

    def messages(self, topic: str) -> Iterator[tuple[float, Any]]:
        """With their times in seconds."""
        chosen = [one for one in self.reader.connections if one.topic == topic]
        is_viewer = bool(VIEWER.fullmatch(topic))
        for connection, nanoseconds, content in self.reader.messages(chosen) if chosen else ():
            try:
                message = self.reader.deserialize(content, connection.msgtype)
            except Exception:
                if not is_viewer:
                    raise
                message = self.reader.deserialize(content[:-4], connection.msgtype)
                (message.depth_units,) = struct.unpack("<f", content[-4:])
            # The Viewer's stamps may be from a clock for each sensor.
            stamp = not is_viewer and hasattr(message, "header") and message.header.stamp
            yield (stamp and stamp.sec + stamp.nanosec / 1e9) or nanoseconds / 1e9, message

    def first(self, topic: str) -> Any:
        return next(self.messages(topic), (0, None))[1]

    def of_kind(self, *kinds: str) -> list[str]:
        return [topic for topic, kind in self.kinds.items() if kind in kinds]

    def choose_topics(self, given: str | None) -> tuple[str, str]:
        """That of the clouds or depths, and that of the colour images if any."""
        clouds, images = self.of_kind("PointCloud2"), self.of_kind("Image", "CompressedImage")

        def only(topics: list[str], what: str, *preferred: str) -> str:
            for pattern in preferred:
                topics = [one for one in topics if re.search(pattern, one, re.I)] or topics
            if len(topics) != 1:
                raise InputError(
                    f"{self.path} has {len(topics) or 'no'} topics of {what}; choose with `topic=` "
                    f"from {listed(clouds + images) or 'a bag that has clouds or images'}"
                )
            return topics[0]

        main, is_pair, color = (given or "").partition(",")
        for name in filter(None, (main, color)):
            only([topic for topic in clouds + images if topic == name], f"the name {name}")
        if main in clouds or (clouds and not main):
            return main or only(clouds, "clouds"), ""
        usable = [topic for topic in images if not re.search(_NEITHER, topic)]
        depths = [
            topic
            for topic in usable
            if re.search(_OF_DEPTH, encoding_of(self.first(topic)))
            or re.search(r"(?i)(?<!_to_)depth(_\d)?/", topic)
        ]
        main = main or only(depths, "clouds or depths", "depth", ALIGNED)
        if not is_pair and (colors := [one for one in usable if one not in (*depths, main)]):
            camera = (f"^{re.escape(str(above))}/" for above in reversed(Path(main).parents))
            color = only(colors, "colour", *camera, "colou?r|rgb", "^(?!.*to_depth)")
        return main, color

    def rig(self, depth: str, color: str, reading: ReadOptions) -> Rig:
        given = reading.get("extrinsics")
        pose = self._extrinsics(depth, color) if given is None else as_extrinsics(given)
        is_aligned = np.allclose(pose, np.eye(4))

        def calibration(topic: str, other: str, keyword: str, given: Any) -> Calibration:
            if given is not None:
                return as_calibration(given, topic)
            # Its own; or that of the image it is aligned to; or that of a namespace above it.
            homes = [_home(topic), _home(other)] if is_aligned and other else [_home(topic)]
            if is_aligned:
                homes += [str(above).rstrip("/") for above in Path(homes[0]).parents]
            for name in (f"{home}/camera_info" for home in homes):
                info = self.first(name) or self.first(name.lstrip("/"))
                if info and any(info.K if hasattr(info, "K") else info.k):  # or it is uncalibrated
                    document = vars(info) | {"roi": vars(info.roi)}
                    return from_document(document, topic)._replace(name=name)
            raise InputError(f"{self.path} has no camera_info for {topic}; pass `{keyword}=`")

        of_color, of_depth = reading.get("intrinsics"), reading.get("depth_intrinsics")
        if of_depth is None and is_aligned:
            of_depth = of_color
        keyword = "intrinsics" if is_aligned else "depth_intrinsics"
        lens = calibration(depth, color, keyword, of_depth)
        if viewer := VIEWER.fullmatch(depth):
            units = self.first(f"{viewer[1]}/option/Depth Units/value")
            scale = getattr(self.first(depth), "depth_units", 0) or (units and units.data)
            lens = lens._replace(depth_scale=scale or None)
        is_one_camera = not color if of_color is None else is_aligned and of_color is of_depth
        if is_one_camera:
            return Rig(lens, lens, pose)
        return Rig(calibration(color, depth, "intrinsics", of_color), lens, pose)

    def _extrinsics(self, depth: str, color: str) -> Poses:
        if not color:
            return np.eye(4)
        if VIEWER.fullmatch(depth):
            return self._viewer_extrinsics(depth, color)
        source, target = (self.first(one).header.frame_id.lstrip("/") for one in (depth, color))
        if source == target:
            return np.eye(4)
        parents = {
            link.child_frame_id.lstrip("/"): (link.header.frame_id.lstrip("/"), link.transform)
            for topic in self.of_kind("TFMessage", "tfMessage")
            for _, message in islice(self.messages(topic), 1000)
            for link in message.transforms
        }

        def from_frame(frame: str) -> dict[str, Poses]:
            poses = {frame: np.eye(4)}
            while frame in parents and (parent := parents[frame][0]) not in poses:
                poses[parent], frame = _pose(parents[frame][1]) @ poses[frame], parent
            return poses

        from_source, from_target = from_frame(source), from_frame(target)
        for frame in (frame for frame in from_source if frame in from_target):
            return inverse(from_target[frame]) @ from_source[frame]
        if re.search(ALIGNED, depth):
            return np.eye(4)
        raise InputError(
            f"{self.path} has depth in the frame {source!r}, colour in {target!r}, and no tf "
            f"between them; pass `extrinsics=`, or `topic='{depth},'` for depth alone"
        )

    def _viewer_extrinsics(self, depth: str, color: str) -> Poses:
        """Each stream has the pose from its group's reference, on the topic tf/GROUP."""
        for own in self.of_kind("Transform"):
            other = own.replace(depth.removesuffix("image/data"), color.removesuffix("image/data"))
            if other != own and other in self.kinds:
                return _pose(self.first(other)) @ inverse(_pose(self.first(own)))
        warnings.warn(
            f"{self.path} lacks its extrinsics, so those of a D415 or D435 are assumed; "
            f"if it is another camera, pass its own in place of `extrinsics='{D435_BASELINE},0,0'`",
            stacklevel=1,
        )
        return as_extrinsics([D435_BASELINE, 0, 0])


def _home(image: str) -> str:
    """The namespace of an image topic's camera_info."""
    if viewer := VIEWER.fullmatch(image):
        return f"{viewer[1]}{viewer[2]}/info"
    return re.sub(f"/?[^/]*{_TRANSPORT}", "", image, count=1)


def _pose(transform: Any) -> Poses:
    turn, shift = transform.rotation, transform.translation
    return quaternion_pose([turn.x, turn.y, turn.z, turn.w], [shift.x, shift.y, shift.z])
