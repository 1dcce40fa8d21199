from dataclasses import replace

import numpy as np
import pytest
from things import BOX, CAN, EYE, STEPS, is_near, on_table

import pcl_ga
from pcl_ga.api.tracking import Tracker
from pcl_ga.core.transforms import inverse
from pcl_ga.detection.detector import detect
from pcl_ga.pose.frame import Frame
from pcl_ga.simulation import camera, solids
from pcl_ga.simulation.scenes import video
from pcl_ga.tracking.changes import Changes
from pcl_ga.tracking.posed_frame import PosedFrame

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


def test_one_detection_does_not_settle_a_turn_that_the_frames_do_not_hold(known, meshes):
    frame, trackers = on_table((meshes["red can"], 0, 0, 0))[0], [Tracker(known), Tracker(known)]
    for tracker in 10 * trackers[:1] + trackers[1:]:
        tracker.update(frame)
    (old,), (new,) = (tracker._tracks._tracks for tracker in trackers)
    new.pose = new.pose @ camera.turned(90)
    new.found = replace(new.found, transform=new.pose, alternatives=np.empty((0, 4, 4)))
    old.merge(new)
    assert old.result(PosedFrame(Frame.of(frame), np.eye(4))).ambiguous


def test_empty_frames_lose_no_id_and_a_bad_camera_pose_is_refused(known, meshes):
    tracker, (frame, _) = Tracker(known), on_table((meshes["box"], 0, 0, 0))
    first = ids(tracker.update(frame))
    for nothing in (None, np.zeros((48, 64, 3)), [[0, 0, 1]]):
        assert tracker.update(nothing) == []
    assert ids(tracker.update(frame)) == first == {"box": 1}
    with pytest.raises(pcl_ga.InputError, match="camera_pose"):
        tracker.update(frame, np.eye(3))


def followed(known, frames, **options):
    """For each frame, its objects and whether a search was unfinished."""
    tracker = Tracker(known, **options)
    return [(tracker.update(frame), tracker.searching) for frame in frames]


def test_two_copies_side_by_side_get_a_track_each(known, meshes):
    scenes = [
        on_table((meshes["box"], 90, -0.032 + x, 0), (meshes["box"], 90, 0.032 + x, 0))
        for x in (0, 0.004, 0.008)
    ]
    results = followed(known, [frame for frame, _ in scenes])
    for (seen, _), (_, poses) in zip(results, scenes, strict=True):
        assert [one.id for one in seen] == [1, 2]
        centres = sorted((one.transform @ [*BOX.centre, 1])[0] for one in seen)
        assert centres == pytest.approx([(pose @ [*BOX.centre, 1])[0] for pose in poses], abs=0.003)


def test_a_gripper_that_hides_half_does_not_lose_its_object(known, meshes):
    frames = list(video([meshes["steps"]], 36, seed=1, count=1, speed=3, gripper=True)[15:])
    truths = [frame.objects[0] for frame in frames]
    assert truths[0].visible > 0.9 and 0.35 < truths[-1].visible < 0.65
    for (seen, _), truth in zip(followed(known, [f.cloud for f in frames]), truths, strict=True):
        if truth.visible > 0.35:
            assert [one.id for one in seen] == [1]
            assert is_near(seen[0].transform, truth.pose, STEPS.centre, 6, 0.006)
            assert seen[0].visible == pytest.approx(truth.visible, abs=0.2)


def test_an_object_is_followed_when_its_colours_change(known, meshes):
    repainted = solids.tinted(STEPS, (0.3, 0.5, 0.7))
    scenes = [
        on_table((repainted if step > 1 else meshes["steps"], 3 * step, 0.004 * step, 0))
        for step in range(6)
    ]
    for (seen, _), (_, poses) in zip(followed(known, [s[0] for s in scenes]), scenes, strict=True):
        assert ids(seen) == {"steps": 1} and is_near(seen[0].transform, poses[0], STEPS.centre)


def test_a_copy_does_not_take_the_id_of_one_that_is_hidden(known, meshes):
    can, screen = meshes["red can"], (SCREEN, 0, -0.2, -0.1)
    hidden, copy = (can, 0, -0.22, 0), (can, 0, 0.3, 0.05)
    scenes = [(hidden,), (hidden, screen), (hidden, screen, copy), (hidden, copy)]
    frames = [on_table(*scene)[0] for scene in scenes]
    results = followed(known, [frames[0], *2 * [frames[1]], *6 * [frames[2]], frames[3]])
    assert [[one.id for one in results[row][0]] for row in (2, 8, 9)] == [[], [2], [1, 2]]
    assert results[9][0][0].position[0] < 0 < results[9][0][1].position[0]


def test_a_still_scene_is_searched_once_and_a_newcomer_within_five_frames(known, meshes):
    box, can = (meshes["box"], 0, -0.15, 0), (meshes["green can"], 0, 0.1, 0)
    frames = [on_table(box, seed=seed)[0] for seed in range(4)] + 6 * [on_table(box, can)[0]]
    results = followed(known, frames)
    assert [is_searching for _, is_searching in results[:5]] == [False] * 4 + [True]
    assert ids(results[8][0]) == {"box": 1, "green can": 2}
    assert not results[9][1]


def test_the_next_bin_is_searched_in_full_at_once(known, meshes):
    first = on_table((meshes["box"], 0, -0.15, 0))[0]
    others = (meshes["steps"], 30, -0.1, 0), (meshes["red can"], 0, 0.15, 0.05)
    second = on_table(*others, eye=EYE @ camera.turned(0, 0, 0, 0.06))[0]
    seen, is_searching = followed(known, [first, first, second])[-1]
    assert sorted(ids(seen)) == ["red can", "steps"] and not is_searching


@pytest.mark.parametrize("is_told", [True, False])
def test_a_camera_that_tells_its_approach_sees_no_change(meshes, is_told):
    eyes = EYE, camera.turned(0, 0, 0, -0.05) @ EYE
    first, second = (
        PosedFrame(
            Frame.of(on_table((meshes["steps"], 0, 0, 0), eye=eye)[0]),
            inverse(eye if is_told else EYE),
        )
        for eye in eyes
    )
    changes = Changes(first)
    changes.compare(second, [])
    assert changes.share < 0.01 if is_told else changes.share > 0.5


def test_what_a_camera_pans_to_is_searched_when_it_stops(known, meshes):
    tracker = Tracker(known)
    for x in (0.12, 0.08, 0.04, 0, -0.04, -0.04):
        eye = camera.turned(0, x) @ EYE
        seen = tracker.update(on_table((meshes["red can"], 0, 0.36, 0), eye=eye)[0], inverse(eye))
    assert ids(seen) == {"red can": 1} and not tracker.searching


def test_a_newcomer_outside_the_workspace_is_left_out(known, meshes):
    cans = (meshes["green can"], 0, 0.15, 0), (meshes["red can"], 0, -0.15, 0)
    frames = [on_table()[0], *9 * [on_table(*cans)[0]]]
    assert list(ids(followed(known, frames, box=[0, -1, 0, 1, 1, 2])[-1][0])) == ["green can"]


def test_points_without_a_camera_are_followed_and_masked(known, meshes):
    scenes = [on_table((meshes["steps"], 4 * step, 0.006 * step, 0)) for step in range(3)]
    clouds = [pcl_ga.Cloud.from_arrays(frame.points, frame.colors) for frame, _ in scenes]
    ((seen,), _), pose = followed(known, clouds)[-1], scenes[-1][1][0]
    assert seen.id == 1 and is_near(seen.transform, pose, STEPS.centre)
    heights = clouds[-1].transformed(inverse(EYE)).points[:, 2]
    assert seen.mask[heights > 0.01].mean() > 0.9 and seen.mask[heights < 0.003].mean() < 0.01


def test_a_track_s_mask_covers_its_pixels_at_the_image_s_border(known, meshes):
    scenes = [on_table((meshes["box"], 0, x, 0)) for x in np.arange(0.3, 0.385, 0.012)]
    (seen,), _ = followed(known, [frame for frame, _ in scenes])[-1]
    truth = meshes["box"].depth_image(scenes[-1][1][0], camera.KINECT, camera.VGA) > 0
    assert truth[:, -1].any() and (seen.mask & truth).sum() > 0.9 * (seen.mask | truth).sum()


def test_a_still_object_that_the_first_search_just_misses_is_found(known, meshes, monkeypatch):
    def doubting(*arguments, **options):
        search = detect(*arguments, **options)
        doubted = [replace(one, log_odds=-1) for one in search.accepted]
        return search._replace(hypotheses=doubted, accepted=[])

    monkeypatch.setattr("pcl_ga.tracking.tracks.detect", doubting)
    frame, _ = on_table((meshes["green can"], 0, 0.1, 0))
    results = followed(known, 6 * [frame])
    assert results[0] == ([], True) and ids(results[-1][0]) == {"green can": 1}
