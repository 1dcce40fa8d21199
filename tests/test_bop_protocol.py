"""BOP's measures and rules, against values worked out by hand or by brute force."""

import csv
import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

import pcl_ga
from pcl_ga import InputError, Intrinsics, Mesh
from pcl_ga.datasets.bop import read_bop, stated_symmetries
from pcl_ga.scoring import pose_errors
from pcl_ga.simulation.camera import turned

LENS = Intrinsics(500, 500, 319.5, 239.5)
# At 1 m it covers 80 × 60 pixels, and a pixel is 2 mm. Its diameter is 0.2 m.
PLATE = Mesh(
    np.array([[-0.08, -0.06, 0], [0.08, -0.06, 0], [0.08, 0.06, 0], [-0.08, 0.06, 0]]),
    np.array([[0, 1, 2], [0, 2, 3]]),
)
HALF_TURN = {"symmetries_discrete": [np.diag([-1, -1, 1, 1]).ravel().tolist()]}


def at(x=0.0, y=0.0, z=1.0, degrees=0):
    return turned(degrees, x, y, z)


def test_mssd_and_mspd_equal_a_search_of_every_symmetry_and_point():
    rng = np.random.default_rng(0)
    points = rng.normal(0, 0.04, (300, 3))
    axes = [{"axis": [0, 0, 2], "offset": [10, 0, 0]}, {"axis": [1, 0, 0], "offset": [0, 0, 0]}]
    flip = np.diag([1, -1, -1, 1])
    symmetries = stated_symmetries(
        {"symmetries_continuous": axes, "symmetries_discrete": [flip.ravel().tolist()]}
    )
    images = [
        Rotation.from_rotvec(np.multiply(axis, step * 2 * np.pi / 315)).apply(some - pivot) + pivot
        for axis, pivot in (((0, 0, 1), (0.01, 0, 0)), ((1, 0, 0), (0, 0, 0)))
        for step in range(315)
        for some in (points, points * (1, -1, -1))
    ]
    for _ in range(5):
        pose, truth = poses = np.array([at(*rng.normal((0, 0, 1), 0.03)) for _ in "ab"])
        poses[:, :3, :3] = Rotation.from_quat(rng.normal(size=(2, 4))).as_matrix()
        ours = points @ pose[:3, :3].T + pose[:3, 3]
        theirs = np.array(images) @ truth[:3, :3].T + truth[:3, 3]
        in_space = np.linalg.norm(theirs - ours, axis=2).max(axis=1).min()
        shifts = 500 * (theirs[..., :2] / theirs[..., 2:] - ours[:, :2] / ours[:, 2:])
        in_image = np.linalg.norm(shifts, axis=2).max(axis=1).min()
        assert pose_errors.mssd(pose, truth, points, symmetries) == pytest.approx(in_space)
        assert pose_errors.mspd(pose, truth, points, LENS, symmetries) == pytest.approx(in_image)


@pytest.mark.parametrize(
    ("pose", "left_half", "tolerance", "expected"),
    [
        (at(), 1.0, 0.01, 0),
        (at(0.04), 1.0, 0.01, 1 - 60 / 100),  # 20 of its 80 columns aside
        (at(0.04), 0.0, 0.01, 1 - 60 / 100),  # no reading hides nothing
        (at(0.04), 0.99, 0.01, 1 - 60 / 100),  # nor does one within 15 mm
        (at(0.04), 0.9, 0.01, 1 - 40 / 60),
        (at(-0.04), 0.9, 0.01, 1 - 20 / 40),
        (at(z=1.25), 1.0, 0.3, 1 - 0.8**2),  # behind the readings, but where the truth is visible
        (at(z=1.25), 1.0, 0.2, 1),
        (at(z=0.8), 1.0, 0.3, 1 - 80 * 60 / (100 * 76)),
        (at(2), 1.0, 0.5, 1),
    ],
)
def test_vsd_counts_visible_pixels(pose, left_half, tolerance, expected):
    depth = np.ones((480, 640))
    depth[:, :320] = left_half
    scene = pose_errors.DepthScene(depth, LENS, 0.015)
    error = scene.vsd(PLATE, [pose], [at()], np.array([tolerance])).item()
    assert error == pytest.approx(expected, abs=0.011 if pose[2, 3] == 0.8 else 1e-9)


def test_vsd_measures_along_the_ray():
    """Half a metre aside, 10 mm of depth are over 10.8 mm of distance."""
    scene = pose_errors.DepthScene(np.zeros((480, 640)), LENS, 0.015)
    errors = scene.vsd(PLATE, [at(0.505, z=1.01)], [at(0.5)], np.array([0.0105, 0.012]))
    assert errors[0] == 1 and errors[1] < 0.05


def write_set(root, truths, *, split="test", models="models", info=None, targets=None, width=640):
    """Two equal frames without a hiding reading. `truths` are (model, pose, visible share)."""
    scene, half = root / split / "000003", (width - 1) / 2
    (scene / "depth").mkdir(parents=True)
    for number in (1, 2):
        pcl_ga.write_mesh(root / models / f"obj_{number:06}.ply", PLATE, unit="mm")
        depth = np.full((480, width), 20000, np.uint16)
        Image.fromarray(depth).save(scene / "depth" / f"{number:06}.tif")
    entries = {
        "camera": {"cam_K": [500, 0, half, 0, 500, 239.5, 0, 0, 1], "depth_scale": 0.1},
        "gt": [
            {"obj_id": n, "cam_R_m2c": p[:3, :3].tolist(), "cam_t_m2c": (1000 * p[:3, 3]).tolist()}
            for n, p, _ in truths
        ],
        "gt_info": [{"visib_fract": share} for *_, share in truths],
    }
    for name, entry in entries.items():
        if entry:
            (scene / f"scene_{name}.json").write_text(json.dumps({1: entry, 2: entry}))
    infos = dict.fromkeys((1, 2), {"diameter": 200} | (info or {}))
    (root / models / "models_info.json").write_text(json.dumps(infos))
    if targets:
        listed = [{"scene_id": 3, "im_id": 2, "obj_id": n, "inst_count": k} for n, k in targets]
        (root / "test_targets_bop19.json").write_text(json.dumps(listed))
    return root


@pytest.fixture
def score(monkeypatch):
    """`score`, with a detector that reports these poses of the first model, surest first."""

    def scored(root, *poses, **options):
        found = [
            SimpleNamespace(
                object="obj_000001", found=True, transform=pose, confidence=1 - n / 10, score=1
            )
            for n, pose in enumerate(poses)
        ]
        gallery = SimpleNamespace(objects=["obj_000001"])
        monkeypatch.setattr("pcl_ga.api.scoring.as_gallery", lambda *_: gallery)
        monkeypatch.setattr("pcl_ga.api.scoring.locate_objects", lambda *_, **__: found[::-1])
        return pcl_ga.score("", root, **options).to_dict()

    return scored


def recalls(scores):
    return pytest.approx([scores[f"{key}_recall"] for key in ("vsd", "mssd", "mspd", "average")])


@pytest.mark.parametrize(("width", "by_mspd"), [(640, 70), (1280, 90)])
def test_recalls_are_means_over_bops_thresholds(score, tmp_path, width, by_mspd):
    """32 mm aside: MSSD is 0.16 diameters, MSPD 16 pixels, and VSD 1 − 64 / 96."""
    scores = score(write_set(tmp_path, [(1, at(), 1)], width=width), at(0.032))
    assert recalls(scores) == [40, 70, by_mspd, (110 + by_mspd) / 3]


def test_only_as_many_estimates_count_as_there_are_targets(score, tmp_path):
    root = write_set(tmp_path, [(1, at(-0.3), 1), (1, at(0.3), 1), (1, at(0, 0.3), 0.05)])
    scores = score(root, at(-0.3), at(0, 0.3), at(0.3))
    assert recalls(scores) == [50] * 4
    assert (scores["targets"], scores["recall"], scores["precision"]) == (4, 100, 100)


def test_each_threshold_has_its_own_matching(score, tmp_path):
    """The surer estimate is 0.22 and 0.38 diameters from the two. From 0.25 on it takes the first,
    which leaves nothing for the exact one: 1 of 2 are found at every threshold."""
    root = write_set(tmp_path, [(1, at(), 1), (1, at(0.12), 1)])
    assert score(root, at(0.044), at())["mssd_recall"] == pytest.approx(50)
    assert score(root, at(), at(0.044))["mssd_recall"] == pytest.approx(50 + 50 * 0.3)


@pytest.mark.parametrize(("info", "expected"), [(None, 0), (HALF_TURN, 100)])
def test_only_stated_symmetries_count(score, tmp_path, info, expected):
    scores = score(write_set(tmp_path, [(1, at(), 1)], info=info), at(degrees=180))
    assert recalls(scores) == [100, expected, expected, (100 + 2 * expected) / 3]


def test_listed_targets_are_the_most_visible_instances_in_the_listed_frames(score, tmp_path):
    truths = [(1, at(-0.3), 0.6), (1, at(0.3), 0.9), (2, at(), 1)]
    root = write_set(tmp_path, truths, targets=[(1, 1)])
    with pytest.warns(UserWarning, match="lacks obj_000002"):
        right, wrong = score(root, at(0.3)), score(root / "test", at(-0.3), at(0.3))
    assert (right["frames"], right["targets"]) == (1, 1)
    assert (right["average_recall"], wrong["average_recall"]) == (100, 0)
    assert len(read_bop(write_set(root, truths, split="val") / "val").frames) == 2


def test_a_target_that_the_gallery_lacks_is_missed(score, tmp_path):
    with pytest.warns(UserWarning, match="count such targets as missed"):
        scores = score(write_set(tmp_path, [(1, at(), 1), (2, at(0.3), 1)]), at())
    assert (scores["recall"], scores["average_recall"]) == (100, 50)


def test_a_hidden_test_set_gives_a_results_file(score, tmp_path):
    root = write_set(tmp_path, [], models="models_cad", targets=[(1, 1)])
    with pytest.raises(InputError, match="results="):
        score(root, at())
    scores = score(root, at(0.1), results=tmp_path / "mine_set-test.csv")
    assert scores["average_recall"] is scores["precision"] is None
    (row,) = csv.DictReader((tmp_path / "mine_set-test.csv").read_text().splitlines())
    assert list(row.values())[:6] == ["3", "2", "1", "1", "1 0 0 0 1 0 0 0 1", "100 0 1000"]


def test_cameras_are_never_merged_and_the_resampled_models_are_preferred(tmp_path):
    write_set(tmp_path, [(1, at(), 1)], split="test_kinect", models="models_cad")
    write_set(tmp_path, [(1, at(), 1)], split="test_primesense", models="models_eval")
    with pytest.warns(UserWarning, match="took test_primesense"):
        read = read_bop(tmp_path)
    assert [frame.folder.parent.name for frame in read.frames] == ["test_primesense"] * 2
    assert read.models[1].file.parent.name == "models_eval"
    assert read.frames[0].load().points[0, 2] == 2
    shutil.move(tmp_path / "test_primesense", tmp_path / "test_canon")
    with pytest.raises(InputError, match="test_canon, test_kinect; give the folder of one"):
        read_bop(tmp_path)


def test_what_would_flatter_or_harm_a_score_is_said(tmp_path):
    root = write_set(tmp_path / "itodd", [(1, at(), 1)], info={"name": "plate"}, targets=[(1, 1)])
    listed = json.loads((file := root / "test_targets_bop19.json").read_text())
    file.write_text(json.dumps([*listed, listed[0] | {"scene_id": 4}]))
    with pytest.warns(UserWarning) as said:
        assert read_bop(root).frames[0].hiding_depth == 0.005
    assert "states no symmetries" in str(said[0].message) and "1 of the 2" in str(said[1].message)
    file.write_text('[{"scene_id": 3}]')
    with pytest.raises(InputError, match=r"bop19\.json.*im_id"), pytest.warns(UserWarning):
        read_bop(root)
