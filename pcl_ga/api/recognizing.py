"""Gallery files: building them, asking them, and looking into them."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack

import numpy as np

from pcl_ga.api.data import dataset_of
from pcl_ga.core.keywords import accepts_options, only
from pcl_ga.datasets.dataset import Dataset, View
from pcl_ga.datasets.sources import Clouds, DatasetLike, as_views, labelled_views
from pcl_ga.descriptors.custom import DescriptorLike, are_features
from pcl_ga.descriptors.sampling import is_whole_frame
from pcl_ga.errors import InputError, listed, require_between
from pcl_ga.io import ReadOptions
from pcl_ga.io.outputs import require_output
from pcl_ga.io.source import PathLike
from pcl_ga.recognition.answers import Answer
from pcl_ga.recognition.collection import STRANGER
from pcl_ga.recognition.gallery import Gallery
from pcl_ga.runtime.options import Options, RunOptions, open_workers
from pcl_ga.store.locks import sole_writer

if TYPE_CHECKING:
    from pcl_ga.labelling.corrections import Correction

GalleryLike = Gallery | PathLike
type Report = Callable[[Correction], object]


def as_gallery(gallery: GalleryLike, options: Mapping[str, Any] | None = None) -> Gallery:
    if isinstance(gallery, Gallery):
        return gallery
    return Gallery.load(gallery, **only(RunOptions, options or {}))


@accepts_options
def index(
    data: DatasetLike | None,
    out: PathLike,
    descriptor: DescriptorLike | None = None,
    *,
    remove: Iterable[str] = (),
    rename: Mapping[str, str] | None = None,
    remove_views: Iterable[int | str] = (),
    move_views: Mapping[int | str, str] | None = None,
    strangers: Clouds = (),
    threshold: float | Literal["auto"] | None = None,
    complete: bool = False,
    report: Report = print,
    **options: Unpack[Options],
) -> Gallery:
    """Build the gallery file `out` from `data` or, if it exists, change it and then add `data`.

    It keeps its `descriptor` and `threshold` unless others are given. `remove` and `rename` take
    objects. `remove_views` and `move_views`, which gives each its object, take views by number or
    file name. `strangers` are clouds or meshes of nothing of the user's.

    Labelled frames teach a new gallery what is unlabelled as strangers. They correct one that
    exists, and `report` gets the scores before and after. Unless the labels are `complete`, what
    it finds where they say nothing is taken to be right.
    """
    path, removed = Path(out), [remove] if isinstance(remove, str) else list(remove)
    if threshold not in (None, "auto"):
        require_between("the threshold", threshold, 0, float("inf"))
    reading, running = only(ReadOptions, options), only(RunOptions, options)
    with sole_writer(path):
        data = None if data is None else dataset_of(data, **options)
        examples = getattr(data, "examples", ())
        others = labelled_views(strangers, STRANGER, **reading)
        if path.exists() or data is None or removed:
            gallery = Gallery.load(path, descriptor if callable(descriptor) else None, **running)
            if changes := {**dict.fromkeys(remove_views), **(move_views or {})}:
                gallery.relabel(changes, **running)
            if removed:
                gallery.remove(*removed, **running)
            for old, new in (rename or {}).items():
                gallery.rename(old, new)
            _extend(gallery, None if examples else data, descriptor, running)
            if examples:
                from pcl_ga.labelling.corrections import correct

                report(correct(gallery, examples, complete, running))
        else:
            if examples:
                from pcl_ga.labelling.views import views_to_teach

                data = Dataset(views_to_teach(examples))
            gallery = Gallery.build(
                data, "default" if descriptor is None else descriptor, **running
            )
        if others:
            gallery.add_strangers(others, **running)
        if threshold is not None:
            gallery.threshold = None if threshold == "auto" else threshold
        gallery.save(path, **running)
    return gallery


def _extend(
    gallery: Gallery, data: DatasetLike | None, descriptor: Any, options: RunOptions
) -> None:
    """Features that come with data are those of its views. Any other descriptor is for all."""
    if data is not None and descriptor is not None and are_features(descriptor):
        gallery.add(data, descriptor, **options)
        return
    if descriptor is not None:
        gallery.switch_to(descriptor, **options)
    if data is not None:
        gallery.add(data, **options)


@accepts_options
def recognize(
    gallery: GalleryLike,
    clouds: Clouds,
    *,
    threshold: float | None = None,
    candidates: int = 3,
    **options: Unpack[Options],
) -> list[Answer]:
    """The `gallery`'s answer for each of the `clouds`, or for each in a folder.

    `threshold` and `candidates` are as in `Gallery.recognize`.
    """
    known, views = as_gallery(gallery, options), as_views(clouds, **only(ReadOptions, options))

    def answer(view: View) -> Answer | InputError:
        try:
            cloud = view.load()
            found = known.recognize(cloud, threshold=threshold, candidates=candidates)
        except InputError as problem:
            return problem
        if is_whole_frame(cloud):
            warnings.warn(
                "a whole frame was taken as one object; use `recognize_scene`", stacklevel=1
            )
        return found

    with open_workers(options) as workers:
        results = list(workers.tracked("recognising", workers.map_here(answer, views), len(views)))
    if problems := dict.fromkeys(str(one) for one in results if isinstance(one, InputError)):
        raise InputError(listed(list(problems), 100, " | "))
    return [one for one in results if isinstance(one, Answer)]


def model_info(
    gallery: GalleryLike, name: str, *, picture: PathLike | None = None
) -> dict[str, Any]:
    """Which of the `gallery`'s views make the model with this `name`, and which sides it lacks.

    `picture` is a .png to draw them in.
    """
    require_output(picture, ".png")
    known = as_gallery(gallery)
    model, is_used = known.reconstruction(name), np.isfinite(known.model(name).view_poses[:, 0, 0])
    numbers = [number for number, view in enumerate(known.views) if view.object == name]
    used = dict(zip(numbers, is_used.tolist(), strict=True))
    if picture is not None:
        from pcl_ga.report.models import plot_model

        plot_model(model, used, known.view, picture)
    return {
        "object": name,
        "used_views": [number for number in numbers if used[number]],
        "unused_views": [number for number in numbers if not used[number]],
        "seen_share": model.seen_share,
        "missing_sides": model.missing_sides,
        "bounds": model.mesh.bounds.tolist(),
        "faces": len(model.mesh.faces),
    }
