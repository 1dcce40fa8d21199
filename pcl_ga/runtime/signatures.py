"""The signatures of many views: checked first, computed in parallel, and cached."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from pcl_ga.core.cloud import Cloud, Floats
from pcl_ga.core.geometry import PCL_VERSION
from pcl_ga.datasets.dataset import View
from pcl_ga.datasets.shelf import Shelved
from pcl_ga.descriptors import appearance
from pcl_ga.descriptors.custom import Custom, DescriptorLike, custom_recipe, is_custom, plan_for
from pcl_ga.descriptors.engine import ALGORITHM_VERSION, no_color, nothing_to_describe
from pcl_ga.descriptors.recipe import Recipe
from pcl_ga.descriptors.recipe_files import RecipeLike, recipe_for
from pcl_ga.descriptors.sampling import BYTES_PER_POINT, object_view, require_one_object
from pcl_ga.errors import InputError, listed
from pcl_ga.runtime.batch import BATCH_SIZE, Batch
from pcl_ga.runtime.options import CacheLike, RunOptions, open_workers
from pcl_ga.runtime.workers import Workers, chunked
from pcl_ga.store.cache import Cache, default_cache_folder, key_of

READING_VERSION = 1  # raise it when a file gives another cloud. Galleries keep clouds, not files.
PREPARATION_VERSION = 2  # raise it when preparing or varying a view gives another cloud
SAVE_SECONDS = 20  # the most work that an interruption can cost
CLOUD_SHARE = 0.4  # of the memory budget; the rest is for geometry
EXTRA_COLUMNS = appearance.LENGTH + 1
_READING_CHUNK = 64


class Signatures(NamedTuple):
    values: Floats
    appearances: Floats
    seconds: Floats
    """The processor time that reading and describing each view took, whenever that was"""

    @classmethod
    def of_rows(cls, rows: Floats) -> Signatures:
        """From the three side by side, as the cache holds them."""
        return cls(rows[:, :-EXTRA_COLUMNS], rows[:, -EXTRA_COLUMNS:-1], rows[:, -1])


class _Loaded(NamedTuple):
    cloud: Cloud | None
    points: int
    has_color: bool
    seconds: float


class SignatureSource:
    """Describes fixed views under any recipes. One lives for one call of a verb, since it reads
    and hashes each file only once."""

    def __init__(self, views: Sequence[View], workers: Workers, cache: Cache) -> None:
        self.views = views
        self.workers = workers
        self.cache = cache
        self._loaded: dict[int, _Loaded] = {}
        self._room = int(CLOUD_SHARE * workers.memory)

    @cached_property
    def digests(self) -> list[bytes]:
        chunks = chunked(self.views, _READING_CHUNK)
        hashed = self.workers.map_here(lambda views: [view.digest() for view in views], chunks)
        return [digest for chunk in hashed for digest in chunk]

    @property
    def kept_bytes(self) -> int:
        return BYTES_PER_POINT * sum(one.points for one in self._loaded.values() if one.cloud)

    def signatures(
        self, recipe: Recipe, rows: Iterable[int] | None = None, copy: int = 0
    ) -> Signatures:
        """One row per view, or per chosen view; for `copy` > 0, of that variation of it."""
        rows = range(len(self.views)) if rows is None else [int(row) for row in rows]
        is_given = isinstance(recipe, Custom) and not recipe.function
        table = (Cache(None) if is_given else self.cache).table(
            "features", features_key(recipe, copy)
        )
        result = np.empty((len(rows), recipe.length + EXTRA_COLUMNS), np.float32)
        keys = [self.digests[row] if table.folder else b"" for row in rows]
        cached = table.get(keys)
        missing = [place for place, key in enumerate(keys) if key not in cached]
        for place, key in enumerate(keys):
            if key in cached:
                result[place] = cached[key]

        unsaved: list[int] = []
        saved_at = time.monotonic()
        computed = self._compute(recipe, [rows[place] for place in missing], copy)
        for place, values in zip(missing, computed, strict=True):
            result[place] = values
            unsaved.append(place)
            if place == missing[-1] or time.monotonic() - saved_at > SAVE_SECONDS:
                table.put({keys[place]: result[place] for place in unsaved})
                unsaved, saved_at = [], time.monotonic()

        found = Signatures.of_rows(result)
        blank = np.flatnonzero(~found.values.any(axis=1))
        if copy == 0 and len(blank) and recipe.blocks:
            raise nothing_to_describe([self.views[rows[place]].name for place in blank], recipe)
        return found

    def recipe_for(self, descriptor: DescriptorLike) -> Recipe:
        if not is_custom(descriptor):
            return recipe_for(cast(RecipeLike, descriptor), self.has_color)
        probes = probe_views(self.has_color()) if callable(descriptor) else ()
        return custom_recipe(descriptor, [view.name for view in self.views], probes)

    def has_color(self) -> bool:
        """Whether any view has. Nearly always, the first one tells."""
        self._load([0])
        if not (0 in self._loaded and self._loaded[0].has_color):
            self.check(range(len(self.views)))
        return any(loaded.has_color for loaded in self._loaded.values())

    def check(self, rows: Iterable[int], recipe: Recipe | None = None) -> None:
        """Read the views, and name all the unusable ones at once, before any long work."""
        rows = list(rows)
        if problems := list(self._load(rows).values()):
            cure = "; pass `skip_unreadable=True` to go on without" * bool(self.views[0].object)
            count = f"{len(problems)} of {len(rows):,} clouds can't be used: " * (len(problems) > 1)
            raise InputError(f"{count}{listed(problems, 100, ' | ')}{cure}")
        plain = [self.views[row].name for row in rows if not self._loaded[row].has_color]
        if plain and recipe and recipe.needs_color:
            raise no_color(plain, recipe)

    def unreadable(self) -> dict[int, str]:
        """What is wrong with each view that can't be used."""
        return self._load(range(len(self.views)))

    def batches(
        self, rows: Sequence[int], copy: int, allowance: float = 0, shells: Sequence[float] = ()
    ) -> list[Any]:
        """Checked views, placed on the workers. They share `allowance` by their sizes."""
        per_point = allowance / sum(self._loaded[row].points for row in rows)
        held = []
        for chunk in chunked(rows, BATCH_SIZE):
            share = int(per_point * sum(self._loaded[row].points for row in chunk))
            sources = [self._source(row) for row in chunk]
            held.append(self.workers.hold(Batch(sources, copy, share, shells)))
        return held

    def cloud(self, row: int) -> Cloud:
        """A checked view, as descriptors see it."""
        return self._loaded[row].cloud or object_view(self.views[row].load())

    def _source(self, row: int) -> Cloud | View:
        """The cloud if memory allowed keeping it, or if it must travel; else where to find it."""
        can_wait = self._loaded[row].cloud is None and self.workers.see_our_files
        return self.views[row] if can_wait else self.cloud(row)

    def _compute(self, recipe: Recipe, rows: list[int], copy: int) -> Iterator[Floats]:
        if not rows:
            return
        self.check(rows, recipe)
        plan = plan_for(recipe)
        order = plan.signature_order(recipe)
        results = self.workers.map(Batch.describe_with_appearance, self.batches(rows, copy), plan)
        with self.workers.progress(f"describing with {recipe.name}", len(rows)) as bar:
            for chunk, (values, appearances) in zip(
                chunked(rows, BATCH_SIZE), results, strict=True
            ):
                seconds = values.seconds + np.array([self._loaded[row].seconds for row in chunk])
                yield from np.column_stack([values.rows[:, order], appearances, seconds])
                bar.update(len(chunk))

    def _load(self, rows: Iterable[int]) -> dict[int, str]:
        new = [row for row in rows if row not in self._loaded]
        chunks = chunked(new, _READING_CHUNK)
        problems: dict[int, str] = {}
        with self.workers.progress("reading", len(new)) as bar:
            for found in self.workers.map_here(self._load_chunk, chunks):
                problems |= found
                bar.update(_READING_CHUNK)
        return problems

    def _load_chunk(self, rows: Sequence[int]) -> dict[int, str]:
        problems = {}
        for row in rows:
            started = time.thread_time()
            try:
                cloud = object_view(whole := self.views[row].load())
            except InputError as error:
                problems[row] = str(error)
                continue
            if self.views[row].object:
                require_one_object(whole)
            is_shelved = isinstance(self.views[row].source, Shelved)  # and so quick to read again
            self._room -= 0 if is_shelved else BYTES_PER_POINT * len(cloud)
            kept = cloud if self._room > 0 and not is_shelved else None
            seconds = time.thread_time() - started
            self._loaded[row] = _Loaded(kept, len(cloud), cloud.colors is not None, seconds)
        return problems


def probe_views(has_color: bool) -> list[Cloud]:
    """The same few views every time, to try a user's function on."""
    from pcl_ga.simulation.camera import random_view
    from pcl_ga.simulation.random_objects import random_object

    views = (random_view(random_object(n), np.random.default_rng(n))[0] for n in range(4))
    return [view if has_color else replace(view, colors=None) for view in views]


def features_key(recipe: Recipe, copy: int) -> bytes:
    """Weights and metric don't change a signature, so recipes that differ in those share it."""
    blocks = [block.model_dump_json(exclude={"weight"}) for block in recipe.blocks]
    if isinstance(recipe, Custom):
        blocks = [recipe.fingerprint, recipe.metric.distance]
    versions = ALGORITHM_VERSION, READING_VERSION, PREPARATION_VERSION, PCL_VERSION
    return key_of(f"{versions} {copy}", *blocks)


@contextmanager
def signature_source(views: Sequence[View], options: RunOptions) -> Iterator[SignatureSource]:
    with open_workers(options) as workers:
        yield SignatureSource(views, workers, open_cache(options.get("cache", True)))


def open_cache(cache: CacheLike = True) -> Cache:
    if not cache:
        return Cache(None)
    return Cache(default_cache_folder() if cache is True else Path(cache).expanduser())
