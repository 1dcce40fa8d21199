import json

import numpy as np
import pytest
from things import on_table, standing

import pcl_ga
from pcl_ga._native.pose import match_templates, orient_edges
from pcl_ga.core.mesh import merged
from pcl_ga.datasets.bop import read_bop
from pcl_ga.detection.hypothesis import PoseHypothesis
from pcl_ga.detection.selection import apart
from pcl_ga.scoring.references import Reference
from pcl_ga.simulation import camera, solids

ABOVE = camera.looking_down(80, 0.6, 0)


def hook(thickness):
    """An L with a stub, so that no turn or flip lays it on itself."""
    bars = [
        ((0.05, 0.012), (0, 0)),
        ((0.012, 0.025), (0.038, 0.037)),
        ((0.008, 0.008), (-0.02, 0.02)),
    ]
    boxes = [solids.moved(solids.box((*size, thickness / 2)), (*at, 0)) for size, at in bars]
    return solids.tinted(standing(merged(boxes)), (0.9, 0.7, 0.1))


def placed_rows(part, found, poses, within=0.005):
    """For each detection, the true pose that it has, or None."""
    errors = [[part.mssd(one.transform, pose) for pose in poses] for one in found]
    return [int(np.argmin(row)) if min(row, default=1) < within else None for row in errors]


@pytest.mark.parametrize("least", [0, 150])
def test_templates_sum_as_numpy_does(least):
    rng = np.random.default_rng(0)
    maps, offsets = (
        rng.integers(6, size=2000, dtype=np.uint8),
        rng.integers(900, size=(30, 48), dtype=np.int32),
    )
    sums = maps[offsets[..., None] + np.arange(700)].sum(axis=1)
    expected = np.array([sums.max(axis=0), sums.argmax(axis=0)]) * (sums.max(axis=0) >= least)
    assert expected.any() and np.array_equal(match_templates(maps, offsets, 700, least), expected)
    with pytest.raises(ValueError, match="beyond"):
        match_templates(maps, offsets, 1500, least)


def test_an_edge_answers_in_the_layer_of_its_orientation():
    angles = np.arange(8) * np.pi / 8
    x, y = np.cos(angles), np.sin(angles)
    tensors, weights = np.float32([[x * x], [x * y], [y * y]]), np.ones((1, 8), np.float32)
    layers = orient_edges(tensors, weights, 1, 5)[:, 0]
    assert np.array_equal(layers, [np.roll([5, 2, 0, 0, 0, 0, 0, 2], shift) for shift in range(8)])
    assert not orient_edges(tensors, 0 * weights, 1, 5).any()


def test_a_sheet_that_depth_hardly_shows_is_placed_by_its_outline():
    sheet = hook(0.002)
    scene, poses = on_table((sheet, 20, -0.1, 0), (sheet, 200, 0.1, 0.03), eye=ABOVE)
    found = pcl_ga.locate_all(sheet, scene)
    assert set(placed_rows(Reference.of(sheet, None), found, poses)) == {0, 1}


def test_the_top_part_is_taken_first_and_a_covered_one_last():
    part = hook(0.02)
    raised = solids.moved(part, (0, 0, 0.02))
    scene, poses = on_table(
        (part, 0, -0.1, 0), (raised, 90, -0.135, -0.03), (part, 40, 0.1, 0), eye=ABOVE
    )
    poses[1][:3, 3] += 0.02 * poses[1][:3, 2]
    found = pcl_ga.locate_all(part, scene)
    assert [one.confidence for one in found] == sorted(
        (one.confidence for one in found), reverse=True
    )
    top, free, covered = found = sorted(found, key=lambda one: one.pick_order)
    assert placed_rows(Reference.of(part, None), found, poses) == [1, 2, 0]
    assert [one.covered_by for one in found] == [(), (), (top.label,)]
    assert min(top.visible, free.visible) > 0.97 and 0.7 < covered.visible < 0.92
    assert json.loads(json.dumps(covered.to_dict()))["covered_by"] == [top.label]


@pytest.mark.parametrize(("shift", "kept"), [(0.02, 1), (0.0405, 2)])
def test_parts_may_touch_but_not_fill_the_same_space(shift, kept):
    model = pcl_ga.load_model(solids.box((0.02, 0.03, 0.04)))
    poses = [np.eye(4), camera.turned(0, shift, 0.01)]
    both = [PoseHypothesis("box", model=model, pose=pose) for pose in poses]
    assert apart(both) == both[:kept]


def test_there_is_no_cap_on_copies():
    part, rng = solids.stretched(hook(0.03), 0.45), np.random.default_rng(0)
    places = 0.062 * (np.indices((9, 7)).reshape(2, -1).T - (4, 3))
    scene, poses = on_table(*((part, rng.uniform(0, 360), *at) for at in places), eye=ABOVE)
    found = pcl_ga.locate_all(part, scene)
    assert set(placed_rows(Reference.of(part, None), found, poses)) == set(range(63))
    assert sorted(one.pick_order for one in found) == list(range(1, 64))


def test_a_like_part_among_copies_is_no_copy():
    part, other = hook(0.012), solids.stretched(hook(0.012), (1, 0.6, 1))
    places = [(0, -0.13, -0.07), (70, 0, -0.07), (200, 0.13, -0.07), (130, -0.08, 0.07)]
    scene, poses = on_table(*((part, *at) for at in places), (other, 20, 0.08, 0.07), eye=ABOVE)
    rows = placed_rows(Reference.of(part, None), pcl_ga.locate_all(part, scene), poses[:4])
    assert len(rows) == 4 and set(rows) == {0, 1, 2, 3}


@pytest.mark.parametrize("name", ["bracket", "gear", "tee"])
def test_a_pile_is_placed_and_its_empty_bin_gives_nothing(real_data, name):
    scenes = read_bop(real_data / "bins" / "piles" / name)
    part = Reference.of(scenes.models[1].mesh, scenes.models[1].symmetries)
    model, (pile, empty) = pcl_ga.load_model(part.mesh), scenes.frames[2:]
    found = pcl_ga.locate_all(model, pile.load())
    rows = placed_rows(part, found, [one.pose for one in pile.instances])
    wanted = {row for row, one in enumerate(pile.instances) if one.visible >= 0.7}
    assert len(wanted - set(rows)) <= 1
    for one, row in zip(found, rows, strict=True):
        assert row is None or one.visible == pytest.approx(pile.instances[row].visible, abs=0.15)
        assert row is not None or one.score < 0.9 or one.visible < 0.7
        assert one.pick_order > 1 or pile.instances[row].visible > 0.9
    assert pcl_ga.locate_all(model, empty.load()) == []
