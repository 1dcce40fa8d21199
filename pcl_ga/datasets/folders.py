"""The clouds and meshes under a folder, as a data set."""

import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Unpack

from pcl_ga import io
from pcl_ga.datasets import placement
from pcl_ga.datasets.dataset import Dataset, View, natural_order
from pcl_ga.datasets.layouts import LAYOUTS, recorded_views
from pcl_ga.datasets.models import labelled, model_files, rendered_views
from pcl_ga.errors import InputError, listed, require_choice
from pcl_ga.io.calibration import FILE_NAMES as CALIBRATION_NAMES
from pcl_ga.io.files import TEXT_SUFFIXES

_IMAGE_FOLDERS = ("rgb", "color", "colour", "depth")
_NOTES = ("models_info.json", "poses.json", placement.FILE_NAME, *CALIBRATION_NAMES)


Filed = tuple[Path, tuple[str, ...]]
"""A file, with the folders between it and the root"""


def read_folder(
    root: Path, *, layout: str | None = None, **reading: Unpack[io.ReadOptions]
) -> Dataset:
    """List the clouds under `root` and label them. Meshes are rendered; no cloud is read yet."""
    require_choice("layout", layout, LAYOUTS)
    everything = list(_files_under(root)) if root.is_dir() else [(root, ())] * root.is_file()
    models = model_files(everything)
    if not (models or root.is_dir()):
        raise InputError(f"{root} is not a folder or a mesh; give a folder with one per object")
    files = dict(_clouds_among([one for one in everything if one[0] not in models]))
    if models:  # such a folder's other files are textures and notes
        files = {path: folders for path, folders in files.items() if io.is_cloud_file(path)}
    if not (files or models):
        raise InputError(f"{root} holds no clouds; put .pcd or .ply files in one folder per object")
    if models and (loose := [path for path, folders in files.items() if not folders]):
        raise InputError(
            f"{loose[0]} is a camera's view, among whole models; move it to its object's folder"
        )
    views = recorded_views(root, files, layout, reading) if files else []
    views += rendered_views(labelled(models), reading.get("unit"))
    _name_unused(root, [path for path, _ in everything], views)
    return Dataset(views, f"simulated views of {root}" if models and not files else str(root))


def _name_unused(root: Path, files: list[Path], views: list[View]) -> None:
    used = {file for mesh in {view.model for view in views} if mesh for file in mesh.files}
    used.update(*(io.files_of(one.source) for one in views if isinstance(one.source, Path)))
    places = set(map(os.path.abspath, used))
    unused = [one for one in files if one.name not in _NOTES and os.path.abspath(one) not in places]  # noqa: PTH100
    if unused:
        names = listed([str(file.relative_to(root)) for file in unused], limit=100)
        has_step = any(file.suffix.lower() in (".step", ".stp") for file in unused)
        cure = "; a STEP file needs the `step` extra, and a name of its own" if has_step else ""
        warnings.warn(f"not used, in {root}: {names}{cure}", stacklevel=1)


def cloud_files(root: Path) -> list[Filed]:
    """Each cloud under `root` in natural order, with the folders between."""
    return _clouds_among(list(_files_under(root)))


def _clouds_among(everything: list[Filed]) -> list[Filed]:
    """Text and .npy files count only where there is no other cloud, as they may hold anything."""
    clouds = [(path, folders) for path, folders in everything if io.is_cloud_file(path)]
    crops = [path for path, _ in everything if path.name.endswith("_depthcrop.png")]
    if unmasked := [path for path in crops if not io.files_of(path)[2].exists()]:
        warnings.warn(
            f"passed over {len(unmasked):,} crops with no mask: {unmasked[0]}", stacklevel=1
        )
    return clouds or [
        one for one in everything if one[0].suffix.lower() in (*TEXT_SUFFIXES, ".npy")
    ]


def _files_under(root: Path) -> Iterator[Filed]:
    def refuse(error: OSError) -> None:
        raise InputError(f"can't list {error.filename}: {error.strerror}")

    for place, subfolders, names in os.walk(root, onerror=refuse, followlinks=True):
        folder = Path(place)
        folders = folder.relative_to(root).parts
        if any(folder.samefile(above) for above in folder.parents[: len(folders)]):
            subfolders.clear()  # a link back to a folder that holds it
            continue
        visible = (name for name in subfolders if not name.startswith((".", "__MACOSX")))
        subfolders[:] = sorted(visible, key=natural_order)
        for name in sorted(names, key=natural_order):
            if not name.startswith("."):
                path = folder / name
                is_image = path.suffix.lower() not in (".pcd", ".ply")
                in_image_folder = is_image and folder.name.lower() in _IMAGE_FOLDERS
                yield path, folders[:-1] if in_image_folder else folders
