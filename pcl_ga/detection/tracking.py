"""Follows objects from frame to frame, and meanwhile searches for new ones a little at a time."""

from __future__ import annotations

from dataclasses import replace
from itertools import count

import numpy as np

from pcl_ga.core.cloud import Cloud
from pcl_ga.core.transforms import Poses, inverse, norms
from pcl_ga.core.voxels import Mask
from pcl_ga.detection.following import Sighting, camera_motion, follow, recover
from pcl_ga.detection.judging import Judged
from pcl_ga.detection.pieces import Layout, typical_diameter
from pcl_ga.detection.pipeline import find_objects
from pcl_ga.detection.settings import LIGHT_SWEEP, SWEEP, TRACKING
from pcl_ga.detection.steps import Crew, Paced, Steps, finish
from pcl_ga.detection.tracks import Track, Tracked
from pcl_ga.errors import InputError
from pcl_ga.pose.depth_image import DepthImage
from pcl_ga.pose.verification import is_free
from pcl_ga.recognition.gallery import Gallery
from pcl_ga.runtime.workers import Workers
from pcl_ga.scene.segmentation.pipeline import segment
from pcl_ga.scene.segmentation.survey import Survey
from pcl_ga.scene.workspace import Workspace


class Tracks:
    """The state of a tracker. Its poses are in the world's frame."""

    def __init__(self, gallery: Gallery, workspace: Workspace, workers: Workers) -> None:
        self._gallery, self._workspace = gallery, workspace
        self._crew = Crew(workers, TRACKING.batch)
        self._diameter = typical_diameter(gallery)
        self._tracks: list[Track] = []
        self._ids, self._searches = count(1), count()
        self._search: Paced | None = None
        self._last: tuple[DepthImage, Poses] | None = None
        # Now, so that no frame waits for it.
        self._crew.now(
            lambda name: (m := gallery.find_model(name)) and m.pair_table, gallery.objects
        )

    def update(self, frame: Cloud | None, cloud_to_world: Poses) -> list[Tracked]:
        for track in self._tracks:
            track.age += 1
        if frame is None:
            return []
        image = DepthImage.of(frame, self._diameter)
        to_world = cloud_to_world @ image.camera.pose
        taken = np.zeros(len(image.surfels), bool)
        if self._last is None:  # nothing can stall yet, so the first frame is searched in full
            finish(self._searched(image, to_world, taken.copy(), is_first=True))
        drift = self._drift(image, to_world)
        seen, effort = self._follow(image, to_world, drift, taken)
        self._last = image, to_world

        if self._search is None:
            for track, sighting in seen.items():  # a doubtful name is searched for again
                taken[sighting.fit.pixels] = track.is_settled
            self._search = Paced(self._searched(image, to_world, taken))
        if self._search.advance(TRACKING.effort - effort):
            self._search = None
        self._forget()
        sure = [(track, one) for track, one in seen.items() if track.log_odds >= 0]
        for track, _ in sure:
            track.id = track.id or next(self._ids)
        return sorted((track.as_seen(one) for track, one in sure), key=lambda one: one.id)

    def _drift(self, image: DepthImage, to_world: Poses) -> Poses:
        """How the whole scene has moved in the world since the last frame: not at all, if the
        camera stands still or its pose is known."""
        if self._last is None or not self._tracks:
            return np.eye(4)
        before, was_to_world = self._last
        motion = camera_motion(before, image, inverse(to_world) @ was_to_world)
        return to_world @ motion @ inverse(was_to_world)

    def _follow(
        self, image: DepthImage, to_world: Poses, drift: Poses, taken: Mask
    ) -> tuple[dict[Track, Sighting], float]:
        """Each track from its last pose. Of those that are not there, a few look around."""
        to_camera, seen = inverse(to_world), dict[Track, Sighting]()

        def accept(track: Track, sighting: Sighting | None) -> None:
            if sighting and is_free(sighting.fit, taken):
                centre = to_world[:3] @ sighting.fit.pose @ np.append(track.model.centre, 1)
                if self._workspace.holds(centre[None], to_world[:3, 3])[0]:
                    taken[sighting.fit.pixels] = True
                    track.move_to(to_world @ sighting.fit.pose, sighting)
                    seen[track] = sighting

        tracks = sorted(self._tracks, key=lambda track: (not track.id, track.age))
        tracks = [track for track in tracks if track.is_due]
        sightings = self._crew.now(lambda track: follow(track, image, to_camera, drift), tracks)
        for track, sighting in zip(tracks, sightings, strict=True):
            accept(track, sighting)
        lost = [track for track in tracks if track not in seen and track.should_look_around]
        lost = lost[: TRACKING.recoveries]
        known = taken.copy()
        recovered = self._crew.now(lambda one: recover(one, image, to_camera @ drift, known), lost)
        for track, sighting in zip(lost, recovered, strict=True):
            accept(track, sighting)
        return seen, len(tracks) + TRACKING.recovery_effort * len(lost)

    def _searched(
        self, image: DepthImage, to_world: Poses, taken: Mask, is_first: bool = False
    ) -> Steps[None]:
        """Searches one frame, which is some frames old by the end."""
        doubtful = [(t, t.sighting) for t in self._tracks if t.age == 0 and not t.is_settled]
        yield 20
        try:
            coarse = image if is_first else image.coarsened()
            survey = Survey.of(coarse.cloud)
            yield 16
            segments = segment(coarse.cloud, survey=survey)
        except InputError:
            if is_first:  # such as a wrong scale; later on, one odd frame must not end the loop
                raise
            return
        yield 5
        inside = Layout.inside(image, self._workspace, to_world)
        layout = Layout.of(image, segments, inside, coarse.pixel_of_point)
        breadth = SWEEP if is_first else replace(LIGHT_SWEEP, turn=next(self._searches))
        found, rivals = yield from find_objects(self._gallery, layout, taken, self._crew, breadth)
        for track, sighting in doubtful:
            if sighting is not None:
                found = track.weigh(sighting.fit, found, rivals, to_world)
        for one in found:
            self._adopt(one, to_world @ one.fit.pose)

    def _adopt(self, found: Judged, pose: Poses) -> None:
        """An object that returns gets its track back: of several alike, the nearest."""
        model, centre = found.fit.model, np.append(found.fit.model.centre, 1)
        alike = [track for track in self._tracks if track.model is model]
        gaps = {track: float(norms((track.pose - pose) @ centre)) for track in alike}
        if any(gap < model.diameter / 2 and track.age == 0 for track, gap in gaps.items()):
            return  # it was recovered while the search went on
        absent = [track for track in alike if track.age > 0 and not track.is_hint]
        if absent:
            min(absent, key=gaps.__getitem__).hint(pose)
        else:
            self._tracks.append(Track.of(found, pose))

    def _forget(self) -> None:
        kept = sorted((track for track in self._tracks if track.is_alive), key=lambda t: t.age)
        present = sum(track.age == 0 for track in kept)
        self._tracks = kept[: present + TRACKING.absent_tracks]
