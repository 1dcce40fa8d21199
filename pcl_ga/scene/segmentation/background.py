"""Which segments are the supporting surface, walls, furniture or crumbs."""

from __future__ import annotations

from collections.abc import Sequence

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

    def share(of: Mask) -> NDArray[np.float64]:
        return np.bincount(labels, of, count) / np.maximum(sizes, 1)

    background = sizes < voxels.least_part
    if not workspace.is_everywhere:
        background |= share(workspace.holds(voxels.points, viewpoint)) < 0.5
    for plane in planes:
        background |= share(plane.is_near(voxels, 1)) > 0.5
    ranked = np.argsort(np.where(background, 0, -sizes), kind="stable")
    background[ranked[BACKGROUND.max_objects :]] = True
    if not planes:
        return background, None

    members = np.split(np.argsort(labels, kind="stable"), np.cumsum(sizes)[:-1])
    points = {n: voxels.points.take(members[n], axis=0) for n in np.flatnonzero(~background)}
    for label, own in points.items():
        background[label] = _length(own) > BACKGROUND.max_length or any(
            _is_rim_of(plane, own) for plane in planes
        )

    def load(plane: Plane) -> float:
        """How much stands on a plane. The root keeps one large thing from outweighing many."""
        touching = share(plane.is_near(voxels, BACKGROUND.standing_level)) > 0
        standing = touching & (share(plane.levels(voxels) > 0) > 0.9) & ~background
        return sum(_bearing(plane, points[n]) * np.sqrt(sizes[n]) for n in np.flatnonzero(standing))

    support = max(planes, key=load) if len(planes) > 1 else planes[0]
    shelves = [plane for plane in planes if _is_level_with(plane, support)]
    is_under = share(support.levels(voxels) < 1) > 0.5
    for label in np.flatnonzero(~background):
        own = points[label]
        is_borne = not is_under[label] or any(_bearing(plane, own) > 0.9 for plane in shelves)
        background[label] = not is_borne or any(_is_wall_of(plane, own) for plane in shelves)
    return background, support


def support_label(plane: Plane | None, voxels: Voxels, labels: Indices) -> int | None:
    return None if plane is None else int(np.bincount(labels, plane.is_near(voxels, 1)).argmax())


def _length(points: Floats) -> float:
    offsets = points - points.mean(axis=0)
    return float(np.ptp(offsets @ np.linalg.eigh(offsets.T @ offsets)[1][:, -1]))


def _is_level_with(plane: Plane, support: Plane) -> bool:
    """Whether it is the support, or a shelf or second table beside it."""
    is_parallel = plane.normal @ support.normal > PLANES.min_cosine
    return bool(
        is_parallel and (support.origin - plane.origin) @ support.normal < BACKGROUND.max_drop
    )


def _bearing(plane: Plane, points: Floats) -> float:
    """The share of the points that are over a plane, within its outline."""
    assert plane.outline is not None
    some = points[:: 1 + len(points) // 100]
    is_within = plane.outline.margins(plane.footprints(some)) > -PLANES.margin
    return float((is_within & (plane.heights(some) > 0)).mean())


def _is_rim_of(plane: Plane, points: Floats) -> bool:
    """Whether the points are the edge of the board whose face the plane is."""
    assert plane.outline is not None
    some, board = points[:: 1 + len(points) // 100], BACKGROUND.board
    is_behind = np.abs(plane.heights(some) + 0.4 * board) < 0.6 * board
    if is_behind.mean() < 0.7:
        return False
    return bool((plane.outline.margins(plane.footprints(some)) > -2 * board).mean() > 0.7)


def _is_wall_of(plane: Plane, points: Floats) -> bool:
    """Whether the points run along the edge of a plane, as a bin's wall or a table's rim does."""
    assert plane.outline is not None
    footprints = plane.footprints(points[:: 1 + len(points) // 300])
    needed = max(BACKGROUND.wall_length, BACKGROUND.wall_span * plane.outline.widths.min())
    # That of an even bar with the same spread: a box with a stray tail is no wall.
    if np.sqrt(12 * np.linalg.eigvalsh(np.cov(footprints.T))[-1]) < needed:
        return False
    return bool((plane.outline.margins(footprints) < BACKGROUND.wall_margin).mean() > 0.7)
