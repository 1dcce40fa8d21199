import pytest

import pcl_ga
from pcl_ga.evolution.running import FAMILIES


@pytest.fixture
def small_preset(monkeypatch):
    """Fitting a metric takes the cube of a signature's length."""
    default = pcl_ga.load_recipe("default")
    small = default.model_copy(update={"joint": default.joint[::5]})
    monkeypatch.setitem(FAMILIES, "open", FAMILIES["open"].seeded_with(small))
    monkeypatch.setattr("pcl_ga.evolution.open.search.FIRST_OFFER", 6)
    monkeypatch.setattr("pcl_ga.evolution.open.search.LATER_OFFER", 3)
