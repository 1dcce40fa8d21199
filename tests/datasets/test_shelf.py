import pickle
import tempfile
import tracemalloc

import numpy as np
from things import BALL, CAN

import pcl_ga
from pcl_ga.datasets import models

MESHES = [(BALL, "ball", "ball"), (CAN, "can", "can")]


def test_the_views_of_many_meshes_wait_outside_memory_and_are_the_same(monkeypatch):
    held = models.rendered_views(MESHES)
    monkeypatch.setattr(models, "HELD_MODELS", 1)
    tracemalloc.start()
    shelved = models.rendered_views(MESHES)
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < sum(view.load().points.nbytes for view in held) / 4
    assert [(v.name, v.digest()) for v in shelved] == [(v.name, v.digest()) for v in held]
    sent = pickle.loads(pickle.dumps(shelved[5]))
    assert np.array_equal(sent.load().points, held[5].load().points)
    gallery = pcl_ga.Gallery.build(pcl_ga.Dataset(shelved[::4]), "shape", cache=False)
    assert gallery.recognize(held[4].load()).object == "ball"


def test_without_a_temporary_folder_they_stay_in_memory(monkeypatch, tmp_path):
    monkeypatch.setattr(models, "HELD_MODELS", 0)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    assert isinstance(models.rendered_views(MESHES[:1])[0].source, pcl_ga.Cloud)
