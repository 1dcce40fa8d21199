"""Which segments are the supporting surface, walls, furniture or crumbs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcl_ga.core.cloud import Floats, Indices
from pcl_ga.core.planes import PLANES, Plane
from pcl_ga.core.voxels import Mask, Voxels
from pcl_ga.scene.settings import BACKGROUND
from pcl_ga.scene.workspace import EVERYWHERE, Workspace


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
    rows = rows[np.argsort(labels[rows], kind="stable")[:: BACKGROUND.stride]]
    voxels, segments = voxels.select(rows), _Segments(labels[rows], count)
    background |= segments.mean(workspace.holds(voxels.points, viewpoint)) < 0.5

    support = None
    if planes:
        layouts = [_Layout(plane, voxels, segments) for plane in planes]
        background |= segments.lengths(voxels.points) > BACKGROUND.max_length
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
    background[ranked[BACKGROUND.max_objects :]] = True
    return background, support


def support_label(plane: Plane | None, voxels: Voxels, labels: Indices) -> int | None:
    return None if plane is None else int(np.bincount(labels, plane.is_near(voxels, 1)).argmax())


class _Segments:
    """Sums up values of voxels by their labels, which are below `count`."""

    def __init__(self, labels: Indices, count: int) -> None:
        self._labels, self._sizes = labels, np.maximum(np.bincount(labels, minlength=count), 1)

    def mean(self, values: NDArray[Any]) -> NDArray[np.float64]:
        return np.bincount(self._labels, values, len(self._sizes)) / self._sizes

    def lengths(self, points: Floats) -> NDArray[np.float64]:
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
        heights, within = plane.heights(voxels.points), margins > -PLANES.margin
        self.levels = levels = heights / (plane.roughness * voxels.noise)

        board = BACKGROUND.board
        in_board = (heights > -board) & (levels < 1) & (margins > -2 * board)
        self.is_part = segments.mean(within & (np.abs(levels) < 1)) > 0.5
        self.is_part |= segments.mean(in_board) > 0.7
        self.over = segments.mean(within & (levels > 0))
        touches = segments.mean(within & (np.abs(levels) < BACKGROUND.standing_level)) > 0
        self.standing = self.over * touches * (segments.mean(levels > 0) > 0.9)

    def is_wall(self) -> Mask:
        """Whether it runs along the plane's edge, as a bin's wall or a table's rim does."""
        needed = max(BACKGROUND.wall_length, BACKGROUND.wall_span * self._outline.widths.min())
        at_edge = self._segments.mean(self._margins < BACKGROUND.wall_margin) > 0.7
        return at_edge & (self._segments.lengths(self._footprints) > needed)


def _is_level_with(plane: Plane, support: Plane) -> bool:
    """Whether it is the support, or a shelf or second table beside it."""
    drop = (support.origin - plane.origin) @ support.normal
    return bool(plane.normal @ support.normal > PLANES.min_cosine and drop < BACKGROUND.max_drop)
