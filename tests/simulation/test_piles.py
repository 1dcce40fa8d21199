import json
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree

import pcl_ga
from pcl_ga.core.mesh import merged
from pcl_ga.core.transforms import inverse, transform_points
from pcl_ga.errors import InputError
from pcl_ga.simulation import solids

ARMS = [((0.04, 0.015, 0.004), (0, 0, 0)), ((0.004, 0.015, 0.025), (0.036, 0, 0.029))]
ANGLE = merged([solids.moved(solids.box(half), middle) for half, middle in ARMS], "angle")
COUNT = 40


@pytest.fixture(scope="module")
def pile():
    return pcl_ga.simulate(ANGLE, scenes=1, objects=COUNT, support="bin", stereo=False)[0]


def test_all_copies_lie_in_the_bin_on_each_other_and_none_in_another(pile):
    poses = np.array([pile.camera.pose @ placed.pose for placed in pile.objects])
    bodies = transform_points(poses, ANGLE.surface(0.002).points)
    assert len(bodies) == COUNT
    assert (bodies > pile.box[0] - 0.0015).all() and (bodies < pile.box[1] + 0.0015).all()
    stacked = nested = 0
    for which, (pose, body) in enumerate(zip(poses, bodies, strict=True)):
        others = np.delete(bodies, which, axis=0).reshape(-1, 3)
        x, y, z = (own := transform_points(inverse(pose), others)).T
        for half, middle in ARMS:
            assert (np.array(half) - np.abs(own - middle)).min(axis=1).max() < 0.0015
        nested += ((np.abs(y) < 0.01) & (z > 0.01) & (x < 0.03) & (z < 0.6 * x + 0.02)).any()
        if body[:, 2].min() > 0.002:
            stacked += 1
            assert KDTree(others).query(body, distance_upper_bound=0.003)[0].min() < 0.003
    assert stacked >= 4
    assert nested >= 4, "a part's hollow is not filled by its convex hull"


def test_a_seed_gives_one_pile_with_either_sensor(pile):
    other = pcl_ga.simulate(ANGLE, scenes=1, objects=COUNT, support="bin", stereo=True)[0]
    assert np.array_equal(other.true_labels, pile.true_labels)
    assert not np.array_equal(other.depth, pile.depth)


def test_an_empty_bin_is_saved_with_its_box(tmp_path):
    frames = pcl_ga.simulate(ANGLE, tmp_path, scenes=1, objects=0, support="bin")
    scene = tmp_path / "test/000000"
    assert json.loads((scene / "scene_gt.json").read_text()) == {"0": []}
    saved = json.loads((scene / "scene_camera.json").read_text())["0"]["bin_w"]
    assert saved == pytest.approx(1000 * frames[0].box.ravel())


def test_a_sheet_without_thickness_lies_on_the_floor():
    sheet = replace(solids.box((0.03, 0.02, 0)), name="sheet")
    frame = pcl_ga.simulate(sheet, scenes=1, objects=3, support="bin")[0]
    for placed in frame.objects:
        lowest = transform_points(frame.camera.pose @ placed.pose, sheet.vertices)[:, 2].min()
        assert -0.001 < lowest < 0.02


def test_only_piles_need_the_extra_and_their_size_is_limited(monkeypatch):
    with pytest.raises(InputError, match="between 0 and 200"):
        pcl_ga.simulate(ANGLE, scenes=1, objects=201, support="bin")
    monkeypatch.setitem(sys.modules, "mujoco", None)
    with pytest.raises(InputError, match=r"\[piles\]"):
        pcl_ga.simulate(ANGLE, scenes=1, objects=3, support="bin")
    assert pcl_ga.simulate(ANGLE, scenes=1, support="bin")[0].objects
    assert len(pcl_ga.simulate(ANGLE, scenes=1, objects=3, support="table")[0].objects) == 3
