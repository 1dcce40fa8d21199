"""Fits a superquadric to one view of an object, by robust least squares from many starts."""

from itertools import product
from typing import NamedTuple

import numpy as np

from pcl_ga.core.cloud import Cloud, Floats, Indices
from pcl_ga.core.geometry import local_planes
from pcl_ga.core.transforms import (
    Vectors,
    bulge,
    dot,
    pose_from,
    rotations_from_vectors,
)
from pcl_ga.descriptors.sampling import object_view
from pcl_ga.errors import InputError
from pcl_ga.shapes.superquadric import ROUND_EXPONENT, Superquadric, gauge

MIN_POINTS, ROUGH_POINTS, FINE_POINTS = 20, 150, 2000
NEIGHBOURS = 16
START_EXPONENTS = ((0.2, 0.2), (0.2, 1.0), (1.0, 1.0))
MIN_EXPONENT, MAX_EXPONENT = 0.02, 1.9
# Lengths are in units of the cloud's own radius.
MIN_HALF_AXIS, MAX_HALF_AXIS, MIN_NOISE, MAX_STEP = 0.01, 3.0, 0.002, 0.2
OVERHANG_COST = 0.2  # of reaching past the points: of the shapes that fit, the smallest wins
FLAT_OVERHANG_COST, OVALITY_COST = 4.0, 0.3
POINTED_COST = 0.1  # a box is also a diamond turned by 45°, with other half-axes
SIDES = np.concatenate([np.eye(3), -np.eye(3)])


class _Fits(NamedTuple):
    """One row for each start."""

    centres: Vectors
    rotations: Vectors
    half_axes: Vectors
    exponents: Vectors

    def select(self, rows: Indices) -> _Fits:
        return _Fits(*(values[rows] for values in self))


def fit_superquadric(cloud: Cloud) -> Superquadric:
    """The superquadric nearest to the cloud, and no larger than the cloud shows it to be."""
    view = object_view(cloud).points
    some = view[np.random.default_rng(0).permutation(len(view))[:FINE_POINTS]]
    some = some[np.sort(np.unique(some, axis=0, return_index=True)[1])]
    if len(some) < MIN_POINTS:
        raise InputError(f"{cloud.name} has under {MIN_POINTS} distinct points, too few to fit")
    points, normals = _surface(some)
    middle = points.mean(axis=0)
    scale = np.linalg.norm(points - middle, axis=1).max()
    points = (points - middle) / scale

    fits = _improved(_starts(points, normals), points[:ROUGH_POINTS], steps=15)
    fits = _improved(_best(fits, points[: 4 * ROUGH_POINTS], 4), points[: 4 * ROUGH_POINTS], 12)
    fits = _improved(_best(fits, points, 1), points, steps=10)
    centre, rotation, half_axes, exponents = (values[0] for values in fits)
    distances, _ = _distances(fits, (some - middle) / scale)
    transform = pose_from(rotation, middle + scale * centre)
    residual = float(scale * np.median(np.abs(distances)))
    return Superquadric(scale * half_axes, exponents, transform, residual)


def _surface(points: Floats) -> tuple[Vectors, Vectors]:
    """The points that are no outliers, each moved onto its local plane, and that plane's normal.

    What residual remains is the object's own shape, and it sets how much small shapes are favoured.
    """
    offsets, squared, variances, axes = local_planes(points.astype(float), NEIGHBOURS)
    normals, thickness = axes[:, 0], np.sqrt(np.abs(variances[:, 0]))
    heights = dot(offsets[:, 0], normals)

    # A face seen at a slant is sparse too, but it is thin, which a patch of outliers is not.
    reach = np.sqrt(squared[:, -1])
    usual_reach = np.median(reach)
    usual_thickness = max(np.median(thickness), 0.1 * usual_reach)
    kept = (reach <= 1.5 * usual_reach) | (thickness <= 0.2 * reach)
    kept &= np.abs(heights) <= 3 * usual_thickness
    return (points - heights[:, None] * normals)[kept], normals[kept]


def _starts(points: Vectors, normals: Vectors) -> _Fits:
    """Bounding boxes along the principal axes of the points and of the normals."""
    front = bulge(points, normals)
    depths = points @ front
    mirrored = points - 2 * (depths - np.quantile(depths, 0.02))[:, None] * front
    frames = [np.linalg.eigh(vectors.T @ vectors)[1] for vectors in (points, normals)]
    starts = []
    for frame, roll, exponents in product(frames, range(3), START_EXPONENTS):
        rotation = np.roll(frame, roll, axis=1) * np.sign(np.linalg.det(frame))
        whole = np.concatenate([points, mirrored]) if min(exponents) == 1 else points
        low, high = np.quantile(whole[::5] @ rotation, (0.01, 0.99), axis=0)
        half_axes = np.maximum((high - low) / 2, MIN_HALF_AXIS)
        starts.append((rotation @ (low + high) / 2, rotation, half_axes, exponents))
    return _Fits(*map(np.array, zip(*starts, strict=True)))


def _distances(fits: _Fits, points: Vectors) -> tuple[Vectors, Vectors]:
    """Each point's signed distance to each surface, to first order, and its derivatives by a
    shift, a turn, the logarithms of the half-axes, and the exponents."""
    local = (points - fits.centres[:, None]) @ fits.rotations
    value, by_position, by_exponents = gauge(local, fits.half_axes, fits.exponents)
    steepness = np.sqrt(dot(by_position, by_position))[..., None]
    normals = by_position / steepness
    distances = (value[..., None] - 1) / steepness
    feet = local - distances * normals  # taken at the points themselves, noise would inflate it
    slopes = [-normals, np.cross(normals, feet), -normals * feet, by_exponents / steepness]
    return distances[..., 0], np.concatenate(slopes, axis=-1)


def _overhangs(fits: _Fits, points: Vectors) -> Vectors:
    """How far each of the six sides reaches past the points; negative if it stops short."""
    local = fits.rotations.swapaxes(1, 2) @ (points.T - fits.centres[..., None])
    strays = len(points) // 100  # some outliers lie too near to be told from the surface
    reaches = np.partition(np.concatenate([local, -local], axis=1), -1 - strays)[..., -1 - strays]
    return np.tile(fits.half_axes, 2) - reaches


def _preferences(fits: _Fits, points: Vectors, noise: Vectors) -> tuple[Vectors, Vectors, Vectors]:
    """What settles a shape that the view leaves open: no overhang, and circular cylinders.

    Gives the residuals, their derivatives and their weights.
    """
    overhangs = _overhangs(fits, points)
    ovality = np.log(fits.half_axes[:, :1] / fits.half_axes[:, 1:2])
    slopes = np.zeros((len(overhangs), 7, 11))
    slopes[:, :6, :3], slopes[:, :6, 6:9] = SIDES, np.abs(SIDES) * fits.half_axes[:, None]
    slopes[:, 6, 6:8] = (1, -1)

    # A round side is placed by the curve that leads to it; a flat one only by its edges.
    flatness = np.maximum(1 - fits.exponents[:, [1, 1, 0] * 2] / ROUND_EXPONENT, 0)
    pressing = (OVERHANG_COST + FLAT_OVERHANG_COST * flatness) / (np.abs(overhangs) + noise)
    is_cylinder = (flatness[:, :1] == 0) * flatness[:, 2:3]
    rounding = OVALITY_COST * is_cylinder / (ovality**2 + 0.05**2)
    return np.c_[overhangs, ovality], slopes, noise**2 * np.c_[pressing, rounding]


def _noise(distances: Vectors) -> Vectors:
    return np.maximum(1.48 * np.median(np.abs(distances), axis=1, keepdims=True), MIN_NOISE)


def _improved(fits: _Fits, points: Vectors, steps: int) -> _Fits:
    """Damped Gauss-Newton steps under Cauchy's loss, for all starts at once."""
    for damping in np.geomspace(1e-2, 1e-6, steps):
        distances, slopes = _distances(fits, points)
        noise = _noise(distances)
        weights = 1 / (1 + (distances / (3 * noise)) ** 2) / len(points)
        system, downhill = damping * np.eye(11), np.zeros(11)
        for residuals, rows, row_weights in (
            (distances, slopes, weights),
            _preferences(fits, points, noise),
        ):
            weighted = (rows * row_weights[..., None]).swapaxes(1, 2)
            system = system + weighted @ rows
            downhill = downhill - (weighted @ residuals[..., None])[..., 0]
        held = (fits.exponents <= MIN_EXPONENT) & (downhill[:, 9:] < 0)
        system[:, [9, 10], [9, 10]] += 1e6 * held
        step = np.linalg.solve(system, downhill[..., None])[..., 0]
        step /= np.maximum(np.abs(step).max(axis=1, keepdims=True) / MAX_STEP, 1)
        shift, turn, growth, rounding = np.split(step, [3, 6, 9], axis=1)
        fits = _Fits(
            fits.centres + (fits.rotations @ shift[..., None])[..., 0],
            fits.rotations @ rotations_from_vectors(turn),
            np.clip(fits.half_axes * np.exp(growth), MIN_HALF_AXIS, MAX_HALF_AXIS),
            np.clip(fits.exponents + rounding, MIN_EXPONENT, MAX_EXPONENT),
        )
    return fits


def _best(fits: _Fits, points: Vectors, count: int) -> _Fits:
    distances, _ = _distances(fits, points)
    residuals = np.abs(distances) / (3 * _noise(distances).min())
    costs = 4.5 * np.log1p(residuals**2).mean(axis=1)
    costs += OVERHANG_COST * np.maximum(_overhangs(fits, points), 0).sum(axis=1)
    costs += POINTED_COST * np.maximum(fits.exponents[:, 1] - 1, 0)
    return fits.select(np.argsort(costs, kind="stable")[:count])
