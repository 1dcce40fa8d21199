"""Follows objects from frame to frame, and asks the detector again where the scene has changed."""

from dataclasses import dataclass, field, replace
from itertools import count

import numpy as np

from pcl_ga.core.cloud import Cloud, Floats
from pcl_ga.core.transforms import Poses, inverse, norms
from pcl_ga.core.voxels import Mask
from pcl_ga.detection.detector import detect
from pcl_ga.detection.hypothesis import PoseHypothesis
from pcl_ga.detection.naming import mask_of, placed
from pcl_ga.detection.results import Detection
from pcl_ga.detection.selection import MAX_SHARED
from pcl_ga.detection.settings import Settings
from pcl_ga.detection.targets import Targets
from pcl_ga.detection.turns import drawn
from pcl_ga.detection.verdict import chance
from pcl_ga.errors import InputError
from pcl_ga.pose.alignment import WIDE, Schedule, align
from pcl_ga.pose.frame import Frame
from pcl_ga.pose.model import ObjectModel
from pcl_ga.runtime.workers import Workers

FOLLOW = Schedule(250, 7, 0.07, 0.01, 0.3)
KEPT, LOSS = -3.0, 6.0  # the log-odds that keep a track, and the most that they may fall
PATIENCE = 1800  # frames for which an absent object keeps its id: a minute
PAUSE = 10  # frames between searches of a scene that keeps changing
CHANGE = 0.001  # the share of a frame's pixels whose change starts a search


@dataclass(eq=False)
class Track:
    id: int
    model: ObjectModel
    pose: Poses
    """To the world, when it was last seen"""
    result: Detection
    log_odds: float
    """Of its drawing alone, when it was found"""
    age: int = 0
    """Frames since it was seen"""
    motion: Poses = field(default_factory=lambda: np.eye(4))


class Tracks:
    """The state of a tracker. Its poses are in the world's frame."""

    def __init__(self, targets: Targets, settings: Settings, workers: Workers) -> None:
        self._targets, self._settings, self._workers = targets, settings, workers
        self._tracks: list[Track] = []
        self._ids, self._pause = count(1), 0
        self._searched: Floats | None = None

    def update(self, cloud: Cloud | None, cloud_to_world: Poses) -> list[Detection]:
        self._tracks = [track for track in self._tracks if track.age < PATIENCE]
        for track in self._tracks:
            track.age += 1
        if cloud is None:
            return []
        frame = Frame.of(
            cloud if np.allclose(cloud_to_world, np.eye(4)) else cloud.transformed(cloud_to_world)
        )
        explained = np.zeros(frame.camera.shape, bool)
        recent = [track for track in self._tracks if track.age <= PAUSE]
        for track, one in zip(recent, self._workers.each(self._follow, recent, frame), strict=True):
            if one and explained.take(one.pixels).mean() < MAX_SHARED:
                self._move(track, one, frame)
                explained.put(one.pixels, True)
        self._pause -= 1
        is_lost = any(track.age == 1 for track in self._tracks)
        if is_lost or (self._pause <= 0 and self._has_changed(frame, explained)):
            self._pause = PAUSE
            self._search(frame, explained)
        return sorted((t.result for t in self._tracks if t.age == 0), key=lambda one: one.id or 0)

    def _follow(self, track: Track, frame: Frame) -> PoseHypothesis | None:
        model, image = track.model, frame.image(track.model.diameter)
        guesses = frame.from_cloud @ np.array([track.pose, track.motion @ track.pose])
        for schedules in ([FOLLOW], [WIDE, FOLLOW]):
            poses = guesses
            for schedule in schedules:
                poses, _, scores = align(model, image, poses, schedule)
            one = drawn(PoseHypothesis(model.name, model=model, pose=poses[scores.argmax()]), frame)
            log_odds = self._targets.verdict.name(one.cues)
            if len(one.pixels) and log_odds > max(KEPT, min(track.log_odds - LOSS, 0)):
                return replace(one, log_odds=max(log_odds - KEPT, 0))
        return None

    def _move(self, track: Track, one: PoseHypothesis, frame: Frame) -> None:
        result = placed(
            track.result, one, frame, self._targets.verdict, frame.from_cloud @ track.pose
        )
        assert result.transform is not None
        pose, alternatives = result.transform, result.alternatives
        if track.result.ambiguous and not one.turns:
            pose = one.model.symmetry.nearest_turn(pose, track.pose)
            alternatives = pose @ inverse(track.pose) @ track.result.alternatives
        track.motion = pose @ inverse(track.pose) if track.age == 1 else np.eye(4)
        track.pose, track.age, runs = pose, 0, mask_of(frame, one.pixels)
        track.result = replace(result, transform=pose, alternatives=alternatives, runs=runs)

    def _has_changed(self, frame: Frame, explained: Mask) -> bool:
        before, now = self._searched, frame.depth[::4, ::4]
        if before is None or before.shape != now.shape:
            return True
        is_other = (np.abs(now - before) > 0.02 * now) & (now * before > 0) & ~explained[::4, ::4]
        is_other = is_other[1:] & is_other[:-1]
        return bool(np.mean(is_other[:, 1:] & is_other[:, :-1]) > CHANGE)

    def _search(self, frame: Frame, explained: Mask) -> None:
        try:
            search = detect(frame, self._targets, self._settings, self._workers, known=explained)
        except InputError:
            if (
                self._searched is None
            ):  # such as a wrong scale; later, one odd frame must not end it
                raise
            return
        self._searched = np.where(explained, 0, frame.depth)[::4, ::4]
        for one in search.accepted:
            if isinstance(one, PoseHypothesis) and explained.take(one.pixels).mean() < MAX_SHARED:
                self._move(self._track_for(one, frame), one, frame)

    def _track_for(self, one: PoseHypothesis, frame: Frame) -> Track:
        """An object that returns gets its track back: of several alike, the nearest."""
        model, pose = one.model, frame.camera.pose @ one.pose
        if absent := [track for track in self._tracks if track.age and track.model is model]:
            track = min(absent, key=lambda t: float(norms(model.centres(t.pose - pose))))
            track.age = 2
            return track
        surface, number = self._targets.surface(model.name, None), next(self._ids)
        result = Detection(model.name, chance(one.log_odds), True, id=number, model=surface)
        self._tracks.append(Track(number, model, pose, result, one.log_odds, age=2))
        return self._tracks[-1]
