"""The real frames on which the detector is fitted and measured, each with what it truly shows."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import pcl_ga
from pcl_ga.core.transforms import Poses
from pcl_ga.datasets.bop import read_bop
from pcl_ga.datasets.labelled import read_labelled
from pcl_ga.detection.detector import detect
from pcl_ga.detection.naming import detections
from pcl_ga.detection.targets import Targets
from pcl_ga.detection.verdict import Verdict
from pcl_ga.pose.frame import Frame
from pcl_ga.runtime.options import open_workers
from pcl_ga.scoring.pose_errors import add_s
from pcl_ga.scoring.references import Reference

CAPS = {35: (360, 280), 60: (530, 210), 110: (460, 250)}  # a pixel of the cap in each table frame
ROBOT_FRAMES = ("40", "90", "130", "160", "195")
THIN = ("pen", "marker", "fork", "knife", "spoon", "scissors", "cup_glass")  # of HOTS's objects
HELD_OUT = Path(__file__).with_name("held_out")

Known = pcl_ga.Gallery | pcl_ga.ObjectModel


@dataclass(frozen=True)
class Truth:
    """An object that a frame shows: at a pose, on a pixel or in a mask."""

    object: str
    pose: Poses | None = None
    pixel: tuple[int, int] | None = None
    mask: np.ndarray | None = None
    visible: float = 1
    mesh: pcl_ga.Mesh | None = None
    """In the frame that the pose is from"""

    def agreement(self, model: pcl_ga.ObjectModel | None, pose: Poses | None, pixels) -> float:
        """1 if that is this object's place, 0 if it is not, and 0.5 if it is nearly."""
        if self.pose is not None and pose is not None:
            points = reference(self.mesh).points[::3] if self.mesh else model.points[:600]
            error = add_s(pose, self.pose, points) / model.diameter
            return 1 if error < 0.07 else 0.5 * (error < 0.15)
        if self.mask is not None:
            shared = self.mask.take(pixels).sum()
            is_most = shared > 0.5 * len(pixels) and shared > 0.3 * self.mask.sum()
            return 1 if is_most else 0.5 * (shared > 0.3 * len(pixels))
        if self.pixel is None:
            return 0.5  # it may be somewhere
        rows, columns = np.divmod(pixels, 640)
        return float((np.hypot(columns - self.pixel[0], rows - self.pixel[1]) < 8).any())

    def is_shown_by(self, one: pcl_ga.Detection) -> bool:
        """Whether that has its name, and lies on it."""
        if one.object != self.object:
            return False
        return replace(self, pose=None).agreement(None, None, np.flatnonzero(one.mask)) > 0

    def is_placed_by(self, pose: Poses) -> bool:
        """Whether its MSSD is under 0.2 diameters."""
        return reference(self.mesh).mssd(pose, self.pose) < 0.2 * self.mesh.diameter


class Trial(NamedTuple):
    camera: str
    source: str
    known: Known
    load: Callable[[], tuple[pcl_ga.Cloud, list[Truth]]]


@cache
def held_out(name: str) -> Verdict:
    """The verdict that was fitted without that camera, or that half of the scans."""
    return Verdict.parse((HELD_OUT / f"{name}.toml").read_text())


def detected(known: Known, cloud: pcl_ga.Cloud, verdict: Verdict) -> list[pcl_ga.Detection]:
    """As `recognize_scene` and `locate_all` do, but by that verdict."""
    targets = replace(Targets.of(known), verdict=verdict)
    with open_workers({}) as workers:
        return detections(detect(Frame.of(cloud), targets, pcl_ga.Settings(), workers), workers)


@cache
def reference(mesh: pcl_ga.Mesh) -> Reference:
    return Reference.of(mesh, None)


@cache
def scans(data: Path) -> tuple[dict[str, pcl_ga.Mesh], pcl_ga.Gallery]:
    meshes = [pcl_ga.read_mesh(path) for path in sorted((data / "ycb" / "scans").glob("*.glb"))]
    return {mesh.object: mesh for mesh in meshes}, pcl_ga.Gallery.build(meshes)


@cache
def recorded(data: Path) -> pcl_ga.Gallery:
    return pcl_ga.Gallery.build(data / "objects20")


@cache
def taught(data: Path, part: str) -> pcl_ga.Gallery:
    """From the masks of HOTS's earlier or later frames, as bare clouds."""
    views = pcl_ga.load_dataset(data / "hots" / part)
    bare = (replace(one, source=replace(one.load(), mask=None)) for one in views)
    return pcl_ga.Gallery.build(pcl_ga.Dataset(bare))


def hots_frames(folder: Path) -> dict[Path, list[Truth]]:
    return {
        Path(frame.name): [Truth(one.object, mask=one.draw((480, 640))) for one in frame.labels]
        for frame in read_labelled(folder, {})
    }


def _file(path: Path, truths: list[Truth] = ()) -> Callable[[], tuple[pcl_ga.Cloud, list[Truth]]]:
    return lambda: (pcl_ga.read(path), list(truths))


def labelled(data: Path, folder: str) -> dict[str, list[Truth]]:
    return {
        name: [
            Truth(
                one["object"],
                np.array(one["transform"]) if "transform" in one else None,
                one["pixel"],
                mesh=scans(data)[0][one["object"]],
            )
            for one in objects
        ]
        for name, objects in json.loads((data / folder / "truth.json").read_text()).items()
    }


def with_scans(data: Path) -> Iterator[Trial]:
    """Real frames, with the 55 scans as the gallery."""
    gallery = scans(data)[1]
    for camera, source, folder in (
        ("RealSense", "RealSense", "ycb/realsense"),
        ("RealSense", "Wooden table", "ycb/wood-table"),
        ("YCB-Video", "YCB-Video", "ycb/ycb-video"),
    ):
        maybe = [Truth("040_large_marker", visible=0)] * (source == "RealSense")
        for name, truths in labelled(data, folder).items():
            yield Trial(
                camera, source, gallery, _file(data / folder / f"{name}.png", truths + maybe)
            )
    poses = labelled(data, "robot")
    for name in ROBOT_FRAMES:
        truths = [*poses[name], Truth("035_power_drill", visible=0)]  # one lies far behind
        yield Trial("Robot", "Robot", gallery, _file(data / "robot" / f"{name}.jpg", truths))
    for source, pattern in (("mosd", "mosd/*.pcd"), ("Washington table", "table/*[05].png")):
        for path in sorted(data.glob(pattern)):
            yield Trial("Kinect", source, gallery, _file(path))


def without_picture(cloud: pcl_ga.Cloud) -> pcl_ga.Cloud:
    return replace(cloud, colors=None)


def in_grey(cloud: pcl_ga.Cloud) -> pcl_ga.Cloud:
    def mixed(colors: np.ndarray | None) -> np.ndarray | None:
        if colors is None:
            return None
        return colors.mean(axis=-1, keepdims=True).astype(np.uint8).repeat(3, axis=-1)

    return replace(cloud, colors=mixed(cloud.colors), picture=mixed(cloud.picture))


def without_color(data: Path) -> Iterator[Trial]:
    """The frames of `with_scans`, as a depth camera and as a monochrome one would give them."""

    def changed(load, change):
        cloud, truths = load()
        return change(cloud), truths

    for number, trial in enumerate(with_scans(data)):
        changes = (without_picture, in_grey)
        for change in changes[number % 4 :][:1] if trial.camera == "Kinect" else changes:
            yield trial._replace(load=partial(changed, trial.load, change))


def with_strangers(data: Path) -> Iterator[Trial]:
    """More real frames that hold none of the scans, or only their like."""
    gallery = scans(data)[1]
    alike = (
        "apple",
        "peach",
        "pear",
        "plum",
        "plate",
        "fork",
        "knife",
        "scissors",
        "marker",
        "drill",
    )
    maybe = [Truth(name, visible=0) for name in gallery.objects if name.endswith(alike)]
    for camera, pattern in (
        ("LINEMOD", "linemod/test/*/rgb/*"),
        ("Kinect", "video/?[05].jpg"),
        ("HOTS", "hots/train/*[13579].jpg"),
        ("IC-BIN", "bins/cups/frames/*[0-9].png"),
    ):
        for path in sorted(data.glob(pattern)):
            yield Trial(camera, "Strangers", gallery, _file(path, maybe))


def with_masks(data: Path, teaching: str, testing: str) -> Iterator[Trial]:
    for path, truths in hots_frames(data / "hots" / testing).items():
        yield Trial("HOTS", "HOTS", taught(data, teaching), _file(path, truths))


def with_views(data: Path) -> Iterator[Trial]:
    """Real frames, with objects20 as the gallery."""
    for number, pixel in CAPS.items():
        load = _file(data / "table" / f"table_1_{number}.png", [Truth("cap_1", pixel=pixel)])
        yield Trial("Kinect", "Washington table", recorded(data), load)
    for path in sorted(data.glob("mosd/*.pcd"))[::2]:
        yield Trial("Kinect", "mosd", recorded(data), _file(path))


def with_one_model(data: Path, absent: int = 6) -> Iterator[Trial]:
    """Real frames. Each of mosd's is searched for so many `absent` scans."""
    for frame in read_bop(data / "linemod").frames:
        (drill,) = frame.instances
        model = pcl_ga.load_model(drill.model.mesh)
        truths = [Truth(model.name, drill.pose, mesh=drill.model.mesh)]
        yield Trial("LINEMOD", "LINEMOD", model, lambda f=frame, t=truths: (f.load(), t))
    gallery = scans(data)[1]
    for name, truths in labelled(data, "ycb/ycb-video").items():
        for truth in truths:
            load = _file(data / "ycb" / "ycb-video" / f"{name}.png", [truth])
            yield Trial("YCB-Video", "YCB-Video", gallery.model(truth.object), load)
    folder = data / "bologna"
    for name, present in json.loads((folder / "truth.json").read_text()).items():
        poses = {folder / "views" / one["view"]: np.array(one["transform"]) for one in present}
        others = set((folder / "views").iterdir()) - {view.parent for view in poses}
        poses |= dict.fromkeys(min(thing.iterdir()) for thing in sorted(others))
        for view, pose in poses.items():
            model = pcl_ga.load_model(view)
            truths = [] if pose is None else [Truth(model.name, pose)]
            yield Trial("Bologna", "Bologna", model, _file(folder / "scenes" / name, truths))
    for number, path in enumerate(sorted(data.glob("mosd/*.pcd"))):
        for name in np.roll(gallery.objects, -absent * number)[:absent]:
            yield Trial("Kinect", "Scans in mosd", gallery.model(name), _file(path))


def truths_of(frame: pcl_ga.SimulatedFrame) -> list[Truth]:
    return [
        Truth(one.name, one.pose, None, frame.true_labels == one.label, one.visible, one.model)
        for one in frame.objects
    ]
