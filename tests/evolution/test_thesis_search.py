import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pcl_ga
from pcl_ga.datasets.splits import make_splits, trials_across_groups
from pcl_ga.evolution.fitness import Training
from pcl_ga.evolution.history import History, Record, Score
from pcl_ga.evolution.running import FAMILIES
from pcl_ga.evolution.settings import Goal, Settings
from pcl_ga.evolution.thesis.breeding import InOrderMutation, RouletteWheel
from pcl_ga.evolution.thesis.search import ThesisSearch
from pcl_ga.runtime.signatures import signature_source

pytestmark = pytest.mark.usefixtures("small_background")


@pytest.mark.parametrize("family", [f"v{number}" for number in range(1, 8)])
def test_fitness_is_what_the_saved_recipe_gives_from_scratch(dataset, family):
    dataset = dataset.subset(range(0, len(dataset), 2))
    run = pcl_ga.evolve(dataset, family, generations=2, population=3, cache=False)
    (split,) = make_splits(dataset)
    train, wrong = dataset.subset(split.train), []
    for queries, known in trials_across_groups(split.groups):
        gallery = pcl_ga.Gallery.build(train.subset(known), run.best, cache=False)
        for view in train.subset(queries):
            wrong.append(gallery.recognize(view.load(), threshold=np.inf).object != view.object)
    assert run.winner.score.error == pytest.approx(100 * np.mean(wrong))
    assert any(wrong)
    assert run.object_error == pcl_ga.evaluate(dataset, run.best).object_error


def test_genes_take_the_fewest_bits_and_reach_every_value():
    genes = {name: (len(values), len(set(values))) for name, values in FAMILIES["v4"].genes}
    expected = {"bins": (64, 57), "divisions": (8, 6), "inner": (16, 16), "outer": (32, 30)}
    assert genes == expected | {"w": (128, 101)}


def test_the_elite_survives(dataset):
    populations = pcl_ga.evolve(dataset, "v3", generations=6).history.populations
    assert all(len(population) == 10 for population in populations)
    assert all(old[0] in new for old, new in zip(populations[:-1], populations[1:], strict=True))  # noqa: RUF007


def test_mutation_flips_one_run_of_bits_and_the_wheel_follows_accuracy():
    random = np.random.default_rng(0)
    flipped = InOrderMutation(1)._do(None, np.zeros((50, 20), bool), random_state=random)
    assert_array_equal(np.diff(flipped, prepend=False, append=False).sum(axis=1), 2)

    class Population(list):
        def get(self, _):
            return np.array(self)[:, None]

    parents = RouletteWheel()._do(None, Population([20, 80]), 5000, 2, random_state=random)
    assert parents.mean() == pytest.approx(0.2, abs=0.02)


@pytest.mark.parametrize(
    ("errors", "validation", "reason", "winner"),
    [
        ([9, 8, 8], [5, 5, 5], "", 2),
        ([9, 8, 7], [5, 4, 6], "validation error rose", 1),
        ([9, 0], [5, 5], "zero", 1),
        ([9, 8, 8, 8, 8], [5] * 5, "nothing better", 4),
        ([9, 8, 7, 6, 5, 4], [5] * 6, "generation limit", 5),
    ],
)
def test_stopping_rules(dataset, errors, validation, reason, winner):
    pairs = enumerate(zip(errors, validation, strict=True))
    records = {(n,): Record((n,), n, Score(error, error, held, 1, 1)) for n, (error, held) in pairs}
    settings = Settings("v7", "thesis", 0, 10, False, (0.3, 0.95, 0.02))
    with signature_source(dataset.views, {}) as source:
        training = Training(dataset, make_splits(dataset)[0], settings, source)
    search = ThesisSearch(FAMILIES["v7"], settings, Goal(6, 3, np.inf), training)
    search.history = History(records, [[chromosome] for chromosome in records])
    assert reason in search.stopped_because() and bool(reason) == bool(search.stopped_because())
    assert search.outcome().winner.generation == winner
