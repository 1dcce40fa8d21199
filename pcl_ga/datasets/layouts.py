"""Works out objects, categories and recordings from the names of folders and files."""

import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from pcl_ga import io
from pcl_ga.datasets.dataset import View
from pcl_ga.errors import InputError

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


class _Labels(NamedTuple):
    category: str
    object: str
    recording: str


def recorded_views(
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
