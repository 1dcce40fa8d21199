"""The weighted graph of a scene's voxels, and its Laplacian."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from pcl_ga.core.cloud import Cloud, Doubles, Floats, Indices
from pcl_ga.core.planes import Plane
from pcl_ga.core.voxels import Voxels, crowding
from pcl_ga.errors import InputError
from pcl_ga.scene.segmentation.convex_parts import convex_parts
from pcl_ga.scene.segmentation.survey import Survey

LEAF, MAX_VOXELS = 0.006, 100_000
MAX_CROWDING = 1000  # voxels in a cube of 16 leaves: a surface has about 300, and a volume is slow
# A weight is a product of exp(−difference / σ).
DISTANCE_SIGMA, NORMAL_SIGMA, CURVATURE_SIGMA, COLOR_SIGMA = 3, 0.01, 0.0001, 3
SHADING = 15  # colour levels; a plain scene's lower mean would turn mere shade into borders
MIN_WEIGHT = 1e-5  # lighter edges would make the Laplacian singular in floating point
MIN_WEIGHT_IN_PART = 0.03  # so that noise walls no seed in
ACROSS_PARTS = 0.001  # the factor that keeps walks from leaking through creases


@dataclass(frozen=True, eq=False)
class VoxelGraph:
    """Voxels joined to their 26 neighbours. Build it once to try many seeds."""

    cloud: Cloud
    voxels: Voxels
    voxel_of_point: Indices
    weights: sparse.csr_matrix
    planes: list[Plane]

    @classmethod
    def of(cls, cloud: Cloud) -> VoxelGraph:
        survey = Survey.of(cloud)
        voxels, voxel_of_point = survey.close_look(cloud, LEAF, MAX_VOXELS)
        if crowding(voxels.points, voxel_of_point, 16 * voxels.leaf) > MAX_CROWDING:
            raise InputError(
                f"{cloud.name} fills a volume, whose graph takes too long to solve; "
                "give a scan of surfaces"
            )
        parts, voxel_of_point = convex_parts(cloud, voxels, voxel_of_point, survey.planes)
        edges = voxels.touching()
        weights = edge_weights(voxels, edges)
        # Single edges are noisy: walks leak through creases, and noise walls a seed in.
        first, second = parts[edges.T]
        weights = np.where(
            first == second,
            np.maximum(weights, MIN_WEIGHT_IN_PART),
            ACROSS_PARTS * weights,
        )
        matrix = weight_matrix(edges, weights, len(voxels))
        return cls(cloud, voxels, voxel_of_point, matrix, survey.planes)


def edge_weights(voxels: Voxels, edges: Indices) -> Doubles:
    """Near 1 along a smooth or convex surface of one colour, and near 0 across a crease."""
    contacts = voxels.contacts(edges)
    curvature = voxels.curvatures[edges].prod(axis=1)
    crease = contacts.turn / NORMAL_SIGMA + curvature / CURVATURE_SIGMA
    difference = (
        _over_mean(contacts.length**2, voxels.leaf**2) / DISTANCE_SIGMA
        + np.where(contacts.convexity > 0, 0, crease)
        + _over_mean(contacts.color_difference, SHADING) / COLOR_SIGMA
    )
    return np.exp(-difference, dtype=np.float64)


def weight_matrix(edges: Indices, weights: Doubles, size: int) -> sparse.csr_matrix:
    half = sparse.csr_matrix((np.maximum(weights, MIN_WEIGHT), tuple(edges.T)), (size, size))
    return half + half.T


def _over_mean(values: Floats, least_mean: float) -> Floats:
    return values / max(float(values.sum()) / max(len(values), 1), least_mean)


def laplacian(weights: sparse.csr_matrix) -> sparse.csr_matrix:
    return csgraph.laplacian(weights).tocsr()


def factorised(matrix: sparse.spmatrix) -> linalg.SuperLU:
    """Of a positive definite matrix. Without pivoting, SuperLU's factors are those of LDLᵀ."""
    for_surfaces = {"permc_spec": "MMD_AT_PLUS_A", "relax": 1, "panel_size": 1}  # the fastest
    return linalg.splu(
        matrix.tocsc(), diag_pivot_thresh=0, options={"SymmetricMode": True}, **for_surfaces
    )


def lowest_modes(weights: sparse.csr_matrix, count: int) -> tuple[Doubles, Doubles]:
    """Up to `count` of a connected graph's lowest eigenvalues above 0, and their vectors."""
    matrix, size = laplacian(weights), weights.shape[0]
    if size <= 4 * count:
        values, vectors = np.linalg.eigh(matrix.toarray())
    else:
        shift = MIN_WEIGHT / 1000
        solve = factorised(matrix + shift * sparse.identity(size)).solve
        values, vectors = linalg.eigsh(
            matrix,
            count + 1,
            sigma=-shift,
            OPinv=linalg.LinearOperator(matrix.shape, solve, dtype=np.float64),
            v0=np.random.default_rng(0).normal(size=size),
            tol=1e-8,
        )
    lowest = np.argsort(values)[1 : count + 1]
    return values[lowest], vectors[:, lowest]
