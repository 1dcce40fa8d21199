from contextlib import contextmanager
from dataclasses import replace

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import pcl_ga
from pcl_ga import Dataset, InputError
from pcl_ga.datasets.rendered import render_dataset
from pcl_ga.datasets.splits import GALLERY_ONLY, make_splits
from pcl_ga.evolution.cost import estimated_milliseconds
from pcl_ga.evolution.fitness import Training
from pcl_ga.evolution.open.breeding import Breeder, random_blocks
from pcl_ga.evolution.open.caution import least_shift
from pcl_ga.evolution.open.fitness import Fitness
from pcl_ga.evolution.open.folds import Selection
from pcl_ga.evolution.open.genome import MAX_LENGTH, Genes, block_of, code_of, length_of
from pcl_ga.evolution.open.loss import are_wrong, query_losses
from pcl_ga.evolution.open.paired_test import compare
from pcl_ga.evolution.open.scorer import Answers
from pcl_ga.evolution.running import FAMILIES
from pcl_ga.evolution.settings import Settings
from pcl_ga.recognition.verdict import NAMING_LOG_ODDS
from pcl_ga.runtime.signatures import signature_source
from pcl_ga.simulation.random_objects import random_object

pytestmark = pytest.mark.usefixtures("small_background")


def breeder(name="open", gains=None):
    return Breeder(FAMILIES[name], np.random.default_rng(0), MAX_LENGTH, gains or {})


@contextmanager
def training_on(data, test="none", protocol="recordings"):
    settings = Settings("open", protocol, 0, 6, False, (0, 0, 0))
    with signature_source(data.views, {}) as source:
        yield Training(data, make_splits(data, test)[0], settings, source)


@pytest.fixture(scope="module")
def plain():
    return pcl_ga.simulate_dataset(objects=20, frames=3, seed=3, plain=True)


@pytest.mark.parametrize(("name", "preset"), [("open", "default"), ("shape", "shape")])
def test_the_search_starts_from_the_preset_itself(name, preset):
    seeded, preset = FAMILIES[name].recipe(FAMILIES[name].start), pcl_ga.load_recipe(preset)
    assert (seeded.blocks, seeded.metric) == (preset.blocks, preset.metric)


@pytest.mark.parametrize("name", ["open", "shape"])
def test_children_are_new_valid_and_of_many_lengths(name):
    parents = breeder(name).children([], 6, ())
    children = breeder(name).children(parents, 300, parents)
    assert len({*parents, *children}) == 306
    assert len({len(child) for child in children}) > 5
    for child in children:
        assert length_of(child) <= MAX_LENGTH
        assert all(FAMILIES[name].allows(Genes.of(code)) for code in child)
        assert all(code_of(block_of(code)) == code for code in child)
    assert any(FAMILIES[name].recipe(child).needs_color for child in children) == (name == "open")


@pytest.mark.parametrize(
    ("operator", "gained", "lost"),
    [("add", 1, 0), ("drop", 0, 1), ("swap", 1, 1), ("tune", 1, 1)],
)
def test_an_operator_changes_one_block(operator, gained, lost):
    maker = breeder()
    (parent,) = maker.children([], 1, ())
    getattr(maker, operator)(blocks := list(parent))
    assert (len(set(blocks) - set(parent)), len(set(parent) - set(blocks))) == (gained, lost)


@pytest.mark.parametrize("budget", [0.36, 0.5])
def test_children_fit_their_budget(budget):
    family = FAMILIES["open"]
    children = breeder().children([family.start], 20, (), [budget])
    assert all(
        estimated_milliseconds(family.recipe(one)) <= budget or len(one) <= 4 for one in children
    )
    assert max(map(len, children)) > 10


def test_crossing_keeps_what_parents_share_and_invents_nothing():
    mother, father = tuple(range(30)), tuple(range(20, 50))
    child = set(breeder().cross(mother, father))
    assert set(range(20, 30)) < child < set(range(50))
    assert child - set(mother) and child - set(father)


def test_the_first_children_are_built_anew_from_the_blocks_that_screened_best():
    codes = list(dict.fromkeys(random_blocks(FAMILIES["open"], np.random.default_rng(1), 300)))
    maker, parent = breeder(gains={code: -place for place, code in enumerate(codes)}), codes[-20:]
    anew, half = maker.children([tuple(sorted(parent))], 2, ())
    assert set(anew) == set(codes[: len(anew)])
    assert length_of(anew) <= MAX_LENGTH < length_of(codes[: len(anew) + 1])
    assert set(half) == {*parent[:10], *codes[: len(half) - 10]}


def test_a_surer_winner_gets_as_much_caution_and_a_harmless_one_none():
    odds = np.random.default_rng(0).normal(-1, 3, 500)
    assert least_shift(odds + 1.5, odds) == pytest.approx(1.5, abs=0.1)
    assert least_shift(odds - 1, odds) == least_shift(odds - 12, odds - 20) == 0
    assert least_shift(odds[:0], odds[:0]) == 0


def test_caution_is_stored_and_lowers_the_odds_but_keeps_the_ranking(dataset, tmp_path):
    bold = pcl_ga.load_recipe("fast")
    metric = bold.metric.model_copy(update={"caution": 2.5})
    pcl_ga.save_recipe(bold.model_copy(update={"metric": metric}), tmp_path / "wary.toml")
    matches = []
    for name, recipe in (("bold", bold), ("wary", tmp_path / "wary.toml")):
        pcl_ga.Gallery.build(dataset.every(2), recipe).save(tmp_path / f"{name}.h5")
        matches.append(pcl_ga.Gallery.load(tmp_path / f"{name}.h5").match(dataset[1].load()))
    assert np.allclose(matches[0].log_odds - 2.5, matches[1].log_odds, atol=1e-3)


def test_mutation_adds_blocks_that_screened_well_and_drops_those_that_did_not():
    codes = random_blocks(FAMILIES["open"], np.random.default_rng(1), 300)
    maker, parent = breeder(gains={code: place for place, code in enumerate(codes)}), codes[::6]
    blocks = list(parent)
    for _ in range(10):
        maker.swap(blocks)
    added, dropped = set(blocks) - set(parent), set(parent) - set(blocks)
    assert np.mean([*map(codes.index, added)]) > 260 > 100 > np.mean([*map(codes.index, dropped)])


def test_the_loss_counts_wrong_names_and_views_that_would_be_refused():
    odds = NAMING_LOG_ODDS + np.float32([[9, -9], [18, 9], [-9, -18], [-9, 9], [-9, -9]])
    losses = query_losses(odds[:, 0] - odds[:, 1], odds, np.zeros(5, int))
    assert_allclose(losses, [0, 0.2, 0.1, 1.3, 0.6], atol=0.001)
    assert are_wrong(odds[:, 0] - odds[:, 1]).tolist() == [False, False, False, True, True]


def test_a_true_stranger_counts_only_if_it_is_named():
    odds = NAMING_LOG_ODDS + np.float32([[9, -9], [-9, -9], [9, -9]])
    margins = np.array([np.inf, np.inf, 18])
    losses = query_losses(margins, odds, np.array([-1, -1, 0]))
    assert_allclose(losses, [0.6, 0, 0], atol=0.001)
    assert not are_wrong(margins).any()


@pytest.mark.parametrize("gain", [-0.02, 0.002, 0.004, 0.006, 0.008, 0.02])
def test_the_paired_test_agrees_with_scipy(gain):
    random, clusters = np.random.default_rng(0), np.repeat(np.arange(12), 5)
    preset = random.uniform(0.1, 0.3, 60)
    ours = preset - gain + random.normal(0, 0.02, 60)
    answers = (
        Answers(np.tile(losses, (2, 1)), np.arange(120) < errors, None, None, None)
        for losses, errors in ((ours, 1), (preset, 2))
    )
    by_cluster = (losses.reshape(12, 5).sum(axis=1) for losses in (ours, preset))
    expected = stats.ttest_rel(*by_cluster, alternative="less").pvalue < 0.05
    assert compare(*answers, clusters).is_better == expected


@pytest.mark.parametrize(
    ("test", "protocol", "share"),
    [("none", "recordings", 1), ("2", "recordings", 1), ("2", "thesis", 1 / 4)],
)
def test_each_fold_is_tested_on_views_that_its_search_never_meets(dataset, test, protocol, share):
    with training_on(dataset, test, protocol) as training:
        asked = []
        for steering, testing in Selection(training).folds:
            met = {view for trial in steering for part in trial for view in part}
            own = [view for trial in testing for view in trial.queries]
            assert met == set(range(len(training.rows))) - set(own)
            asked += own
    assert len(set(asked)) == len(asked) == share * len(training.rows)


def test_cuts_stay_with_their_views_and_strangers_are_only_asked(dataset):
    def renamed(view, name, **labels):
        return replace(view, source=replace(view.load(), name=name), **labels)

    data = Dataset(renamed(view, f"frame{row}#1") for row, view in enumerate(dataset))
    data.add_extras(renamed(view, f"{view.name}-cut") for view in data)
    data.add_extras(renamed(data[row], f"frame{row}#2", object="") for row in range(0, 72, 3))
    with training_on(data, "2") as training:
        selection = Selection(training)
        names = np.array([cloud.name for cloud in selection.clouds()])
    frames = np.array([name.partition("#")[0] for name in names])
    assert set(frames) == {f"frame{row}" for row, view in enumerate(data) if view.recording != "2"}
    for queries, gallery in selection.trials:
        assert not set(frames[queries]) & set(frames[gallery])
        assert {name.partition("#")[2] for name in names[queries]} == {"1", "1-cut", "2"}
        assert {name.partition("#")[2] for name in names[gallery]} == {"1", "1-cut"}


def test_real_views_never_share_a_group_with_simulated_ones(dataset):
    mesh = random_object(0)
    rendered = render_dataset([mesh, random_object(1)], views=6)
    real = [replace(view, object=mesh.object) for view in dataset.views[:12]]
    (split,) = make_splits(Dataset([*rendered, *real]), "2")
    assert split.test.tolist() == [8, 9, 16, 17, 18, 19]
    assert sorted(split.train[split.groups == GALLERY_ONLY]) == list(range(6))


@pytest.mark.usefixtures("small_preset")
def test_the_front_trades_cost_for_loss_and_a_budget_picks_from_it(dataset, tmp_path):
    options = {"out": tmp_path, "generations": 2, "population": 6}
    run = pcl_ga.evolve(dataset, **options)
    costs, losses = np.array([(one.score.cost, one.score.loss) for one in run.front]).T
    assert (np.diff(costs) > 0).all() and (np.diff(losses) < 0).all()
    assert len(list(tmp_path.glob("front/*.toml"))) == len({f"{cost:.3f}" for cost in costs})
    cheapest = pcl_ga.evolve(dataset, budget=costs[0], **options)
    assert cheapest.winner.chromosome == run.front[0].chromosome
    stored = map(pcl_ga.load_recipe, tmp_path.glob("front/*.toml"))
    assert {recipe.metric.caution for recipe in stored} == {cheapest.best.metric.caution}
    assert replace(run, caution=2.0).recipe_of(run.front[0]).metric.caution == 2
    assert "The winner's histograms" in (tmp_path / "report.html").read_text()

    with h5py.File(tmp_path / "run.h5") as file:
        codes = file["chromosomes/codes"][list(run.history.records).index(run.winner.chromosome)]
        rows = file["blocks/code"][:].searchsorted(codes[codes >= 0])
        stored = [name.decode() for name in file["blocks/genes/first"][rows]]
    assert stored == [block.measures[0] for block in run.best.joint]


def test_the_preset_is_kept_where_no_view_can_show_a_gain():
    data = pcl_ga.simulate_dataset(objects=3, frames=1)
    run = pcl_ga.evolve(data, generations=2, population=6)
    assert run.kept_preset and "`default` is as good" in run.verdict
    assert run.best.blocks == pcl_ga.load_recipe("default").blocks


@pytest.fixture
def wider_background(small_background, monkeypatch):
    """For tests that count on what the metric learns."""
    monkeypatch.setattr("pcl_ga.recognition.background.OBJECTS", 16)


def test_fitness_counts_the_errors_that_a_gallery_makes(plain, wider_background):
    chromosomes = [one[::5] for one in breeder().children([], 3, ())]
    with training_on(plain) as training:
        fitness = Fitness(FAMILIES["open"], training)
        predicted = [score.error for score in fitness.over(fitness.selection.trials, chromosomes)]
    recipes = map(FAMILIES["open"].recipe, chromosomes)
    found = [one.object_error for one in pcl_ga.compare(plain, recipes, test="none")]
    assert max(found) > 5
    assert_allclose(predicted, found, atol=1e-3)


def test_screening_prefers_colour_where_only_colour_differs(plain, wider_background):
    family = FAMILIES["open"]
    codes = random_blocks(family, np.random.default_rng(0), 60)
    with training_on(plain) as training:
        fitness = Fitness(family, training)
        gains = fitness.gains(family.start, fitness.selection.trials, codes)
    assert all(block_of(code).needs_color for code in sorted(codes, key=gains.get)[-8:])
    assert all(
        abs(gains[code]) < max(gains.values()) / 2
        for code in codes
        if not block_of(code).needs_color
    )


def test_a_gallery_takes_a_better_winner_and_is_otherwise_unchanged(plain, tmp_path):
    def wrong(gallery):
        return sum(
            gallery.recognize(view.load()).object != view.object for view in plain.views[::3]
        )

    shape = pcl_ga.load_recipe("shape")
    nearly_blind = shape.model_copy(update={"joint": shape.joint[::4]})
    taught = plain.subset(row for row in range(len(plain)) if row % 3)
    before = pcl_ga.index(taught, path := tmp_path / "gallery.h5", nearly_blind)
    run = pcl_ga.evolve(path, generations=2, population=3)
    after = pcl_ga.Gallery.load(path)
    assert run.has_won and after.recipe == run.best and len(after) == len(before)
    assert wrong(after) < wrong(before) / 2

    easy = pcl_ga.index(pcl_ga.simulate_dataset(objects=3, frames=1), path := tmp_path / "easy.h5")
    stored = path.read_bytes()
    assert not pcl_ga.evolve(path, generations=1, population=2, random_start=True).has_won
    assert path.read_bytes() == stored
    easy.switch_to("v4a")
    with pytest.raises(InputError, match="v4a is not of the open family"):
        pcl_ga.evolve(easy)
