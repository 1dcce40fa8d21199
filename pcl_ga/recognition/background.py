"""A simulated world of other things, which shows what strangers look like and how views vary.

A gallery of a few objects can tell neither.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from numpy.random import Generator

from pcl_ga.core.cloud import Cloud, Floats, Indices
from pcl_ga.core.mesh import Mesh
from pcl_ga.core.transforms import norms, unit
from pcl_ga.descriptors import Recipe
from pcl_ga.descriptors.custom import Custom, extractor_for
from pcl_ga.errors import InputError
from pcl_ga.runtime.signatures import features_key
from pcl_ga.runtime.workers import Workers
from pcl_ga.simulation.augmentation import partly_hidden, trimmed
from pcl_ga.store.cache import Cache, key_of

BACKGROUND_VERSION = 1  # raise it when the simulator or this file gives other views
SEED = 0xBAC  # one that no data set of the simulator's is likely to use
OBJECTS = 120
CLUTTER = -1
"""The label of fragments and merged pairs"""
MAX_REMEMBERED = 4
_remembered: dict[bytes, Background] = {}
_keepers: list[Callable[[int, int], list[tuple[Cloud, int]]]] = []


@dataclass(frozen=True, eq=False)
class Background:
    signatures: Floats
    labels: Indices
    """Each view's object, or CLUTTER"""

    @cached_property
    def cohort(self) -> Floats:
        """The signatures that a query is compared with: all clutter, and some of each object."""
        return self.signatures[(self.labels == CLUTTER) | (np.arange(len(self.labels)) % 2 == 0)]


def background_for(recipe: Recipe, workers: Workers, cache: Cache) -> Background | None:
    """None for features that were computed elsewhere, as nothing here can compute more."""
    if isinstance(recipe, Custom) and not recipe.function:
        return None
    # PCL's descriptors and users' own may be slow, and a fixed metric has nothing to learn.
    is_learnt = recipe.metric.distance == "learnt"
    views = 1 if not is_learnt else 4 if recipe.baseline or isinstance(recipe, Custom) else 12
    key = key_of(features_key(recipe, 0), f"{BACKGROUND_VERSION} {OBJECTS} {views}")
    table = cache.table("backgrounds", key)
    if key not in _remembered:
        if (rows := table.get().get(key)) is None:
            rows = _describe(recipe, views, workers)
        while len(_remembered) >= MAX_REMEMBERED:
            _remembered.pop(next(iter(_remembered)), None)
        _remembered[key] = Background(rows[:, :-1], rows[:, -1].astype(np.int32))
    background = _remembered[key]
    if table.folder and not table.folder.exists():
        table.put(
            {key: np.column_stack([background.signatures, background.labels]).astype(np.float32)}
        )
    return background


@contextmanager
def keeping_views() -> Iterator[None]:
    """Meanwhile all recipes share the views: 150 MB, and most of a background's time."""
    _keepers.append(cache(_rendered))
    try:
        yield
    finally:
        _keepers.pop()


def background_views(number: int, count: int = 12) -> list[tuple[Cloud, int]]:
    """So many views of one object, and a third as many of clutter, each with its label."""
    return [*_keepers, _rendered][0](number, count)


def _rendered(number: int, count: int) -> list[tuple[Cloud, int]]:
    from pcl_ga.simulation.camera import random_view
    from pcl_ga.simulation.conditions import Conditions
    from pcl_ga.simulation.random_objects import random_object

    rng, mesh = np.random.default_rng([SEED, number]), random_object(number, SEED)
    views = []
    for shot in range(count):
        if shot % 3 == 0:  # mostly from above, and then twice more from nearly there
            side = unit(rng.normal(size=3) * (1, 1, 0.7))
            side[2] = abs(side[2])
        direction = side + rng.normal(0, 0.15, 3)
        conditions = replace(Conditions.random(rng), keeps_picture=(number + shot) % 2 == 1)
        view, _ = random_view(mesh, rng, conditions, direction)
        views.append(partly_hidden(view, rng.uniform(0, 0.35), rng) if shot % 3 == 1 else view)
    clutter = [_fragment(view, rng) for view in views[::4]]
    if count > 4 or number % 3 == 0:
        clutter.append(_merged_pair(mesh, random_object(OBJECTS + 7 * number, SEED), rng))
    return [(view, number) for view in views] + [(piece, CLUTTER) for piece in clutter]


def _fragment(view: Cloud, rng: Generator) -> Cloud:
    distances = norms(view.points - rng.choice(view.points))
    count = max(int(rng.uniform(0.08, 0.4) * len(view)), 40)
    return trimmed(view, np.argsort(distances)[:count])


def _merged_pair(first: Mesh, second: Mesh, rng: Generator) -> Cloud:
    from pcl_ga.simulation.camera import looking_down, render_together, turned
    from pcl_ga.simulation.conditions import Conditions

    table = looking_down(rng.uniform(25, 65), 0.9) @ turned(rng.uniform(0, 360))
    beside = turned(rng.uniform(0, 360), 0.55 * (first.radius + second.radius))
    return render_together([(first, table), (second, table @ beside)], Conditions.random(rng), rng)


def _describe(recipe: Recipe, views: int, workers: Workers) -> Floats:
    """A row for each view: its signature, and then its label."""
    extract, rows = extractor_for(recipe), []
    with workers.progress(f"simulating strangers for {recipe.name}", OBJECTS, "object") as bar:
        for found in workers.map_here(
            lambda n: _rows(extract, background_views(n, views)), range(OBJECTS)
        ):
            rows += found
            bar.update()
    if len(rows) < OBJECTS // 4:
        raise InputError(f"{recipe.name} can't describe hand-sized objects; check its lengths")
    return np.array(rows, np.float32)


def _rows(extract: Callable[[Cloud], Floats], views: Sequence[tuple[Cloud, int]]) -> list[Floats]:
    rows = []
    for view, label in views:
        with suppress(InputError):  # too small for this descriptor
            rows.append(np.append(extract(view), np.float32(label)))
    return rows
