"""The resident mode's request lines."""

import json

import numpy as np
import pytest

import pcl_ga
from pcl_ga.api import serving
from pcl_ga.tracking.tracks import Tracks


@pytest.fixture(scope="module")
def mesh_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "carton.ply"
    pcl_ga.write_mesh(path, pcl_ga.random_object(0))
    return path


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"scene": "a.pcd", "caf\xe9": 1}', "a request's keys are"),
        (b'{"scene": ' + b"[" * 200_000, "no JSON"),
        (b'{"request": ' + b"9" * 5000 + b"}", "no JSON"),
        (b'{"scene": "a.pcd", "depth_range": [0, ' + b"9" * 400 + b"]}", "two numbers"),
    ],
    ids=["Latin-1", "deep", "long number", "vast number"],
)
def test_an_odd_line_gets_its_cause_and_the_next_an_answer(mesh_file, line, cause):
    first, second = map(json.loads, serving.locating(mesh_file, [line, b"absent.pcd"]))
    assert cause in first["error"] and "can't read absent.pcd" in second["error"]


def test_a_viewpoint_in_millimetres_is_converted_once(dataset, tmp_path, monkeypatch):
    clouds = []
    monkeypatch.setattr(Tracks, "update", lambda _, cloud, pose: clouds.append(cloud) or [])
    np.save(path := tmp_path / "frame.npy", 1000 * dataset[0].load().points)
    gallery = pcl_ga.Gallery.build(dataset, "v2a")
    list(serving.tracking(gallery, [bytes(path)], unit="mm", viewpoint=(0, 0, 100)))
    assert clouds[0].viewpoint == pytest.approx([0, 0, 0.1])
