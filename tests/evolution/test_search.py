import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pcl_ga
from pcl_ga import InputError
from pcl_ga.datasets.splits import make_splits, trials_across_groups
from pcl_ga.evolution.breeding import InOrderMutation, RouletteWheel
from pcl_ga.evolution.history import History, Record, Score
from pcl_ga.evolution.search import FAMILIES, Search
from pcl_ga.evolution.settings import Goal, Settings
from pcl_ga.store.locks import sole_writer

SMALL = {"generations": 3, "population": 6}


@pytest.fixture(autouse=True)
def no_report(monkeypatch):
    monkeypatch.setattr("pcl_ga.report.write_evolution_report", lambda run, folder: None)


def outcome(run):
    scores = [(key, one.generation, one.score[:2]) for key, one in run.history.records.items()]
    return run.history.populations, scores, run.best, run.object_error


@pytest.mark.parametrize("family", FAMILIES)
def test_fitness_is_what_the_saved_recipe_gives_from_scratch(dataset, family, tmp_path):
    run = pcl_ga.evolve(dataset, family, out=tmp_path, generations=2, population=3, cache=False)
    (split,) = make_splits(dataset)
    train, wrong = dataset.subset(split.train), []
    for queries, known in trials_across_groups(split.groups):
        gallery = pcl_ga.Gallery.build(train.subset(known), tmp_path / "best.toml", cache=False)
        for view in train.subset(queries):
            wrong.append(gallery.recognize(view.load(), threshold=np.inf).object != view.object)
    assert run.winner.score.error == pytest.approx(100 * np.mean(wrong))
    assert run.object_error == pcl_ga.evaluate(dataset, tmp_path / "best.toml").object_error


@pytest.mark.parametrize("family", ["v4", "open"])
def test_one_seed_gives_one_result(dataset, family):
    cold = pcl_ga.evolve(dataset, family, jobs=1, **SMALL)
    warm = pcl_ga.evolve(dataset, family, jobs=3, **SMALL)
    starved = pcl_ga.evolve(dataset, family, jobs=2, cache=False, memory=0.002, **SMALL)
    assert outcome(cold) == outcome(warm) == outcome(starved)
    assert cold.evaluated > 0 == warm.evaluated
    assert outcome(pcl_ga.evolve(dataset, family, seed=1, **SMALL)) != outcome(cold)


@pytest.mark.parametrize("family", ["v4", "open"])
def test_an_extended_run_ends_as_an_unbroken_one(dataset, family, tmp_path):
    def evolve(generations, out):
        return pcl_ga.evolve(
            dataset, family, out=out, generations=generations, population=6, cache=False
        )

    first, extended, again = evolve(2, tmp_path), evolve(4, tmp_path), evolve(4, tmp_path)
    assert outcome(extended) == outcome(again) == outcome(evolve(4, None))
    assert extended.reused >= first.evaluated
    assert again.evaluated == 0


def test_the_test_views_take_no_part(dataset):
    def swapped(view):
        return pcl_ga.View(dataset[0].source, view.object, view.category, view.recording)

    other = pcl_ga.Dataset(swapped(view) if view.recording == "2" else view for view in dataset)
    runs = [
        pcl_ga.evolve(data, cache=False, random_start=True, **SMALL) for data in (dataset, other)
    ]
    assert outcome(runs[0])[:3] == outcome(runs[1])[:3]


def test_plain_h5py_reads_every_chromosome(dataset, tmp_path):
    run = pcl_ga.evolve(dataset, "v4", out=tmp_path, **SMALL)
    with h5py.File(tmp_path / "run.h5") as file:
        best = file["chromosomes/error"][:].argmin()
        assert {k: v[best] for k, v in file["chromosomes/genes"].items()} == run.parameters
        assert len(file["chromosomes/seconds"]) == len(run.history.records)


def test_other_settings_other_data_and_a_second_writer_are_refused(dataset, tmp_path):
    pcl_ga.evolve(dataset, "v1", out=tmp_path, **SMALL)
    stored = (tmp_path / "run.h5").read_bytes()
    with pytest.raises(InputError, match="seed 0, not 5"):
        pcl_ga.evolve(dataset, "v1", out=tmp_path, seed=5, **SMALL)
    with pytest.raises(InputError, match="other training views"):
        pcl_ga.evolve(dataset.every(2), "v1", out=tmp_path, **SMALL)
    with sole_writer(tmp_path / "run.h5"), pytest.raises(InputError, match="in use"):
        pcl_ga.evolve(dataset, "v1", out=tmp_path, **SMALL)
    assert (tmp_path / "run.h5").read_bytes() == stored


@pytest.mark.parametrize("recordings", [1, 2])
@pytest.mark.parametrize("protocol", ["recordings", "thesis"])
def test_few_recordings_are_enough(recordings, protocol):
    data = pcl_ga.simulate_dataset(objects=3, frames=9, recordings=recordings)
    run = pcl_ga.evolve(data, "v4", protocol=protocol, **SMALL)
    assert run.object_error < 67
    assert np.isnan(run.winner.score.validation_error) == (protocol == "recordings")


def test_each_gives_the_mean_of_the_folds_and_none_gives_no_error(dataset):
    each = pcl_ga.evolve(dataset, "v7", test="each", **SMALL)
    folds = [pcl_ga.evolve(dataset, "v7", test=name, **SMALL).object_error for name in "123"]
    assert each.object_error == pytest.approx(np.mean(folds))
    none = pcl_ga.evolve(dataset, "v7", test="none", **SMALL)
    assert (none.object_error, none.best) == (None, each.best)


def test_the_front_trades_cost_for_loss_and_a_budget_picks_from_it(dataset, tmp_path):
    run = pcl_ga.evolve(dataset, out=tmp_path, **SMALL)
    costs, losses = np.array([(one.score.cost, one.score.loss) for one in run.front]).T
    assert (np.diff(costs) > 0).all() and (np.diff(losses) < 0).all()
    assert len(list(tmp_path.glob("front/*.toml"))) == len(costs)
    assert (
        pcl_ga.evolve(dataset, out=tmp_path, budget=costs[0], **SMALL).winner.chromosome
        == run.front[0].chromosome
    )


def test_the_search_finds_absolute_colour_where_nothing_else_differs():
    data = pcl_ga.simulate_dataset(objects=12, frames=4, plain=True)
    evolved, default = pcl_ga.evolve(data, generations=6).evaluations
    assert evolved.object_error < default.object_error / 2


@pytest.mark.parametrize("name", ["open", "shape"])
def test_the_first_population_holds_the_preset(name):
    family = FAMILIES[name]
    seeded, preset = family.recipe(family.start()), pcl_ga.load_recipe(family.preset)
    assert (seeded.blocks, seeded.metric) == (preset.blocks, preset.metric)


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
def test_stopping_rules(errors, validation, reason, winner):
    pairs = enumerate(zip(errors, validation, strict=True))
    records = {(n,): Record((n,), n, Score(error, error, held, 1, 1)) for n, (error, held) in pairs}
    settings = Settings("v7", "thesis", 0, 10, False, (0.3, 0.95, 0.02))
    search = Search(settings, Goal(6, 3, np.inf), None, History(records, [[k] for k in records]))
    assert reason in search.stopped_because() and bool(reason) == bool(search.stopped_because())
    assert search.winner().generation == winner
