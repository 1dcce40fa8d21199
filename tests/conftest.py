import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=30,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    if "PCL_GA_DATA" not in os.environ:
        pytest.skip("PCL_GA_DATA does not name the folder of real data")
    return Path(os.environ["PCL_GA_DATA"]).resolve()


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("PCL_GA_CACHE", str(tmp_path_factory.mktemp("cache")))
