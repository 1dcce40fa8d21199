"""The rigid motion between two frames, from the SIFT keypoints that have a depth in both."""

from typing import NamedTuple

import numpy as np

from pcl_ga.core.cloud import Floats, Indices
from pcl_ga.core.transforms import Poses, Vectors, norms, rigid_transforms, transform_points
from pcl_ga.core.voxels import depth_noise
from pcl_ga.pose.alignment import Schedule, align
from pcl_ga.pose.frame import Frame
from pcl_ga.pose.model import MIN_SURFELS, ObjectModel
from pcl_ga.pose.surfels import POINT, shuffled

MAX_KEYPOINTS, MAX_WIDTH = 1500, 800  # a wider picture is reduced
CONTRAST = 0.005  # an eighth of OpenCV's default, as table tops are faint
RATIO = 0.85  # Lowe's test
DRAWS, MIN_INLIERS = 400, 12
SURROUNDINGS = 0.35  # metres
ON_SCENE = Schedule(6000, 8, 0.025, 0.008, 0.3)


class Keypoints(NamedTuple):
    rows: Indices
    """In the frame's cloud"""
    points: Floats
    noise: Floats
    descriptors: Floats

    @classmethod
    def of(cls, frame: Frame) -> Keypoints:
        import cv2

        rows, descriptors = np.empty(0, int), np.empty((0, 128), np.float32)
        if frame.picture is not None and min(frame.camera.shape) >= 32:
            scale = min(MAX_WIDTH / max(frame.camera.shape), 1)
            grey = cv2.cvtColor(frame.picture, cv2.COLOR_RGB2GRAY)
            grey = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            sift = cv2.SIFT.create(MAX_KEYPOINTS, contrastThreshold=CONTRAST)
            has_depth = cv2.resize((frame.depth > 0).view(np.uint8), grey.shape[::-1])
            found, described = sift.detectAndCompute(grey, has_depth)
            if found:
                pixels = ((np.array([one.pt[::-1] for one in found]) + 0.5) / scale).astype(int)
                flat = np.ravel_multi_index(tuple(pixels.T), frame.camera.shape, mode="clip")
                rows, descriptors = frame.point_of_pixel[flat], described
        points = frame.cloud.points[rows]
        noise = depth_noise(points, frame.cloud.viewpoint)
        return cls(rows, points, noise, descriptors).select(rows >= 0)

    def select(self, which: Vectors) -> Keypoints:
        rows, points, noise, descriptors = self
        return Keypoints(rows[which], points[which], noise[which], descriptors[which])


def motion_between(before: Keypoints, after: Keypoints) -> Poses | None:
    """From one cloud's frame to the next one's, by RANSAC. None if too few keypoints agree."""
    if min(len(before.rows), len(after.rows)) < MIN_INLIERS:
        return None
    ours, theirs = before.descriptors, after.descriptors
    squared = norms(ours)[:, None] ** 2 + norms(theirs) ** 2 - 2 * ours @ theirs.T
    nearest, (best, second) = squared.argmin(axis=1), np.partition(squared, 1, axis=1)[:, :2].T
    is_mutual = squared.argmin(axis=0)[nearest] == np.arange(len(ours))
    matched = np.flatnonzero(is_mutual & (best < RATIO**2 * second))
    if len(matched) < MIN_INLIERS:
        return None
    sources, targets = before.points[matched].astype(float), after.points[nearest[matched]]
    noise = before.noise[matched]

    def weights_of(poses: Poses) -> Vectors:
        residuals = norms(transform_points(poses, sources) - targets) / noise
        return np.maximum(1 - (residuals / 1.5) ** 2, 0) ** 2

    drawn = np.random.default_rng(0).integers(len(matched), size=(DRAWS, 3))
    poses = _kabsch(sources[drawn], targets[drawn], np.ones((DRAWS, 3)))
    motion = poses[weights_of(poses).sum(axis=1).argmax()]
    for _ in range(5):
        if np.count_nonzero(weights := weights_of(motion)) < MIN_INLIERS:
            return None
        motion = _kabsch(sources, targets, weights / noise**2)
    breadth = np.linalg.eigvalsh(np.cov(sources[weights > 0].T))[1] ** 0.5
    return motion if breadth > 2 * np.median(noise) else None  # a line leaves a turn open


def refined(motion: Poses, before: Frame, after: Frame, centre: Vectors) -> Poses:
    """By ICP on the surface around a `centre` in the first cloud. A moving camera's pictures lag
    its depths, so keypoints alone are millimetres off."""
    image = before.image(SURROUNDINGS)
    surfels = image.surfels[image.has_reading]
    middle = transform_points(before.from_cloud, centre[None])
    surfels = surfels[norms(surfels[POINT] - middle) < SURROUNDINGS]
    if len(surfels) < MIN_SURFELS:
        return motion
    around = ObjectModel(shuffled(surfels), image.pixel_size, before.has_color)
    guess = after.from_cloud @ motion @ before.camera.pose
    (pose,) = align(around, after.image(SURROUNDINGS), guess[None], ON_SCENE).poses
    return after.camera.pose @ pose @ before.from_cloud


def _kabsch(sources: Vectors, targets: Vectors, weights: Vectors) -> Poses:
    shares = (weights / weights.sum(axis=-1, keepdims=True))[..., None]
    start, end = ((shares * points).sum(axis=-2, keepdims=True) for points in (sources, targets))
    left, _, right = np.linalg.svd((shares * (targets - end)).swapaxes(-1, -2) @ (sources - start))
    left[..., 2] *= np.linalg.det(left @ right)[..., None]
    return rigid_transforms(start[..., 0, :], end[..., 0, :], left @ right)
