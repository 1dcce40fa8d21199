"""Which segments together make one object: a mug's wall, inside and handle."""

import numpy as np
from numpy.typing import NDArray

from pcl_ga._native import scene as native
from pcl_ga.core.cloud import Floats, Indices, Mask
from pcl_ga.core.transforms import dot, norms, unit
from pcl_ga.core.voxels import Voxels, connected_components, tint_differences
from pcl_ga.scene.segmentation.borders import Borders

STRIDE = 3  # every third voxel tells enough
NEIGHBOUR_RADIUS = 4  # leaves; rims and handles return few readings
SAME_TINT = 0.15  # in log colour, with lightness discounted
LONG_BORDER = 3  # edges per √voxels, from which like parts of any size join
APPENDAGE_SHARE = 0.25  # of its host's size: a handle, or a cap's peak
TINY_SHARE, TINY_VOXELS = 0.15, 150  # a part under both joins whatever its colour
VESSEL_CONTRAST = 0.25  # in the share of concave edges, between an inside and its wall


def group_parts(
    voxels: Voxels, labels: Indices, background: Mask, viewpoint: Floats
) -> NDArray[np.int32]:
    """For each label, the lowest label of its whole object."""
    count = len(background)
    sizes = np.bincount(labels, minlength=count)
    rows = np.flatnonzero(~background[labels])[::STRIDE]
    if len(rows) == 0:
        return np.arange(count, dtype=np.int32)
    voxels, labels = voxels.select(rows), labels[rows]
    parts, edges = voxels.merged(labels, count), voxels.within(NEIGHBOUR_RADIUS)
    borders = Borders(edges, labels, count)

    # A part joins one larger part: a cap's peak or a handle has its colour, a tiny one need not.
    by_size = np.argsort(sizes[borders.pairs], axis=1)
    small, large = np.take_along_axis(borders.pairs, by_size, axis=1).T
    share = sizes[small] / sizes[large]
    alike = _tint_differences(parts, small, large) < SAME_TINT
    alike &= borders.mean(_tint_differences(voxels, *edges.T)) < 1.5 * SAME_TINT
    alike &= voxels.colors.any()
    attached = (share < APPENDAGE_SHARE) | (borders.lengths > LONG_BORDER * np.sqrt(sizes[small]))
    is_tiny = (share < TINY_SHARE) & (sizes[small] < TINY_VOXELS)
    joins = (alike & attached) | is_tiny
    appendages = _longest_links(small[joins], large[joins], borders.lengths[joins])

    hollowness = borders.hollowness(voxels.contacts(edges))
    insides = _vessel_links(voxels, labels, parts, hollowness, viewpoint)
    return connected_components(np.concatenate([appendages, insides]), count)


def _vessel_links(
    voxels: Voxels,
    labels: Indices,
    parts: Voxels,
    hollowness: NDArray[np.floating],
    viewpoint: Floats,
) -> Indices:
    """A vessel's inside belongs to the wall that hides some of it: close in front, and as wide."""
    borders = _borders_in_view(voxels, labels, len(parts), viewpoint)
    inside, wall = np.concatenate([borders.pairs, borders.pairs[:, ::-1]]).T

    offsets = voxels.points - parts.points[labels]
    sizes = np.maximum(np.bincount(labels, minlength=len(parts)), 1)
    radii = np.sqrt(np.bincount(labels, dot(offsets, offsets), len(parts)) / sizes)
    across = parts.points[wall] - parts.points[inside]
    face_on = dot(unit(across), parts.normals[wall]) > 0.8
    fits = (
        (hollowness[inside] > np.maximum(hollowness[wall] + VESSEL_CONTRAST, 0.5))
        & (dot(across, viewpoint - parts.points[inside]) > 0)
        & (norms(across) < 3 * np.maximum(radii[inside], radii[wall]))
        & (radii[wall] > 0.5 * radii[inside])
        & (radii[wall] < 2 * radii[inside])
        & (face_on | (_tint_differences(parts, inside, wall) < 2 * SAME_TINT))
    )
    return _longest_links(inside[fits], wall[fits], np.tile(borders.lengths, 2)[fits])


def _borders_in_view(voxels: Voxels, labels: Indices, count: int, viewpoint: Floats) -> Borders:
    """Between parts that the sensor sees side by side, however far one is behind the other."""
    sight = voxels.points - viewpoint
    on_sphere = (unit(sight) * np.median(norms(sight))).astype(np.float32)
    _, one_per_cell = np.unique(native.number_voxels(on_sphere, voxels.leaf)[0], return_index=True)
    edges = native.near_pairs(on_sphere[one_per_cell], NEIGHBOUR_RADIUS * voxels.leaf)
    return Borders(edges, labels[one_per_cell], count)


def _tint_differences(voxels: Voxels, first: Indices, second: Indices) -> NDArray[np.float32]:
    return tint_differences(*(voxels.colors.take(rows, axis=0) for rows in (first, second)))


def _longest_links(guests: Indices, hosts: Indices, lengths: Indices) -> Indices:
    """Each guest with one host only, so that it bridges no two objects."""
    order = np.argsort(-lengths, kind="stable")
    best = order[np.unique(guests[order], return_index=True)[1]]
    return np.column_stack([guests[best], hosts[best]])
