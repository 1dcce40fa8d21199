"""All that a gallery needs to answer: its descriptors, each with a fitted classifier."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pcl_ga.core.cloud import Cloud, Floats
from pcl_ga.descriptors import Recipe, load_recipe
from pcl_ga.descriptors.appearance import appearance_of
from pcl_ga.descriptors.custom import extractor_for
from pcl_ga.descriptors.engine import no_color
from pcl_ga.recognition import verdict
from pcl_ga.recognition.background import background_for
from pcl_ga.recognition.classifier import Classifier, Matches
from pcl_ga.recognition.collection import Collection, Described, StoredView
from pcl_ga.recognition.looks import Looks, look_of
from pcl_ga.runtime.options import RunOptions, open_workers
from pcl_ga.runtime.signatures import SignatureSource, open_cache, signature_source

MAIN, SHAPE = "search", "shape"
"""The gallery's own descriptor, and the one that stands in where colour is lacking"""


@dataclass(frozen=True)
class Recognizer:
    recipe: Recipe
    categories: dict[str, str]
    classifiers: dict[str, Classifier]
    view_count: int
    has_centred_views: bool
    looks: Looks | None = None

    @classmethod
    def fit(cls, recipe: Recipe, collection: Collection, options: RunOptions) -> Recognizer:
        classifiers, labels = {}, collection.object_labels
        with open_workers({**options, "scheduler": None}) as workers:
            for key, described in collection.described.items():
                own = recipe_under(key, recipe)
                rows = np.array(rows_for(own, collection.views))
                background = background_for(own, workers, open_cache(options.get("cache", True)))
                signatures = list(described.signatures.astype(np.float32))
                classifiers[key] = Classifier.fit(
                    own, signatures, labels, rows, described.appearances, background
                )
        centred = any(view.is_centred for view in collection.views)
        main, categories, looks = classifiers[MAIN], collection.categories, None
        if main.reports_odds:
            each = [collection.views[row].look for row in main.rows]
            looks = Looks.fit(each, labels[main.rows], len(categories))
        return cls(recipe, categories, classifiers, len(labels), centred, looks)

    def match(
        self, view: Cloud, *, hidden: bool = False, signature: Floats | None = None
    ) -> Matches:
        """One row. Objects that were taught without colour are judged by shape."""
        appearance, found = np.array([appearance_of(view)], np.float32), None
        for key in self._keys_for(view):
            values = self._extractors[key](view) if signature is None or key != MAIN else signature
            more = self.classifiers[key].match(values[None], appearance, hidden=hidden)
            more = self._beside_strangers(more, key)
            if found is not None:
                more = Matches(*np.where(np.isinf(found.distances), more, found))
            found = more
        assert found is not None
        return found._replace(views=found.views.astype(int))

    def compare(self, drawn: Cloud, observed: Cloud) -> tuple[float, Matches] | None:
        """The cosine between two coloured views, and the matches of the second, which may be
        partly hidden. None without a learnt metric and a background."""
        if not (classifier := self.classifiers[MAIN]).reports_odds:
            return None
        signatures = np.array([self._extractors[MAIN](view) for view in (drawn, observed)])
        first, second = classifier.metric.embed(signatures)
        return float(first @ second), self.match(observed, hidden=True, signature=signatures[1])

    def leads(self, view: Cloud) -> Floats | None:
        """As `Looks.leads`, for a view with a picture and a mask."""
        if self.looks is None or (look := look_of(view)) is None:
            return None
        classifier = self.classifiers[MAIN]
        offsets = classifier.embedded[self.looks.rows]
        offsets -= classifier.metric.embed(self._extractors[MAIN](view)[None])
        return self.looks.leads(look, np.linalg.norm(offsets, axis=1), len(self.categories))

    @cached_property
    def labelled_shares(self) -> Floats | None:
        if self.looks is None:
            return None
        count, own = len(self.categories), self.classifiers[MAIN].labels
        labelled = np.bincount(self.looks.labels, minlength=count)
        return (labelled[:count] / np.bincount(own, minlength=count)[:count].clip(1)).astype("f4")

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in self.__dataclass_fields__}

    def _keys_for(self, view: Cloud) -> list[str]:
        if view.colors is None and self.recipe.needs_color:
            if SHAPE not in self.classifiers:
                raise no_color([view.name], self.recipe)
            return [SHAPE]
        return [MAIN, SHAPE] if len(self.classifiers[MAIN].rows) < self.view_count else [MAIN]

    def _beside_strangers(self, matches: Matches, key: str) -> Matches:
        """Each object's odds against a stranger, be it one that was taught or any other."""
        count = len(self.categories)
        distances, views, odds = Matches._make(part[:, :count] for part in matches)
        if matches.log_odds.shape[1] > count:
            if self.classifiers[key].reports_odds:
                odds = odds - np.logaddexp(
                    matches.log_odds[:, count:].max(axis=1, keepdims=True), 0
                )
                distances = np.where(np.isinf(distances), np.inf, verdict.as_distances(odds))
            else:
                is_nearer = distances < matches.distances[:, count:].min(axis=1, keepdims=True)
                odds = np.where(is_nearer, odds, -np.inf)
        return Matches(distances, views, odds)

    @cached_property
    def _extractors(self) -> dict[str, Callable[[Cloud], Floats]]:
        return {key: extractor_for(recipe_under(key, self.recipe)) for key in self.classifiers}


def recipe_under(key: str, own: Recipe) -> Recipe:
    return own if key == MAIN else load_recipe("shape")


def rows_for(recipe: Recipe, views: Sequence[StoredView]) -> list[int]:
    """Of the views that it can describe."""
    return [row for row, view in enumerate(views) if view.has_color or not recipe.needs_color]


def keys_for(recipe: Recipe, views: Sequence[StoredView]) -> list[str]:
    usable = len(rows_for(recipe, views))
    if usable < len(views) and not (usable and recipe.metric.distance == "learnt"):
        raise no_color([view.labels.name for view in views if not view.has_color], recipe)
    return [MAIN] if usable == len(views) else [MAIN, SHAPE]


def describe(
    recipe: Recipe, views: Sequence[StoredView], source: SignatureSource, rows: Sequence[int]
) -> Described:
    """The `views`, which are those `rows` of the source."""
    usable = rows_for(recipe, views)
    found = Described.of(recipe, source, [rows[place] for place in usable])
    if recipe.metric.distance == "learnt" and recipe.blocks and not recipe.baseline:
        found = replace(found, signatures=found.signatures.astype(np.float16))  # shares of 1
    return found.spread(usable, len(views))


def describe_stored(recipe: Recipe, views: Sequence[StoredView], options: RunOptions) -> Described:
    with open_workers({**options, "scheduler": None}) as workers:
        loaded = list(workers.map_here(StoredView.load, views))
    with signature_source(loaded, options) as source:
        return describe(recipe, views, source, range(len(views)))


def collection_under(
    recipe: Recipe, views: tuple[StoredView, ...], options: RunOptions
) -> Collection:
    keys = keys_for(recipe, views)
    return Collection(
        views, {key: describe_stored(recipe_under(key, recipe), views, options) for key in keys}
    )
