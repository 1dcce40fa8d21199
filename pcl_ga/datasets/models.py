"""Meshes among a user's files, and the labelled views that stand for them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from pcl_ga.core.mesh import MESH_SUFFIXES, Mesh
from pcl_ga.datasets.dataset import View
from pcl_ga.datasets.rendered import render_views
from pcl_ga.datasets.shelf import Shelf
from pcl_ga.errors import InputError
from pcl_ga.io.meshes import is_whole_model, read_mesh

HELD_MODELS = 8  # whose views stay in memory, at about 7 MB each

Labelled = tuple[Mesh | Path, str, str]
"""A model, its object and its category"""


def model_files(files: Iterable[tuple[Path, tuple[str, ...]]]) -> dict[Path, tuple[str, ...]]:
    """Those of the files that are whole models. Of a subfolder's clouds, the first tells.

    Of one model in several forms, one is taken.
    """
    forms = [*MESH_SUFFIXES[: None if find_spec("cascadio") else -2], ".pcd"]
    models, has_views = {}, set()
    for path, folders in files:
        suffix = path.suffix.lower()
        if suffix in (".ply", ".pcd") and folders in has_views:
            continue
        if suffix in forms and is_whole_model(path):
            models[path] = folders
        elif suffix in (".ply", ".pcd") and folders:
            has_views.add(folders)
    by_form = sorted(models, key=lambda path: -forms.index(path.suffix.lower()))
    taken = {path.with_suffix(""): path for path in by_form}
    return {path: one for path, one in models.items() if taken[path.with_suffix("")] == path}


def labelled(models: dict[Path, tuple[str, ...]]) -> list[Labelled]:
    """Each is named after its file or, where files share a name like textured.obj, its folder."""
    uses = Counter(path.stem for path in models)
    named: dict[str, Labelled] = {}
    for path, folders in models.items():
        name = folders[0] if folders and uses[path.stem] > 1 else path.stem
        if name in named:
            raise InputError(f"{named[name][0]} and {path} would both be {name!r}; keep one")
        named[name] = path, name, folders[0] if folders else name
    return list(named.values())


def rendered_views(models: Sequence[Labelled], unit: str | None = None) -> list[View]:
    # Read in this thread: readers mute warnings, and two at once would leave them muted for good.
    meshes = (one if isinstance(one, Mesh) else read_mesh(one, unit=unit) for one, *_ in models)
    with ThreadPoolExecutor(2) as pool:  # most of a render holds the GIL
        each = pool.map(
            lambda mesh, model: render_views(mesh, *model[1:]), meshes, models, buffersize=3
        )
        views = (view for own in each for view in own)
        return list(views) if len(models) <= HELD_MODELS else list(_shelved(views))


def _shelved(views: Iterable[View]) -> Iterator[View]:
    shelf = None
    for view in views:
        with suppress(OSError):  # without room on the disk, it stays in memory
            shelf = shelf or Shelf()
            view = replace(view, source=shelf.put(view.load()))
        yield view
