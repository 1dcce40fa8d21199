"""Works out objects, categories and recordings from the names of folders and files."""

import os
import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Unpack

from pcl_ga import io
from pcl_ga.datasets import placement
from pcl_ga.datasets.dataset import Dataset, View, natural_order
from pcl_ga.datasets.models import labelled, model_files, rendered_views
from pcl_ga.errors import InputError, listed
from pcl_ga.io.calibration import FILE_NAMES as CALIBRATION_NAMES
from pcl_ga.io.files import TEXT_SUFFIXES

LAYOUTS = (
    "recording",
    "object",
    "object/recording",
    "category/object",
    "category/object/recording",
    "recording/object",
    "recording/category/object",
)

_WASHINGTON = re.compile(
    r"(?P<object>(?P<category>.+)_[1-9]\d{0,2})_(?P<recording>\d{1,2})_\d+(_crop)?"
)
_RECORDING_NAME = re.compile(
    r"(r|rec|recording|take|session|run|seq|sequence|scan|video|day|pass|capture)?[\d\W_T]*"
    r"|recording[-_ ].*|train|test|val|low|mid|middle|high|top|side|morning|noon|evening|night",
    re.IGNORECASE,
)
_SUBSETS = {"train", "training", "test", "testing", "val", "valid", "validation"}
_IMAGE_FOLDERS = ("rgb", "color", "colour", "depth")
_NOTES = ("models_info.json", "poses.json", placement.FILE_NAME, *CALIBRATION_NAMES)


Filed = tuple[Path, tuple[str, ...]]
"""A file, with the folders between it and the root"""


class _Labels(NamedTuple):
    category: str
    object: str
    recording: str


def read_folder(
    root: Path,
    *,
    layout: str | None = None,
    **reading: Unpack[io.ReadOptions],
) -> Dataset:
    """List the clouds under `root` and label them. Meshes are rendered; no cloud is read yet."""
    if layout not in (None, *LAYOUTS):
        raise InputError(f"unknown layout {layout!r}; use one of {', '.join(LAYOUTS)}")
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
    views = _recorded_views(root, files, layout, reading) if files else []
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
        cure = "; a STEP file needs the `step` extra, and a name of its own" * has_step
        warnings.warn(f"not used, in {root}: {names}{cure}", stacklevel=1)


def _recorded_views(
    root: Path, files: dict[Path, tuple[str, ...]], layout: str | None, reading: io.ReadOptions
) -> list[View]:

    labels = {} if layout else _by_washington_name(files)
    is_flat = not (labels or any(files.values()))
    if layout == "recording" or is_flat or (not (layout or labels) and _is_one_object(root, files)):
        files = {path: (root.resolve().name, *folders) for path, folders in files.items()}
        layout = "object/recording"
    others = {path: folders for path, folders in files.items() if path not in labels}
    levels = (layout or _guess_layout(root, set(others.values()))).split("/")
    for path, folders in others.items():
        lacks_category = not layout and len(folders) == 2 and _is_recording_of(*folders)
        labels[path] = _by_folders(path, folders, levels[-2:] if lacks_category else levels)

    categories = defaultdict(set)
    for label in labels.values():
        categories[label.object].add(label.category)
    views = []
    for path in files:
        category, name, recording = labels[path]
        if len(categories[name]) > 1:  # a red mug is not a red bowl
            name = f"{category}/{name}"
        views.append(View(path, name, category, recording, reading))
    return views


def as_recording_name(name: str) -> str:
    """A folder name that `read_folder` can't take for an object's."""
    return name if _RECORDING_NAME.fullmatch(name) else f"recording-{name}"


def label_files(path: Path) -> list[Path]:
    """The files at or a little under `path` that may label frames, going by their names."""
    if not path.is_dir():
        return [path] * (path.suffix.lower() in (".json", ".csv") and path.is_file())
    files = (file for depth in range(3) for file in path.glob("[!._]*/" * depth + "[!.]*.[jJcC]*"))
    return sorted(
        file
        for file in files
        if file.name.lower() == "labels.csv" or (file.suffix.lower() == ".json" and file.is_file())
    )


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


def _by_washington_name(files: dict[Path, tuple[str, ...]]) -> dict[Path, _Labels]:
    """Files named category_instance_recording_frame, in folders that don't say otherwise."""
    labels = {}
    for path, folders in files.items():
        match = _WASHINGTON.fullmatch(path.stem)
        if match and (not folders or folders[-1] in (match["object"], match["category"])):
            labels[path] = _Labels(match["category"], match["object"], match["recording"])
        elif folders and (
            match := re.fullmatch(re.escape(folders[-1]) + r"_(\d{1,2})_\d+", path.stem)
        ):
            labels[path] = _Labels(folders[-2:][0], folders[-1], match[1])
    return labels


def _is_recording_of(name: str, folder: str) -> bool:
    """Such as mug/2 and mug/mug-low, but not mug/mug_2, which is Washington's second mug."""
    rest = folder.removeprefix(name).strip("-_ ")
    is_named_after = rest != folder and not rest.isdecimal()
    return bool(_RECORDING_NAME.fullmatch(rest if is_named_after and rest else folder))


def _is_one_object(root: Path, files: dict[Path, tuple[str, ...]]) -> bool:
    """Whether the folder holds nothing but one object's clouds, or its recordings."""
    root, inner = root.resolve(), set(files.values()) - {()}
    if not all(len(path) == 1 and _is_recording_of(root.name, path[0]) for path in inner):
        return False
    if not inner or not all(name.isdecimal() for (name,) in inner):
        return True
    # Numbers may name objects too. `extract` numbers its files so, and other objects lie beside.
    is_extracted = all(re.fullmatch(r"[0-9]{4}\.pcd", path.name) for path in files)
    beside = (path.parent for path in root.parent.glob(f"*/{min(inner)[0]}/"))
    is_among_objects = root.name.lower() not in _SUBSETS and any(path != root for path in beside)
    if len(inner) == 1 or is_extracted or is_among_objects:
        return True
    raise InputError(
        f"can't tell whether the numbered folders in {root} are one object's recordings or "
        "objects; pass `layout='recording'` or `layout='object'`"
    )


def _guess_layout(root: Path, folders: set[tuple[str, ...]]) -> str:
    depth = max(map(len, folders), default=1)
    outer = {path[0].lower() for path in folders if path}
    if depth > 1 and all(map(_RECORDING_NAME.fullmatch, outer)):
        inner = {path[1:] for path in folders}
        if outer <= _SUBSETS or not any(
            _RECORDING_NAME.fullmatch(path[0]) for path in inner if path
        ):
            has_categories = "category" in _guess_layout(root, inner)
            return "recording/category/object" if has_categories else "recording/object"
    if depth != 2:
        return "object" if depth < 2 else "category/object/recording"
    pairs = [pair for pair in folders if len(pair) == 2]
    uses = Counter(inner for _, inner in pairs)
    like_recordings = [uses[inner] > 1 or _is_recording_of(outer, inner) for outer, inner in pairs]
    if all(like_recordings):
        return "object/recording"
    if not any(like_recordings):
        return "category/object"
    raise InputError(
        f"can't tell whether {root.joinpath(*min(pairs))} is a recording or an object; "
        "pass `layout='object/recording'` or `layout='category/object'`"
    )


def _by_folders(path: Path, folders: tuple[str, ...], levels: list[str]) -> _Labels:
    if not folders:
        raise InputError(f"{path} is in no object's folder; move it to one named after its object")
    named = dict(zip(levels, folders, strict=False))
    name = named.get("object", folders[0])
    recording = named.get("recording", "")
    if recording and levels[-1] == "recording":
        recording = "/".join(folders[len(levels) - 1 :])
    return _Labels(named.get("category", name), name, recording)
