"""Known objects, and the answer to "what is this?"."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from pcl_ga.core.cloud import Cloud, Floats
from pcl_ga.core.geometry import PCL_VERSION
from pcl_ga.core.keywords import accepts
from pcl_ga.datasets.dataset import Dataset
from pcl_ga.datasets.sources import DatasetLike, as_dataset
from pcl_ga.descriptors import Recipe, RecipeLike
from pcl_ga.descriptors.engine import ALGORITHM_VERSION, SignatureExtractor
from pcl_ga.descriptors.recipe_files import parse_recipe, recipe_text
from pcl_ga.descriptors.sampling import object_view
from pcl_ga.errors import InputError, require_between, suggestion
from pcl_ga.io import CloudLike, as_cloud
from pcl_ga.recognition.calibration import calibrate
from pcl_ga.recognition.collection import Collection, augmented_signatures, read_packed_view
from pcl_ga.recognition.matching import Matcher
from pcl_ga.recognition.metric import metric_type
from pcl_ga.recognition.packing import unpack
from pcl_ga.recognition.sizes import largest_sizes, with_doubt_of_size
from pcl_ga.runtime.options import RunOptions, open_workers
from pcl_ga.runtime.signatures import signature_source
from pcl_ga.runtime.workers import Workers
from pcl_ga.store.files import StoredFile, require_replaceable, write_file


@dataclass(frozen=True)
class Candidate:
    object: str
    category: str
    distance: float
    view: int
    """The object's nearest view, for `Gallery.view`"""


@dataclass(frozen=True)
class Answer:
    file: str
    """The cloud's name"""
    object: str | None
    """None if the cloud is too far from all that the gallery knows"""
    category: str | None
    distance: float
    candidates: tuple[Candidate, ...]
    """The nearest objects, known or not, nearest first"""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        verdict = "unknown" if self.object is None else self.object
        verdict += f" ({self.category})" * (self.category != self.object)
        others = self.candidates[self.object is not None :]
        listed = ", ".join(f"{other.object} {other.distance:.3g}" for other in others)
        label = "nearest" if self.object is None else "then"
        return f"{verdict}, distance {self.distance:.3g}" + f"; {label} {listed}" * bool(others)


class Gallery:
    """Make one with `build` or `load`. Threads may share one for `recognize`.

    >>> import pcl_ga
    >>> data = pcl_ga.simulate_dataset(objects=4, frames=4)
    >>> Gallery.build(data, cache=False).recognize(data[0].load()).object
    'can_1'
    """

    def __init__(
        self,
        recipe: Recipe,
        matcher: Matcher,
        sizes: Floats,
        categories: dict[str, str],
        threshold: float,
        views: Collection | StoredFile,
    ) -> None:
        self.recipe = recipe
        self.categories = categories
        """Each object's category"""
        self.objects = list(categories)
        self.threshold = threshold
        """Farther than this is unknown. Adding or removing views calibrates it anew."""
        self._matcher, self._views, self._extract = matcher, views, SignatureExtractor(recipe)
        self._sizes = sizes

    @classmethod
    @accepts(RunOptions)
    def build(
        cls, data: DatasetLike, descriptor: RecipeLike = "default", **options: Unpack[RunOptions]
    ) -> Gallery:
        """From a data set, its folder, or a dict of clouds by object name."""
        dataset = as_dataset(data)
        with signature_source(dataset.views, options) as source:
            recipe = source.recipe_for(descriptor)
            collection = Collection.describe(recipe, source, list(range(len(dataset))))
            return cls(*_fit(recipe, collection, source.workers))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Gallery:
        file = StoredFile(Path(path), "gallery")
        recipe = parse_recipe(file.settings["recipe"], file.path)
        if file.settings["made by"] != _made_by(recipe):
            return cls(*_describe_again(recipe, Collection.read(file)))
        kind, categories = metric_type(recipe), file.settings["categories"]
        metric = kind(*(file.read(f"metric/{field.name}") for field in fields(kind)))
        embedded, labels = file.read("search/rows"), file.read("search/object")
        matcher = Matcher(recipe.metric.distance, metric, embedded, labels, len(categories))
        sizes, threshold = file.read("search/size"), float(file.settings["threshold"])
        return cls(recipe, matcher, sizes, categories, threshold, file)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Replaces an intact gallery at that path, and no other file."""
        require_replaceable(Path(path), "gallery")
        settings = {
            "recipe": recipe_text(self.recipe),
            "made by": _made_by(self.recipe),
            "categories": self.categories,
            "threshold": str(self.threshold),  # JSON has no infinity
        }
        arrays = {
            **{f"metric/{name}": array for name, array in vars(self._matcher.metric).items()},
            "search/rows": self._matcher.embedded,
            "search/object": self._matcher.labels,
            "search/size": self._sizes,
            **self._collection().to_arrays(),
        }
        write_file(Path(path), "gallery", settings, arrays)

    def recognize(
        self, cloud: CloudLike, *, threshold: float | None = None, candidates: int = 3
    ) -> Answer:
        """Name the one object that the cloud shows."""
        threshold = self.threshold if threshold is None else threshold
        require_between("the threshold", threshold, 0, np.inf)
        require_between("the number of candidates", candidates, 1, np.inf)
        cloud = object_view(as_cloud(cloud))
        (distances,), (views,) = self._matcher.match(self._extract(cloud)[None])
        distances = with_doubt_of_size(distances, cloud, self._sizes)
        nearest = tuple(
            Candidate(
                name := self.objects[i], self.categories[name], float(distances[i]), int(views[i])
            )
            for i in np.lexsort((views, distances))[:candidates]
        )
        best = nearest[0]
        if best.distance > threshold:
            return Answer(cloud.name, None, None, best.distance, nearest)
        return Answer(cloud.name, best.object, best.category, best.distance, nearest)

    @accepts(RunOptions)
    def add(self, data: DatasetLike, **options: Unpack[RunOptions]) -> None:
        """Add objects, or more views of known ones. Views that it already has are skipped."""
        old, views = self._collection(), as_dataset(data).views
        held = {(view.object, digest) for view, digest in zip(old.views, old.digests, strict=True)}
        views = tuple(
            view  # a folder without categories keeps those that the gallery knows
            if view.category not in ("", view.object)
            else replace(view, category=self.categories.get(view.object, ""))
            for view in views
        )
        with signature_source(views, options) as source:
            offered = zip(views, source.digests, strict=True)
            rows = [
                row for row, (v, digest) in enumerate(offered) if (v.object, digest) not in held
            ]
            if rows:
                grown = old + Collection.describe(self.recipe, source, rows)
                self._become(*_fit(self.recipe, grown, source.workers))

    @accepts(RunOptions)
    def remove(self, *objects: str, **options: Unpack[RunOptions]) -> None:
        for name in objects:
            if name not in self.categories:
                raise InputError(f"the gallery has no {name!r}{suggestion(name, self.objects)}")
        old = self._collection()
        rows = [row for row, view in enumerate(old.views) if view.object not in objects]
        if not rows:
            raise InputError("that would leave the gallery empty; delete its file instead")
        with open_workers(options) as workers:
            self._become(*_fit(self.recipe, old.subset(rows), workers))

    @accepts(RunOptions)
    def switch_to(self, descriptor: RecipeLike, **options: Unpack[RunOptions]) -> None:
        """Describe the stored views anew, with another descriptor."""
        self._become(*_describe_again(descriptor, self._collection(), **options))

    def view(self, number: int) -> Cloud:
        """A stored view, to 0.1 mm."""
        require_between("the view's number", number, 0, len(self) - 1)
        views = self._views
        packed = (
            views.packed[number]
            if isinstance(views, Collection)
            else read_packed_view(views, number)
        )
        return unpack(packed, f"view {number} of the gallery")

    def __len__(self) -> int:
        return len(self._matcher.labels)

    def __repr__(self) -> str:
        return (
            f"<Gallery: objects {len(self.objects)}, views {len(self):,}, "
            f"descriptor {self.recipe.name}, unknown past {self.threshold:.3g}>"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        fitted = self._matcher, self._sizes, self.categories, self.threshold
        return Gallery, (self.recipe, *fitted, self._collection())

    _become = __init__

    def _collection(self) -> Collection:
        if isinstance(self._views, StoredFile):
            self._views = Collection.read(self._views)
        return self._views


_Parts = tuple[Recipe, Matcher, Floats, dict[str, str], float, Collection]


def _fit(recipe: Recipe, collection: Collection, workers: Workers) -> _Parts:
    dataset, augmented = Dataset(collection.views), list(collection.signatures)
    matcher = Matcher.fit(recipe, augmented, dataset.object_labels)
    threshold = calibrate(recipe, augmented, dataset, workers)
    sizes = largest_sizes(collection.sizes, dataset.object_labels)
    return recipe, matcher, sizes, dataset.category_of, threshold, collection


def _describe_again(
    descriptor: RecipeLike, collection: Collection, **options: Unpack[RunOptions]
) -> _Parts:
    with signature_source(collection.unpacked().views, options) as source:
        recipe = source.recipe_for(descriptor)
        described = replace(collection, signatures=augmented_signatures(recipe, source))
        return _fit(recipe, described, source.workers)


def _made_by(recipe: Recipe) -> Sequence[Any]:
    """Signatures from other code don't compare with ours. PCL's descriptors change with PCL."""
    return [ALGORITHM_VERSION, PCL_VERSION if recipe.baseline else None]
