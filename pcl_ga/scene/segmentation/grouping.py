"""Which segments together make one object: a mug's wall, inside and handle."""

import numpy as np
from numpy.typing import NDArray

from pcl_ga._native import scene as native
from pcl_ga.core.cloud import Floats, Indices
from pcl_ga.core.transforms import dot, norms, unit
from pcl_ga.core.voxels import Mask, Voxels, connected_components, tint_differences
from pcl_ga.scene.segmentation.borders import Borders
from pcl_ga.scene.settings import GROUPING


def group_parts(
    voxels: Voxels, labels: Indices, background: Mask, viewpoint: Floats
) -> NDArray[np.int32]:
    """For each label, the lowest label of its whole object."""
    count = len(background)
    sizes = np.bincount(labels, minlength=count)
    rows = np.flatnonzero(~background[labels])[:: GROUPING.stride]
    if len(rows) == 0:
        return np.arange(count, dtype=np.int32)
    voxels, labels = voxels.select(rows), labels[rows]
    parts, edges = voxels.merged(labels, count), voxels.within(GROUPING.reach)
    borders = Borders(edges, labels, count)

    # A part joins one larger part: a cap's peak or a handle has its colour, a trifle need not.
    by_size = np.argsort(sizes[borders.pairs], axis=1)
    small, large = np.take_along_axis(borders.pairs, by_size, axis=1).T
    share = sizes[small] / sizes[large]
    alike = _tint_differences(parts, small, large) < GROUPING.same_tint
    alike &= borders.mean(_tint_differences(voxels, *edges.T)) < 1.5 * GROUPING.same_tint
    alike &= voxels.colors.any()
    attached = (share < GROUPING.appendage_share) | (
        borders.lengths > GROUPING.long_border * np.sqrt(sizes[small])
    )
    trifling = (share < GROUPING.trifle_share) & (sizes[small] < GROUPING.trifle_voxels)
    joins = (alike & attached) | trifling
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
        (hollowness[inside] > np.maximum(hollowness[wall] + GROUPING.vessel_contrast, 0.5))
        & (dot(across, viewpoint - parts.points[inside]) > 0)
        & (norms(across) < 3 * np.maximum(radii[inside], radii[wall]))
        & (radii[wall] > 0.5 * radii[inside])
        & (radii[wall] < 2 * radii[inside])
        & (face_on | (_tint_differences(parts, inside, wall) < 2 * GROUPING.same_tint))
    )
    return _longest_links(inside[fits], wall[fits], np.tile(borders.lengths, 2)[fits])


def _borders_in_view(voxels: Voxels, labels: Indices, count: int, viewpoint: Floats) -> Borders:
    """Between parts that the sensor sees side by side, however far one is behind the other."""
    sight = voxels.points - viewpoint
    on_sphere = (unit(sight) * np.median(norms(sight))).astype(np.float32)
    _, one_per_cell = np.unique(native.number_voxels(on_sphere, voxels.leaf)[0], return_index=True)
    edges = native.near_pairs(on_sphere[one_per_cell], GROUPING.reach * voxels.leaf)
    return Borders(edges, labels[one_per_cell], count)


def _tint_differences(voxels: Voxels, first: Indices, second: Indices) -> NDArray[np.float32]:
    return tint_differences(*(voxels.colors.take(rows, axis=0) for rows in (first, second)))


def _longest_links(guests: Indices, hosts: Indices, lengths: Indices) -> Indices:
    """Each guest with one host only, so that it bridges no two objects."""
    order = np.argsort(-lengths, kind="stable")
    best = order[np.unique(guests[order], return_index=True)[1]]
    return np.column_stack([guests[best], hosts[best]])
