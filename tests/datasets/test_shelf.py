import pickle
import tempfile

import numpy as np
from things import BALL

import pcl_ga
from pcl_ga.datasets import models
from pcl_ga.descriptors import load_recipe
from pcl_ga.runtime.signatures import signature_source

MESHES = [(BALL, "ball", "ball")]


def test_the_views_of_many_meshes_wait_outside_memory_and_are_the_same(monkeypatch):
    held = models.rendered_views(MESHES)[:8]
    monkeypatch.setattr(models, "HELD_MODELS", 0)
    shelved = models.rendered_views(MESHES)[:8]
    assert [(v.name, v.digest()) for v in shelved] == [(v.name, v.digest()) for v in held]
    sent = pickle.loads(pickle.dumps(shelved[5]))
    assert np.array_equal(sent.load().points, held[5].load().points)
    signatures, kept = [], []
    for views in (held, shelved):
        with signature_source(views, {"cache": False}) as source:
            signatures.append(source.signatures(load_recipe("shape")).values)
            kept.append(source.kept_bytes)
    assert np.array_equal(*signatures) and kept[0] > kept[1] == 0


def test_without_a_temporary_folder_they_stay_in_memory(monkeypatch, tmp_path):
    monkeypatch.setattr(models, "HELD_MODELS", 0)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    assert isinstance(models.rendered_views(MESHES)[0].source, pcl_ga.Cloud)
