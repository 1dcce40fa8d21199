"""Finds a folder's labelled frames: COCO files, tables of clicks and BOP scenes."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from pcl_ga import io
from pcl_ga.core.cloud import Mask
from pcl_ga.datasets.bop import BopFrame, read_bop
from pcl_ga.datasets.clicks import click_label, read_clicks
from pcl_ga.datasets.coco import coco_labels, is_coco
from pcl_ga.datasets.dataset import natural_order
from pcl_ga.datasets.folders import cloud_files
from pcl_ga.datasets.labels import Label, LabelledFrame, Shape
from pcl_ga.errors import InputError, listed
from pcl_ga.io.images import mask_pixels

# Roboflow makes "a_jpg.rf.HASH.jpg" of "a.jpg", and Label Studio "HASH-a.jpg".
_RENAMED = re.compile(r"(.+)_[a-zA-Z]{3,4}\.rf\.\w+|[0-9a-f]{8}(?:-|__)(.+)")
_OF_FILES = ("annotations", "images", "default", "rgb", "color", "colour")


def read_labelled(path: Path, reading: io.ReadOptions) -> list[LabelledFrame]:
    """Those of a folder or of one file of labels, in order. Empty if it has no such file."""
    if frames := read_annotated(path, reading):
        return frames
    scenes = [file.parent for file in _label_files(path) if file.name == "scene_gt.json"]
    has_splits = len({scene.parent for scene in scenes}) > 1
    return [
        _of_bop(frame, (frame.folder.parent if has_splits else frame.folder).name)
        for scene in scenes
        for frame in read_bop(scene).frames
    ]


def read_annotated(path: Path, reading: io.ReadOptions) -> list[LabelledFrame]:
    """The same without BOP's scenes, whose own COCO files add nothing to their poses."""
    root, files = path, _label_files(path)
    if any(file.name == "scene_camera.json" for file in files):
        return []
    if not (files := [file for file in files if file.suffix.lower() == ".csv" or is_coco(file)]):
        return []
    if path.is_file():
        root = path.parent / ".." if path.resolve().parent.name == "annotations" else path.parent
    frames, listed_frames = _Frames(root), defaultdict[Path, list[Label]](list)
    for file in files:
        for frame, own in _labels_in(file, frames):
            listed_frames[frame] += own
    if not (labels := {frame: own for frame, own in listed_frames.items() if own}):
        raise InputError(f"{files[0]} labels nothing; label an object, and export it again")
    if bare := set(listed_frames) - set(labels):
        names = listed(sorted(frame.name for frame in bare), 3)
        warnings.warn(f"passed over frames with no label: {names}", stacklevel=1)
    return [
        LabelledFrame(
            str(frame),
            partial(io.read, frame, **reading),
            tuple(labels[frame]),
            "/".join(part for part in frame.relative_to(root).parts[:-1] if part not in _OF_FILES),
        )
        for frame in sorted(labels, key=lambda frame: natural_order(str(frame)))
    ]


def _label_files(path: Path) -> list[Path]:
    """The files at or a little under `path` that may label frames, going by their names."""
    if not path.is_dir():
        return [path] if path.suffix.lower() in (".json", ".csv") and path.is_file() else []
    files = (file for depth in range(3) for file in path.glob("[!._]*/" * depth + "[!.]*.[jJcC]*"))
    return sorted(
        file
        for file in files
        if file.name.lower() == "labels.csv" or (file.suffix.lower() == ".json" and file.is_file())
    )


class _Frames:
    """Those under a folder, by the names that labelling tools give their pictures."""

    def __init__(self, root: Path) -> None:
        self.root, self._by_stem = root, defaultdict(list)
        for path, _ in cloud_files(root):
            if path.suffix.lower() != ".csv":
                self._by_stem[path.stem].append(path)

    def find(self, name: str, file: Path) -> Path:
        """Of several with that name, the one nearest to the `file` of labels and to its path."""
        given = PurePosixPath(name.replace("\\", "/"))
        stems = [given.name, given.stem, unquote(given.stem)]
        if renamed := _RENAMED.fullmatch(stems[-1]):
            stems.append(renamed[1] or renamed[2])
        if not (paths := next(filter(None, map(self._by_stem.get, stems)), None)):
            raise InputError(
                f"{file} labels {name}, but {self.root} has no such frame; put the picture there "
                "with its depth image, as X.png and X_depth.png, or rgb/X.png and depth/X.png"
            )
        hints = {*given.parts, *re.split(r"[_.]", file.stem)}

        def nearness(path: Path) -> tuple[bool, int]:
            is_beside = path.resolve().is_relative_to(file.resolve().parent)
            return is_beside, sum(1 if part in hints else -1 for part in path.parts[:-1])

        best, *others = sorted(paths, key=nearness, reverse=True)
        if others and nearness(others[0]) == nearness(best):
            raise InputError(f"{file} labels {name}: is it {best} or {others[0]}? Give its folder")
        return best


def _labels_in(file: Path, frames: _Frames) -> Iterator[tuple[Path, list[Label]]]:
    if file.suffix.lower() == ".csv":
        for name, clicks in read_clicks(file).items():
            frame = frames.find(name, file)
            yield frame, [click_label(click, frame) for click in clicks]
    else:
        for name, labels in coco_labels(file):
            yield frames.find(name, file) if labels else Path(name), labels


def _of_bop(frame: BopFrame, recording: str) -> LabelledFrame:
    labels = (
        Label(one.model.name, "mask", partial(_visible, frame, place), one.model.file.stem)
        for place, one in enumerate(frame.instances)
        if one.visible is None or one.visible >= 0.1
    )
    name = str(frame.folder / "rgb" / f"{frame.image_id:06}")
    return LabelledFrame(name, frame.load, tuple(labels), recording, is_complete=True)


def _visible(frame: BopFrame, place: int, shape: Shape) -> Mask:
    """The published mask or, without one, what the depth image shows of the model."""
    if (file := frame.folder / "mask_visib" / f"{frame.image_id:06}_{place:06}.png").exists():
        return mask_pixels(file, shape)
    instance, seen = frame.instances[place], frame.depth()
    drawn = instance.model.mesh.depth_image(instance.pose, frame.intrinsics, seen.shape)
    return (drawn > 0) & ((seen == 0) | (drawn <= seen + frame.hiding_depth))
