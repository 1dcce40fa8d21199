"""The camera of an organized cloud, from its points and their pixels."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pcl_ga.core.camera import Camera, Intrinsics
from pcl_ga.core.transforms import Vectors, norms, pose_from, unit

SAMPLE_SIZE, MIN_POINTS = 200, 30
PINHOLE_ERROR = 1.0  # pixels; rounded coordinates and mild lenses stay within it
MAX_ERROR = 0.02  # of the image's width; a scanner that sweeps is far past it


def find_viewpoint(grid: NDArray[Any], stated: ArrayLike) -> ArrayLike:
    """Where the sensor of a (height, width, 3) grid stood. Files often state another place."""
    points, pixels = _sample(grid, stated)
    if len(points) < MIN_POINTS:
        return stated
    if _upright_intrinsics(points, pixels):
        return np.zeros(3)
    projection, error = _projection(np.c_[points, np.ones(len(points))], pixels)
    if error > max(MAX_ERROR * grid.shape[1], PINHOLE_ERROR):
        return stated
    for place in (stated, np.zeros(3)):
        if _projection(points - np.asarray(place), pixels)[1] < max(2 * error, PINHOLE_ERROR):
            return place
    centre = np.linalg.svd(projection)[2][-1]
    is_finite = norms(centre[:3]) < 1e4 * abs(centre[3])  # a height map has no centre
    return centre[:3] / centre[3] if is_finite else stated


def find_camera(grid: NDArray[Any], viewpoint: Vectors) -> Camera | None:
    """The pinhole camera at `viewpoint` that gives the grid's pixels, if there is one."""
    points, pixels = _sample(grid, viewpoint)
    if len(points) < MIN_POINTS:
        return None
    rays, rotation = points - viewpoint, np.eye(3)
    if not (intrinsics := _upright_intrinsics(rays, pixels)):
        projection, _ = _projection(rays, pixels)
        ahead = unit(projection[2]) * np.sign(projection[2] @ rays[0])
        right = unit(np.cross(np.cross(ahead, projection[0]), ahead))
        right *= np.sign(projection[2] @ rays[0])
        rotation = np.column_stack([right, np.cross(ahead, right), ahead])
        intrinsics = _upright_intrinsics(rays @ rotation, pixels)
    pose = pose_from(rotation, viewpoint)
    return Camera(intrinsics, (grid.shape[0], grid.shape[1]), pose) if intrinsics else None


def _sample(grid: NDArray[Any], sensor: ArrayLike) -> tuple[Vectors, Vectors]:
    """Some readings, and their columns and rows."""
    flat = grid.reshape(-1, 3)
    step = 1 + len(flat) // (50 * SAMPLE_SIZE)
    rows = step * np.flatnonzero(np.isfinite(flat[::step, 2]) & (flat[::step, 2] != 0))
    rows = rows[(np.arange(SAMPLE_SIZE) * 0.618034 % 1 * len(rows)).astype(int)[: len(rows)]]
    points = flat[rows].astype(float)
    usable = (np.abs(points) < 1e7).all(axis=1) & (points != np.asarray(sensor)).any(axis=1)
    return points[usable], np.column_stack(np.divmod(rows[usable], grid.shape[1])[::-1])


def _upright_intrinsics(rays: Vectors, pixels: Vectors) -> Intrinsics | None:
    """For rays with x right, y down and z ahead."""
    if not (rays[:, 2] > 0).all():
        return None
    slopes = rays[:, :2] / rays[:, 2:]
    offsets = slopes - slopes.mean(axis=0)
    focal = (offsets * pixels).sum(axis=0) / np.maximum((offsets**2).sum(axis=0), 1e-30)
    centre = (pixels - focal * slopes).mean(axis=0)
    error = norms(focal * slopes + centre - pixels).mean()
    fits = error < PINHOLE_ERROR and focal.max() < 2 * focal.min() and focal.min() > 1
    return Intrinsics(*focal.tolist(), *centre.tolist()) if fits else None


def _projection(points: Vectors, pixels: Vectors) -> tuple[Vectors, float]:
    """The direct linear transform from rays or homogeneous points to pixels, and its mean error."""
    spreads, axes = np.linalg.eigh(points.T @ points)
    whitening = axes / np.sqrt(np.maximum(spreads, 1e-14 * spreads[-1]))
    white, middle, scale = points @ whitening, pixels.mean(axis=0), max(pixels.std(), 1)
    u, v = ((pixels - middle) / scale).T[..., None]
    system = np.block([[white, 0 * white, -u * white], [0 * white, white, -v * white]])
    solution = np.linalg.eigh(system.T @ system)[1][:, 0].reshape(3, -1) @ whitening.T
    projection = np.array([[scale, 0, middle[0]], [0, scale, middle[1]], [0, 0, 1]]) @ solution
    seen = points @ projection.T
    with np.errstate(all="ignore"):
        error = norms(seen[:, :2] / seen[:, 2:] - pixels).mean()
    return projection, float(np.nan_to_num(error, nan=np.inf))
