"""Spectral clustering of supervoxels, which needs neither seeds nor a number of objects."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csgraph

from pcl_ga._native.supervoxels import supervoxels
from pcl_ga.core.cloud import Cloud, Doubles, Indices, Mask
from pcl_ga.core.voxels import Voxels
from pcl_ga.scene.segmentation.borders import Borders, settle_borders
from pcl_ga.scene.segmentation.voxel_graph import edge_weights, lowest_modes, weight_matrix

OCTREE_LEAF = 1.2  # leaves; a little coarser than the voxels, so that a surface has no gaps
SEED_SIZE, REFINEMENTS = 5, 2  # leaves between supervoxels, and PCL's rounds
MIN_SUPERVOXELS = 3
MODES, BANDS = 30, 12  # more modes than a table has objects
MIN_SPREAD = 1.0  # of a whitened mode over a cluster; less is no structure
MAX_THINNESS = 0.05  # of the band that is cut, against the densest on each side


def spectral_clusters(
    cloud: Cloud, voxels: Voxels, voxel_of_point: Indices
) -> tuple[Indices, Indices]:
    """A cluster's number per voxel, 0 for specks; and the voxel that each point sides with."""
    found = supervoxels(
        voxels.points - cloud.viewpoint.astype(np.float32),
        voxels.colors.astype(np.uint8),
        OCTREE_LEAF * voxels.leaf,
        SEED_SIZE * voxels.leaf,
        REFINEMENTS,
    )
    rows = np.flatnonzero(found)
    names, patch_of = np.unique(found[rows], return_inverse=True)
    covered = voxels.select(rows)
    adjacent = Borders(covered.touching(), patch_of, len(names)).pairs
    strengths = edge_weights(covered.merged(patch_of, len(names)), adjacent)
    weights = weight_matrix(adjacent, strengths, len(names))

    cluster_of = np.zeros(len(names), np.int32)
    _, island_of = csgraph.connected_components(weights, directed=False)
    for island in np.flatnonzero(np.bincount(island_of) >= MIN_SUPERVOXELS):
        patches = np.flatnonzero(island_of == island)
        _, modes = lowest_modes(weights[patches][:, patches], min(MODES, len(patches) // 8))
        for cluster in _split_recursively(modes * np.sqrt(len(patches))):
            cluster_of[patches[cluster]] = patches[cluster[0]] + 1

    labels = np.zeros(len(voxels), np.int32)
    labels[rows] = cluster_of[patch_of]
    return labels, settle_borders(cloud, voxels, voxel_of_point, labels, voxels.touching())


def _split_recursively(whitened: Doubles) -> Iterator[Indices]:
    pending = [np.arange(len(whitened))]
    while pending:
        rows = pending.pop()
        cuts = [_thinnest_cut(mode) for mode in whitened[rows].T if np.ptp(mode) > MIN_SPREAD]
        thinness, below = min(cuts, key=lambda cut: cut[0], default=(np.inf, None))
        if below is not None and thinness < MAX_THINNESS:
            pending += [rows[below], rows[~below]]
        else:
            yield rows


def _thinnest_cut(mode: Doubles) -> tuple[float, Mask]:
    """The band with the fewest values relative to the densest on each side, and those below it."""
    counts, limits = np.histogram(mode, BANDS)
    densest_below = np.maximum.accumulate(counts)[:-2]
    densest_above = np.maximum.accumulate(counts[::-1])[::-1][2:]
    around = np.convolve(counts, [0.25, 0.5, 0.25], "valid")
    thinness = (around + 0.1) / np.minimum(densest_below, densest_above)
    band = thinness.argmin() + 1
    return thinness.min(), mode < limits[band : band + 2].mean()
