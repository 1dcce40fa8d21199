"""What every family's runs promise."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np
import pytest

import pcl_ga
from pcl_ga import InputError
from pcl_ga.evolution.history import Score
from pcl_ga.evolution.run_file import read_run
from pcl_ga.store.locks import sole_writer

RELEASE = Path(__file__).parents[1] / "release"
pytestmark = pytest.mark.usefixtures("small_background", "small_preset")
SMALL = {"generations": 3, "population": 4}


@pytest.fixture(scope="module")
def dataset():
    return pcl_ga.simulate_dataset(objects=6, frames=2)


@pytest.fixture(autouse=True)
def no_report(monkeypatch):
    monkeypatch.setattr("pcl_ga.report.pages.write_evolution_report", lambda run, folder: None)


def outcome(run):
    scores = [(key, one.generation, one.score[:2]) for key, one in run.history.records.items()]
    return run.history.populations, scores, run.best, run.object_error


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
    fresh = pcl_ga.simulate_dataset(objects=6, frames=2, seed=1)
    other = pcl_ga.Dataset(
        new if view.recording == "2" else view for view, new in zip(dataset, fresh, strict=True)
    )
    runs = [
        pcl_ga.evolve(data, cache=False, random_start=True, **SMALL) for data in (dataset, other)
    ]
    assert outcome(runs[0])[:3] == outcome(runs[1])[:3]
    assert runs[0].caution > 0  # so that this was compared too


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
    with sole_writer(tmp_path / "run.h5"), ThreadPoolExecutor() as other:
        refusal = other.submit(pcl_ga.evolve, dataset, "v1", out=tmp_path, **SMALL).exception()
    assert "in use" in str(refusal)
    assert (tmp_path / "run.h5").read_bytes() == stored


@pytest.mark.parametrize("recordings", [1, 2])
@pytest.mark.parametrize("protocol", ["recordings", "thesis"])
@pytest.mark.parametrize("family", ["v4", "open"])
def test_few_recordings_are_enough(family, recordings, protocol):
    data = pcl_ga.simulate_dataset(objects=3, frames=9, recordings=recordings)
    run = pcl_ga.evolve(data, family, protocol=protocol, generations=2, population=4)
    assert run.object_error < 15  # guessing gives 67
    validates = protocol == "thesis" and family == "v4"
    assert np.isfinite(run.winner.score.validation_error) == validates


def test_each_gives_the_mean_of_the_folds_and_none_gives_no_error(dataset):
    each = pcl_ga.evolve(dataset, "v7", test="each", **SMALL)
    folds = [pcl_ga.evolve(dataset, "v7", test=name, **SMALL).object_error for name in "123"]
    assert each.object_error == pytest.approx(np.mean(folds))
    none = pcl_ga.evolve(dataset, "v7", test="none", **SMALL)
    assert (none.object_error, none.best) == (None, each.best)


def copy_of_release(name, tmp_path):
    return shutil.copytree(RELEASE / name, tmp_path / name)


def test_a_released_run_of_the_thesis_is_extended_as_if_unbroken(tmp_path):
    out = copy_of_release("thesis-run", tmp_path)
    earlier = read_run(out / "run.h5")[1]
    extended, fresh = (
        pcl_ga.evolve(RELEASE / "objects", "v4", generations=4, population=4, out=place)
        for place in (out, None)
    )
    assert extended.history.populations[: len(earlier.populations)] == earlier.populations
    assert outcome(extended) == outcome(fresh)


def test_a_released_open_run_opens_whole_and_is_not_mixed_with_new_scores(tmp_path):
    out = copy_of_release("open-run", tmp_path)
    stored = (out / "run.h5").read_bytes()
    settings, history = read_run(out / "run.h5")
    assert len(history.populations) == 2
    assert {len(chromosome) for chromosome in history.records} == {len(settings["genes"])}
    assert all(pcl_ga.load_recipe(path).histogram for path in out.rglob("*.toml"))
    with pytest.raises(InputError, match=r"^[^\n]*version 0\.1\.0[^\n]*$"):
        pcl_ga.evolve(RELEASE / "objects", generations=3, population=4, out=out)
    assert (out / "run.h5").read_bytes() == stored


@pytest.mark.parametrize("family", ["v1", "open"])
def test_another_version_extends_a_run_only_if_it_scores_alike(
    dataset, family, tmp_path, monkeypatch
):
    def evolve(generations):
        return pcl_ga.evolve(dataset, family, out=tmp_path, generations=generations, population=4)

    evolve(1)
    monkeypatch.setattr("pcl_ga.evolution.fitness.PCL_VERSION", "9.9")
    assert len(evolve(2).history.populations) == 2

    monkeypatch.setattr("pcl_ga.evolution.fitness.ALGORITHM_VERSION", 99)
    monkeypatch.setattr(
        "pcl_ga.evolution.fitness.Score", lambda loss, *rest: Score(loss + 1, *rest)
    )
    with pytest.raises(InputError, match=r"version .*PCL 9\.9"):
        evolve(3)


def test_an_edited_recipe_is_not_overwritten(dataset, tmp_path):
    pcl_ga.evolve(dataset, "v1", out=tmp_path, **SMALL)
    edited = (tmp_path / "best.toml").read_text().replace("evolved", "mine")
    (tmp_path / "best.toml").write_text(edited)
    with pytest.raises(InputError, match="has been edited"):
        pcl_ga.evolve(dataset, "v1", out=tmp_path, **SMALL)
    assert (tmp_path / "best.toml").read_text() == edited
