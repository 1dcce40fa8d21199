"""How far a pose is from the true one, as the BOP benchmark defines it. Lengths are metres."""

from collections.abc import Callable, Sequence

import numpy as np

from pcl_ga.core.camera import Intrinsics
from pcl_ga.core.geometry import KdTree
from pcl_ga.core.mesh import Mesh
from pcl_ga.core.transforms import Poses, Vectors, inverse, norms, transform_points


def add(pose: Poses, truth: Poses, points: Vectors) -> float:
    """ADD: the mean distance of each of the model's points from its true place."""
    return float(norms(transform_points(pose - truth, points)).mean())


def add_s(pose: Poses, truth: Poses, points: Vectors) -> float:
    """ADD-S: the mean distance from each true place to the nearest point, whichever that is."""
    _, squared = KdTree(points).nearest(transform_points(inverse(pose) @ truth, points))
    return float(np.sqrt(squared).mean())


def mssd(pose: Poses, truth: Poses, points: Vectors, symmetries: Poses | None = None) -> float:
    """MSSD: the greatest distance of a point from its true place, under the best symmetry."""
    return _least_maximum(transform_points, pose, truth, points, symmetries)


def mspd(
    pose: Poses, truth: Poses, points: Vectors, lens: Intrinsics, symmetries: Poses | None = None
) -> float:
    """MSPD: the same in the image, in pixels."""

    def projected(poses: Poses, points: Vectors) -> Vectors:
        placed = transform_points(poses, points)
        return placed[..., :2] * (lens.fx, lens.fy) / np.maximum(placed[..., 2:], 1e-9)

    return _least_maximum(projected, pose, truth, points, symmetries)


def _least_maximum(
    place: Callable[[Poses, Vectors], Vectors],
    pose: Poses,
    truth: Poses,
    points: Vectors,
    symmetries: Poses | None,
) -> float:
    """Exact, though it tries few symmetries: the worst point of one bounds all the others."""
    truths = truth[None] if symmetries is None else truth @ symmetries
    placed, bounds = place(pose, points), np.zeros(len(truths))
    while True:
        best = bounds.argmin()
        gaps = norms(place(truths[best], points) - placed)
        worst = gaps.argmax()
        if len(truths) == 1 or not gaps[worst] > bounds[best]:
            return float(gaps[worst])
        bounds = np.maximum(bounds, norms(place(truths, points[[worst]])[:, 0] - placed[worst]))
        bounds[best] = gaps[worst]


class DepthScene:
    """A depth image, in which a reading that is over `hiding_depth` nearer hides a model."""

    def __init__(self, depth: Vectors, intrinsics: Intrinsics, hiding_depth: float) -> None:
        self.intrinsics, self._hiding_depth = intrinsics, hiding_depth
        self._rays = norms(intrinsics.back_project(np.ones(depth.shape)))
        self.distances = np.where(depth > 0, depth * self._rays, np.inf)

    def draw(self, mesh: Mesh, pose: Poses) -> tuple[Vectors, Vectors]:
        """Each pixel's distance from the camera's centre or 0, and whether the mesh is visible."""
        drawn = mesh.depth_image(pose, self.intrinsics, self.distances.shape) * self._rays
        return drawn.ravel(), ((drawn > 0) & (drawn <= self.distances + self._hiding_depth)).ravel()

    def vsd(
        self, mesh: Mesh, poses: Sequence[Poses], truths: Sequence[Poses], tolerances: Vectors
    ) -> Vectors:
        """VSD, as (tolerances, poses, truths): of the pixels that are visible in either pose, the
        share that the other lacks, or has a tolerance or more away."""
        drawings = (self.draw(mesh, truth) for truth in truths)
        seen = [(np.flatnonzero(visible), drawn[visible]) for drawn, visible in drawings]
        errors = np.empty((len(tolerances), len(poses), len(truths)))
        for row, (drawn, visible) in enumerate(self.draw(mesh, pose) for pose in poses):
            for column, (pixels, true) in enumerate(seen):
                gaps = np.abs(drawn[pixels] - true)[drawn[pixels] > 0]
                either = len(pixels) + np.count_nonzero(visible) - visible[pixels].sum()
                errors[:, row, column] = 1 - (gaps < tolerances[:, None]).sum(1) / max(either, 1)
        return errors
