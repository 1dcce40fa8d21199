import json

import cv2
import numpy as np
import pytest
import yaml
from scipy.spatial.transform import RigidTransform, Rotation

from pcl_ga.errors import InputError
from pcl_ga.io.poses import Trajectory

SHIFT, TURN = [0.4, -0.1, 0.9], Rotation.from_rotvec([2.5, 0.3, -0.4])
POSE = RigidTransform.from_components(SHIFT, TURN).as_matrix()
SEVEN = [*SHIFT, *TURN.as_quat().tolist()]
XYZ, XYZW = (dict(zip("xyzw", part, strict=False)) for part in (SEVEN[:3], SEVEN[3:]))
BACK = np.linalg.inv(POSE)
BOP = {"cam_R_w2c": BACK[:3, :3].ravel().tolist(), "cam_t_w2c": (1000 * BACK[:3, 3]).tolist()}


def opencv(path):
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    storage.write("R_cam2base", POSE[:3, :3])
    storage.write("t_cam2base", POSE[:3, 3:])
    storage.release()


def text(content):
    return lambda path: path.write_text(content, newline="")


WRITERS = {
    "matrix.txt": lambda path: np.savetxt(path, POSE, "%.5f", header="camera to base"),
    "three rows.csv": lambda path: np.savetxt(path, POSE[:3], delimiter=",", newline="\r\n"),
    "quoted.csv": text(",".join(f'"{number}"' for number in SEVEN)),
    "named.csv": text("qW,qX,qY,qZ,X,Y,Z\n" + ",".join(map(str, [SEVEN[6], *SEVEN[3:6], *SHIFT]))),
    "printed.txt": text("\ufeff" + str(POSE)),
    "matrix.npy": lambda path: np.save(path, POSE),
    "matrix.json": text(json.dumps(POSE.tolist())),
    "named.json": text(json.dumps({"T_base_camera": POSE.tolist()})),
    "detection.json": text(json.dumps({"position": SHIFT, "quaternion": SEVEN[3:]})),
    "opencv.yaml": opencv,
    "easy_handeye2.calib": text(
        yaml.dump({"parameters": {}, "transform": {"translation": XYZ, "rotation": XYZW}})
    ),
    "easy_handeye.yaml": text(
        yaml.dump({"transformation": XYZ | {f"q{key}": value for key, value in XYZW.items()}})
    ),
    "scene_camera.json": text(json.dumps({"7": BOP})),
}


@pytest.mark.parametrize("name", WRITERS)
def test_files_as_tools_write_them_give_one_pose(name, tmp_path):
    WRITERS[name](tmp_path / name)
    assert Trajectory.of(str(tmp_path / name)).at("rgb/000007.png") == pytest.approx(POSE, abs=1e-4)


@pytest.mark.parametrize("given", [POSE, POSE.ravel(), SEVEN, " ".join(map(str, SEVEN))])
def test_numbers_give_it_too(given):
    assert Trajectory.of(given).at("any") == pytest.approx(POSE)


@pytest.mark.parametrize("count", [2, 3, 4, 7])
def test_several_go_by_order_or_by_time(count, tmp_path):
    rows = np.array([[10 + step, step, *SEVEN[1:]] for step in range(count)])
    np.savetxt(tmp_path / "tum.txt", rows)
    timed, listed = Trajectory.of(tmp_path / "tum.txt"), Trajectory.of(rows[:, 1:])
    assert timed.at("x", 0, 11.005)[0, 3] == timed.at("x", 1)[0, 3] == listed.at("x", 1)[0, 3] == 1
    for lookup in (lambda: timed.at("x", 0, 10.5), lambda: listed.at("x", count)):
        with pytest.raises(InputError, match="no pose for x"):
            lookup()


def test_a_frame_that_is_named_by_its_time_goes_by_that_and_not_by_order():
    timed = Trajectory.of([[10 + step, step, *SEVEN[1:]] for step in range(3)])
    assert timed.at("rgb/12.004.png", 0)[0, 3] == timed.at("rgb/12.004.png")[0, 3] == 2


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ([400, -100, 900, *SEVEN[3:]], "millimetres"),
        (POSE.T, "last row"),
        (POSE * [1, 1, -1, 1], "rotation"),
        (POSE * [1.1, 1.1, 1.1, 1], "rotation"),
        (POSE * np.nan, "rotation"),
        ([*SEVEN[3:], *SHIFT], "length 1"),
        ([*SHIFT, 0, 0, 0], "4 × 4"),
        ("", "4 × 4"),
        (3, "4 × 4"),
        ("0,(0.5),0,0,0,0,1", "4 × 4"),
        ("#REF!,0,0,0,0,0,1\n0,0,0,0,0,0,1", "4 × 4"),
        ({"translation": SHIFT}, "4 × 4"),
        ("missing.yaml", "can't read"),
    ],
)
def test_what_is_no_rigid_motion_in_metres_is_refused(given, cause):
    with pytest.raises(InputError, match=cause):
        Trajectory.of(given)
