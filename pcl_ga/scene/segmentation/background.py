"""Which segments are the supporting surface, walls, furniture or specks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcl_ga.core.cloud import Doubles, Floats, Indices, Mask
from pcl_ga.core.planes import MIN_PLANE_COSINE, OUTLINE_MARGIN, Plane
from pcl_ga.core.voxels import Voxels
from pcl_ga.scene.workspace import EVERYWHERE, Workspace

STRIDE = 3  # every third voxel tells enough
MAX_LENGTH = 0.6  # metres; in a scene with planes, a longer segment is furniture
WALL_LENGTH = 0.25  # metres along the support, from which a segment at its edge may be a wall
WALL_SPAN = 0.75  # the share of the support's width that such a wall runs along
WALL_MARGIN = 0.025  # metres within the support's outline that count as its edge
BOARD = 0.03  # metres behind and beyond a plane that its own board may take up
STANDING_LEVEL = 3  # what comes as low stands on the plane; its very foot is taken for the plane
MAX_DROP = 0.45  # metres under the main support, to which other shelves count; the floor is lower
MAX_OBJECTS = 200  # the largest are kept. Only noise has more, and each costs its caller time


def find_background(
    voxels: Voxels,
    labels: Indices,
    count: int,
    planes: Sequence[Plane],
    viewpoint: Floats,
    workspace: Workspace = EVERYWHERE,
) -> tuple[Mask, Plane | None]:
    """For each label below `count`, whether it is no object; and the plane that bears most."""
    sizes = np.bincount(labels, minlength=count)
    background = sizes < voxels.least_part
    rows = np.flatnonzero(~background[labels])
    rows = rows[np.argsort(labels[rows], kind="stable")[::STRIDE]]
    voxels, segments = voxels.select(rows), _Segments(labels[rows], count)
    background |= segments.mean(workspace.holds(voxels.points, viewpoint)) < 0.5

    support = None
    if planes:
        layouts = [_Layout(plane, voxels, segments) for plane in planes]
        background |= segments.lengths(voxels.points) > MAX_LENGTH
        for layout in layouts:
            background |= layout.is_part
        # The root keeps one large thing from outweighing many.
        main = max(layouts, key=lambda layout: layout.standing @ (np.sqrt(sizes) * ~background))
        support, is_borne = main.plane, segments.mean(main.levels < 1) <= 0.5
        for layout in layouts:
            if _is_level_with(layout.plane, support):
                is_borne |= layout.over > 0.9
                background |= layout.is_wall()
        background |= ~is_borne
    ranked = np.argsort(np.where(background, 0, -sizes), kind="stable")
    background[ranked[MAX_OBJECTS:]] = True
    return background, support


def support_label(plane: Plane | None, voxels: Voxels, labels: Indices) -> int | None:
    return None if plane is None else int(np.bincount(labels, plane.is_near(voxels, 1)).argmax())


class _Segments:
    """Sums up values of voxels by their labels, which are below `count`."""

    def __init__(self, labels: Indices, count: int) -> None:
        self._labels, self._sizes = labels, np.maximum(np.bincount(labels, minlength=count), 1)

    def mean(self, values: NDArray[Any]) -> Doubles:
        return np.bincount(self._labels, values, len(self._sizes)) / self._sizes

    def lengths(self, points: Floats) -> Doubles:
        """Those of even bars with the same spread, so that a stray tail adds little."""
        offsets = [along - self.mean(along)[self._labels] for along in points.T]
        spreads = np.array([[self.mean(a * b) for a in offsets] for b in offsets]).T
        return np.sqrt(12 * np.abs(np.linalg.eigvalsh(spreads)[:, -1]))


class _Layout:
    """How each segment lies to one plane."""

    def __init__(self, plane: Plane, voxels: Voxels, segments: _Segments) -> None:
        assert plane.outline is not None
        self.plane, self._segments, self._outline = plane, segments, plane.outline
        self._footprints = plane.footprints(voxels.points)
        self._margins = margins = plane.outline.margins(self._footprints)
        heights, within = plane.heights(voxels.points), margins > -OUTLINE_MARGIN
        self.levels = levels = heights / (plane.roughness * voxels.noise)

        in_board = (heights > -BOARD) & (levels < 1) & (margins > -2 * BOARD)
        self.is_part = segments.mean(within & (np.abs(levels) < 1)) > 0.5
        self.is_part |= segments.mean(in_board) > 0.7
        self.over = segments.mean(within & (levels > 0))
        touches = segments.mean(within & (np.abs(levels) < STANDING_LEVEL)) > 0
        self.standing = self.over * touches * (segments.mean(levels > 0) > 0.9)

    def is_wall(self) -> Mask:
        """Whether it runs along the plane's edge, as a bin's wall or a table's rim does."""
        needed = max(WALL_LENGTH, WALL_SPAN * self._outline.widths.min())
        at_edge = self._segments.mean(self._margins < WALL_MARGIN) > 0.7
        return at_edge & (self._segments.lengths(self._footprints) > needed)


def _is_level_with(plane: Plane, support: Plane) -> bool:
    """Whether it is the support, or a shelf or second table beside it."""
    drop = (support.origin - plane.origin) @ support.normal
    return bool(plane.normal @ support.normal > MIN_PLANE_COSINE and drop < MAX_DROP)
