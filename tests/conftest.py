import functools
import os
import shutil
from pathlib import Path

import pytest
import small_background as small
from hypothesis import HealthCheck, settings

import pcl_ga
from pcl_ga.recognition import background

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=30,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("quick")
# Every recipe's background is of the same views, and rendering them takes most of its time.
background._rendered = functools.cache(background._rendered)


@pytest.fixture(scope="session")
def real_data():
    if "PCL_GA_DATA" not in os.environ:
        pytest.skip("PCL_GA_DATA does not name the folder of real data")
    return Path(os.environ["PCL_GA_DATA"]).resolve()


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch, session_cache, request):
    """Tests share only what takes seconds: the backgrounds, and the real views' signatures."""
    if "real_data" not in request.fixturenames:
        cache = tmp_path_factory.mktemp("cache")
        (cache / "backgrounds").symlink_to(session_cache / "backgrounds")
        monkeypatch.setenv("PCL_GA_CACHE", str(cache))


@pytest.fixture(scope="session", autouse=True)
def session_cache(tmp_path_factory):
    """One for all of pytest's workers."""
    run = tmp_path_factory.getbasetemp()
    cache = (run.parent if "PYTEST_XDIST_WORKER" in os.environ else run) / "shared-cache"
    (cache / "backgrounds").mkdir(parents=True, exist_ok=True)
    os.environ["PCL_GA_CACHE"] = str(cache)
    return cache


@pytest.fixture
def small_background(monkeypatch):
    """In this process, and in those that `commands` starts."""
    small.shrink(monkeypatch.setattr)
    monkeypatch.setattr("commands.PROGRAM", ("-P", small.__file__))


@pytest.fixture(scope="session")
def dataset():
    """Six simulated objects, three recordings of four frames each."""
    return pcl_ga.simulate_dataset(objects=6, frames=4)


@pytest.fixture(scope="session")
def shared_folder(dataset, tmp_path_factory):
    root = tmp_path_factory.mktemp("data")
    for number, view in enumerate(dataset):
        path = root / view.category / view.object / view.recording / f"{number}.pcd"
        pcl_ga.write(path, view.load())
    return root


@pytest.fixture
def folder(shared_folder, tmp_path):
    """That data set as files, which a test may change."""
    return shutil.copytree(shared_folder, tmp_path / "data")
