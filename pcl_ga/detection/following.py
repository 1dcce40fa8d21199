"""Finds a tracked object again, from where it was."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pcl_ga.core.transforms import Poses, dot, transform_points
from pcl_ga.core.voxels import Mask
from pcl_ga.detection.cues import quick_log_odds
from pcl_ga.detection.settings import NEARBY_SWEEP, TRACKING
from pcl_ga.detection.steps import Crew, finish
from pcl_ga.detection.sweep import sweep
from pcl_ga.detection.tracks import Sighting, Track
from pcl_ga.pose.alignment import align
from pcl_ga.pose.depth_image import DepthImage
from pcl_ga.pose.model import ObjectModel
from pcl_ga.pose.refinement import settle
from pcl_ga.pose.settings import EGOMOTION, FOLLOW, WIDE
from pcl_ga.pose.surfels import POINT
from pcl_ga.pose.verification import Fit, verify
from pcl_ga.pose.voting import Region


def camera_motion(before: DepthImage, image: DepthImage, expected: Poses) -> Poses:
    """From one camera's frame to the next one's, by aligning the whole scene."""
    rows = np.random.default_rng(0).integers(len(before.surfels), size=2 * EGOMOTION.points)
    surfels = before.surfels[rows[before.has_reading[rows]]]
    if len(surfels) < 30:
        return expected
    scene = ObjectModel(surfels, before.pixel_size, before.cloud.colors is not None)
    vars(scene)["diameter"] = TRACKING.scene_size  # which sets the reach and the tolerance
    return align(scene, image, expected[None], EGOMOTION).poses[0]


def follow(track: Track, image: DepthImage, to_camera: Poses, drift: Poses) -> Sighting | None:
    """By ICP, from the last pose and from where its own motion or the scene's would take it."""
    model, last = track.model, to_camera @ track.pose
    start = last if track.hinted is None else to_camera @ track.hinted
    guesses = np.array([start, *(to_camera @ np.array([track.motion, drift]) @ track.pose)])
    for schedules in ([FOLLOW], [WIDE, FOLLOW]):
        poses = guesses
        for schedule in schedules:
            poses, scores, _ = align(model, image, poses, schedule)
        (fit,) = verify(model, image, poses[None, scores.argmax()])
        odds = quick_log_odds(fit)
        if odds > (track.sighting.log_odds - 2 if track.sighting else 0):
            break
    is_continuous = track.age <= 2 and len(schedules) == 1
    if odds < (TRACKING.kept if is_continuous else TRACKING.regained):
        return None
    if track.age > 2 or track.is_hint or (track.sightings + track.id) % TRACKING.resettling == 0:
        return _settled(fit, last)
    if track.is_open and len(model.symmetry.axes):
        fit = replace(fit, pose=model.symmetry.nearest_turn(fit.pose, last))
    return _sighting(fit, odds, track.is_open)


def recover(track: Track, image: DepthImage, to_camera: Poses, taken: Mask) -> Sighting | None:
    """By votes, among the free pixels around where it was."""
    model, last = track.model, to_camera @ track.pose
    start = last if track.hinted is None else to_camera @ track.hinted
    track.hinted = None if track.age > 1 else track.hinted  # a hint gets one or two tries
    pixels = np.flatnonzero(image.has_reading & ~taken)
    offsets = image.surfels[POINT][pixels] - transform_points(start, model.centre[None]).astype("f")
    near = pixels[dot(offsets, offsets) < (model.diameter / 2 + TRACKING.jump) ** 2]
    fits = finish(sweep([model], Region(image, near), Crew(None), NEARBY_SWEEP))
    fit = max(fits, key=quick_log_odds, default=None)
    if fit is None or quick_log_odds(fit) < TRACKING.kept:
        return None
    sighting = _settled(fit, last)
    return sighting if sighting and sighting.log_odds >= TRACKING.regained else None


def _settled(fit: Fit, last: Poses) -> Sighting | None:
    fit = settle(fit, last)
    return _sighting(fit, quick_log_odds(fit), len(fit.alternatives) > 0)


def _sighting(fit: Fit, log_odds: float, is_open: bool) -> Sighting | None:
    is_seen = fit.cues["seen"] >= TRACKING.least_seen and log_odds >= TRACKING.kept
    return Sighting(fit, log_odds, is_open) if is_seen else None
