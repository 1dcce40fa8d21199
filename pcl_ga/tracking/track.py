"""One object, followed from frame to frame."""

import math
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from pcl_ga.core.cloud import Mask
from pcl_ga.core.transforms import Poses, Vectors, inverse, norms
from pcl_ga.detection.hypothesis import PoseHypothesis
from pcl_ga.detection.naming import mask_of
from pcl_ga.detection.results import Detection, Runs
from pcl_ga.detection.turns import SAME_POSE, drawn
from pcl_ga.detection.uncertainty import covariance_of_fit
from pcl_ga.detection.verdict import Verdict
from pcl_ga.pose.alignment import FINE, WIDE, align
from pcl_ga.pose.model import ObjectModel
from pcl_ga.pose.outline import FAR, NEAR, Pass, Sighting, Silhouette, Tolerance, Window, window_of
from pcl_ga.tracking.posed_frame import PosedFrame

LEARNING = 0.15  # the weight of a frame in what is usual for an object
LEAST_SHOWN = 0.15  # of its silhouette
# Of its usual agreement: to try no harder after a jump, or at all; to be seen again, or still.
GOOD, USUAL, RETURNED, CREDIBLE = 0.97, 0.9, 0.85, 0.7
JUMP = 0.006  # metres from its predicted place, past which a near alignment may have stopped short
SEEN_THROUGH = 0.4  # the share of its silhouette that proves it gone
PLAUSIBLE = -1.0  # the detector's log-odds that keep an object whose look has changed
IMPLAUSIBLE = -3.0  # those that speak against a track
SURE = 0.95  # the score from which verifying it again can wait
FIRST_PAUSE, LAST_PAUSE = 6, 150  # frames until it is verified again; each wait is 3 times as long
PROBATION = 20  # frames for which an unsure detection may turn out to be part of something else
STILL = 0.001  # metres a frame
COASTING = 20  # frames for which a hidden object is expected to move on
LEAST_STIFFNESS = 0.009  # under which an object may spin unnoticed
ROUND = 12  # near symmetries, with more of which it may
SMALL = 0.06  # metres across, under which noise lowers the stiffness
REASSESSING = 4  # frames between new covariances


class Estimate(NamedTuple):
    pose: Poses
    """To the camera"""
    information: Vectors
    seen: Sighting

    @property
    def agreement(self) -> float:
        """Of the depth. A finger that touches the object clashes, so that counts less."""
        seen = self.seen
        return (seen.inliers + 0.01) / (seen.inliers + seen.clashing / 2 + seen.violating + 0.02)


class Track:
    """Its `pose` is to the world, when it was last seen."""

    estimate: Estimate
    window: Window
    mask: Mask
    """The pixels of the `window` that showed it"""

    def __init__(
        self, model: ObjectModel, found: Detection, posed: PosedFrame, slack: Tolerance
    ) -> None:
        assert found.transform is not None
        self.model, self.found, self.pose, self._tolerance = model, found, found.transform, slack
        self.age = 0
        """Frames since it was seen"""
        self.is_gone = False
        """Whether a frame has shown its place without it"""
        self._velocity = np.zeros((2, 3))
        """A frame's shift of its centre, and turn about that"""
        pose = posed.from_world @ self.pose
        self._silhouette = Silhouette(model, pose)
        self._start(self._with_new_colors(posed, pose))
        self._place(posed)
        self._pause, self.waited, self._verified = FIRST_PAUSE, 0, self.estimate
        self._was_implausible = False
        self._loose_frames = self._frames = 0
        self._assessed: Detection | None = None

    @property
    def centre(self) -> Vectors:
        return self.model.centres(self.pose)

    @property
    def visible(self) -> float:
        return 1 - self.estimate.seen.occluded - self.estimate.seen.outside

    @property
    def is_still(self) -> bool:
        return bool(norms(self._velocity[0]) < STILL)

    @property
    def is_sure(self) -> bool:
        """A handle alone may match a tool well, so most of it must have been in sight."""
        seen = self._verified.seen
        is_in_sight = seen.occluded + seen.outside < 0.15
        return is_in_sight and min(self.found.score, self.found.confidence) > SURE

    @property
    def is_established(self) -> bool:
        """Until then its pixels stay open to other explanations."""
        return self.is_sure or self._frames > PROBATION

    @property
    def priority(self) -> float:
        """Against another track in the same pixels: sure, well aligned and large."""
        return self.found.confidence + self.estimate.agreement + math.log1p(self.mask.sum()) / 3

    def follow(self, posed: PosedFrame, verdict: Verdict) -> None:
        """Each way of finding it costs more than the one before."""
        self.age, self.waited = self.age + 1, self.waited + 1
        self._frames += 1
        if self.is_gone and self.age > COASTING:
            return
        last, guess = posed.from_world @ self.pose, posed.from_world @ self._expected()
        if self.age > COASTING and self._is_hidden(posed, last):
            return
        self._silhouette = self._silhouette.at(guess)
        estimate = self._aligned(posed, guess, NEAR)
        if self._quality(estimate) < USUAL or self._has_jumped(estimate, guess):
            start = guess if self.age % 3 else last  # it may have stopped, while it was hidden
            estimate = self._better(estimate, self._aligned(posed, start, FAR))
        wide = None
        enough = GOOD if self._has_jumped(estimate, guess) else CREDIBLE
        if self.age == 1 and self._quality(estimate) < enough:
            wide = self._widely_aligned(posed, np.array([guess, last]))
        if wide:
            self._silhouette = self._silhouette.at(wide.pose)
            estimate = self._better(estimate, self._aligned(posed, wide.pose, NEAR))
        if self._quality(estimate) >= (CREDIBLE if self.age == 1 else RETURNED):
            self._learn(estimate)
        elif wide and len(wide.pixels) and verdict.name(wide.cues) > PLAUSIBLE:  # in another light
            self._start(self._with_new_colors(posed, wide.pose))
        else:
            self._is_hidden(posed, last)
            return
        if self._loose_frames and self.found.ambiguous and self.model.symmetry.is_exact:
            # Noise rolls a round shape at random.
            steady = self.model.symmetry.nearest_turn(self.estimate.pose, last)
            self.estimate = self.estimate._replace(pose=steady)
        before, self.pose = self.pose, posed.to_world @ self.estimate.pose
        turn = cv2.Rodrigues(self.pose[:3, :3] @ before[:3, :3].T)[0]
        # A turn that no frame shows must not go on for ever.
        motion = [
            self.model.centres(self.pose - before),
            turn[:, 0] * (0 if self._loose_frames else 0.8),
        ]
        self._velocity += (np.array(motion) / self.age - self._velocity) * self.visible**2 / 2
        if self.age > 2:  # it may have been caught in another pose
            self._pause, self.waited, self._was_implausible = FIRST_PAUSE, 0, False
        self.age, self.is_gone = 0, False
        self._place(posed)

    def end(self) -> None:
        """Only a search can bring it back."""
        self.age, self.is_gone = COASTING + 1, True

    def is_due(self) -> bool:
        """Whether the detector should look again, at its name and which way round it lies. A
        view that has not changed would tell nothing new."""
        if self.waited < self._pause * (5 if self.is_sure else 1) or self.visible < 0.7:
            return False
        before, now = self._verified, self.estimate
        has_moved = self.model.are_apart(now.pose, before.pose)
        return bool(
            has_moved or self._was_implausible or abs(now.seen.inliers - before.seen.inliers) > 0.15
        )

    def postpone(self) -> None:
        self._pause, self.waited, self._verified = (
            min(3 * self._pause, LAST_PAUSE),
            0,
            self.estimate,
        )

    def reverify(self, log_odds: float) -> None:
        """By the detector's verdict. If that is implausible twice running, the track ends."""
        was_implausible, self._was_implausible = self._was_implausible, log_odds < IMPLAUSIBLE
        if self._was_implausible:
            self._pause = FIRST_PAUSE // 3
            if was_implausible:
                self.end()

    def merge(self, other: Track) -> None:
        """In the light of a second detection of the same object in the same place."""
        ours, theirs = self.found, other.found
        turns = np.array([other.pose, *other._alternatives])
        is_apart = self.model.are_apart(turns, self.pose, SAME_POSE)
        confidence = max(ours.confidence, theirs.confidence)
        if is_apart.all() and (ours.ambiguous or theirs.score > min(ours.score, 0.8)):
            # While frames don't hold its turn, one detection is not enough to settle that.
            vars(self).update(vars(other), _loose_frames=self._loose_frames)
            self.found = replace(theirs, id=ours.id, confidence=confidence)
            return
        # A turn that was settled stays so while it is followed.
        is_open = ours.ambiguous or is_apart.all()
        others = np.delete(turns, is_apart.argmin(), 0) if not is_apart.all() else turns
        self.found = replace(
            max(ours, theirs, key=lambda one: one.score),
            id=ours.id,
            confidence=confidence,
            transform=self.pose,
            alternatives=others if is_open else turns[:0],
        )

    def result(self, posed: PosedFrame) -> Detection:
        if self.waited % REASSESSING == 0 or self.found is not self._assessed:
            self._assess(posed)
        seen = self.estimate.seen
        return replace(
            self.found,
            transform=self.pose,
            alternatives=self._alternatives,
            residual=seen.residual,
            share=seen.inliers * self._silhouette.facing,
            visible_share=seen.inliers / max(self.visible, 1e-6),
            visible=self.visible,
            runs=self._runs(posed),
        )

    @property
    def _alternatives(self) -> Poses:
        found = self.found
        assert found.transform is not None
        if not found.ambiguous:
            return found.alternatives
        return self.pose @ inverse(found.transform) @ found.alternatives

    def _assess(self, posed: PosedFrame) -> None:
        """How well the frame holds it."""
        model, (pose, information, seen), others = self.model, self.estimate, self._alternatives
        is_round = len(model.symmetry.near) > ROUND
        is_loose = is_round and _turn_stiffness(information, model.diameter) < LEAST_STIFFNESS
        self._loose_frames = self._loose_frames + 1 if is_loose else 0
        if self._loose_frames > 2 and not len(others):
            others = self.pose @ model.symmetry.near[1:]
        residual = max(seen.residual, self._tolerance["base"] / 10)
        spread = covariance_of_fit(
            model, pose, information, residual, posed.to_world, len(others) > 0
        )
        self.found = replace(
            self.found, transform=self.pose, alternatives=others, covariance=spread
        )
        self._assessed = self.found

    def _is_hidden(self, posed: PosedFrame, pose: Poses) -> bool:
        """Notes too if it has gone from there, or has long been out of the image."""
        there = self._silhouette.observe(posed.frame, self._tolerance, pose, self._colors)
        is_bare = there.inliers + there.clashing > 0.8 and there.contrast < self._contrast / 3
        has_left = there.outside > 0.5 and self.age > COASTING
        self.is_gone |= there.violating > SEEN_THROUGH or is_bare or has_left
        return there.occluded > 1 - LEAST_SHOWN

    def _expected(self) -> Poses:
        shift, turn = self._velocity * self.age * (self.age <= COASTING)
        pose = self.pose.copy()
        pose[:3, :3] = cv2.Rodrigues(turn)[0] @ pose[:3, :3]
        pose[:3, 3] += shift + self.model.centres(self.pose - pose)
        return pose

    def _aligned(self, posed: PosedFrame, guess: Poses, passes: tuple[Pass, ...]) -> Estimate:
        scene = posed.frame, self._tolerance
        pose, information = self._silhouette.fit(*scene, guess, self._colors, passes)
        return Estimate(pose, information, self._silhouette.observe(*scene, pose, self._colors))

    def _with_new_colors(self, posed: PosedFrame, pose: Poses) -> Estimate:
        """With the colours that the frame shows there."""
        self._colors = self._silhouette.observe(posed.frame, self._tolerance, pose).colors
        return self._aligned(posed, pose, NEAR)

    def _start(self, estimate: Estimate) -> None:
        self.estimate, self._agreement, self._contrast = (
            estimate,
            estimate.agreement,
            estimate.seen.contrast,
        )

    def _learn(self, estimate: Estimate) -> None:
        self.estimate = estimate
        self._colors += LEARNING * (estimate.seen.colors - self._colors)
        self._contrast += LEARNING * (estimate.seen.contrast - self._contrast)
        # Slow to settle for less, or it would creep onto whatever takes the object's place.
        change = estimate.agreement - self._agreement
        self._agreement += LEARNING * max(change, change / 10)

    def _quality(self, estimate: Estimate) -> float:
        """Its depth and its colours, over what is usual: the worse of the two."""
        seen = estimate.seen
        # Colours stand in for missing depth, unless that is only an occluder's shadow.
        shown = seen.inliers + seen.missing * (seen.contrast > 0.3 > seen.occluded)
        colors = (seen.contrast + 0.4) / (self._contrast + 0.4)
        return min(estimate.agreement / self._agreement, colors) * (shown > LEAST_SHOWN)

    def _better(self, estimate: Estimate, other: Estimate) -> Estimate:
        return other if self._quality(other) > self._quality(estimate) + 0.02 else estimate

    def _has_jumped(self, estimate: Estimate, guess: Poses) -> bool:
        return bool(norms(self.model.centres(estimate.pose - guess)) > JUMP)

    def _widely_aligned(self, posed: PosedFrame, poses: Poses) -> PoseHypothesis | None:
        """As the detector refines a guess, unless it is just hidden."""
        model, there = self.model, self._silhouette.observe(posed.frame, self._tolerance, poses[0])
        window = window_of(model, posed.frame, poses[1], 0.6)
        if there.occluded + there.outside > 0.6 or (part := posed.part(window)) is None:
            return None
        for schedule in (WIDE, FINE):
            poses, _, scores = align(model, part.image(model.diameter), poses, schedule)
        return drawn(PoseHypothesis(model.name, model=model, pose=poses[scores.argmax()]), part)

    def _place(self, posed: PosedFrame) -> None:
        self.window, self.mask = self._silhouette.mask(
            posed.frame, self._tolerance, self.estimate.pose
        )

    def _runs(self, posed: PosedFrame) -> Runs | None:
        frame, (rows, columns) = posed.frame, self.window
        height, width = frame.camera.shape
        if frame.camera is not frame.cloud.camera:
            down, right = np.nonzero(self.mask)
            return mask_of(frame, (down + rows.start) * width + right + columns.start)
        # From the window alone, which is ten times as quick.
        strip = np.zeros(self.mask.shape[1] * height + 2, bool)
        strip[1:-1].reshape(-1, height)[:, rows] = self.mask.T
        edges = np.flatnonzero(strip[1:] != strip[:-1]) + columns.start * height
        edges = np.concatenate([[0], edges, [height * width]]).astype(np.int32)
        return Runs((height, width), edges[1:] - edges[:-1])


def _turn_stiffness(information: Vectors, diameter: float) -> float:
    """How firmly the frame holds the loosest turn, at the rim, over how firmly it holds a shift."""
    turn, both, shift = information[:3, :3], information[:3, 3:], information[3:, 3:]
    alone = turn - both @ np.linalg.solve(shift + 1e-6 * np.eye(3), both.T)
    radius = max(diameter, SMALL) / 2
    return float(np.linalg.eigvalsh(alone)[0] / (np.trace(shift) + 1e-6) / radius**2)
