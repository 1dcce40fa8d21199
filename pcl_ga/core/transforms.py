"""Stacks of rigid motions, as (..., 4, 4) matrices, and the vectors that they move."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pcl_ga.errors import InputError

type Poses = NDArray[np.float64]
type Vectors = NDArray[Any]


def rotate_vectors(poses: Poses, vectors: Vectors) -> Vectors:
    """(N, 3) vectors under each pose: (..., N, 3)."""
    return vectors @ poses[..., :3, :3].swapaxes(-1, -2)


def transform_points(poses: Poses, points: Vectors) -> Vectors:
    return rotate_vectors(poses, points) + poses[..., None, :3, 3]


def pose_from(rotations: Vectors, translations: ArrayLike) -> Poses:
    poses = np.zeros((*rotations.shape[:-2], 4, 4))
    poses[..., :3, :3], poses[..., :3, 3], poses[..., 3, 3] = rotations, translations, 1
    return poses


def rigid_transforms(sources: Vectors, targets: Vectors, rotations: Vectors) -> Poses:
    """The motions with these rotations that take each source point to its target."""
    return pose_from(rotations, targets - (rotations @ sources[..., None])[..., 0])


def rotations_from_vectors(turns: Vectors) -> Vectors:
    """Matrices for rotation vectors, by Rodrigues's formula. SciPy would take longer to import."""
    angles = np.linalg.norm(turns, axis=-1)[..., None, None] / np.pi
    crossing = np.cross(np.eye(3), turns[..., None, :])
    return (
        np.eye(3) + np.sinc(angles) * crossing + np.sinc(angles / 2) ** 2 / 2 * crossing @ crossing
    )


def quaternion_pose(quaternion: Any, translation: Any) -> Poses:
    """Of a `quaternion` x, y, z, w."""
    *axis, w = unit(np.array(quaternion, float))
    crossing = np.cross(np.eye(3), axis)
    rotation = np.eye(3) + 2 * w * crossing + 2 * crossing @ crossing
    return pose_from(rotation, translation)


def quaternion_of(pose: Poses) -> Vectors:
    """x, y, z, w, with w ≥ 0. It is read off the largest row of its outer product with itself."""
    rotation = pose[:3, :3]
    outer, trace = np.empty((4, 4)), rotation.trace()
    outer[:3, :3] = rotation + rotation.T + (1 - trace) * np.eye(3)
    outer[3] = outer[:, 3] = *(rotation - rotation.T)[(2, 0, 1), (1, 2, 0)], 1 + trace
    quaternion = unit(outer[outer.diagonal().argmax()])
    return quaternion if quaternion[3] >= 0 else -quaternion


def rotation_degrees(poses: Poses) -> Vectors:
    cosines = (np.trace(poses[..., :3, :3], axis1=-2, axis2=-1) - 1) / 2
    return np.degrees(np.arccos(np.clip(cosines, -1, 1)))


def bulge(points: Vectors, normals: Vectors) -> Vectors:
    """The side from which one view of a convex thing was seen, whichever way its normals point."""
    return unit(np.sign(dot(normals, points - points.mean(axis=0))) @ normals)


def principal_axes(points: Vectors) -> Vectors:
    """As rows, from the least variance to the most."""
    return np.linalg.eigh(np.cov(points.T))[1].T


def perpendicular(axis: Vectors) -> Vectors:
    return unit(np.cross(axis, np.eye(3)[np.abs(axis).argmin()]))


def dot(first: Vectors, second: Vectors) -> Vectors:
    return np.einsum("...i,...i", first, second)


def norms(vectors: Vectors) -> Vectors:
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: Vectors) -> Vectors:
    return vectors / np.maximum(norms(vectors), 1e-12)[..., None]


def inverse(poses: Poses) -> Poses:
    return rigid_transforms(poses[..., :3, 3], np.zeros(3), poses[..., :3, :3].swapaxes(-1, -2))


def as_numbers(given: ArrayLike, shape: tuple[int, ...], rule: str) -> Vectors:
    """A copy of a user's numbers in that `shape`, none of them NaN; else the `rule` is raised."""
    try:
        numbers = np.array(given, np.float64).reshape(shape)
    except ValueError, TypeError, OverflowError:
        raise InputError(rule) from None
    if numbers.size == 0 or np.isnan(numbers).any():
        raise InputError(rule)
    return numbers


def as_pose(matrix: ArrayLike, what: str) -> Poses:
    """A user's 4 × 4 matrix, checked."""
    rule = f"{what} must be a 4 × 4 matrix: a rotation and a shift in metres, last row 0 0 0 1"
    pose = as_numbers(matrix, (4, 4), rule)
    rotation = pose[:3, :3]
    is_rigid = np.abs(pose).max() < 1e5 and np.allclose(rotation @ rotation.T, np.eye(3), atol=0.02)
    if not (is_rigid and np.linalg.det(rotation) > 0 and np.allclose(pose[3], [0, 0, 0, 1])):
        raise InputError(rule)
    left, _, right = np.linalg.svd(rotation)
    pose[:3, :3] = left @ right
    return pose
