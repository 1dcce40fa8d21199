"""Evolves a preset on real and simulated views together, and installs it."""

import argparse
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

import numpy as np
from search_sets import for_presets

import pcl_ga
from pcl_ga.datasets.splits import Trial, make_splits
from pcl_ga.evolution.fitness import Training
from pcl_ga.evolution.history import Chromosome, Score
from pcl_ga.evolution.open.fitness import Fitness
from pcl_ga.evolution.open.folds import Selection
from pcl_ga.evolution.open.genome import MAX_FRESH_LENGTH, OpenFamily, length_of
from pcl_ga.evolution.open.search import OpenSearch, Pressure
from pcl_ga.evolution.running import family_named
from pcl_ga.evolution.settings import Goal, Settings
from pcl_ga.runtime.signatures import signature_source

PRESETS = Path(pcl_ga.__file__).parent / "descriptors" / "presets"
# The family, and the budget in milliseconds.
SEARCHES = {"default": ("open", 0.66), "fast": ("open", 0.36), "shape": ("shape", 0.45)}
POPULATION, SMALL_GALLERIES = 9, 2


class EvenFitness(Fitness):
    """Each trial counts alike, however hard it is: a preset has to serve them all."""

    def __init__(self, family: OpenFamily, training: Training) -> None:
        super().__init__(family, training)
        self.selection = Selection(training, most=len(training.rows))

    def over(self, trials: Sequence[Trial], chromosomes: Sequence[Chromosome]) -> list[Score]:
        means = super().over(trials, chromosomes)
        each = [self.of([(one, trial) for trial in trials]) for one in chromosomes]
        losses = (np.exp(np.log([score.loss for score in some]).mean()).item() for some in each)
        return [mean._replace(loss=loss) for mean, loss in zip(means, losses, strict=True)]


def trials(dataset: pcl_ga.Dataset) -> Iterator[Trial]:
    """Galleries of each source of views; then of a few real objects, among real strangers."""
    objects, categories, recordings = (
        np.array([getattr(view, key) for view in dataset])
        for key in ("object", "category", "recording")
    )
    sources, is_clutter = np.array([name.split()[0] for name in objects]), recordings == ""
    for held, source in [*product("13", ("real", "scanned", "random", "plain")), ("2", "scanned")]:
        own, asked = sources == source, recordings == held
        if own.any():
            yield Trial(np.flatnonzero(own & asked), np.flatnonzero(own & ~asked))
    is_real = sources == "real"
    for number in range(SMALL_GALLERIES):
        asked = is_real & (recordings == "23"[number])
        chosen = np.isin(objects, np.unique(objects[is_real])[number::SMALL_GALLERIES])
        gallery = np.flatnonzero(chosen & ~asked)[:: 1 + 3 * number]
        strangers = ~np.isin(categories, categories[gallery])
        yield Trial(np.flatnonzero((asked & (chosen | strangers)) | is_clutter), gallery)


def pruned(search: OpenSearch, length: int) -> Chromosome:
    """The start without the blocks that are missed least, for their length, when left out."""
    start = search.family.start
    whole, *without = search.score([start, *(tuple(x for x in start if x != y) for y in start)])
    worth = {
        code: (score.loss - whole.loss) / length_of([code])
        for code, score in zip(start, without, strict=True)
    }
    kept = sorted(start, key=worth.get)
    while length_of(kept) > length:
        del kept[0]
    return tuple(sorted(kept))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of real data; see docs/benchmarks.md")
    parser.add_argument("preset", choices=SEARCHES)
    parser.add_argument("--generations", type=int, default=16)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--start", help="a recipe to go on from, in place of the family's preset")
    parser.add_argument("--prune", type=int, help="only cut the start down to so many values")
    parser.add_argument("--out", type=Path, default=PRESETS, help="the folder for the result")
    arguments = parser.parse_args()
    name, budget = SEARCHES[arguments.preset]
    family, dataset = family_named(name), for_presets(arguments.data, color=name == "open")
    family = family.seeded_with(pcl_ga.load_recipe(arguments.start or family.preset))
    settings = Settings(name, "recordings", arguments.seed, POPULATION, False, (0, 0, 0))
    goal = Goal(arguments.generations, arguments.generations, budget)
    with signature_source(dataset.views, {"memory": 9, "cache": False}) as source:
        training = Training(dataset, make_splits(dataset, "none")[0], settings, source)
        search = OpenSearch(family, settings, goal, training)
        search.fitness, search.folds = EvenFitness(family, training), []
        search.trials = list(trials(dataset.subset(training.rows)))
        search.pressure = Pressure(cost=0.05)  # the budget bounds the time
        search.max_length = max(MAX_FRESH_LENGTH, length_of(family.start))
        if arguments.prune:
            best = pruned(search, arguments.prune)
        else:
            for leader in search.generations():
                print(len(search.history.populations), leader.score, flush=True)
            best = leader.chromosome
    recipe = family.recipe(best).model_copy(update={"name": arguments.preset})
    pcl_ga.save_recipe(recipe, arguments.out / f"{arguments.preset}.toml")


if __name__ == "__main__":
    main()
