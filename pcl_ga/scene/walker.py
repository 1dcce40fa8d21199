"""The random walker (Grady, 2006): segments that grow from a user's seeds."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse import csgraph

from pcl_ga.core.cloud import Cloud, Doubles, Indices
from pcl_ga.errors import InputError
from pcl_ga.scene.segmentation.background import find_background, support_label
from pcl_ga.scene.segmentation.result import Segmentation
from pcl_ga.scene.segmentation.seeds import seed_rows
from pcl_ga.scene.segmentation.voxel_graph import MIN_WEIGHT, VoxelGraph, factorised, laplacian
from pcl_ga.scene.workspace import EVERYWHERE, Workspace

MAX_LABEL = 65_535
MAX_PROBABILITIES = 100_000_000  # points × labels


def segment_from_seeds(
    scene: Cloud | VoxelGraph,
    seeds: ArrayLike,
    labels: ArrayLike | None = None,
    workspace: Workspace = EVERYWHERE,
) -> Segmentation:
    """Give each point the label of the seed that a random walk from it most likely meets first.

    Seeds are points (x, y, z) or pixels (column, row). They are labelled 1, 2, ... unless `labels`
    says otherwise; several may share a label. An island without a seed gets a new, higher label.
    """
    graph = scene if isinstance(scene, VoxelGraph) else VoxelGraph.of(scene)
    cloud, voxel_of_point = graph.cloud, graph.voxel_of_point
    rows = seed_rows(cloud, seeds)
    names, columns = np.unique(_checked(labels, len(rows)), return_inverse=True)
    if len(cloud) * len(names) > MAX_PROBABILITIES:
        raise InputError(
            f"{cloud.name} is too large for {len(names):,} labels; "
            f"thin it, or use at most {MAX_PROBABILITIES // len(cloud):,}"
        )
    winners, probabilities = random_walker(graph.weights, voxel_of_point[rows], columns)

    island_names = names[-1] + 1 + np.arange(winners.max() + 1 - len(names))
    voxel_labels = np.append(names, island_names).astype(np.int32)[winners]
    point_labels = voxel_labels[voxel_of_point]
    point_probabilities = probabilities.astype(np.float32).take(voxel_of_point, axis=0)
    # Seeds that share a voxel still keep their own labels.
    point_labels[rows], point_probabilities[rows] = names[columns], 0
    point_probabilities[rows, np.searchsorted(names, point_labels[rows])] = 1

    count = int(names[-1]) + len(island_names) + 1
    background, plane = find_background(
        graph.voxels, voxel_labels, count, graph.planes, cloud.viewpoint, workspace
    )
    object_of = np.where(background, 0, np.arange(count)).astype(np.int32)
    support = support_label(plane, graph.voxels, voxel_labels)
    return Segmentation(cloud, point_labels, object_of, support, point_probabilities)


def random_walker(
    weights: sparse.spmatrix, seeds: Indices, labels: Indices
) -> tuple[Indices, Doubles]:
    """On any graph with symmetric weights: each vertex's label, and its probabilities.

    `seeds` are vertices, and their `labels` run from 0. The probabilities have a column for each
    label, and a last one that is 1 on islands without a seed. Each such island has its own label,
    after those of the seeds.
    """
    weights = sparse.csr_matrix(weights, dtype=np.float64, copy=True)
    weights.data = np.maximum(weights.data, MIN_WEIGHT * (weights.data.max(initial=0) or 1))
    label_count = int(labels.max()) + 1
    probabilities = np.zeros((weights.shape[0], label_count + 1))
    probabilities[seeds, labels] = 1
    probabilities[seeds] /= probabilities[seeds].sum(axis=1, keepdims=True)

    _, island = csgraph.connected_components(weights, directed=False)
    reached = np.isin(island, island[seeds])
    free = reached.copy()
    free[seeds] = False
    if free.any():
        system = factorised(laplacian(weights)[free][:, free])
        probabilities[free, :-1] = system.solve(weights[free] @ probabilities[:, :-1]).clip(0, 1)
    probabilities[~reached, -1] = 1

    winners = probabilities.argmax(axis=1)
    winners[~reached] += np.unique(island[~reached], return_inverse=True)[1]
    return winners, probabilities


def _checked(labels: ArrayLike | None, seed_count: int) -> Indices:
    given = np.arange(1, seed_count + 1) if labels is None else np.asarray(labels)
    if given.shape != (seed_count,) or given.dtype.kind not in "iu":
        raise InputError(f"give one whole number as a label for each of the {seed_count} seeds")
    if given.min() < 1 or given.max() > MAX_LABEL:
        raise InputError(f"seed labels must be between 1 and {MAX_LABEL:,}")
    return given.astype(np.int32)
