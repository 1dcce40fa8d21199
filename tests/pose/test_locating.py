import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from things import BALL, BOX, CAN, EYE, ROD, STEPS, blotched, is_near, on_table, view

from pcl_ga.api.detecting import load_model, locate, locate_all
from pcl_ga.core.cloud import Cloud
from pcl_ga.core.transforms import inverse, rotation_degrees
from pcl_ga.errors import InputError
from pcl_ga.io import read
from pcl_ga.simulation import camera, solids

MOTION = np.eye(4)
MOTION[:3] = np.c_[Rotation.from_rotvec([2, -1.5, 0.5]).as_matrix(), [0.3, 0.1, -0.2]]


def assert_placed(location, centre, truth, degrees=3):
    assert location.found
    assert is_near(location.transform, truth, centre, degrees)


@pytest.fixture(scope="module")
def table():
    return on_table((STEPS, 30, -0.14, 0.05), (blotched(BOX), 200, 0.02, 0), (CAN, 0, 0.15, 0))


@pytest.mark.parametrize("method", ["pairs", "voting", "pooled", "angles", "relief", "shot"])
def test_finds_a_moved_view_from_another_side_by_shape(method):
    (model, before), (scene, after) = view(STEPS, 20), view(STEPS, 35, seed=1)
    model = model.transformed(MOTION)
    location = locate(model, scene, shape_only=True, method=method)
    assert_placed(location, model.centroid, after @ inverse(MOTION @ before))
    assert location.residual < 0.003


def test_finds_a_mesh_on_a_full_table_with_any_number_of_threads(table):
    scene, poses = table
    location = locate(STEPS, scene, jobs=1)
    assert_placed(location, STEPS.centre, poses[0])
    assert not location.ambiguous
    assert np.array_equal(locate(STEPS, scene, jobs=3).transform, location.transform)


def test_a_scene_may_be_a_shuffled_list_of_points_in_a_robots_frame(table):
    scene, poses = table
    points = np.random.default_rng(0).permutation(scene.transformed(MOTION).points)
    location = locate(STEPS, Cloud.from_arrays(points, viewpoint=MOTION[:3, 3]))
    assert_placed(location, STEPS.centre, MOTION @ poses[0])


def test_a_closed_cloud_in_millimetres_is_a_whole_model(table):
    scene, poses = table
    points = 1000 * STEPS.surface(0.002).points
    assert_placed(locate(points, scene, model_unit="mm"), STEPS.centre, poses[0])
    with pytest.raises(InputError, match="`model_unit="):
        locate(points, scene)


def test_symmetry_leaves_a_plain_box_open_and_its_print_settles_it(table):
    scene, poses = table
    plain, printed = locate(BOX, scene), locate(blotched(BOX), scene)
    assert plain.found and len(plain.alternatives) == 3
    assert any(is_near(at, poses[1], BOX.centre) for at in [plain.transform, *plain.alternatives])
    assert_placed(printed, BOX.centre, poses[1])


def test_an_open_pose_is_the_one_nearest_to_the_guess(table):
    scene, poses = table
    guess = poses[2] @ camera.turned(77)
    location = locate(CAN, scene, initial_guess=guess @ camera.turned(0, 0.02, 0.01))
    assert_placed(location, CAN.centre, guess)
    assert location.ambiguous


def test_finds_every_copy_and_first_the_one_that_is_guessed():
    scene, poses = on_table(*[(STEPS, 100 * i, 0.17 * i, 0) for i in (-1, 0, 1)])
    model = load_model(STEPS)
    found = locate_all(model, scene)
    assert len(found) == 3
    for truth in poses:
        assert any(is_near(one.transform, truth, STEPS.centre) for one in found)
        guess = truth @ camera.turned(15, 0.02)
        assert_placed(locate(model, scene, initial_guess=guess), STEPS.centre, truth)


def test_an_object_that_is_half_hidden_is_found():
    post = solids.moved(solids.box((0.03, 0.01, 0.09)), (0, 0, 0.09))
    scene, poses = on_table((STEPS, 10, 0, 0), (post, 0, 0, -0.1))
    assert_placed(locate(STEPS, scene), STEPS.centre, poses[0])


@pytest.mark.parametrize("model", [BALL, ROD, solids.box((0.03, 0.02, 0.002)), BOX])
def test_shapes_that_fit_on_part_of_a_larger_one_are_absent(model):
    scene, _ = on_table((solids.moved(solids.box((0.1, 0.08, 0.1)), (0, 0, 0.1)), 30, 0, 0.05))
    assert not locate(model, scene).found
    assert locate_all(model, scene) == []


def test_a_model_may_have_lost_its_viewpoint_and_its_colour():
    scene, _ = view(blotched(STEPS), 20)
    half_turn = np.diag([-1.0, 1, -1, 1])
    half_turn[2, 3] = 1.4
    points = view(STEPS, 20, seed=1)[0].transformed(half_turn).points
    model = Cloud.from_arrays(points, np.tile([0, 0, 255], (len(points), 1)))
    assert_placed(locate(model, scene), model.centroid, half_turn)
    assert np.array_equal(
        locate(load_model(model), scene).transform, locate(model, scene).transform
    )


def test_colour_tells_how_far_a_can_has_turned():
    (model, before), (scene, after) = view(blotched(CAN), 0), view(blotched(CAN), 30, 1)
    assert_placed(locate(model, scene), model.centroid, after @ inverse(before))


def test_a_plain_rod_is_not_rolled():
    (model, before), (scene, after) = view(ROD, 10), view(ROD, 40, seed=1)
    location = locate(model, scene)
    assert location.found and location.ambiguous
    assert rotation_degrees(location.transform @ before @ inverse(after)) < 5


@pytest.mark.parametrize(
    "points",
    [
        [[0, 0, 1]],
        [[0, 0, 1]] * 50,
        [[0, 0, 1], [0, 0, -1], [30, 0, 0.001]],
        np.linspace((0, 0, 1), (0.5, 0, 1), 500),
        np.random.default_rng(0).uniform(-0.3, 0.3, (5000, 3)),
    ],
    ids=["a point", "duplicates", "all round", "a line", "dust"],
)
def test_a_degenerate_scene_holds_nothing(points, capfd):
    assert not locate(STEPS, points).found
    assert not locate(STEPS, points, initial_guess=EYE).found
    assert capfd.readouterr() == ("", "")


def test_bad_requests_are_refused():
    cloud, _ = view(blotched(STEPS), 20)
    with pytest.raises(InputError, match="too little surface"):
        locate(cloud.select(np.arange(3)), cloud)
    with pytest.raises(InputError, match="did you mean 'voting'"):
        locate(cloud, cloud, method="votin")
    with pytest.raises(InputError, match="needs colour"):
        locate(replace(cloud, colors=None), cloud, method="texture")
    with pytest.raises(InputError, match="a rotation and a shift"):
        locate(cloud, cloud, initial_guess=2 * np.eye(4))


def test_the_painted_milk_carton_is_in_its_scene_only(real_data):
    model = read(real_data / "milk" / "milk.pcd")
    location = locate(model, read(real_data / "milk" / "milk_cartoon_all_small_clorox.pcd"))
    assert location.found and location.residual < 0.002
    assert not locate(model, read(real_data / "mosd" / "test60.pcd"), shape_only=True).found


def test_models_in_the_forms_that_tools_write(real_data):
    def files(folder, *names):
        return [real_data / "camera-files" / folder / name for name in names]

    def truth(folder):
        return json.loads(files(folder, "truth.json")[0].read_text())

    at = locate(*files("mixed-units", "model_mm.ply", "scene_m.pcd"), model_unit="mm")
    assert at.found and np.allclose(at.transform, truth("mixed-units")["transform"], atol=0.02)
    for model in ("mesh.ply", "dense_plain.ply", "dense_coloured.ply"):
        at, pose = locate(*files("cad-model", model, "scene.pcd")), truth("cad-model")["transform"]
        assert at.found
        assert any(np.allclose(one, pose, atol=0.02) for one in [at.transform, *at.alternatives])
    assert len(locate_all(*files("three-copies", "model.pcd", "scene.pcd"))) == 3
    for model in ("model.pcd", "small_box.pcd"):
        assert not locate(*files("flat-model", model, "scene.pcd")).found
