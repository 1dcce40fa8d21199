"""Saving simulated frames in the layout of the BOP benchmark."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pcl_ga.core.cloud import Mask
from pcl_ga.core.mesh import Mesh
from pcl_ga.core.transforms import Poses, inverse
from pcl_ga.datasets.bop import model_stem
from pcl_ga.io.mesh_writing import write_mesh
from pcl_ga.simulation.frames import SimulatedFrame

Records = dict[str, Any]
"""A frame's entry in each of its scene's JSON files, by the file's name"""


class BopWriter:
    """Fills `root` with the models at once, and then with one scene, frame by frame."""

    def __init__(self, root: Path, meshes: Mapping[Mesh, dict[str, Any]]) -> None:
        """Each mesh comes with its symmetries, as models_info.json states them."""
        own = [re.fullmatch(r"obj_(\d{6})", mesh.object) for mesh in meshes]
        numbers = [int(one[1]) for one in own if one] if all(own) else range(1, len(meshes) + 1)
        self._ids = dict(zip(meshes, numbers, strict=True))
        self._scene = root / "test" / "000000"
        for mesh, number in self._ids.items():
            write_mesh(root / "models" / f"{model_stem(number)}.ply", mesh, unit="mm")
        infos = {number: _model_info(mesh) | meshes[mesh] for mesh, number in self._ids.items()}
        (root / "models" / "models_info.json").write_text(json.dumps(infos, indent=1))
        for kind in ("rgb", "depth", "mask", "mask_visib"):
            (self._scene / kind).mkdir(parents=True)

    def write_frame(self, number: int, frame: SimulatedFrame) -> Records:
        """Saves its images. Threads may share the writer."""
        lens = frame.camera.intrinsics
        self._save(f"rgb/{number:06}", frame.color)
        self._save(f"depth/{number:06}", frame.depth)
        truths, infos = [], []
        for place, placed in enumerate(frame.objects):
            whole = placed.model.depth_image(placed.pose, lens, frame.camera.shape) > 0
            seen = frame.true_labels == placed.label
            self._save(f"mask/{number:06}_{place:06}", np.uint8(255) * whole)
            self._save(f"mask_visib/{number:06}_{place:06}", np.uint8(255) * seen)
            truths.append({"obj_id": self._ids[placed.model], **_motion(placed.pose, "m2c")})
            infos.append(
                {
                    "bbox_obj": _pixel_box(whole),
                    "bbox_visib": _pixel_box(seen),
                    "px_count_all": int(whole.sum()),
                    "px_count_valid": int(np.count_nonzero(frame.depth[whole])),
                    "px_count_visib": int(seen.sum()),
                    "visib_fract": placed.visible,
                }
            )
        camera = {"cam_K": [lens.fx, 0, lens.cx, 0, lens.fy, lens.cy, 0, 0, 1], "depth_scale": 1.0}
        camera |= _motion(inverse(frame.camera.pose), "w2c")
        if frame.box is not None:
            camera["bin_w"] = (1000 * frame.box).ravel().tolist()
        return {"scene_camera": camera, "scene_gt": truths, "scene_gt_info": infos}

    def finish(self, records: Sequence[Records]) -> None:
        """Saves what `write_frame` returned for the frames from 0 on."""
        for name in records[0]:
            entries = (f' "{n}": {json.dumps(record[name])}' for n, record in enumerate(records))
            (self._scene / f"{name}.json").write_text("{\n" + ",\n".join(entries) + "\n}\n")

    def _save(self, stem: str, pixels: NDArray[Any]) -> None:
        Image.fromarray(pixels).save(self._scene / f"{stem}.png", compress_level=1)


def _model_info(mesh: Mesh) -> dict[str, Any]:
    info = {"name": mesh.object, "diameter": 1000 * mesh.diameter}
    for axis, (low, high) in zip("xyz", 1000 * mesh.bounds.T, strict=True):
        info |= {f"min_{axis}": low, f"size_{axis}": high - low}
    return info


def _motion(pose: Poses, way: str) -> dict[str, Any]:
    rotation, shift = pose[:3, :3].ravel(), 1000 * pose[:3, 3]
    return {f"cam_R_{way}": rotation.tolist(), f"cam_t_{way}": shift.tolist()}


def _pixel_box(mask: Mask) -> list[int]:
    """Left, top, width and height."""
    if not mask.any():
        return [-1] * 4
    columns, rows = (np.flatnonzero(mask.any(axis=axis)).tolist() for axis in (0, 1))
    return [columns[0], rows[0], columns[-1] - columns[0] + 1, rows[-1] - rows[0] + 1]
