"""Follows one object of unknown shape through a recording, and cuts it out of each frame.

The last view is laid on the next frame, and so are the things that stood around it. Each segment
then goes to whichever of the two it lies on, so that a neighbour never joins by touching.
"""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from pcl_ga.core.cloud import Cloud, Floats, Indices, Mask
from pcl_ga.core.geometry import KdTree, voxel_grid
from pcl_ga.core.transforms import Poses, Vectors, inverse, norms, transform_points
from pcl_ga.core.voxels import depth_noise
from pcl_ga.datasets.placement import Placement
from pcl_ga.errors import InputError
from pcl_ga.pose.alignment import FINE, MEASURE, WIDE, Overlap, align
from pcl_ga.pose.frame import Frame
from pcl_ga.pose.likeness import LIKE_COLORS, Appearance
from pcl_ga.pose.model import ObjectModel
from pcl_ga.pose.odometry import Keypoints, motion_between, refined
from pcl_ga.pose.voting import searched_poses
from pcl_ga.scene.extraction import SegmentedFrame
from pcl_ga.scene.pointing import Pointer
from pcl_ga.scene.segmentation.convex_parts import PART_LEAF
from pcl_ga.scene.turntable import Turntable
from pcl_ga.scene.workspace import Workspace

GOOD_SCORE = 0.55  # of `_scores`, from which no search is made
LEAST_SCORE = 0.3  # under which it is lost
MARGIN = 0.15  # by which another pose must fit better, to show that the object has moved
VACATED = 0.3  # of its last view, that the camera looks through when it has gone
GROWTH = 0.4  # diameters from the last view, within which new surface may appear
LEAST_AREA = 0.25  # of the last view's; a smaller view can't be told from another thing
STILL_CAMERA = 0.01  # metres and radians
KEYFRAME_COSINE = 0.97  # a side 14° further round is a new one
PART_SHARE, PART_COLORS = 0.5, 0.5  # a loose part's size over the object's, and its colour likeness


@dataclass(frozen=True, eq=False)
class Observation:
    """All that a frame tells without the others, so that frames can be prepared in parallel."""

    segmented: SegmentedFrame
    frame: Frame
    keypoints: Keypoints
    camera_pose: Poses | None

    @classmethod
    def of(
        cls, cloud: Cloud, workspace: Workspace, camera_pose: Poses | None = None
    ) -> Observation:
        frame = Frame.of(cloud)
        return cls(SegmentedFrame.of(cloud, workspace), frame, Keypoints.of(frame), camera_pose)


@dataclass(frozen=True, eq=False)
class _LastView:
    """The last view, in the frame of its cloud."""

    patch: ObjectModel
    others: Floats
    keypoints: Keypoints
    own_motion: Poses
    """Its last step, apart from the camera's"""
    keyframe: ObjectModel
    """An earlier view, against which a slow motion shows"""
    from_keyframe: Poses


class Follower:
    def __init__(self, pointer: Pointer | None) -> None:
        self._pointer = pointer
        self._view: _LastView | None = None
        self._appearances: list[Appearance] = []
        self._has_turntable = False
        self._error: InputError | None = None
        self._last: Observation | None = None
        self._since, self._is_measured = np.eye(4), False
        """The scene's motion since the last view, and whether every step of it is known"""
        self._run, self._pose = 0, np.eye(4)

    def cut(self, now: Observation) -> tuple[Cloud, Placement]:
        """The object's view in the next frame. Raises `InputError` if that does not show it."""
        self._move_with(now)
        segmented, motion, is_still = now.segmented, None, False
        if (known := self._view) is None:
            own, turntable = self._pointed_at(segmented)
        else:
            own, turntable, motion = self._found(now, known)
            is_still = motion is not None and self._is_still(now, known, motion)
        support = segmented.support(own, turntable)
        own = own if support is None else _with_loose_parts(segmented, own, support)
        pose = self._since @ self._pose if is_still else np.eye(4)
        self._remember(now, own, motion, is_still)
        self._has_turntable |= turntable is not None
        self._run, self._pose = self._run + (not is_still), pose
        return segmented.cloud.select(own), Placement(support, pose, str(self._run))

    def _move_with(self, now: Observation) -> None:
        step, last, self._last = None, self._last, now
        if last is None:
            return
        if last.camera_pose is not None and now.camera_pose is not None:
            step = inverse(now.camera_pose) @ last.camera_pose
        elif (step := motion_between(last.keypoints, now.keypoints)) is not None and self._view:
            step = refined(step, last.frame, now.frame, self._view.patch.centres(self._since))
        self._is_measured &= step is not None
        self._since = self._since if step is None else step @ self._since

    def _pointed_at(self, segmented: SegmentedFrame) -> tuple[Mask, Turntable | None]:
        """A click that has missed holds for later frames only while the camera stays put."""
        has_moved = np.abs(self._since - np.eye(4)).max() > STILL_CAMERA
        if self._error and self._pointer and has_moved:
            raise self._error
        try:
            return segmented.chosen(self._pointer)
        except InputError as error:
            self._error = self._error or InputError(str(error))
            raise

    def _found(
        self, now: Observation, known: _LastView
    ) -> tuple[Mask, Turntable | None, Poses | None]:
        """Its points, its turntable, and its motion if that is known."""
        segmented, turntable = now.segmented, None
        others = transform_points(self._since, known.others)
        size = max(one.diameter for one in self._appearances)  # the last view may be half hidden
        for motion in self._motions(now, known):
            if _lies_on(others, transform_points(motion, known.patch.points), segmented.cloud):
                continue  # a twin
            # A gripper moves with it.
            held = transform_points(motion, known.others)
            own = _claimed(segmented, known.patch, motion, np.concatenate([others, held]), size)
            if self._has_turntable:
                around = np.isin(segmented.objects, segmented.objects[own]) & (
                    segmented.objects > 0
                )
                load, turntable = segmented.off_turntable(around)
                own &= load
            if self._may_be(segmented.cloud.select(own), known):
                return own, turntable, motion
        # It may have been put down in another pose, where it was first pointed out.
        with suppress(InputError):
            own, turntable = segmented.chosen(self._pointer)
            view = segmented.cloud.select(own)
            is_new = not _lies_on(others, view.points, view)
            if is_new and any(map(Appearance.of(view).is_like, reversed(self._appearances))):
                return own, turntable, None
        raise InputError(f"{segmented.cloud.name} does not show the object, or too little of it")

    def _motions(self, now: Observation, known: _LastView) -> list[Poses]:
        """Those that lay the last view on the frame, best first."""
        patch, frame = known.patch, now.frame
        image = frame.image(patch.diameter)
        guesses = [self._since, self._since @ known.own_motion, np.eye(4)]
        if (by_print := motion_between(known.keypoints, now.keypoints)) is not None:
            guesses.append(by_print)
        poses = frame.from_cloud @ np.array(guesses)
        poses = np.concatenate([poses, align(patch, image, poses, WIDE).poses])
        poses = align(patch, image, poses, FINE).poses
        scores = _scores(align(patch, image, poses, MEASURE).overlap)
        if scores.max() < GOOD_SCORE:
            gaps = norms(image.surfels[:, :3] - patch.centres(poses[scores.argmax()]))
            found = searched_poses(patch, image, image.has_reading & (gaps < patch.diameter))
            poses = np.concatenate([poses, found])
            scores = _scores(align(patch, image, poses, MEASURE).overlap)
        # Only a place that is seen to be empty shows that it has gone, and not merely been hidden.
        there = align(patch, image, poses[:1], MEASURE).overlap
        if self._is_measured and there.violating[0] + there.missing[0] < VACATED:
            scores *= norms(patch.centres(poses) - patch.centres(poses[0])) < patch.diameter / 2
        order = np.argsort(-scores - MARGIN * self._is_measured * (np.arange(len(scores)) == 0))[:3]
        return [frame.camera.pose @ poses[row] for row in order if scores[row] > LEAST_SCORE]

    def _may_be(self, view: Cloud, known: _LastView) -> bool:
        if len(view) == 0:
            return False
        spacing = 2 * known.patch.spacing
        area, before = (len(voxel_grid(one.points, spacing)) for one in (view, known.patch))
        seen = Appearance.of(view)._replace(diameter=self._appearances[-1].diameter)
        return area > LEAST_AREA * before and seen.is_like(self._appearances[-1])

    def _is_still(self, now: Observation, known: _LastView, motion: Poses) -> bool:
        if not self._is_measured:
            return False
        key, image = known.keyframe, now.frame.image(known.patch.diameter)
        still, moved = now.frame.from_cloud @ np.array([self._since, motion]) @ known.from_keyframe
        poses = np.concatenate([[still], align(key, image, np.array([moved]), FINE).poses])
        scores = _scores(align(key, image, poses, MEASURE).overlap)
        return bool(scores[0] > scores[1] - MARGIN or not key.are_apart(poses[1], still, 0.05))

    def _remember(self, now: Observation, own: Mask, motion: Poses | None, is_still: bool) -> None:
        segmented, known = now.segmented, self._view
        view = segmented.cloud.select(own)
        patch = keyframe = ObjectModel.from_view(view)
        from_keyframe = own_motion = np.eye(4)
        if known and is_still:
            key, pose = known.keyframe, self._since @ known.from_keyframe
            if pose[:3, :3] @ key.seen_from @ patch.seen_from > KEYFRAME_COSINE:
                keyframe, from_keyframe = key, pose
        elif motion is not None:
            own_motion = motion @ inverse(self._since)
        others = segmented.cloud.points[segmented.is_raised & ~own]
        others = voxel_grid(others, PART_LEAF) if len(others) else others
        keypoints = now.keypoints.select(own[now.keypoints.rows])
        self._view = _LastView(patch, others, keypoints, own_motion, keyframe, from_keyframe)
        self._appearances.append(Appearance.of(view))
        self._last = replace(now, keypoints=now.keypoints.select(~own[now.keypoints.rows]))
        self._since, self._is_measured = np.eye(4), True


def _scores(seen: Overlap) -> Vectors:
    """The share of the surface in sight that agrees, and more by its pattern."""
    share = (seen.inliers * (1 - seen.misfit / 2) - seen.violating) / (1 - seen.occluded / 2)
    return np.nan_to_num(share + np.maximum(share, 0) * seen.pattern / 2)


def _claimed(
    segmented: SegmentedFrame, patch: ObjectModel, motion: Poses, others: Floats, size: float
) -> Mask:
    """The points that lie on the moved patch and not on the others, with the rest of their
    segments, and with the segments of the same object that nothing has shown before."""
    cloud, own = segmented.cloud, np.zeros(len(segmented.cloud), bool)
    rows = np.flatnonzero(segmented.is_raised)
    rows = rows[norms(cloud.points[rows] - patch.centres(motion)) < 1.5 * size]
    if len(rows) == 0:
        return own
    points, segments, objects = (
        cloud.points[rows],
        segmented.segments[rows],
        segmented.objects[rows],
    )
    to_own = _gaps(transform_points(motion, patch.points), points)
    to_others, reach = _gaps(others, points), _reach(points, cloud)
    is_ours = to_own < np.minimum(to_others, reach)
    is_theirs = to_others < np.minimum(to_own, reach)
    ours, theirs, sizes = (_totals(segments, votes) for votes in (is_ours, is_theirs, rows >= 0))
    is_whole = (ours > 0.2 * sizes) & (ours > 4 * theirs) & (objects > 0)
    is_shared = ~is_whole & (ours > 0.05 * is_ours.sum())
    of_our_object = (objects > 0) & (_totals(objects, is_whole) > 0.5 * _totals(objects, rows >= 0))
    is_new = of_our_object & (theirs <= 0.2 * sizes)
    is_near = to_own < np.maximum(GROWTH * size, reach)
    own[rows] = ((is_whole | is_new) & is_near) | (is_shared & is_ours)
    # What comes out from behind a neighbour may reach far, but it has the object's colours.
    if len(far := rows[(is_whole | is_new) & ~is_near & ~is_theirs]) and own.any():
        looks = (Appearance.of(cloud.select(some)) for some in (far, own))
        own[far] = Appearance.color_likeness(*looks) > LIKE_COLORS
    return own


def _with_loose_parts(segmented: SegmentedFrame, own: Mask, support: Vectors) -> Mask:
    """Adds what is small, has its colours, and hangs on it over the table, such as a handle."""
    cloud, view = segmented.cloud, segmented.cloud.select(own)
    appearance = Appearance.of(view)
    rows = np.flatnonzero(segmented.is_raised & ~own)
    rows = rows[norms(cloud.points[rows] - view.centroid) < appearance.diameter]
    if len(rows) == 0:
        return own
    touches = _gaps(view.points, cloud.points[rows]) < 1.5 * _reach(cloud.points[rows], cloud)
    joined = own.copy()
    for label in np.unique(segmented.objects[rows[touches]]):
        is_part = (segmented.objects == label) & segmented.is_raised & ~own
        if label and is_part.sum() < PART_SHARE * len(view):
            part = cloud.select(is_part)
            heights = part.points @ support[:3] + support[3]
            hangs = np.quantile(heights - 1.5 * _reach(part.points, cloud), 0.02) > 0
            if hangs and Appearance.of(part).color_likeness(appearance) > PART_COLORS:
                joined |= is_part
    return joined


def _lies_on(surface: Floats, points: Floats, cloud: Cloud) -> bool:
    return bool(np.mean(_gaps(surface, points) < _reach(points, cloud)) > 0.4)


def _reach(points: Floats, cloud: Cloud) -> Floats:
    """Within which two readings are of the same place."""
    return 1.3 * depth_noise(points, cloud.viewpoint)


def _gaps(surface: Floats, points: Floats) -> Floats:
    if len(surface) == 0:
        return np.full(len(points), np.inf, np.float32)
    return np.sqrt(KdTree(surface).nearest(points)[1][:, 0])


def _totals(labels: Indices, votes: Mask) -> Vectors:
    """For each point, the votes of all that have its label."""
    return np.bincount(labels, votes)[labels]
