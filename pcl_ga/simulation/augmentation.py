"""What else might have happened to a view: other light, a worse sensor, something in the way."""

import zlib
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pcl_ga.core.cloud import Cloud, Colors, Indices
from pcl_ga.core.transforms import norms

EXPOSURE, WHITE_BALANCE = 0.15, 0.04  # deviations of log gain
OTHER_WHITE_BALANCE, OTHER_SATURATION = 0.07, 0.2
BLACK_LEVEL = 8  # deviation, of 255; cameras move it along with exposure
MAX_HIDDEN = 0.35
MIN_KEPT = 0.4
MAX_DEPTH_NOISE = 0.002  # metres
MAX_FRINGE = 2  # pixels by which a cut is too wide or too narrow
MIN_POINTS_TO_LOSE_SOME = 200


def augmented(cloud: Cloud, copy: int) -> Cloud:
    """The cloud itself for copy 0, else a random variation that depends only on cloud and copy."""
    if copy == 0:
        return cloud
    random = np.random.default_rng([zlib.crc32(cloud.points.data), copy])
    if len(cloud) >= MIN_POINTS_TO_LOSE_SOME:
        cloud = partly_hidden(cloud, random.uniform(0, MAX_HIDDEN), random)
        cloud = sparser(cloud, random.uniform(MIN_KEPT, 1), random)
    if cloud.mask is not None and cloud.source_index is not None:
        cloud = recut(cloud, int(random.integers(-MAX_FRINGE, MAX_FRINGE, endpoint=True)))
    return relit(noisier(cloud, random.uniform(0, MAX_DEPTH_NOISE), random), random)


def relit(cloud: Cloud, random: Generator) -> Cloud:
    gains = np.exp(random.normal(0, EXPOSURE) + random.normal(0, WHITE_BALANCE, 3))
    black = random.normal(0.5, BLACK_LEVEL)
    return _recolored(cloud, lambda colors: colors * gains.astype(np.float32) + black)


def in_other_light(cloud: Cloud) -> Cloud:
    """As in another room or by another camera, which changes more than a gallery is taught."""
    random = np.random.default_rng(zlib.crc32(cloud.points.data))
    saturation = np.exp(random.normal(0, OTHER_SATURATION))
    mixture = saturation * np.eye(3) + (1 - saturation) / 3
    mixture *= np.exp(random.normal(0, OTHER_WHITE_BALANCE, 3))
    return _recolored(cloud, lambda colors: colors @ mixture.astype(np.float32) + 0.5)


def _recolored(cloud: Cloud, change: Callable[[Colors], np.ndarray]) -> Cloud:
    colors, picture = (
        None if one is None else change(one).clip(0, 255).astype(np.uint8)
        for one in (cloud.colors, None if cloud.mask is None else cloud.picture)
    )
    return replace(cloud, colors=colors, picture=picture)


def partly_hidden(cloud: Cloud, share: float, random: Generator) -> Cloud:
    """Without that share of the points, cut off one side as the sensor sees it."""
    across = np.cross(cloud.points[0] - cloud.viewpoint, random.normal(size=3))
    position = cloud.points @ across.astype(np.float32)
    hidden = int(share * len(cloud))
    return trimmed(cloud, position >= np.partition(position, hidden)[hidden])


def trimmed(cloud: Cloud, kept: Indices | NDArray[np.bool_]) -> Cloud:
    """The `kept` points. A mask loses the pixels that lie nearer to the others."""
    part = cloud.select(kept)
    if cloud.mask is None or cloud.source_index is None or len(part) == len(cloud):
        return part
    import cv2

    def distances(pixels: Indices) -> np.ndarray:
        free = np.ones(mask.shape, np.uint8)
        free.put(pixels, 0)
        return cv2.distanceTransform(free, cv2.DIST_L2, 3)

    mask, pixels = cloud.mask, cloud.source_index
    is_nearer = distances(pixels[kept]) < distances(np.delete(pixels, kept))
    return replace(part, mask=mask & is_nearer)


def recut(cloud: Cloud, fringe: int) -> Cloud:
    """With its mask so many pixels wider or narrower, unless that changes it by half."""
    from pcl_ga.core.masks import grown, shrunk

    assert cloud.mask is not None and cloud.source_index is not None
    mask = (grown if fringe > 0 else shrunk)(cloud.mask, abs(fringe))
    inside = mask.take(cloud.source_index)
    is_mild = inside.mean() > 1 / 2 and mask.sum() < 3 / 2 * cloud.mask.sum()
    return replace(cloud.select(inside), mask=mask) if is_mild else cloud


def sparser(cloud: Cloud, kept: float, random: Generator) -> Cloud:
    return cloud.select(random.random(len(cloud)) < kept)


def noisier(cloud: Cloud, deviation: float, random: Generator) -> Cloud:
    """With each point moved along its ray."""
    rays = cloud.points - cloud.viewpoint
    ranges = norms(rays)
    stretch = deviation * random.standard_normal(len(cloud), np.float32) / np.maximum(ranges, 0.01)
    return replace(cloud, points=cloud.points + rays * stretch[:, None])
