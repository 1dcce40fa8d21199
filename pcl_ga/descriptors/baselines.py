"""PCL's 13 descriptors behind one call. ext/baselines guards against each class's own traps."""

from dataclasses import dataclass, replace

import numpy as np

from pcl_ga.core.cloud import Cloud, Floats, Indices, as_floats
from pcl_ga.core.geometry import MAX_LENGTH, MIN_LENGTH, estimate_normals
from pcl_ga.core.transforms import Poses, rigid_transforms, rotate_vectors, unit
from pcl_ga.descriptors.sampling import Sample
from pcl_ga.errors import InputError, require_between

MAX_PAIRS = 500_000_000  # of points that one cloud may make PCL visit: about a minute
MAX_VALUES = 100_000_000  # in one cloud's rows
MAX_PPF_KEYPOINTS = 512  # PPF gives a row for every pair of them
CURVATURE_RADIUS = 0.01  # CVFH clusters the points that are flat at this scale


@dataclass(frozen=True)
class Baseline:
    length: int
    needs_color: bool = False
    needs_normals: bool = True
    signed: bool = False
    """Values can be negative, which rules out the χ² distance"""
    is_local: bool = True
    """One row per keypoint"""
    reads_axes: bool = False
    """PCL measures an angle from the cloud's x axis, so the cloud is first given axes of its own"""


BASELINES: dict[str, Baseline] = {
    "pfhrgb": Baseline(250, needs_color=True),
    "shotcolor": Baseline(1344, needs_color=True),
    "pfh": Baseline(125),
    "fpfh": Baseline(33),
    "shot": Baseline(352),
    "usc": Baseline(1960, needs_normals=False),
    "3dsc": Baseline(1980, reads_axes=True),
    "esf": Baseline(640, needs_normals=False, is_local=False),
    "rift": Baseline(32, needs_color=True),
    "cvfh": Baseline(308, is_local=False),
    "ppf": Baseline(5, signed=True, is_local=False, reads_axes=True),
    "pce": Baseline(5, signed=True),
    "vfh": Baseline(308, is_local=False),
}


def baseline_rows(name: str, sample: Sample, radius: float) -> tuple[Floats, Indices | None]:
    """A descriptor's finite rows and, for a local one, the keypoints that they belong to.

    A cloud that is too small or too thin for the descriptor gives no rows.
    """
    baseline, cloud = BASELINES[name], sample.surface
    require_between("the radius", radius, MIN_LENGTH, MAX_LENGTH)
    if baseline.needs_color and cloud.colors is None:
        raise InputError(f"{cloud.name} has no colour, which {name} needs; try shot or fpfh")
    if baseline.is_local and len(sample.keypoints) * baseline.length > MAX_VALUES:
        raise InputError(
            f"{cloud.name} has {len(sample.keypoints):,} keypoints, and {name} takes at most "
            f"{MAX_VALUES // baseline.length:,}; crop the cloud, or space the keypoints wider"
        )
    try:
        rows = _unchecked_rows(name, sample, radius)
    except OverflowError:
        raise InputError(
            f"{cloud.name}: {name} would visit over {MAX_PAIRS:,} pairs of points; "
            "thin the surface more, or use a smaller radius, in the recipe"
        ) from None
    kept = np.flatnonzero(np.isfinite(np.einsum("ij->i", rows)))  # the fastest sum of short rows
    rows = rows.take(kept, axis=0)
    if name == "ppf":  # NumPy pools its many short rows far faster column by column
        rows = np.asfortranarray(rows)
    return rows, kept if baseline.is_local else None


def to_own_axes(cloud: Cloud) -> Poses:
    """The turn about the sensor that puts the view straight ahead, its longer side along y."""
    offsets = cloud.points - cloud.centroid
    ahead = unit(cloud.centroid - cloud.viewpoint)
    across = offsets - np.outer(offsets @ ahead, ahead)
    longest = np.linalg.eigh(across.T @ across)[1][:, -1]
    down = longest * np.copysign(1, (offsets @ longest) @ (offsets @ ahead))  # its far end
    axes = np.array([np.cross(down, ahead), down, ahead])
    if not np.isclose(np.linalg.det(axes), 1):  # a line of sight, or seen from its middle
        return np.eye(4)
    return rigid_transforms(cloud.viewpoint, cloud.viewpoint, axes)


def _unchecked_rows(name: str, sample: Sample, radius: float) -> Floats:
    from pcl_ga._native import baselines as native  # libpcl_features is slow to load

    baseline = BASELINES[name]
    surface, normals, keypoints = sample.surface, sample.normals, sample.keypoints
    if baseline.reads_axes and normals is not None and sample.keypoint_normals is not None:
        turn = to_own_axes(surface)
        surface, keypoints = surface.transformed(turn), keypoints.transformed(turn)
        normals = as_floats(rotate_vectors(turn, normals))
        sample = replace(
            sample, keypoint_normals=as_floats(rotate_vectors(turn, sample.keypoint_normals))
        )
    if name == "ppf":  # it ignores the search surface, so the keypoints stand in for it
        chosen = np.linspace(0, len(keypoints) - 1, min(len(keypoints), MAX_PPF_KEYPOINTS))
        assert sample.keypoint_normals is not None
        surface = keypoints.select(chosen.astype(int))
        normals = sample.keypoint_normals[chosen.astype(int)]
    oriented = None
    if baseline.needs_normals:
        assert normals is not None
        oriented = np.zeros((len(surface), 4), np.float32)
        oriented[:, :3] = normals
        if name == "cvfh":
            oriented[:, 3] = estimate_normals(surface.points, CURVATURE_RADIUS).curvatures
        has_normal = np.isfinite(normals[:, 0])
        if not has_normal.all():  # PCL would count a NaN in some bin
            surface, oriented = surface.select(has_normal), oriented[has_normal]
    if len(surface) < 2 or (baseline.is_local and len(keypoints) == 0):
        return np.empty((0, baseline.length), np.float32)

    # CVFH takes a viewpoint but looks from the origin regardless.
    points = surface.points - surface.viewpoint if name in ("vfh", "cvfh") else surface.points
    values = native.describe(
        name,
        native.Points(points, surface.colors, oriented),
        native.Points(keypoints.points, keypoints.colors, None),
        radius,
        MAX_PAIRS,
    )
    return values.reshape(-1, baseline.length)
