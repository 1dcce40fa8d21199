import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import pcl_ga
from pcl_ga.datasets.splits import make_splits
from pcl_ga.evolution.fitness import Training
from pcl_ga.evolution.open.breeding import Breeder
from pcl_ga.evolution.open.genome import MAX_LENGTH, Genes, block_of, code_of, length_of
from pcl_ga.evolution.open.loss import query_losses
from pcl_ga.evolution.open.paired_test import compare
from pcl_ga.evolution.open.scorer import Answers, Scorer
from pcl_ga.evolution.open.views import divided, problem_of
from pcl_ga.evolution.running import FAMILIES
from pcl_ga.evolution.settings import Settings
from pcl_ga.recognition.verdict import NAMING_LOG_ODDS
from pcl_ga.runtime.signatures import signature_source


def breeder(name="open"):
    return Breeder(FAMILIES[name], np.random.default_rng(0), MAX_LENGTH)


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
    [("add", 1, 0), ("branch", 1, 0), ("drop", 0, 1), ("swap", 1, 1), ("tune", 1, 1)],
)
def test_an_operator_changes_one_block(operator, gained, lost):
    maker = breeder()
    (parent,) = maker.children([], 1, ())
    getattr(maker, operator)(blocks := list(parent))
    assert (len(set(blocks) - set(parent)), len(set(parent) - set(blocks))) == (gained, lost)


def test_crossing_keeps_what_parents_share_and_invents_nothing():
    mother, father = tuple(range(30)), tuple(range(20, 50))
    child = set(breeder().cross(mother, father))
    assert set(range(20, 30)) < child < set(range(50))
    assert child - set(mother) and child - set(father)


def test_the_loss_counts_wrong_names_and_views_that_would_be_refused():
    odds = NAMING_LOG_ODDS + np.float32([[9, -9], [18, 9], [-9, -18], [-9, 9], [-9, -9]])
    losses, wrong = query_losses(odds, np.zeros(5, int), refusing=True)
    assert_allclose(losses, [0, 0.2, 0.1, 1.3, 0.6], atol=0.001)
    assert wrong.tolist() == [False, False, False, True, True]


def test_a_true_stranger_counts_only_if_it_is_named():
    odds = NAMING_LOG_ODDS + np.float32([[9, -9], [-9, -9], [9, -9]])
    losses, wrong = query_losses(odds, np.array([-1, -1, 0]), refusing=True)
    assert_allclose(losses, [0.6, 0, 0], atol=0.001)
    assert not wrong.any()


@pytest.mark.parametrize("gain", [-0.02, 0.002, 0.004, 0.006, 0.008, 0.02])
def test_the_paired_test_agrees_with_scipy(gain):
    random, clusters = np.random.default_rng(0), np.repeat(np.arange(12), 5)
    preset = random.uniform(0.1, 0.3, 60)
    ours = preset - gain + random.normal(0, 0.02, 60)
    answers = (
        Answers(np.tile(losses, (2, 1)), np.arange(120) < errors, 0)
        for losses, errors in ((ours, 1), (preset, 2))
    )
    by_cluster = (losses.reshape(12, 5).sum(axis=1) for losses in (ours, preset))
    expected = stats.ttest_rel(*by_cluster, alternative="less").pvalue < 0.05
    assert compare(*answers, clusters).is_better == expected


@pytest.mark.parametrize("protocol", ["recordings", "thesis"])
def test_the_paired_test_asks_views_that_the_search_never_meets(dataset, protocol):
    settings = Settings("open", protocol, 0, 6, False, (0, 0, 0))
    with signature_source(dataset.views, {}) as source:
        training = Training(dataset, make_splits(dataset)[0], settings, source)
    steering, testing = divided(training)
    met = {view for trial in steering for part in trial for view in part}
    asked = {view for trial in testing for view in trial.queries}
    assert len(asked) == len(training.rows) / 4
    assert met == set(range(len(training.rows))) - asked


def test_the_front_trades_cost_for_loss_and_a_budget_picks_from_it(dataset, tmp_path):
    options = {"out": tmp_path, "generations": 3, "population": 12}
    run = pcl_ga.evolve(dataset, **options)
    costs, losses = np.array([(one.score.cost, one.score.loss) for one in run.front]).T
    assert (np.diff(costs) > 0).all() and (np.diff(losses) < 0).all()
    assert len(list(tmp_path.glob("front/*.toml"))) == len({f"{cost:.3f}" for cost in costs})
    cheapest = pcl_ga.evolve(dataset, budget=costs[0], **options)
    assert cheapest.winner.chromosome == run.front[0].chromosome
    assert "How the blocks spread" in (tmp_path / "report.html").read_text()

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


def test_fitness_predicts_what_a_gallery_answers():
    data = pcl_ga.simulate_dataset(objects=12, frames=4, plain=True)
    settings = Settings("open", "recordings", 0, 6, False, (0, 0, 0))
    chromosomes = breeder().children([], 5, ())
    with signature_source(data.views, {}) as source:
        training = Training(data, make_splits(data, "none")[0], settings, source)
        problem = problem_of(training, training.trials, FAMILIES["open"])
    answers = Scorer(problem, 0, 2).answers(chromosomes)
    predicted = [100 * answers[one].wrong[0].mean() for one in chromosomes]
    recipes = map(FAMILIES["open"].recipe, chromosomes)
    found = [one.object_error for one in pcl_ga.compare(data, recipes, test="none")]
    assert max(found) > 5
    assert_allclose(predicted, found, atol=3)
