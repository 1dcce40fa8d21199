"""Evolves a preset on real and simulated views together, and installs it."""

import argparse
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
from search_sets import for_presets

import pcl_ga
from pcl_ga.datasets.splits import Trial, make_splits
from pcl_ga.evolution.fitness import Training
from pcl_ga.evolution.open.genome import MAX_FRESH_LENGTH
from pcl_ga.evolution.open.search import OpenSearch, Selection
from pcl_ga.evolution.open.views import Trials
from pcl_ga.evolution.running import family_named
from pcl_ga.evolution.settings import Goal, Settings
from pcl_ga.runtime.signatures import signature_source

PRESETS = Path(pcl_ga.__file__).parent / "descriptors" / "presets"
# The family, and the budget in milliseconds.
SEARCHES = {"default": ("open", 0.66), "fast": ("open", 0.36), "shape": ("shape", 0.45)}
SMALL_GALLERIES = 4


def trials(dataset: pcl_ga.Dataset) -> Iterator[Trial]:
    """A gallery for each source of views; then of a few real objects, among real strangers."""
    objects, categories, recordings = (
        np.array([getattr(view, key) for view in dataset])
        for key in ("object", "category", "recording")
    )
    sources, is_clutter = np.array([name.split()[0] for name in objects]), recordings == ""
    for held, source in [*product("123", ("real", "rendered")), ("2", "plain")]:
        own, asked = sources == source, recordings == held
        if own.any():
            yield Trial(np.flatnonzero(own & asked), np.flatnonzero(own & ~asked))
    is_real = sources == "real"
    for number in range(SMALL_GALLERIES):
        asked = is_real & (recordings == "1232"[number])
        chosen = np.isin(objects, np.unique(objects[is_real])[number::SMALL_GALLERIES])
        gallery = np.flatnonzero(chosen & ~asked)[:: 12 if number == 3 else 1]
        strangers = ~np.isin(categories, categories[gallery])
        yield Trial(np.flatnonzero((asked & (chosen | strangers)) | is_clutter), gallery)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of real data; see docs/benchmarks.md")
    parser.add_argument("preset", choices=SEARCHES)
    parser.add_argument("--generations", type=int, default=120)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--random-start", action="store_true", help="not from today's preset")
    arguments = parser.parse_args()
    family, budget = SEARCHES[arguments.preset]
    dataset = for_presets(arguments.data, color=family == "open")
    population, generations = OpenSearch.POPULATION, arguments.generations
    settings = Settings(
        family, "recordings", arguments.seed, population, arguments.random_start, (0, 0, 0)
    )
    with signature_source(dataset.views, {"memory": 8, "cache": False}) as source:
        training = Training(dataset, make_splits(dataset, "none")[0], settings, source)
        goal = Goal(generations, generations, budget)
        search = OpenSearch(family_named(family), settings, goal, training)
        search.trials = Trials(list(trials(dataset.subset(training.rows))), [])
        search.selection = Selection(thrift=0.05)  # the budget bounds the time
        search.max_length = MAX_FRESH_LENGTH
        for leader in search.generations():
            print(len(search.history.populations), leader.score, flush=True)
    recipe = search.family.recipe(leader.chromosome).model_copy(update={"name": arguments.preset})
    pcl_ga.save_recipe(recipe, PRESETS / f"{arguments.preset}.toml")


if __name__ == "__main__":
    main()
