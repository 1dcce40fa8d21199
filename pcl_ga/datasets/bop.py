"""Frames with true poses, in the layout of the BOP benchmark. Its files are in millimetres."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from pcl_ga.core.camera import Intrinsics, intrinsics_from_numbers
from pcl_ga.core.cloud import Cloud
from pcl_ga.core.mesh import Mesh
from pcl_ga.core.transforms import Poses, pose_from, rigid_transforms, rotations_from_vectors, unit
from pcl_ga.errors import InputError, listed
from pcl_ga.io.images import color_pixels, depth_pixels
from pcl_ga.io.meshes import read_mesh
from pcl_ga.io.source import PathLike, json_in

TURN_STEPS = 315  # for a continuous symmetry; BOP's own, at which no point moves 1% of the diameter
# Errors are measured on the resampled models, where a data set has them.
MODEL_FOLDERS = ("models_eval", "models", "models_cad", "models_*")
BENCHMARK_SPLITS = ("test", "test_primesense")  # the second is T-LESS's and HomebrewedDB's

Targets = dict[tuple[int, int], dict[int, int]]
"""By scene and image: how many instances of each model"""


@dataclass(frozen=True, eq=False)
class BopModel:
    id: int
    file: Path
    name: str
    """The one in models_info.json, where `simulate` keeps it, or else the file's"""
    diameter: float
    symmetries: Poses
    """(S, 4, 4): the identity, then those that models_info.json states"""

    @cached_property
    def mesh(self) -> Mesh:
        return read_mesh(self.file, unit="mm")


@dataclass(frozen=True, eq=False)
class Instance:
    model: BopModel
    pose: Poses
    """4 × 4, from the model to the camera, in metres"""
    visible: float | None
    """From scene_gt_info.json, if there is one"""


@dataclass(frozen=True, eq=False)
class BopFrame:
    folder: Path
    image_id: int
    intrinsics: Intrinsics
    depth_scale: float
    """Metres a count"""
    instances: tuple[Instance, ...]
    has_truth: bool
    """False in a test set whose poses are not published"""
    targets: Mapping[int, int] | None
    """How many instances of each model are to be found, if the data set lists that"""

    @property
    def scene_id(self) -> int:
        return int(self.folder.name) if self.folder.name.isdecimal() else 0

    @property
    def hiding_depth(self) -> float:
        """VSD's δ, in metres. BOP has a smaller one for ITODD's precise sensor."""
        return 0.005 if self.folder.parent.parent.name.lower() == "itodd" else 0.015

    def depth(self) -> Any:
        """In metres, with 0 for no reading."""
        return depth_pixels(self._image("depth")) * self.depth_scale

    def load(self) -> Cloud:
        metres, color = self.depth(), self._image("rgb")
        pixels = color_pixels(color, metres.shape)[0] if color.exists() else None
        name = self._image("depth") if pixels is None else color
        return Cloud.from_depth(metres, pixels, self.intrinsics, str(name))

    def _image(self, kind: str) -> Path:
        endings = ("png", "jpg", "jpeg", "tif", "tiff")
        files = [self.folder / kind / f"{self.image_id:06}.{ending}" for ending in endings]
        return next(filter(Path.exists, files), files[0])


@dataclass(frozen=True, eq=False)
class BopScenes:
    models: dict[int, BopModel]
    frames: tuple[BopFrame, ...]


def read_bop(path: PathLike) -> BopScenes:
    """The frames of a data set's test split, of another split's folder, or of one scene's. Where
    the data set lists that split's targets, only the frames that have some."""
    path = Path(path).resolve()
    scenes = _scene_folders(path)
    roots = [scenes[0], *scenes[0].parents[:2]]
    infos = (
        file
        for root in roots
        for name in MODEL_FOLDERS
        for file in sorted(root.glob(f"{name}/models_info.json"))
    )
    if (info := next(infos, None)) is None:
        raise InputError(
            f"{path} has no models/models_info.json; put BOP's models beside its split"
        )
    with json_in(info, "BOP") as entries:
        models = {int(key): _model(int(key), entry, info.parent) for key, entry in entries.items()}
        if any("name" in one and "symmetries_discrete" not in one for one in entries.values()):
            warnings.warn(
                f"{info} states no symmetries, so none count; if 0.2.0 wrote it, simulate again",
                stacklevel=1,
            )
    listing = roots[-1] / f"{scenes[0].parent.name.partition('_')[0]}_targets_bop19.json"
    targets = _targets(listing) if listing.is_file() else None
    frames = [frame for scene in scenes for frame in _frames(scene, models, targets)]
    if not frames:
        raise InputError(f"{listing if targets else path} lists no frame of {scenes[0]}; mend it")
    if targets and scenes != [path] and len(frames) < len(targets):
        warnings.warn(
            f"{path} has only {len(frames):,} of the {len(targets):,} frames in {listing.name}",
            stacklevel=1,
        )
    return BopScenes(models, tuple(frames))


def _scene_folders(path: Path) -> list[Path]:
    """Of one split: two cameras' scenes have the same numbers."""
    patterns = (f"{scenes}scene_camera.json" for scenes in ("", "*/", "test*/*/", "*/*/"))
    files = next(filter(None, (sorted(path.glob(pattern)) for pattern in patterns)), [])
    if not (splits := sorted({file.parent.parent.name for file in files})):
        raise InputError(
            f"{path} holds no scene_camera.json, COCO file or labels.csv; give labelled frames, "
            "or a folder in the BOP layout, such as simulate makes with `scenes=`"
        )
    split = next((name for name in BENCHMARK_SPLITS if name in splits), splits[0])
    if len(splits) > 1:
        if split not in BENCHMARK_SPLITS:
            raise InputError(f"{path} holds the splits {listed(splits)}; give the folder of one")
        warnings.warn(f"of {listed(splits)}, took {split}, as BOP does", stacklevel=1)
    return [file.parent for file in files if file.parent.parent.name == split]


def _targets(file: Path) -> Targets:
    targets: Targets = {}
    with json_in(file, "BOP") as entries:
        for one in entries:
            scene, image, model = (int(one[key]) for key in ("scene_id", "im_id", "obj_id"))
            targets.setdefault((scene, image), {})[model] = max(int(one["inst_count"]), 0)
    return targets


def model_stem(model_id: int) -> str:
    return f"obj_{model_id:06}"


def stated_symmetries(entry: Mapping[str, Any]) -> Poses:
    """Of an entry in models_info.json: each discrete one, then each turn about each axis."""
    flips = np.reshape([np.eye(4).ravel(), *entry.get("symmetries_discrete", ())], (-1, 4, 4))
    angles, turns = np.linspace(0, 2 * np.pi, TURN_STEPS, endpoint=False)[:, None], []
    for turning in entry.get("symmetries_continuous", ()):
        axis, offset = (_finite(turning[key]).reshape(3) for key in ("axis", "offset"))
        rotations = rotations_from_vectors(angles * unit(axis))
        turns += list(rigid_transforms(offset / 1000, offset / 1000, rotations))
    discrete = _pose(flips[:, :3, :3], flips[:, :3, 3])
    return (np.array(turns or [np.eye(4)])[:, None] @ discrete).reshape(-1, 4, 4)


def _model(model_id: int, entry: dict[str, Any], folder: Path) -> BopModel:
    stem, diameter = model_stem(model_id), float(_finite(entry["diameter"])) / 1000
    if diameter <= 0:
        raise ValueError("a diameter is not positive")
    name, symmetries = str(entry.get("name", stem)), stated_symmetries(entry)
    return BopModel(model_id, folder / f"{stem}.ply", name, diameter, symmetries)


def _frames(folder: Path, models: dict[int, BopModel], targets: Targets | None) -> list[BopFrame]:
    truth = _instances(folder, models) if (folder / "scene_gt.json").exists() else None
    with json_in(folder / "scene_camera.json", "BOP") as cameras:
        frames = [
            BopFrame(
                folder,
                key,
                intrinsics_from_numbers(cameras[str(key)]["cam_K"]),
                float(_finite(cameras[str(key)]["depth_scale"])) / 1000,
                tuple(truth[key] if truth else ()),
                truth is not None,
                None,
            )
            for key in sorted(map(int, cameras) if truth is None else truth)
        ]
    if targets is None:
        return frames
    wanted = ((one, targets.get((one.scene_id, one.image_id))) for one in frames)
    return [replace(frame, targets=counts) for frame, counts in wanted if counts]


def _instances(folder: Path, models: dict[int, BopModel]) -> dict[int, list[Instance]]:
    def instance(one: dict[str, Any]) -> Instance:
        pose = _pose(np.reshape(one["cam_R_m2c"], (3, 3)), one["cam_t_m2c"])
        return Instance(models[one["obj_id"]], pose, None)

    with json_in(folder / "scene_gt.json", "BOP") as entries:
        instances = {int(key): list(map(instance, entry)) for key, entry in entries.items()}
    if (folder / "scene_gt_info.json").exists():
        with json_in(folder / "scene_gt_info.json", "BOP") as entries:
            for key, some in instances.items():
                shares = [float(_finite(one["visib_fract"])) for one in entries[str(key)]]
                some[:] = (replace(one, visible=s) for one, s in zip(some, shares, strict=True))
    return instances


def _pose(rotation: Any, millimetres: Any) -> Poses:
    return pose_from(_finite(rotation), _finite(millimetres) / 1000)


def _finite(values: Any) -> Any:
    numbers = np.asarray(values, np.float64)
    if not (np.abs(numbers) < 1e9).all():
        raise ValueError("a number is NaN or vast")
    return numbers
