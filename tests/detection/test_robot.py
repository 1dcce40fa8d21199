"""What a robot's programmer relies on: its frame, the JSON, the resident mode and ROS."""

import json
import runpy
import subprocess
import sys
from importlib.resources import files
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import jsonschema
import numpy as np
import pytest
from commands import document, failure, output, start
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import RigidTransform, Rotation
from things import BOX, CAN, EYE, STEPS, is_near, on_table

import pcl_ga
from pcl_ga.core.transforms import inverse, quaternion_of
from pcl_ga.datasets.bop import read_bop
from pcl_ga.simulation.camera import turned

# The table stands off the robot's base, and is tilted, so that no axis is shared by chance.
TABLE = RigidTransform.from_components([0.5, -0.3, 0.2], Rotation.from_rotvec([0.3, -0.2, 0.8]))
TABLE = TABLE.as_matrix()
CAMERA = TABLE @ inverse(EYE)
WANTED, OTHER = (20, 0.1, 0.1), (200, -0.1, -0.08)
TRUTH = TABLE @ turned(*WANTED)
# A long box, which holds the other copy too unless it is turned.
BIN = {"box": [-0.4, -0.1, 0.005, 0.4, 0.1, 0.2], "box_pose": TABLE @ turned(-45, 0.1, 0.1)}
SCHEMA = jsonschema.Draft202012Validator(json.loads((files("pcl_ga") / "schema.json").read_text()))


def seven(pose):
    return [*pose[:3, 3].tolist(), *Rotation.from_matrix(pose[:3, :3]).as_quat().tolist()]


def commas(numbers):
    return ",".join(map(str, np.ravel(numbers)))


@pytest.fixture(scope="module")
def frame(meshes):
    return on_table((meshes["steps"], *WANTED), (meshes["steps"], *OTHER))[0]


@pytest.fixture(scope="module")
def saved(known, meshes, frame, tmp_path_factory):
    folder = tmp_path_factory.mktemp("robot")
    known.save(folder / "gallery.h5")
    pcl_ga.write(folder / "frame.pcd", frame)
    pcl_ga.write_mesh(folder / "steps.ply", meshes["steps"])
    np.savetxt(folder / "hand_eye.txt", CAMERA)
    return folder


ROUTES = {
    "locate": lambda _, mesh, *a, **k: [pcl_ga.locate(mesh, *a, **k)],
    "locate_all": lambda _, mesh, *a, **k: pcl_ga.locate_all(mesh, *a, **k),
    "recognize_scene": lambda known, _, *a, **k: pcl_ga.recognize_scene(known, *a, **k),
    "Tracker": lambda known, _, frame, **k: pcl_ga.Tracker(known, **k).update(frame),
    "track": lambda known, _, frame, **k: next(pcl_ga.track(known, [frame], **k)).objects,
}


@pytest.mark.parametrize("route", ROUTES)
def test_only_the_part_in_a_turned_bin_is_placed_in_the_robots_frame(route, known, meshes, frame):
    (one,) = ROUTES[route](known, meshes["steps"], frame, camera_pose=CAMERA, **BIN)
    assert one.found and one.frame_id == "robot"
    assert is_near(one.transform, TRUTH, STEPS.centre)
    assert [*one.position, *np.abs(one.quaternion)] == pytest.approx(
        [*one.transform[:3, 3], *np.abs(seven(one.transform)[3:])]
    )
    assert 1e-5 < np.sqrt(np.linalg.eigvalsh(one.covariance[:3, :3])).min() < 0.005
    SCHEMA.validate(json.loads(json.dumps(one.to_dict())))


def test_a_camera_pose_moves_results_and_guesses_and_changes_nothing_else(known, meshes, frame):
    plain = pcl_ga.recognize_scene(known, frame)
    moved = pcl_ga.recognize_scene(known, frame, camera_pose=CAMERA)
    assert [one.score for one in moved] == [one.score for one in plain]
    assert moved[0].transform == pytest.approx(CAMERA @ plain[0].transform)
    assert [*moved[0].cloud.centroid, 1] == pytest.approx(CAMERA @ [*plain[0].cloud.centroid, 1])
    for truth in (TRUTH, TABLE @ turned(*OTHER)):
        one = pcl_ga.locate(meshes["steps"], frame, camera_pose=CAMERA, initial_guess=truth)
        assert is_near(one.transform, truth, STEPS.centre)


def test_segments_fits_and_views_keep_to_the_bin_too(frame, tmp_path):
    middle, options = (TRUTH @ [0, 0, 0.04, 1])[:3], {"camera_pose": CAMERA, **BIN}
    (piece,) = pcl_ga.segment(frame, **options).objects().values()
    (fitted,) = pcl_ga.fit_scene(frame, **options)
    (file,) = pcl_ga.extract([frame], "steps", tmp_path, **options)
    view = pcl_ga.read(file)
    solid = pcl_ga.fit(view, camera_pose=CAMERA)
    for place in (piece.centroid, fitted.cloud.centroid, view.transformed(CAMERA).centroid):
        assert np.linalg.norm(place - middle) < 0.03
    assert np.linalg.norm(solid.transform[:3, 3] - middle) < 0.03


def test_each_frame_takes_its_own_pose_and_one_without_says_so(known, meshes):
    eyes = [EYE @ turned(4 * step, 0.02 * step) for step in range(3)]
    frames = [on_table((meshes["steps"], *WANTED), eye=eye)[0] for eye in eyes]
    poses = [TABLE @ inverse(eye) for eye in eyes[:2]]
    *told, untold = pcl_ga.track(known, frames, camera_pose=poses)
    assert all(is_near(result.objects[0].transform, TRUTH, STEPS.centre) for result in told)
    assert untold.objects == [] and "has no pose for" in untold.error
    with pytest.raises(pcl_ga.InputError, match="holds 2 poses; give one"):
        pcl_ga.locate(meshes["steps"], frames[0], camera_pose=poses)


def test_quaternions_are_scipys_also_at_half_turns():
    turns = [*Rotation.random(50, rng=0), *Rotation.from_rotvec(np.pi * np.eye(3))]
    for turn in turns:
        quaternion = quaternion_of(turn.as_matrix())
        assert quaternion[3] >= 0 and abs(quaternion @ turn.as_quat()) == pytest.approx(1)


def square_of(one, truth):
    """Mahalanobis's distance, squared: χ² of 6, whose median is 5.3, and 95% point 12.6."""
    turn = Rotation.from_matrix(one.transform[:3, :3] @ truth[:3, :3].T).as_rotvec()
    error = np.append(one.position - truth[:3, 3], turn)
    return error @ np.linalg.solve(one.covariance, error)


def test_the_covariance_rates_an_error_alike_in_any_frame_of_model_and_scene(meshes):
    mesh, offset = meshes["steps"], turned(30, 0.5, -0.3, 0.4)
    frame, (pose,) = on_table((mesh, *WANTED))
    plain = pcl_ga.locate(mesh, frame)
    moved = pcl_ga.locate(mesh.transformed(offset), frame, camera_pose=CAMERA)
    assert square_of(plain, pose) < 12.6
    for nudge in np.eye(6) * np.repeat([0.02, 0.005], 3):
        motion = RigidTransform.from_exp_coords(nudge).as_matrix()
        expected = square_of(plain, plain.transform @ motion)
        truth = moved.transform @ offset @ motion @ inverse(offset)
        assert 0.6 * expected < square_of(moved, truth) < 1.6 * expected


def test_the_covariance_is_as_large_as_errors_from_published_poses(real_data):
    frames = read_bop(real_data / "linemod").frames
    model = pcl_ga.load_model(frames[0].instances[0].model.mesh)
    squares = [square_of(pcl_ga.locate(model, f.load()), f.instances[0].pose) for f in frames]
    assert 1.5 < np.median(squares) < 12.6


def test_a_cans_turn_about_its_axis_is_stated_as_unknown_and_its_tilt_is_not():
    frame, _ = on_table((CAN, 0, 0, 0), (BOX, 0, 0.2, 0))
    deviations = np.sqrt(pcl_ga.locate(CAN, frame, camera_pose=inverse(EYE)).covariance.diagonal())
    assert deviations[5] > 1 and deviations[:3].max() < 0.005 and deviations[3:5].max() < 0.1


def test_every_verb_prints_the_schemas_detection(saved):
    gallery, scene = saved / "gallery.h5", saved / "frame.pcd"
    where = ["--camera-pose", saved / "hand_eye.txt", "--box", commas(BIN["box"])]
    where += ["--box-pose", commas(seven(BIN["box_pose"]))]
    lone = document("locate", saved / "steps.ply", scene, *where)
    named = document("recognize", gallery, scene, "--scene", *where)
    line = json.loads(output("track", gallery, scene, *where))
    for whole, (one,) in ((lone, [lone]), (named, named), (line, line["objects"])):
        SCHEMA.validate(whole)
        assert (
            one.keys()
            == lone.keys()
            <= SCHEMA.schema["$defs"]["detection"]["properties"].keys()
            | {"version", "units", "frame_id"}
        )
        assert one["position"] == pytest.approx(TRUTH[:3, 3], abs=0.003)
    SCHEMA.validate(pcl_ga.Detection().to_dict())
    assert not SCHEMA.is_valid(lone | {"quaternion": [0, 0, 1]})
    millimetres = commas(np.multiply(seven(CAMERA), [1000] * 3 + [1] * 4))
    assert "millimetres" in failure("locate", gallery, "-", "--camera-pose", millimetres)


@pytest.mark.parametrize(
    ("verb", "model"), [("locate", "gallery.h5"), ("locate", "steps.ply"), ("track", "gallery.h5")]
)
def test_a_resident_answers_each_line_at_once_and_outlives_bad_ones(verb, model, saved):
    process = start(verb, saved / model, "-", stdin=subprocess.PIPE, cwd=saved)

    def ask(request):
        text = json.dumps(request).encode() if isinstance(request, dict) else request
        process.stdin.buffer.write(text + b"\r\n")
        process.stdin.flush()
        SCHEMA.validate(answer := json.loads(process.stdout.readline()))
        return answer

    good = {"scene": "frame.pcd", "request": "pick 7", "camera_pose": seven(CAMERA)}
    for request, cause in [
        (b"", "scene"),
        (b"missing \xff.pcd", "can't read"),
        (b'{"scene": ', "no JSON"),
        ({"scene": 3}, "valid string"),
        (good | {"camra_pose": 1}, "camra_pose"),
        (good | {"camera_pose": np.diag([2, 2, 2, 1]).tolist()}, "rotation"),
    ]:
        answer = ask(request)
        assert cause in answer["error"] and answer["objects"] == []
    assert answer["request"] == "pick 7"
    answer = ask(good)
    assert (answer["frame"], answer["error"], answer["frame_id"]) == (6, None, "robot")
    assert min(np.abs(one["position"] - TRUTH[:3, 3]).max() for one in answer["objects"]) < 0.003
    assert ask(b"frame.pcd")["frame_id"] == "scene"
    assert process.communicate(timeout=60) == ("", "") and process.returncode == 0


def test_the_ros_node_takes_and_gives_real_message_types(known, frame, monkeypatch):
    store, ros = get_typestore(Stores.LATEST), MagicMock(TransformException=LookupError)
    types = SimpleNamespace(**{name.rpartition("/")[2]: kind for name, kind in store.types.items()})
    ros.Node = type(
        "Node",
        (),
        {"__init__": lambda *_: None, "__getattr__": lambda _, name: getattr(ros.node, name)},
    )
    ros.node.declare_parameter = lambda name, value: SimpleNamespace(
        value={"gallery": known}.get(name, value)
    )
    for name in ("rclpy", "rclpy.node", "rclpy.qos", "rclpy.time", "tf2_ros"):
        monkeypatch.setitem(sys.modules, name, ros)
    for name in ("geometry_msgs", "sensor_msgs", "std_msgs"):
        monkeypatch.setitem(sys.modules, name, SimpleNamespace(msg=types))
        monkeypatch.setitem(sys.modules, f"{name}.msg", types)
    runpy.run_path(Path(__file__).parents[2] / "examples/ros2/pose_node.py", run_name="__main__")

    def sent(message):
        name = message.__msgtype__
        return store.deserialize_cdr(store.serialize_cdr(message, name), name)

    header, numbers = types.Header(types.Time(5, 7), "camera"), seven(CAMERA)
    motion = types.Transform(types.Vector3(*numbers[:3]), types.Quaternion(*numbers[3:]))
    camera_pose = sent(types.TransformStamped(header, "camera", motion))
    ros.Buffer().lookup_transform.side_effect = [LookupError("no TF yet"), camera_pose]
    fields = [types.PointField(name, 4 * at, 7, 1) for at, name in enumerate([*"xyz", "rgb"])]
    packed = (frame.colors @ [1 << 16, 1 << 8, 1]).astype(np.uint32).view(np.float32)
    data, count = np.column_stack([frame.points, packed]).view(np.uint8).ravel(), len(frame)
    cloud = sent(types.PointCloud2(header, 1, count, fields, False, 16, 16 * count, data, True))
    for _ in range(2):
        ros.node.create_subscription.call_args.args[2](cloud)

    ros.node.get_logger().warning.assert_called_once()
    frames = [sent(call.args[0]) for call in ros.TransformBroadcaster().sendTransform.mock_calls]
    poses = [sent(call.args[0]) for call in ros.node.create_publisher().publish.mock_calls]
    assert sorted(one.child_frame_id for one in frames) == ["steps_1", "steps_2"]
    tf, stamped = max(
        zip(frames, poses, strict=True), key=lambda two: two[0].transform.translation.y
    )
    assert tf.header == stamped.header == types.Header(header.stamp, "base_link")
    for shift, turn in (
        (tf.transform.translation, tf.transform.rotation),
        (stamped.pose.pose.position, stamped.pose.pose.orientation),
    ):
        rotation = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w])
        pose = RigidTransform.from_components([shift.x, shift.y, shift.z], rotation).as_matrix()
        assert is_near(pose, TRUTH, STEPS.centre)
    variances = stamped.pose.covariance[::7]
    assert 0 < variances[:3].max() < variances[3:].min() < 0.01  # metres first, then radians
