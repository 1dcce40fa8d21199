"""The weighted graph of a scene's voxels, and its Laplacian."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph, linalg

from pcl_ga.cloud import Cloud, Floats, Indices
from pcl_ga.scene.voxels import Voxels, voxelise

Doubles = NDArray[np.float64]

LEAF = 0.006
MAX_VERTICES = 100_000
MIN_WEIGHT = 1e-5  # lighter edges would make the Laplacian singular in floating point
DISTANCE_SIGMA, NORMAL_SIGMA, CURVATURE_SIGMA, COLOR_SIGMA = 3, 0.01, 0.0001, 3
STEP_SIGMA = 1e9
CONVEX = 0


@dataclass(frozen=True, eq=False)
class VoxelGraph:
    """Voxels joined to their 26 neighbours. Build it once to try many seeds."""

    cloud: Cloud
    voxels: Voxels
    voxel_of_point: Indices
    weights: sparse.csr_matrix

    @classmethod
    def of(cls, cloud: Cloud) -> VoxelGraph:
        voxels, voxel_of_point = voxelise(cloud, LEAF, MAX_VERTICES)
        return cls(cloud, voxels, voxel_of_point, weight_matrix(voxels, voxels.touching()))


def weight_matrix(voxels: Voxels, edges: Indices) -> sparse.csr_matrix:
    """Symmetric weights: near 1 along a smooth or convex surface, and tiny across a crease."""
    contacts = voxels.contacts(edges)
    curvature = voxels.curvatures[edges].prod(axis=1)
    crease = contacts.turn / NORMAL_SIGMA + curvature / CURVATURE_SIGMA
    difference = (
        _over_mean(contacts.length**2) / DISTANCE_SIGMA
        + np.where(contacts.convexity > CONVEX, 0, crease)
        + _over_mean(contacts.color_difference) / COLOR_SIGMA
        + contacts.step**2 / STEP_SIGMA
    )
    weights = np.maximum(np.exp(-difference, dtype=np.float64), MIN_WEIGHT)
    upper = sparse.csr_matrix((weights, tuple(edges.T)), shape=(len(voxels), len(voxels)))
    return upper + upper.T


def _over_mean(values: Floats) -> Floats:
    return values / values.mean() if values.any() else values


def laplacian(weights: sparse.csr_matrix) -> sparse.csr_matrix:
    return csgraph.laplacian(weights).tocsr()


def factorised(matrix: sparse.spmatrix) -> linalg.SuperLU:
    """Of a positive definite matrix. Without pivoting, SuperLU's factors are those of LDLᵀ."""
    return linalg.splu(
        matrix.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}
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
