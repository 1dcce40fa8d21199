"""Frames with true poses, in the layout of the BOP benchmark. Its files are in millimetres."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from pcl_ga.core.camera import Intrinsics, intrinsics_from_numbers
from pcl_ga.core.cloud import Cloud
from pcl_ga.core.mesh import Mesh
from pcl_ga.core.transforms import Poses, rigid_transforms, rotations_from_vectors, unit
from pcl_ga.errors import InputError
from pcl_ga.io.images import color_pixels, depth_pixels
from pcl_ga.io.meshes import read_mesh
from pcl_ga.io.source import FormatError, PathLike, blaming, content_of

TURN_STEPS = 315  # for a continuous symmetry; BOP's own, at which no point moves 1% of the diameter


@dataclass(frozen=True, eq=False)
class BopModel:
    id: int
    file: Path
    name: str
    """The one in models_info.json, where `simulate` keeps it, or else the file's"""
    symmetries: Poses | None
    """(S, 4, 4), the identity first; None if models_info.json states none"""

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

    @property
    def scene_id(self) -> int:
        return int(self.folder.name) if self.folder.name.isdecimal() else 0

    def load(self) -> Cloud:
        stem = f"{self.image_id:06}"
        depth = self.folder / "depth" / f"{stem}.png"
        metres = depth_pixels(depth) * self.depth_scale
        color = min(self.folder.glob(f"rgb/{stem}.*"), default=None)
        pixels = None if color is None else color_pixels(color, metres.shape)[0]
        return Cloud.from_depth(metres, pixels, self.intrinsics, str(color or depth))


@dataclass(frozen=True, eq=False)
class BopScenes:
    models: dict[int, BopModel]
    frames: tuple[BopFrame, ...]


def read_bop(path: PathLike) -> BopScenes:
    """The frames of a data set's test split, of another split's folder, or of one scene's."""
    path = Path(path).resolve()
    patterns = (f"{scenes}scene_gt.json" for scenes in ("", "*/", "test*/*/", "*/*/"))
    truths = next(filter(None, (sorted(path.glob(pattern)) for pattern in patterns)), [])
    if not truths:
        raise InputError(
            f"{path} holds no scene_gt.json; give a folder in the BOP layout, "
            "such as simulate makes with `scenes=`"
        )
    infos = (root / "models/models_info.json" for root in truths[0].parents[:3])
    if (info := next(filter(Path.is_file, infos), None)) is None:
        raise InputError(
            f"{path} has no models/models_info.json; put BOP's models beside its split"
        )
    with _parsed(info) as entries:
        models = {int(key): _model(int(key), entry, info.parent) for key, entry in entries.items()}
    frames = [frame for truth in truths for frame in _frames(truth.parent, models)]
    if not frames:
        raise InputError(f"{truths[0]} lists no frames; copy it again")
    return BopScenes(models, tuple(frames))


def model_stem(model_id: int) -> str:
    return f"obj_{model_id:06}"


@contextmanager
def _parsed(file: Path) -> Iterator[Any]:
    """A JSON file's content. What goes wrong in using it is blamed on the file."""
    with blaming(file):
        try:
            yield json.loads(content_of(file))
        except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError) as error:
            cause = f"no {error}" if isinstance(error, KeyError) else str(error)
            raise FormatError(f"this is not as BOP writes it ({cause[:80]}); mend it") from None


def _model(model_id: int, entry: dict[str, Any], folder: Path) -> BopModel:
    flips = np.reshape([np.eye(4).ravel(), *entry.get("symmetries_discrete", ())], (-1, 4, 4))
    symmetries = _pose(flips[:, :3, :3], flips[:, :3, 3])
    for turning in entry.get("symmetries_continuous", ())[:1]:
        angles = np.linspace(0, 2 * np.pi, TURN_STEPS, endpoint=False)[:, None]
        axis, offset = (_finite(turning[key]).reshape(3) for key in ("axis", "offset"))
        rotations = rotations_from_vectors(angles * unit(axis))
        turns = rigid_transforms(offset / 1000, offset / 1000, rotations)
        symmetries = (turns[:, None] @ symmetries).reshape(-1, 4, 4)
    stem = model_stem(model_id)
    stated = symmetries if len(symmetries) > 1 else None
    return BopModel(model_id, folder / f"{stem}.ply", str(entry.get("name", stem)), stated)


def _frames(folder: Path, models: dict[int, BopModel]) -> list[BopFrame]:
    with _parsed(folder / "scene_gt.json") as entries:
        placed = {
            int(key): [
                (
                    models[one["obj_id"]],
                    _pose(np.reshape(one["cam_R_m2c"], (3, 3)), one["cam_t_m2c"]),
                )
                for one in entry
            ]
            for key, entry in entries.items()
        }
    instances = {key: [Instance(*one, None) for one in some] for key, some in placed.items()}
    if (folder / "scene_gt_info.json").exists():
        with _parsed(folder / "scene_gt_info.json") as entries:
            for key, some in placed.items():
                shares = _finite([one["visib_fract"] for one in entries[str(key)]]).tolist()
                instances[key] = [Instance(*one, s) for one, s in zip(some, shares, strict=True)]
    with _parsed(folder / "scene_camera.json") as cameras:
        return [
            BopFrame(
                folder,
                key,
                intrinsics_from_numbers(cameras[str(key)]["cam_K"]),
                float(_finite(cameras[str(key)]["depth_scale"])) / 1000,
                tuple(instances[key]),
            )
            for key in sorted(instances)
        ]


def _pose(rotation: Any, millimetres: Any) -> Poses:
    return rigid_transforms(np.zeros(3), _finite(millimetres) / 1000, _finite(rotation))


def _finite(values: Any) -> Any:
    numbers = np.asarray(values, np.float64)
    if not (np.abs(numbers) < 1e9).all():
        raise ValueError("a number is NaN or vast")
    return numbers
