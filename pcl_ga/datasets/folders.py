"""Works out objects, categories and recordings from the names of folders and files."""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Unpack

from pcl_ga import io
from pcl_ga.datasets.dataset import Dataset, View, natural_order
from pcl_ga.errors import InputError

LAYOUTS = (
    "recording",
    "object",
    "object/recording",
    "category/object",
    "category/object/recording",
)

_WASHINGTON = re.compile(
    r"(?P<object>(?P<category>.+)_[1-9]\d{0,2})_(?P<recording>\d{1,2})_\d+(_crop)?"
)
_RECORDING_NAME = re.compile(
    r"(r|rec|recording|take|session|run|seq|sequence|scan|video|day|pass|capture)?[\d\W_T]*"
    r"|recording[-_ ].*|train|test|val|low|mid|middle|high|top|side|morning|noon|evening|night",
    re.IGNORECASE,
)
_IMAGE_FOLDERS = ("rgb", "color", "colour", "depth")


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
    """List the clouds under `root` and label them. No cloud is read yet."""
    if layout not in (None, *LAYOUTS):
        raise InputError(f"unknown layout {layout!r}; use one of {', '.join(LAYOUTS)}")
    if not root.is_dir():
        raise InputError(f"{root} is not a folder; a data set is a folder with one per object")
    files = dict(cloud_files(root))
    if not files:
        raise InputError(f"{root} holds no clouds; put .pcd or .ply files in one folder per object")

    labels = {} if layout else _by_washington_name(files)
    if layout == "recording" or not (labels or any(files.values())):  # the folder is one object's
        files = {path: (root.resolve().name, *folders) for path, folders in files.items()}
        layout = "object/recording"
    others = {path: folders for path, folders in files.items() if path not in labels}
    levels = (layout or _guess_layout(root, set(others.values()))).split("/")
    for path, folders in others.items():
        lacks_category = not layout and len(folders) == 2 and _RECORDING_NAME.fullmatch(folders[1])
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
    return Dataset(views, str(root))


def as_recording_name(name: str) -> str:
    """A folder name that `read_folder` can't take for an object's."""
    return name if _RECORDING_NAME.fullmatch(name) else f"recording-{name}"


def cloud_files(root: Path) -> Iterator[tuple[Path, tuple[str, ...]]]:
    """Each cloud under `root` in natural order, with the folders between."""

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
            if io.is_cloud_file(path := folder / name):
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


def _guess_layout(root: Path, folders: set[tuple[str, ...]]) -> str:
    depth = max(map(len, folders), default=1)
    if depth != 2:
        return "object" if depth < 2 else "category/object/recording"
    pairs = [pair for pair in folders if len(pair) == 2]
    uses = Counter(inner for _, inner in pairs)
    like_recordings = [
        uses[inner] > 1 or bool(_RECORDING_NAME.fullmatch(inner)) for _, inner in pairs
    ]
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
    recording = "/".join(folders[len(levels) - 1 :]) if "recording" in named else ""
    return _Labels(named.get("category", name), name, recording)
