from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from pcl_ga.core.cloud import Cloud
from pcl_ga.core.transforms import rotation_degrees, transform_points
from pcl_ga.datasets.simulated import simulate_frame
from pcl_ga.errors import InputError
from pcl_ga.io import read
from pcl_ga.pose.locating import locate
from pcl_ga.simulation import camera, solids

MOTION = np.eye(4)
MOTION[:3] = np.c_[Rotation.from_rotvec([2, -1.5, 0.5]).as_matrix(), [0.3, 0.1, -0.2]]

STEPS = (
    solids.Solid(solids.BOX, (0.07, 0.04, 0.02), (0, 0, 0.02)),
    solids.Solid(solids.BOX, (0.02, 0.03, 0.025), (0.04, 0, 0.06)),
    solids.Solid(solids.ELLIPSOID, (0.025, 0.025, 0.025), (-0.035, 0.01, 0.045)),
)
CAN = (solids.Solid(solids.UPRIGHT_CYLINDER, (0.04, 0.04, 0.06), (0, 0, 0.06)),)
ROD = (solids.Solid(solids.LYING_CYLINDER, (0.025, 0.09, 0.025), (0, 0, 0.025)),)


def blotches(points):
    return np.tile(0.5 + 0.2 * np.sin(130 * points[0] + 60 * points[2]) + 3 * points[1], (3, 1))


def view(parts, turn, seed=0, paint=np.ones_like):
    """A simulated view from a turntable, and the object's pose in it."""
    random = np.random.default_rng(seed)
    pose = camera.looking_down(40, 0.7, 0.04) @ camera.standing(turn)
    thing = solids.Thing("thing", "thing", parts, paint)
    seen = camera.photograph(thing, pose, camera.Light.random(random, 0.1), random)
    return Cloud.from_arrays(camera.back_project(seen.pixels, seen.millimetres), seen.colors), pose


def assert_placed(location, model, truth, degrees=3):
    assert location.found
    assert rotation_degrees(location.transform @ np.linalg.inv(truth)) < degrees
    shifts = transform_points(location.transform, model.points) - transform_points(
        truth, model.points
    )
    assert np.linalg.norm(shifts.mean(axis=0)) < 0.003


@pytest.fixture(scope="module")
def frame():
    return simulate_frame()


@pytest.mark.parametrize("method", ["voting", "pooled", "angles", "relief", "shot"])
def test_finds_a_moved_view_from_another_side_by_shape(method):
    (model, before), (scene, after) = view(STEPS, 20), view(STEPS, 35, seed=1)
    model = model.transformed(MOTION)
    location = locate(model, scene, shape_only=True, method=method)
    assert_placed(location, model, after @ np.linalg.inv(MOTION @ before))
    assert location.residual < 0.002


def test_finds_an_object_on_a_full_table_and_repeats_itself(frame):
    other = simulate_frame(noise_seed=1)
    model = other.cloud.select(other.labels.ravel()[other.cloud.source_index] == 2)
    model = model.transformed(MOTION)
    location = locate(model, frame.cloud)
    assert_placed(location, model, np.linalg.inv(MOTION))
    assert np.array_equal(locate(model, frame.cloud).transform, location.transform)


def test_a_shape_that_is_not_on_the_table_is_absent(frame):
    assert not locate(view(STEPS, 20)[0], frame.cloud).found


def test_a_model_may_have_lost_its_viewpoint_and_its_colour():
    scene, _ = view(STEPS, 20, paint=blotches)
    half_turn = np.diag([-1.0, 1, -1, 1])
    half_turn[2, 3] = 1.4
    points = view(STEPS, 20, seed=1)[0].transformed(half_turn).points
    model = Cloud.from_arrays(points, np.tile([0, 0, 255], (len(points), 1)))
    assert_placed(locate(model, scene), model, half_turn)


def test_colour_tells_how_far_a_can_has_turned():
    (model, before), (scene, after) = view(CAN, 0, 0, blotches), view(CAN, 30, 1, blotches)
    assert_placed(locate(model, scene), model, after @ np.linalg.inv(before))


def test_a_plain_rod_is_not_rolled():
    (model, before), (scene, after) = view(ROD, 10), view(ROD, 40, seed=1)
    assert_placed(locate(model, scene, shape_only=True), model, after @ np.linalg.inv(before), 5)


@pytest.mark.parametrize(
    "points",
    [[[0, 0, 1]], [[0, 0, 1]] * 50, np.linspace((0, 0, 1), (0.5, 0, 1), 500)],
    ids=["a point", "duplicates", "a line"],
)
def test_a_degenerate_scene_holds_nothing(points, capfd):
    assert not locate(view(STEPS, 20)[0], Cloud.from_arrays(points)).found
    assert capfd.readouterr() == ("", "")


def test_bad_requests_are_refused():
    cloud, _ = view(STEPS, 20)
    with pytest.raises(InputError, match="too little surface"):
        locate(cloud.select(np.arange(3)), cloud)
    with pytest.raises(InputError, match="did you mean 'voting'"):
        locate(cloud, cloud, method="votin")
    with pytest.raises(InputError, match="needs colour"):
        locate(replace(cloud, colors=None), cloud, method="texture")


def test_the_painted_milk_carton_is_in_its_scene_only(real_data):
    model = read(real_data / "milk" / "milk.pcd")
    location = locate(model, read(real_data / "milk" / "milk_cartoon_all_small_clorox.pcd"))
    assert location.found and location.residual < 0.002
    assert not locate(model, read(real_data / "mosd" / "test60.pcd"), shape_only=True).found
