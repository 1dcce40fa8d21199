"""Putting objects down so that they stand, lie, touch and stack, and never pass through another."""

from collections.abc import Iterator, Sequence

import numpy as np

from pcl_ga.core.camera import Intrinsics
from pcl_ga.core.cloud import Floats
from pcl_ga.core.mesh import Mesh, looking_at
from pcl_ga.core.transforms import Poses, Vectors, norms, transform_points, unit
from pcl_ga.simulation.camera import turned
from pcl_ga.simulation.conditions import Rng

UPRIGHT_SHARE, STACKED_SHARE, TOUCHING_SHARE = 0.5, 0.2, 0.4
CELLS = 256  # along each side of the height map
CONTACT = 0.004  # metres; a smaller gap bears weight


def resting_pose(mesh: Mesh, rng: Rng) -> Poses:
    """A way for it to rest on z = 0, with its centre of mass over the origin."""
    from scipy.spatial import ConvexHull

    areas = norms(mesh.face_areas).astype(np.float64)
    centre = areas @ mesh.vertices[mesh.faces].mean(axis=1) / areas.sum()
    puffed = (mesh.extremes - centre)[:, None] + 1e-5 * np.eye(3)  # a flat mesh has no hull
    planes = ConvexHull(puffed.reshape(-1, 3), qhull_options="QJ").equations
    downs, heights = planes[:, :3], -planes[:, 3]
    # It can rest on a side if the foot of its centre lies on that side, and so within the hull.
    is_stable = (heights[:, None] * downs @ downs.T <= heights + 1e-4).all(axis=1)
    if rng.random() < UPRIGHT_SHARE:
        likelihoods = -downs[:, 2]
    else:  # as if thrown: it seldom stays on a side that holds its centre high
        likelihoods = downs @ unit(rng.normal(size=3)) - np.log(heights + 1e-4)
    down = downs[is_stable][likelihoods[is_stable].argmax()]
    pose = turned(rng.uniform(0, 360)) @ looking_at(centre, down, 0)
    pose[2, 3] -= transform_points(pose, mesh.vertices)[:, 2].min()
    return pose


class Pile:
    """A height map of all that lies within ±width along x and ±depth along y."""

    def __init__(self, supports: Sequence[Mesh], width: float, depth: float) -> None:
        self.placed: list[tuple[Mesh, Poses]] = []
        self._reach = np.array([width, depth])
        self._cell = 4 * max(width, depth) / CELLS
        tops = [self._heights(mesh, np.eye(4), CELLS // 2, from_above=True) for mesh in supports]
        self._ground = np.fmax.reduce([*tops, np.full_like(tops[0], -9)])
        self._tops = self._ground.copy()

    def put(self, mesh: Mesh, rng: Rng) -> None:
        """On another object, against one, or apart. With no room left, it is left out."""
        pose = resting_pose(mesh, rng)
        half = int(np.abs(transform_points(pose, mesh.extremes)[:, :2]).max() / self._cell) + 2
        under, over = (self._heights(mesh, pose, half, from_above) for from_above in (False, True))
        for place, may_stack in self._places(rng):
            column, row = np.rint(place / self._cell).astype(int) + CELLS // 2
            if min(column, row) < half or max(column, row) + half > CELLS:
                continue
            area = np.s_[row - half : row + half + 1, column - half : column + half + 1]
            needs = np.nan_to_num(self._tops[area] - under, nan=-99)
            height, ground = needs.max(), self._ground[row, column]
            is_stacked = height > ground + 0.001
            if ground > 0.001 or ground < -1 or (is_stacked and not may_stack):
                continue
            if is_stacked and not _surrounds(np.argwhere(needs > height - CONTACT) - half):
                continue
            self._tops[area] = np.fmax(self._tops[area], over + height)
            x, y = (np.array([column, row]) - CELLS // 2) * self._cell
            self.placed.append((mesh, turned(0, x, y, height) @ pose))
            return

    def _places(self, rng: Rng) -> Iterator[tuple[Vectors, bool]]:
        """Places to try, and whether it may rest on something there."""
        middles = [transform_points(pose, mesh.centre[None])[0, :2] for mesh, pose in self.placed]
        way = rng.random()
        if middles and way < STACKED_SHARE:
            for _ in range(20):
                yield rng.choice(middles) + rng.normal(0, 0.015, 2), True
        if middles and way < STACKED_SHARE + TOUCHING_SHARE:
            for turn in rng.uniform(0, 2 * np.pi, 6):  # it backs away until it is free
                place = rng.choice(middles)
                step = self._cell * np.array([np.cos(turn), np.sin(turn)])
                while (np.abs(place := place + step) < self._reach).all():
                    yield place, False
        for attempt in range(200):
            yield rng.uniform(-self._reach, self._reach), attempt > 100

    def _heights(self, mesh: Mesh, pose: Poses, half: int, from_above: bool) -> Floats:
        """Of its top or underside, in the cells within `half` of the origin; NaN beside it."""
        far, sign = 5000 * self._cell, -1 if from_above else 1  # so far that rays are parallel
        camera = turned(0, z=far) @ np.diag([1, 1, sign, 1])
        lens = Intrinsics(5000, 5000, half, half)
        depth = mesh.depth_image(camera @ pose, lens, (2 * half + 1,) * 2)
        return np.where(depth > 0, sign * (depth - far), np.nan)


def _surrounds(contacts: Vectors) -> bool:
    """Whether points on a plane lie on all sides of the origin."""
    turns = np.sort(np.arctan2(*contacts.T))
    return bool(np.diff(turns, append=turns[0] + 2 * np.pi).max() < np.pi)
