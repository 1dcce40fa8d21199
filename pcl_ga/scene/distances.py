"""Distances along a scene's surface, from the eigenpairs of its graph's Laplacian."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse import csgraph

from pcl_ga.core.cloud import Doubles
from pcl_ga.errors import InputError, require_between, require_choice
from pcl_ga.io.foreign import CloudLike, as_cloud
from pcl_ga.scene.segmentation.seeds import seed_rows
from pcl_ga.scene.segmentation.voxel_graph import VoxelGraph, lowest_modes

MODES = 40
FILTERS = {
    "diffusion": lambda eigenvalues, time: np.exp(-2 * eigenvalues * time),
    "commute-time": lambda eigenvalues, time: 1 / eigenvalues,
    "biharmonic": lambda eigenvalues, time: 1 / eigenvalues**2,
}


def surface_distances(
    scene: CloudLike | VoxelGraph, start: ArrayLike, kind: str = "biharmonic", *, time: float = 0.1
) -> Doubles:
    """Each point's distance along the `scene`'s surface from `start`, a point or a pixel. It is
    infinite where no path leads.

    `kind` is "diffusion", "commute-time" or "biharmonic". `time` is how long heat spreads for the
    first: the slowest mode decays in 1.
    """
    require_choice("distance", kind, FILTERS)
    require_between("the diffusion time", time, 0, 100)
    graph = scene if isinstance(scene, VoxelGraph) else VoxelGraph.of(as_cloud(scene))
    rows = seed_rows(graph.cloud, start)
    if len(rows) != 1:
        raise InputError(f"distances start from one place, not {len(rows)}")
    vertex = graph.voxel_of_point[rows[0]]
    return graph_distances(graph.weights, vertex, kind, time)[graph.voxel_of_point]


def graph_distances(weights: sparse.csr_matrix, start: int, kind: str, time: float) -> Doubles:
    """d² = Σ f(λ) (φ(start) − φ)² over the lowest modes, with the lowest λ scaled to 1."""
    island = csgraph.breadth_first_order(weights, start, return_predecessors=False)
    eigenvalues, modes = lowest_modes(weights[island][:, island], MODES)
    gains = FILTERS[kind](eigenvalues / eigenvalues[:1], time)
    distances = np.full(weights.shape[0], np.inf)
    distances[island] = np.sqrt((modes - modes[0]) ** 2 @ gains)
    return distances
