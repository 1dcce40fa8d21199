import pytest


@pytest.fixture
def small_background(monkeypatch):
    """Each recipe has its own background, which takes seconds at its full size."""
    monkeypatch.setattr("pcl_ga.recognition.background.OBJECTS", 16)
