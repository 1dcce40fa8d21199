"""The geometry that descriptors read: a surface, keypoints and their normals."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from pcl_ga._native.points import distances_from_middle
from pcl_ga.core.cloud import Cloud, Floats
from pcl_ga.core.geometry import estimate_normals, voxel_down_sample
from pcl_ga.core.transforms import norms, unit
from pcl_ga.descriptors.settings import Sampling
from pcl_ga.errors import InputError

BYTES_PER_POINT = 19  # position, colour and source index
MIN_POINTS = 3
BULK = 0.95  # the share of a view's points that is taken to be the object for sure
STRAY_DISTANCE = 3.0  # in radii of that bulk
MIN_STRAY_DISTANCE = 0.1  # metres
MAX_BULK_RADIUS = 3.0  # metres
DENSE_POINTS, DENSE_LEAF = 100_000, 0.0015  # finer than any depth camera resolves
# In the narrower direction, a frame's readings span so many degrees, and one object's seldom do.
FRAME_DEGREES, FRAME_METRES, FRAME_POINTS = 30, 0.45, 10_000
IMAGE_DEGREES, IMAGE_ROWS = 18, 240  # the same where its rows and columns are kept


@dataclass(frozen=True)
class Sample:
    surface: Cloud
    normals: Floats | None
    """NaN where a point has none"""
    keypoints: Cloud
    """Without those that have no normal, so perhaps empty"""
    keypoint_normals: Floats | None


def object_view(cloud: Cloud) -> Cloud:
    """The cloud without stray background, and no denser than describing it needs."""
    if len(cloud) < MIN_POINTS:
        raise InputError(
            f"{cloud.name} has too few points to describe ({len(cloud)}); leave it out"
        )
    squared, farthest, bulk = distances_from_middle(cloud.points, BULK)
    if bulk > MAX_BULK_RADIUS**2:
        raise InputError(
            f"{cloud.name} is about {2 * bulk**0.5:.0f} m across, too large for one object; "
            "if it is not in metres, pass `unit='mm'` or `unit='cm'`"
        )
    reach = max(STRAY_DISTANCE**2 * bulk, MIN_STRAY_DISTANCE**2)
    if farthest > reach:
        cloud = cloud.select(squared <= reach)
    return voxel_down_sample(cloud, DENSE_LEAF) if len(cloud) > DENSE_POINTS else cloud


def is_whole_frame(cloud: Cloud) -> bool:
    """Whether it is all that a camera saw: wide and large, or a whole image, mostly filled."""
    if cloud.is_part or len(cloud) < FRAME_POINTS:
        return False
    rays = cloud.points[:: len(cloud) // 500] - cloud.viewpoint
    spread = np.sqrt(12 * abs(np.linalg.eigvalsh(np.cov(unit(rays).T))[1]))  # as of a rectangle
    rows, columns = cloud.camera.shape if cloud.camera else (0, 0)
    is_image = IMAGE_ROWS <= rows < columns / 1.2 and 2 * len(cloud) > rows * columns
    if is_image and np.degrees(spread) > IMAGE_DEGREES:
        return True
    return bool(np.degrees(spread) > FRAME_DEGREES and spread * norms(rays).mean() > FRAME_METRES)


def require_one_object(cloud: Cloud) -> None:
    if is_whole_frame(cloud):
        raise InputError(
            f"{cloud.name} is a whole frame, not a view of one object; "
            "cut the object out with `extract`, or label the frames and give them to `index`"
        )


class Sampler:
    """Samples one cloud. Samplings that agree on a voxel grid or on normals share them."""

    def __init__(self, cloud: Cloud) -> None:
        self.cloud = cloud
        self._thinned = {0.0: cloud}
        self._normals: dict[tuple[float, float, float], Floats] = {}

    def sample(self, sampling: Sampling) -> Sample:
        surface = self._down_sampled(sampling.thinning)
        keypoints = self._down_sampled(sampling.keypoint_spacing)
        normals = keypoint_normals = None
        chosen = np.arange(len(keypoints))
        if sampling.normal_radius:
            normals = self._normals_at(sampling.thinning, sampling)
            keypoint_normals = self._normals_at(sampling.keypoint_spacing, sampling)
            chosen = np.flatnonzero(np.isfinite(keypoint_normals[:, 0]))
        if 0 < sampling.max_keypoints < len(chosen):
            chosen = chosen[_spread(sampling.max_keypoints, len(chosen))]
        if keypoint_normals is not None:
            keypoint_normals = keypoint_normals[chosen]
        return Sample(surface, normals, keypoints.select(chosen), keypoint_normals)

    def sample_at(self, other: Sample, sampling: Sampling) -> Sample:
        """This sampling's surface, around the keypoints of another sample."""
        own = self.sample(sampling)
        normals = other.keypoint_normals
        if normals is None and sampling.normal_radius and len(other.keypoints):
            source = own.surface if sampling.normals_from == "surface" else self.cloud
            normals = self._estimate(source, other.keypoints, sampling.normal_radius)
        return Sample(own.surface, own.normals, other.keypoints, normals)

    @property
    def nbytes(self) -> int:
        """Roughly, the memory held."""
        points = sum(len(cloud) for cloud in self._thinned.values())
        return BYTES_PER_POINT * points + sum(array.nbytes for array in self._normals.values())

    def _down_sampled(self, leaf: float) -> Cloud:
        if leaf not in self._thinned:
            self._thinned[leaf] = voxel_down_sample(self.cloud, leaf)
        return self._thinned[leaf]

    def _normals_at(self, leaf: float, sampling: Sampling) -> Floats:
        source = sampling.thinning if sampling.normals_from == "surface" else 0.0
        key = (leaf, source, sampling.normal_radius)
        if key not in self._normals:
            self._normals[key] = self._estimate(
                self._down_sampled(source), self._down_sampled(leaf), key[-1]
            )
        return self._normals[key]

    def _estimate(self, surface: Cloud, at: Cloud, radius: float) -> Floats:
        queries = None if at is surface else at.points
        return estimate_normals(surface.points, radius, at=queries, viewpoint=at.viewpoint)[0]


@lru_cache(maxsize=4096)
def _spread(count: int, among: int) -> np.ndarray:
    """One index from each of `count` equal runs. A fixed stride would fall in step with the
    voxel rows; golden-ratio offsets don't."""
    bounds = np.arange(count + 1) * among // count
    offsets = np.arange(count) * (5**0.5 - 1) / 2 % 1
    return bounds[:-1] + (offsets * np.diff(bounds)).astype(int)
