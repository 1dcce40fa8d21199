"""The frames on which the detector is fitted and measured, each with what it truly shows."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import cv2
import machined
import numpy as np

import pcl_ga
from pcl_ga.core.transforms import Poses, inverse, transform_points, unit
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
from pcl_ga.simulation.camera import random_view
from pcl_ga.simulation.random_objects import random_object
from pcl_ga.simulation.scenes import cluttered_frame, pile_frame
from pcl_ga.simulation.solids import tinted

CAPS = {35: (360, 280), 60: (530, 210), 110: (460, 250)}  # a pixel of the cap in each table frame
ROBOT_FRAMES = ("40", "90", "130", "160", "195")
THIN = ("pen", "marker", "fork", "knife", "spoon", "scissors", "cup_glass")  # of HOTS's objects
HELD_OUT = Path(__file__).with_name("held_out")
FITTING_SEED, STRANGERS = 11, 12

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


def simulated(data: Path, scenes: int) -> Iterator[Trial]:
    """Clutter for fitting: with all scans, a few, or one as a mesh or a view, plain or not."""
    meshes, gallery = scans(data)
    few = [
        pcl_ga.Gallery.build(list(meshes.values())[first::step])
        for first, step in ((0, 6), (4, 19))
    ]
    for number in range(scenes):
        load = partial(_worn_frame, data, number)
        yield Trial("", "", gallery, load)
        if number % 5 == 1:
            yield Trial("", "", *_from_few_views(load, meshes, number))
        if number % 3 == 0:
            yield Trial("", "", few[number % 2], load)
        rng, truths = np.random.default_rng(number), load()[1]
        present = [one for one in truths if one.object in meshes and one.visible > 0.3]
        for truth in [*present[:3], None, None]:
            model = gallery.model(truth.object if truth else rng.choice(gallery.objects))
            to_view, is_plain = np.eye(4), rng.random() < 0.6 and number % 4 != 3
            if rng.random() < 0.3:
                side = truth and unit(inverse(truth.pose)[:3, 3]) + rng.normal(0, 0.25, 3)
                view, to_view = random_view(meshes[model.name], rng, direction=side)
                if len(view) < 400:
                    continue
                model = replace(pcl_ga.ObjectModel.from_view(view), name=model.name)
            seen = partial(_as_seen, load, to_view, is_plain and rng.random() < 0.5)
            yield Trial("", "", model.without_color if is_plain else model, seen)


def piles(count: int) -> Iterator[Trial]:
    """For fitting: bins of one part each, some painted and some without a picture."""

    def load(part: pcl_ga.Mesh, number: int) -> tuple[pcl_ga.Cloud, list[Truth]]:
        frame = pile_frame([part], number, FITTING_SEED, count=16, stereo=number % 3 == 0)
        cloud = without_picture(frame.cloud) if number % 5 == 0 else frame.cloud
        return cloud, truths_of(frame)

    for number in range(count):
        part, paint = machined.random_part(number), np.random.default_rng(number).random(3)
        part = tinted(part, paint) if number % 7 < 2 else part
        yield Trial("", "Piles", pcl_ga.load_model(part), partial(load, part, number))
        if part.has_color:  # the same shape in another colour is a stranger
            other = pcl_ga.load_model(tinted(part, np.add(paint, (0.5, 0, 0.3)) % 1))
            yield Trial("", "Repainted", other, lambda p=part, n=number: (load(p, n)[0], []))


def _from_few_views(load, meshes: dict[str, pcl_ga.Mesh], number: int):
    """A gallery of most of a frame's objects and as many others, each from 2 to 8 views that lie
    about the side that the frame shows."""
    rng, views = np.random.default_rng([number, 1]), {}
    sides = {
        one.object: unit(inverse(one.pose)[:3, 3]) for one in load()[1][1:] if one.object in meshes
    }
    sides = {
        name: unit(rng.normal(size=3)) for name in rng.choice(list(meshes), 8).tolist()
    } | sides
    for name, side in sides.items():
        some = (
            random_view(meshes[name], rng, None, side + rng.normal(0, 0.5, 3))
            for _ in range(rng.integers(2, 9))
        )
        views[name] = [view for view, _ in some]
    return pcl_ga.Gallery.build(views), lambda: (
        load()[0],
        [replace(one, pose=None) for one in load()[1]],
    )


def _as_seen(load, to_view: Poses, is_plain: bool) -> tuple[pcl_ga.Cloud, list[Truth]]:
    cloud, truths = load()
    if not np.allclose(to_view, np.eye(4)):
        truths = [
            replace(one, pose=one.pose @ inverse(to_view), mesh=one.mesh.transformed(to_view))
            for one in truths
        ]
    return replace(cloud, colors=None) if is_plain else cloud, truths


@cache
def _worn_frame(data: Path, number: int) -> tuple[pcl_ga.Cloud, list[Truth]]:
    """Real objects differ from their scans in colour and size, and real calibrations are off.
    Every fourth frame has strangers of nearly one scan's shape in another's colours."""
    rng, (meshes, gallery) = np.random.default_rng(number), scans(data)
    strangers = [random_object(STRANGERS * number + i, FITTING_SEED) for i in range(STRANGERS)]
    if number % 4 == 3:
        simple = [name for name in meshes if len(gallery.model(name).symmetry.near) > 2]
        strangers = [_look_alike(meshes[name], meshes, rng) for name in rng.choice(simple, 25)]
    chosen = [meshes[name] for name in rng.permutation(list(meshes))[: 2 * len(strangers) + 6]]
    chosen = [_relabelled(mesh, rng.choice(chosen), rng) for mesh in chosen]
    frame = cluttered_frame([*chosen, *strangers[:: 1 + (number % 4 != 3)]], number, FITTING_SEED)
    wear, count = rng.uniform(0, 1.3), frame.true_labels.max() + 1

    def factors(deviation: float, width: int = 1) -> np.ndarray:
        each = rng.normal(0, deviation, width) + rng.normal(0, deviation, (count, width)) / 1.5
        return np.exp(wear * each)[frame.true_labels].astype(np.float32)

    color = (frame.color / np.float32(255)) ** factors(0.2) * factors(0.1, 3) * factors(0.15)
    grey = color.mean(axis=2, keepdims=True)
    color = grey + (color - grey) * factors(0.25)
    if number % 5 == 0:  # some cameras sharpen and saturate
        color = 1.5 * color - 0.3 * grey - 0.08 + rng.normal(0, 0.035, color.shape)
    color = 255 * np.clip(color, 0, 1)
    color = np.roll(color, np.rint(wear * rng.normal(0, 1.8, 2)).astype(int), (0, 1))
    scale, lens = 1 + wear * rng.normal(0, 0.015), frame.camera.intrinsics
    cloud = pcl_ga.Cloud.from_depth(frame.depth * scale / 1000, color.astype(np.uint8), lens, "")
    for one in frame.objects:
        one.pose[:3, 3] += (scale - 1) * transform_points(one.pose, one.model.centre[None])[0]
    truths = truths_of(frame)
    return cloud, [replace(one, mesh=meshes.get(one.object, one.mesh)) for one in truths]


def _look_alike(mesh: pcl_ga.Mesh, meshes: dict[str, pcl_ga.Mesh], rng) -> pcl_ga.Mesh:
    """A box or can with another print in the same colours, or any shape in another's colours."""
    texture = rng.choice([other for other in meshes.values() if other is not mesh]).texture
    if rng.random() < 0.4:
        mesh = meshes[rng.choice([name for name in meshes if name.endswith(("_box", "_can"))])]
        texture = np.roll(np.rot90(mesh.texture), rng.integers(512, size=2), (0, 1))
    vertices = mesh.vertices * rng.uniform(0.92, 1.08, 3)
    return replace(mesh, vertices=vertices, texture=texture, name="stranger")


def _relabelled(mesh: pcl_ga.Mesh, other: pcl_ga.Mesh, rng: np.random.Generator) -> pcl_ga.Mesh:
    """A scan's faint marks are mostly glints of its studio, and packaging changes."""
    texture = mesh.texture.astype(np.float32)
    if rng.random() < 0.7:
        usual = cv2.medianBlur(mesh.texture, 41).astype(np.float32)
        change = np.linalg.norm(texture - usual, axis=2, keepdims=True)
        texture = usual + (texture - usual) * np.clip(change / 60 - 0.5, 0, 1)
    for _ in range(rng.integers(4) * (rng.random() < 0.4)):
        top, left, size = *rng.integers(400, size=2), rng.integers(40, 110)
        area = np.s_[top : top + size, left : left + size]
        texture[area] = cv2.resize(other.texture, texture.shape[1::-1])[area]
    return replace(mesh, texture=texture.astype(np.uint8))
