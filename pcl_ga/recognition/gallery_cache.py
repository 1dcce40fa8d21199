"""What a gallery's file lacks is made once, and kept in the cache: it is not ours to change."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from pcl_ga.descriptors import Recipe
from pcl_ga.errors import InputError
from pcl_ga.recognition.collection import Collection
from pcl_ga.recognition.gallery_file import made_by, read_recognizer, write_gallery
from pcl_ga.recognition.recognizer import (
    SHAPE,
    Recognizer,
    collection_under,
    describe_stored,
    recipe_under,
)
from pcl_ga.runtime.options import RunOptions
from pcl_ga.runtime.signatures import open_cache
from pcl_ga.store.cache import key_of
from pcl_ga.store.files import StoredFile

type Views = Collection | StoredFile


def upgraded(file: StoredFile, recipe: Recipe, options: RunOptions) -> tuple[Recognizer, Views]:
    """Another release's views, described by this one."""
    return _refitted(
        file, recipe, options, "upgraded", lambda old: collection_under(recipe, old.views, options)
    )


def with_shape(views: Views, recipe: Recipe, options: RunOptions) -> tuple[Recognizer, Views]:
    """Described by shape too, for clouds without colour."""

    def extended(old: Collection) -> Collection:
        shapes = describe_stored(recipe_under(SHAPE, recipe), old.views, options)
        return replace(old, described=old.described | {SHAPE: shapes})

    return _refitted(views, recipe, options, "with shape", extended)


def _refitted(
    views: Views,
    recipe: Recipe,
    options: RunOptions,
    purpose: str,
    change: Callable[[Collection], Collection],
) -> tuple[Recognizer, Views]:
    kept = None
    if isinstance(views, StoredFile):
        key = key_of(views.digest(), str(made_by(recipe, has_shape=True)), purpose)
        if kept := open_cache(options.get("cache", True)).table("galleries", key).single_file:
            with suppress(InputError):  # not there yet, or damaged
                (copy := StoredFile(kept, "gallery")).verify()
                if recognizer := read_recognizer(copy, recipe):
                    return recognizer, copy
        views = Collection.read(views)
    recognizer = Recognizer.fit(recipe, collection := change(views), options)
    if kept:
        with suppress(InputError):  # a cache that can't be written costs only time
            write_gallery(kept, recognizer, collection, None, {}, ({}, {}))
    return recognizer, collection
