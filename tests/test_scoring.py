import csv
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

import pcl_ga
from pcl_ga.core.transforms import rigid_transforms, transform_points
from pcl_ga.datasets.bop import read_bop
from pcl_ga.errors import InputError
from pcl_ga.report.scoring import write_scoring_report
from pcl_ga.scoring import pose_errors
from pcl_ga.scoring.protocol import score_frame
from pcl_ga.scoring.references import Reference
from pcl_ga.scoring.scores import Estimate, SceneScores
from pcl_ga.simulation import solids
from pcl_ga.simulation.camera import turned
from pcl_ga.simulation.random_objects import random_object

MESHES = [random_object(number) for number in (0, 2, 7, 14)]
MESHES[0] = replace(MESHES[0], name="<b>carton")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    pcl_ga.simulate(MESHES, made := tmp_path_factory.mktemp("bop"), scenes=2, support="table")
    return made


def scored(folder, estimate):
    """The scores of the first frame, given a function from its true objects to estimates."""
    truth = read_bop(folder)
    frame, models = truth.frames[0], {model.name: model for model in truth.models.values()}
    known = {m: (name, Reference.of(m.mesh, m.symmetries)) for name, m in models.items()}
    exact = [Estimate(one.model.name, one.pose, 0.9) for one in frame.instances]
    return SceneScores((score_frame(frame, estimate(exact), 0.25, known),), models)


def test_the_errors_follow_their_definitions():
    points = np.random.default_rng(0).normal(0, 0.05, (200, 3))
    pose, truth = turned(30, 0.01, 0, 1), turned(-20, 0, 0.02, 1)
    gaps = cdist(transform_points(truth, points), transform_points(pose, points))
    assert pose_errors.add(pose, truth, points) == pytest.approx(gaps.diagonal().mean())
    assert pose_errors.add_s(pose, truth, points) == pytest.approx(gaps.min(axis=1).mean(), 1e-4)
    assert pose_errors.mssd(pose, truth, points) == pytest.approx(gaps.diagonal().max())


def test_a_turn_is_no_error_if_neither_shape_nor_colour_shows_it():
    can = solids.cylinder((0.03, 0.03, 0.05), steps=8)
    labelled = solids.tinted(can, np.outer(can.vertices[:, 0] > 0, (1, 1, 1)))
    assert Reference.of(can, None).mssd(turned(97), np.eye(4)) < 0.002
    assert Reference.of(labelled, None).mssd(turned(97), np.eye(4)) > 0.03
    assert Reference.of(can, None).mssd(turned(97, 0.01), np.eye(4)) == pytest.approx(0.01, 0.2)


def test_simulate_states_the_symmetries_of_shape_and_colour(tmp_path):
    can = solids.moved(solids.cylinder((0.03, 0.03, 0.05), steps=8), (0.1, 0, 0))
    meshes = {
        "can": can,
        "labelled": solids.tinted(can, (can.vertices[:, :3] > (0.1, 0, 0)) * 1.0),
        "box": solids.box((0.02, 0.04, 0.06), steps=4),
        "ball": solids.superquadric((0.04, 0.04, 0.04)),
    }
    pcl_ga.simulate([replace(one, name=name) for name, one in meshes.items()], tmp_path, scenes=1)
    models = {model.name: model for model in read_bop(tmp_path).models.values()}
    assert [len(models[name].symmetries) for name in ("can", "labelled", "box")] == [630, 1, 4]

    def error(name, turn):
        model = models[name]
        centre, rotation = model.mesh.centre, Rotation.from_rotvec(turn).as_matrix()
        pose = rigid_transforms(centre, centre, rotation)
        return pose_errors.mssd(pose, np.eye(4), model.mesh.vertices, model.symmetries)

    assert error("can", np.pi * np.array([0.6, 0.8, 0])) < 0.002
    assert error("box", (0, np.pi, 0)) < 0.002 < 0.02 < error("box", (0, 0, np.pi / 2))
    assert (
        max(error("ball", turn) for turn in np.random.default_rng(0).normal(size=(5, 3))) < 0.0064
    )


def test_true_poses_score_fully(folder):
    scores = scored(folder, lambda exact: exact[::-1])
    assert (scores.recall, scores.precision, scores.average_recall) == (100, 100, 100)
    assert scores.to_dict()["mssd"] < 1e-4
    assert sum(band["objects"] for band in scores.to_dict()["by_visibility"]) == len(
        scores.targets()
    )


def test_each_kind_of_fault_is_counted_and_drawn(folder, tmp_path):
    def spoil(exact):
        shifted = exact[0]._replace(pose=turned(0, 0.06) @ exact[0].pose)
        centre = next(mesh.centre for mesh in MESHES if mesh.name == exact[1].object)
        renamed = Estimate("stranger", exact[1].pose @ turned(0, *centre), 0.9)
        return [shifted, renamed, *exact[3:], exact[3]._replace(confidence=0.1)]

    scores = scored(folder, spoil)
    targets = scores.frames[0].targets
    assert [one.fault for one in targets[:3]] == ["wrong pose", "wrong name", "not found"]
    assert scores.precision == pytest.approx(100 * (len(targets) - 3) / len(targets))
    page = write_scoring_report(scores, "scenes", tmp_path).read_text()
    assert page.count("<img") == 3 + sum(one.visible >= 0.1 for one in targets[:3])
    assert "<b>carton" not in page and "&lt;b&gt;carton" in page


def test_no_estimate_gives_no_precision(folder, tmp_path):
    scores = scored(folder, lambda exact: [])
    assert (scores.recall, scores.precision) == (0, None)
    json.dumps(scores.to_dict(), allow_nan=False)
    assert "not found" in write_scoring_report(scores, "scenes", tmp_path).read_text()


def test_the_results_file_is_in_bops_terms(folder):
    rows = list(csv.DictReader(scored(folder, list).bop_results().splitlines()))
    truths = json.loads((folder / "test/000000/scene_gt.json").read_text())["0"]
    for row, truth in zip(rows, truths, strict=True):
        assert (row["im_id"], int(row["obj_id"]), float(row["time"])) == (
            "0",
            truth["obj_id"],
            0.25,
        )
        np.testing.assert_allclose(np.array(row["R"].split(), float), truth["cam_R_m2c"], atol=1e-6)
        np.testing.assert_allclose(np.array(row["t"].split(), float), truth["cam_t_m2c"], atol=1e-3)


def test_visible_shares_are_worked_out_where_no_file_has_them(folder, tmp_path):
    shutil.copytree(folder, tmp_path / "bare", ignore=shutil.ignore_patterns("*_gt_info.json"))
    stated, derived = (
        [one.visible for one in scored(place, list).frames[0].targets]
        for place in (folder, tmp_path / "bare")
    )
    np.testing.assert_allclose(derived, stated, atol=0.15)


def test_stated_symmetries_are_read_in_millimetres(folder, tmp_path):
    shutil.copytree(folder, tmp_path / "copy")
    infos = json.loads((file := tmp_path / "copy/models/models_info.json").read_text())
    infos["1"]["symmetries_discrete"] = [turned(180, 20).ravel().tolist()]
    infos["2"]["symmetries_discrete"] = []
    infos["2"]["symmetries_continuous"] = [{"axis": [0, 0, 1], "offset": [10, 0, 0]}]
    file.write_text(json.dumps(infos))
    models = read_bop(tmp_path / "copy").models
    for number in (1, 2):
        assert len(models[number].symmetries) > 1
        moved = transform_points(models[number].symmetries, np.array([[0.01, 0, 0.3]]))
        assert np.abs(moved - (0.01, 0, 0.3)).max() < 1e-9


JUNK = st.sampled_from([None, "x", [], {}, [1], -1, 0, 1e400, 10**400, float("nan"), [[1, 2], 3]])


@pytest.mark.filterwarnings("error")
@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.data())
def test_a_damaged_json_file_is_read_or_refused(folder, data):
    file = data.draw(st.sampled_from(sorted(folder.rglob("*.json"))))
    sound = file.read_text()
    holder, key = (document := [json.loads(sound)]), 0
    while isinstance(inner := holder[key], dict | list) and data.draw(st.integers(0, 4)):
        keys = list(inner) if isinstance(inner, dict) else range(len(inner))
        holder, key = inner, data.draw(st.sampled_from(keys))
    holder[key] = data.draw(JUNK)
    file.write_text(json.dumps(document[0]))
    try:
        for frame in read_bop(folder).frames:
            assert all(np.isfinite(one.pose).all() for one in frame.instances)
    except InputError as error:
        assert ".json" in str(error) and "\n" not in str(error)
    finally:
        file.write_text(sound)
