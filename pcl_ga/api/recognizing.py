"""Gallery files: building them, and asking them."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Unpack

from pcl_ga.core.keywords import accepts, only
from pcl_ga.datasets.dataset import View
from pcl_ga.datasets.sources import Clouds, DatasetLike, as_views
from pcl_ga.descriptors import RecipeLike, load_recipe
from pcl_ga.descriptors.sampling import DENSE_POINTS
from pcl_ga.errors import InputError, listed, require_between
from pcl_ga.io import ReadOptions
from pcl_ga.recognition.gallery import Answer, Gallery
from pcl_ga.runtime.options import Options, RunOptions, open_workers
from pcl_ga.store.locks import sole_writer

GalleryLike = Gallery | str | os.PathLike[str]


def as_gallery(gallery: GalleryLike) -> Gallery:
    return gallery if isinstance(gallery, Gallery) else Gallery.load(gallery)


@accepts(RunOptions)
def index(
    data: DatasetLike | None,
    out: str | os.PathLike[str],
    descriptor: RecipeLike | None = None,
    *,
    remove: Iterable[str] = (),
    threshold: float | None = None,
    **options: Unpack[RunOptions],
) -> Gallery:
    """Build the gallery file `out`. If it exists: remove those objects, then add `data`.

    An existing gallery keeps its descriptor, unless another is named.
    """
    path, removed = Path(out), [remove] if isinstance(remove, str) else list(remove)
    if threshold is not None:
        require_between("the threshold", threshold, 0, float("inf"))
    with sole_writer(path):
        if path.exists() or data is None or removed:
            gallery = Gallery.load(path)
            if removed:
                gallery.remove(*removed, **options)
            if descriptor is not None and load_recipe(descriptor) != gallery.recipe:
                gallery.switch_to(descriptor, **options)
            if data is not None:
                gallery.add(data, **options)
        else:
            gallery = Gallery.build(data, descriptor or "default", **options)
        if threshold is not None:
            gallery.threshold = threshold
        gallery.save(path)
    return gallery


@accepts(ReadOptions, RunOptions)
def recognize(
    gallery: GalleryLike,
    clouds: Clouds,
    *,
    threshold: float | None = None,
    candidates: int = 3,
    **options: Unpack[Options],
) -> list[Answer]:
    """An answer for each cloud, or for each in a folder. See also `Gallery.recognize`."""
    known, views = as_gallery(gallery), as_views(clouds, **only(ReadOptions, options))

    def answer(view: View) -> Answer | InputError:
        try:
            cloud = view.load()
            found = known.recognize(cloud, threshold=threshold, candidates=candidates)
        except InputError as problem:
            return problem
        if found.object is None and len(cloud.source_shape) == 2 and len(cloud) > DENSE_POINTS:
            warnings.warn(
                "a whole frame was taken as one object; use `recognize_scene`", stacklevel=1
            )
        return found

    with open_workers(options) as workers:
        results = list(workers.tracked("recognising", workers.map_here(answer, views), len(views)))
    if problems := dict.fromkeys(str(one) for one in results if isinstance(one, InputError)):
        raise InputError(listed(list(problems), 100, " | "))
    return [one for one in results if isinstance(one, Answer)]
