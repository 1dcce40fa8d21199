"""Known objects, and the answer to "what is this?"."""

from __future__ import annotations

import threading
from collections.abc import Container, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from pcl_ga.core.cloud import Cloud, Floats
from pcl_ga.core.keywords import accepts_options
from pcl_ga.core.transforms import as_pose
from pcl_ga.datasets.dataset import CUT, Dataset, View
from pcl_ga.datasets.sources import Clouds, DatasetLike, as_dataset, labelled_views
from pcl_ga.descriptors import Recipe
from pcl_ga.descriptors.custom import Custom, DescriptorLike, Function, are_features
from pcl_ga.descriptors.sampling import object_view, require_one_object
from pcl_ga.errors import InputError, require_between, suggestion
from pcl_ga.io import CloudLike, ReadOptions, as_cloud
from pcl_ga.io.source import PathLike
from pcl_ga.recognition import additions, gallery_cache, gallery_file
from pcl_ga.recognition.answers import Answer, answer_from
from pcl_ga.recognition.classifier import Matches
from pcl_ga.recognition.collection import STRANGER, Collection, StoredView, surrounds_sensor
from pcl_ga.recognition.recognizer import (
    MAIN,
    SHAPE,
    Recognizer,
    collection_under,
    describe,
    describe_stored,
    keys_for,
    recipe_under,
    rows_for,
)
from pcl_ga.runtime.options import CacheLike, RunOptions, open_workers
from pcl_ga.runtime.signatures import open_cache, signature_source
from pcl_ga.store.files import StoredFile, identity_of, require_replaceable
from pcl_ga.store.locks import sole_writer

if TYPE_CHECKING:
    from pcl_ga.pose.meshing import Reconstruction
    from pcl_ga.pose.model import ObjectModel
    from pcl_ga.recognition.models import ModelStore


class Gallery:
    """Make one with `build` or `load`. Threads may share one while nobody changes it.

    >>> import pcl_ga
    >>> data = pcl_ga.simulate_dataset(objects=4, frames=4)
    >>> Gallery.build(data, cache=False).recognize(data[0].load()).object
    'can_1'
    """

    def __init__(
        self,
        recognizer: Recognizer,
        views: Collection | StoredFile,
        threshold: float | None = None,
        models: ModelStore | None = None,
        levels: Mapping[str, float] | None = None,
    ) -> None:
        self.levels = dict(levels or {})
        """By object, the log-odds that corrections have added to the verdict on its poses"""
        self._recognizer, self._views, self._threshold = recognizer, views, threshold
        self._file: StoredFile | None = None
        """The one that it was loaded from, which holds its models"""
        self._model_store, self._lock = models, threading.RLock()
        self._cache: CacheLike = True
        self._files_seen: dict[Path, tuple[int, ...]] = {}

    @classmethod
    @accepts_options
    def build(
        cls,
        data: DatasetLike,
        descriptor: DescriptorLike = "default",
        **options: Unpack[RunOptions],
    ) -> Gallery:
        """From `data`: a data set, a folder of views or meshes, or a dict of those by object name.

        `descriptor` is a preset, a recipe, a function from a cloud to a vector, or features.
        """
        with signature_source(as_dataset(data).views, options) as source:
            recipe = source.recipe_for(descriptor)
            fresh = additions.fresh_views((), source, source.views)
            views = tuple(fresh.values())
            described = {
                key: describe(recipe_under(key, recipe), views, source, list(fresh))
                for key in keys_for(recipe, views)
            }
        collection = Collection(views, described)
        if not collection.categories:
            raise InputError("a gallery needs an object with a name; add strangers after it")
        gallery = cls(Recognizer.fit(recipe, collection, options), collection)
        gallery._cache = options.get("cache", True)
        gallery._note_for_models(views)
        return gallery

    @classmethod
    @accepts_options
    def load(
        cls, path: PathLike, descriptor: Function | None = None, **options: Unpack[RunOptions]
    ) -> Gallery:
        """Open the file at `path`. One that was built with a function needs that `descriptor`.

        The views of another release's file are described again, once: the cache keeps the result.
        """
        file = StoredFile(Path(path), "gallery")
        recipe = gallery_file.read_recipe(file, descriptor)
        current = gallery_file.read_recognizer(file, recipe)
        parts = (current, file) if current else gallery_cache.upgraded(file, recipe, options)
        threshold = gallery_file.read_threshold(file, recipe)
        gallery = cls(*parts, threshold, levels=file.settings.get("levels"))
        gallery._file = file
        gallery._files_seen[file.path.resolve()] = file.identity
        gallery._cache = options.get("cache", True)
        return gallery

    @accepts_options
    def save(self, path: PathLike, **options: Unpack[RunOptions]) -> None:
        """Write it to `path`, where it replaces only an intact gallery, and not one that another
        program has changed since this one was loaded from there."""
        target = Path(path).resolve()
        with sole_writer(Path(path)):
            found, seen = (
                target.exists() and identity_of(target.stat()),
                self._files_seen.get(target),
            )
            if not (self._file and self._file.identity == found):  # that is checked as it is read
                require_replaceable(Path(path), "gallery")
            if seen and found and seen != found:
                raise InputError(
                    f"{path} has changed since it was loaded, and those changes would be lost; "
                    "load it again and repeat yours, or save under another name"
                )
            with open_workers({**options, "scheduler": None}) as workers:
                models = self._models.to_file(self.objects, self._views_of, workers)
            parts = self._recognizer, self._collection, self._threshold, self.levels
            gallery_file.write_gallery(Path(path), *parts, models)
            self._files_seen[target] = identity_of(target.stat())

    @property
    def recipe(self) -> Recipe:
        return self._recognizer.recipe

    @property
    def categories(self) -> dict[str, str]:
        """Each object's category."""
        return self._recognizer.categories

    @property
    def objects(self) -> list[str]:
        return list(self.categories)

    @property
    def views(self) -> list[View]:
        """The stored views' names and labels, by number. A taught stranger's object is ""."""
        return [view.labels for view in self._collection.views]

    @property
    def has_own_threshold(self) -> bool:
        """Whether the user has set one."""
        return self._threshold is not None

    @property
    def threshold(self) -> float:
        """Farther than this is unknown. One that is set stays until it is set to None."""
        automatic = self._recognizer.classifiers[MAIN].threshold
        return automatic if self._threshold is None else self._threshold

    @threshold.setter
    def threshold(self, distance: float | None) -> None:
        require_between("the threshold", distance or 0, 0, np.inf)
        self._threshold = distance

    @accepts_options
    def recognize(
        self,
        cloud: CloudLike,
        *,
        threshold: float | None = None,
        candidates: int = 3,
        signature: ArrayLike | None = None,
        **reading: Unpack[ReadOptions],
    ) -> Answer:
        """Name the one object that `cloud` shows, and list so many `candidates`.

        Farther than `threshold` is unknown. A gallery of features takes the cloud's `signature`.
        """
        view, values = object_view(as_cloud(cloud, **reading)), None
        if not self._recognizer.has_centred_views and surrounds_sensor(view):
            raise additions.lost_viewpoint(view.name)
        if signature is not None:
            if not isinstance(self.recipe, Custom):
                raise InputError(
                    f"this gallery computes {self.recipe.name}; leave out `signature=`"
                )
            values = self.recipe.checked(signature, view.name)
        matches = self._recognizer_for(view).match(view, signature=values)
        return self.answer(matches, view.name, threshold=threshold, candidates=candidates)

    def match(self, cloud: Cloud, *, hidden: bool = False) -> Matches:
        """How well each object explains a `cloud`, which may be partly `hidden`: one row."""
        view = object_view(cloud)
        return self._recognizer_for(view).match(view, hidden=hidden)

    def compare(self, drawn: Cloud, observed: Cloud) -> tuple[float, Matches] | None:
        """How alike a model's `drawn` points are to the `observed` ones, and their matches."""
        return self._recognizer.compare(drawn, observed)

    @property
    def labelled_shares(self) -> Floats | None:
        """For each object, the share of its views that have a picture and a mask. None if no
        view has, not even a stranger's."""
        return self._recognizer.labelled_shares

    def leads(self, view: Cloud) -> Floats | None:
        """How much more a `view` that was `cut` from a frame looks like each object, and last like
        a stranger, than like all else in the labelled frames: from −1 to 1, or NaN."""
        return self._recognizer.leads(object_view(view))

    def answer(
        self, matches: Matches, name: str, *, threshold: float | None = None, candidates: int = 3
    ) -> Answer:
        """The verdict on `matches` for the cloud of that `name`; `threshold` and `candidates` are
        as in `recognize`."""
        threshold = self._threshold if threshold is None else threshold
        return answer_from(matches, self.categories, name, threshold, candidates)

    @accepts_options
    def add(
        self, data: DatasetLike, features: ArrayLike | None = None, **options: Unpack[RunOptions]
    ) -> None:
        """Add the objects in `data`, or more views of known ones. Views that it has are skipped.

        A mesh replaces the model of an object with its name, and gives it its frame. A gallery of
        `features` takes those of the new views.
        """
        old, recipe = self._collection, self.recipe
        named = [additions.named_among(self.categories, view) for view in as_dataset(data)]
        with signature_source(named, options) as source:
            offered = additions.as_renamed(old.views, source)
            outdated = additions.outdated_views(old.views, offered)
            remodelled = {old.views[number].labels.object for number in outdated} | {
                name
                for name in {view.object for view in offered if view.model} & set(self.categories)
                if (model := self.find_model(name)) and model.mesh is None
            }
            old = old.relabelled(
                dict.fromkeys(outdated | additions.now_labelled(old.views, source))
            )
            if not ((fresh := additions.fresh_views(old.views, source, offered)) or remodelled):
                return
            if features is not None:
                if not isinstance(recipe, Custom) or recipe.function:
                    raise InputError(f"this gallery computes {recipe.name}, and takes no features")
                given = source.recipe_for(features)
                recipe = recipe.model_copy(update={"features": dict(given)["features"]})
            views, described = tuple(fresh.values()), {}
            for key in keys_for(recipe, old.views + views):
                own = recipe_under(key, recipe)
                earlier = old.described.get(key) or describe_stored(own, old.views, options)
                described[key] = earlier + describe(own, views, source, list(fresh))
        before, taught = self._recognizer, {view.labels.object for view in views}
        self._refit(Collection(old.views + views, described), options)
        if explained := additions.no_longer_strangers(old, before, self._recognizer, taught):
            self._refit(self._collection.relabelled(dict.fromkeys(explained)), options)
        for name in sorted(remodelled):
            self._models.drop(name)
            self.levels.pop(name, None)
            additions.say_remodelled(name)
        self._note_for_models([*(v for v in old.views if v.labels.object in remodelled), *views])

    @accepts_options
    def add_strangers(self, clouds: Clouds, **options: Unpack[RunOptions]) -> None:
        """Teach that these `clouds` or meshes are nothing of the user's: their like is unknown."""
        views = labelled_views(clouds, STRANGER)
        for view in views:
            require_one_object(view.load())
        self.add(Dataset(views), **options)

    @accepts_options
    def remove(self, *objects: str, **options: Unpack[RunOptions]) -> None:
        """Forget these `objects`."""
        names = set(map(self._known, objects))
        self.relabel(
            {n: None for n, view in enumerate(self.views) if view.object in names}, **options
        )

    @accepts_options
    def relabel(self, views: Mapping[Any, str | None], **options: Unpack[RunOptions]) -> None:
        """Give single `views`, by number or file name, to other objects or new ones. None removes
        a view. The numbers of the views after it fall, and a view that is moved goes last."""
        old = self._collection
        wanted = {old.number_of(view): name for view, name in views.items()}
        changes = {n: name for n, name in wanted.items() if name != old.views[n].labels.object}
        edited = old.relabelled(changes)
        if not edited.categories:
            raise InputError("that would leave the gallery empty; delete its file instead")
        keys_for(self.recipe, edited.views)
        losers = {old.views[number].labels.object for number in changes} - {STRANGER}
        staying = [
            view for name in losers & set(edited.categories) for view in self._placed(name, changes)
        ]
        self._refit(edited, options)
        self._models.keep(losers, staying)
        self._note_for_models(edited.views[len(old.views) - len(changes) :])

    def rename(self, old: str, new: str) -> None:
        """Call the object `old` by the name `new`."""
        if self._known(old) != new and (new in self.categories or new == STRANGER):
            raise InputError(f"{new!r} is taken or empty; choose another name, or move the views")
        self._models.rename(old, new)
        self.levels = {new if name == old else name: level for name, level in self.levels.items()}
        self._views = self._collection.renamed(old, new)
        self._recognizer = replace(self._recognizer, categories=self._views.categories)

    @accepts_options
    def switch_to(self, descriptor: DescriptorLike, **options: Unpack[RunOptions]) -> None:
        """Describe the stored views anew, with another `descriptor` and its automatic threshold."""
        views = self._collection.views
        # One view tells whether there is colour. Features go by the names of all.
        telling = [max(views, key=lambda view: view.has_color).load()]
        with signature_source(
            self.views if are_features(descriptor) else telling, options
        ) as source:
            recipe = source.recipe_for(descriptor)
        # An earlier release's gallery has appearance blocks that its recipe's file lacks.
        if recipe not in (self.recipe, self.recipe.model_copy(update={"appearance": ()})):
            self._refit(collection_under(recipe, views, options), options, recipe)
            self._threshold = None

    def to_dataset(self) -> Dataset:
        """The stored views that its descriptor can describe, with strangers and cuts as extras."""
        stored = self._collection.views
        views = [stored[row].load() for row in rows_for(self.recipe, stored)]
        own = [view for view in views if view.object != STRANGER and not view.name.endswith(CUT)]
        dataset = Dataset(own, "the gallery")
        dataset.add_extras(v for v in views if v.object == STRANGER or v.name.endswith(CUT))
        return dataset

    def holds_any(self, views: Iterable[View]) -> bool:
        """Whether it was taught one of these `views`, under any name."""
        digests = {view.digest() for view in views}
        return any(view.digest in digests for view in self._collection.views)

    def view(self, number: int) -> Cloud:
        """The stored view with this `number`, to 0.1 mm. That of a mesh is drawn again."""
        require_between("the view's number", number, 0, len(self) - 1)
        return self._collection.views[number].load().load()

    def model(self, name: str) -> ObjectModel:
        """The surface, symmetries and views' poses of the object with this `name`, in its frame."""
        return self._models.get(self._known(name), self._views_of)

    def find_model(self, name: str) -> ObjectModel | None:
        """As `model`, but None if the views of that `name` show too little for one."""
        return self._models.find(self._known(name), self._views_of)

    def reconstruction(self, name: str) -> Reconstruction:
        """The closed mesh of the object with this `name`, in its frame, and what was seen of it."""
        return self._models.reconstruction(self._known(name), self._views_of)

    def export_model(self, name: str, path: PathLike, *, unit: str = "m") -> None:
        """Write the mesh with this `name` to `path`, as PLY, STL, OBJ or GLB, in that `unit`."""
        from pcl_ga.io.mesh_writing import require_mesh_output, write_mesh

        require_mesh_output(path, unit)
        write_mesh(path, self.reconstruction(name).mesh, unit=unit)

    def reframe(self, name: str, frame: ArrayLike) -> None:
        """Give the object with this `name` another `frame`: a 4 × 4 pose in its present one."""
        self._models.reframe(self._known(name), as_pose(frame, "the frame"), self._views_of)

    def __len__(self) -> int:
        return self._recognizer.view_count

    def __repr__(self) -> str:
        threshold = "" if self._threshold is None else f", unknown past {self._threshold:.3g}"
        return (
            f"<Gallery: objects {len(self.objects)}, views {len(self):,}, "
            f"descriptor {self.recipe.name}{threshold}>"
        )

    def copy(self) -> Gallery:
        """One whose changes leave this one as it is."""
        parts = self._recognizer, self._collection, self._threshold, copy(self._models)
        other = Gallery(*parts, self.levels)
        other._cache = self._cache
        return other

    def __reduce__(self) -> tuple[Any, ...]:
        parts = self._recognizer, self._collection, self._threshold, self._models
        return Gallery, (*parts, self.levels)

    @property
    def _collection(self) -> Collection:
        with self._lock:
            if isinstance(self._views, StoredFile):
                self._views = Collection.read(self._views)
            return self._views

    @property
    def _models(self) -> ModelStore:
        from pcl_ga.recognition.models import ModelStore  # naming alone loads no pose code

        with self._lock:
            self._model_store = self._model_store or ModelStore(self._file, open_cache(self._cache))
            return self._model_store

    def _note_for_models(self, added: Sequence[StoredView]) -> None:
        self._models.add(view.labels for view in added if view.labels.object != STRANGER)

    def _views_of(self, name: str) -> Sequence[View]:
        return [view.load() for view in self._collection.views if view.labels.object == name]

    def _recognizer_for(self, view: Cloud) -> Recognizer:
        """The first cloud without colour has the stored views described by shape too."""
        recipe = self.recipe
        if view.colors is None and recipe.needs_color and recipe.metric.distance == "learnt":
            with self._lock:
                if SHAPE not in self._recognizer.classifiers:
                    parts = gallery_cache.with_shape(self._views, recipe, {"cache": self._cache})
                    self._recognizer, self._views = parts
        return self._recognizer

    def _refit(
        self, collection: Collection, options: RunOptions, recipe: Recipe | None = None
    ) -> None:
        self._recognizer = Recognizer.fit(recipe or self.recipe, collection, options)
        self._views = collection
        self.levels = {name: one for name, one in self.levels.items() if name in self.categories}

    def _placed(self, name: str, without: Container[int]) -> list[View]:
        """An object's other views with their poses, so that its frame stays where it is."""
        own = {n: view for n, view in enumerate(self.views) if view.object == name}
        if model := self.find_model(name):
            for number, pose in zip(own, model.view_poses, strict=True):
                own[number] = replace(
                    own[number], pose=pose, model=model.mesh and own[number].model
                )
        return [view for number, view in own.items() if number not in without]

    def _known(self, name: str) -> str:
        if name not in self.categories:
            raise InputError(f"the gallery has no {name!r}{suggestion(name, self.objects)}")
        return name
