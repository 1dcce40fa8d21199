import numpy as np
import pytest
from things import BOX, CAN, EYE, STEPS, is_near, on_table

import pcl_ga
from pcl_ga.api.tracking import Tracker
from pcl_ga.core.transforms import inverse
from pcl_ga.simulation import camera, solids

SCREEN = solids.moved(solids.box((0.12, 0.005, 0.15)), (0, 0, 0.15))


def ids(seen):
    return {one.object: one.id for one in seen}


def test_follows_moving_objects_and_two_copies_keep_their_ids(known, meshes):
    tracker, owners = Tracker(known), {}
    for step in range(10):
        steps = meshes["steps"]
        frame, poses = on_table(
            (steps, 5 * step, -0.2 + 0.008 * step, 0),
            (steps, -4 * step, 0.15, -0.006 * step),
            seed=step,
        )
        seen = tracker.update(frame)
        assert len(seen) == 2
        for one in seen:
            (row,) = (row for row in (0, 1) if is_near(one.transform, poses[row], STEPS.centre))
            assert owners.setdefault(one.id, row) == row


def test_an_object_that_hides_is_not_reported_and_returns_elsewhere_with_its_id(known, meshes):
    tracker, box, ball = Tracker(known), meshes["box"], (meshes["ball"], 0, 0.25, 0.1)
    first = ids(tracker.update(on_table((box, 0, 0, 0), ball)[0]))
    for scene in (on_table((box, 0, 0, 0), ball, (SCREEN, 0, 0, -0.1))[0], on_table(ball)[0]):
        for _ in range(6):
            assert list(ids(tracker.update(scene))) == ["ball"]
    frame, poses = on_table((box, 120, -0.25, 0.05), ball)
    seen = [tracker.update(frame) for _ in range(15)][-1]
    assert ids(seen) == first
    assert is_near(next(one for one in seen if one.object == "box").transform, poses[0], BOX.centre)


def test_a_newcomer_is_noticed_whatever_the_threads(known, meshes):
    before, (after, _) = on_table()[0], on_table((meshes["green can"], 0, 0.1, 0))
    runs = []
    for jobs in (1, 3):
        tracker = Tracker(known, jobs=jobs)
        runs.append([[one.to_dict() for one in tracker.update(f)] for f in [before] + 15 * [after]])
    assert runs[0] == runs[1]
    assert [one["object"] for one in runs[0][-1]] == ["green can"]


@pytest.mark.parametrize("is_told", [True, False])
def test_a_round_object_stands_still_while_the_camera_jumps(known, meshes, is_told):
    tracker, poses = Tracker(known), []
    for step in range(8):
        eye = EYE @ camera.turned(3 * step, 0.03 * step)
        frame, _ = on_table(
            (meshes["red can"], 0, -0.1, 0), (meshes["steps"], 0, -0.1, 0.15), eye=eye
        )
        seen = tracker.update(frame, inverse(eye) if is_told else None)
        assert sorted(one.id for one in seen) == [1, 2]
        (can,) = (one for one in seen if one.ambiguous)
        poses.append(can.transform if is_told else inverse(eye) @ can.transform)
    assert all(is_near(pose, poses[0], CAN.centre, 3 if is_told else 25) for pose in poses)


def test_empty_frames_lose_no_id_and_a_bad_camera_pose_is_refused(known, meshes):
    tracker, (frame, _) = Tracker(known), on_table((meshes["box"], 0, 0, 0))
    first = ids(tracker.update(frame))
    for nothing in (None, np.zeros((48, 64, 3)), [[0, 0, 1]]):
        assert tracker.update(nothing) == []
    assert ids(tracker.update(frame)) == first == {"box": 1}
    with pytest.raises(pcl_ga.InputError, match="camera_pose"):
        tracker.update(frame, np.eye(3))
