"""What else might have happened to a view: other light, a worse sensor, something in the way."""

import zlib
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from pcl_ga.core.cloud import Cloud
from pcl_ga.core.transforms import norms

EXPOSURE, WHITE_BALANCE = 0.15, 0.04  # deviations of log gain
BLACK_LEVEL = 8  # deviation, of 255; cameras move it along with exposure
MAX_HIDDEN = 0.35
MIN_KEPT = 0.4
MAX_DEPTH_NOISE = 0.002  # metres
MIN_POINTS_TO_LOSE_SOME = 200


def augmented(cloud: Cloud, copy: int) -> Cloud:
    """The cloud itself for copy 0, else a random variation that depends only on cloud and copy."""
    if copy == 0:
        return cloud
    random = np.random.default_rng([zlib.crc32(cloud.points.data), copy])
    if len(cloud) >= MIN_POINTS_TO_LOSE_SOME:
        cloud = partly_hidden(cloud, random.uniform(0, MAX_HIDDEN), random)
        cloud = sparser(cloud, random.uniform(MIN_KEPT, 1), random)
    return relit(noisier(cloud, random.uniform(0, MAX_DEPTH_NOISE), random), random)


def relit(cloud: Cloud, random: Generator) -> Cloud:
    if cloud.colors is None:
        return cloud
    gains = np.exp(random.normal(0, EXPOSURE) + random.normal(0, WHITE_BALANCE, 3))
    colors = np.clip(
        cloud.colors * gains.astype(np.float32) + random.normal(0.5, BLACK_LEVEL), 0, 255
    )
    return replace(cloud, colors=colors.astype(np.uint8))


def partly_hidden(cloud: Cloud, share: float, random: Generator) -> Cloud:
    """Without that share of the points, cut off one side as the sensor sees it."""
    across = np.cross(cloud.points[0] - cloud.viewpoint, random.normal(size=3))
    position = cloud.points @ across.astype(np.float32)
    hidden = int(share * len(cloud))
    return cloud.select(position >= np.partition(position, hidden)[hidden])


def sparser(cloud: Cloud, kept: float, random: Generator) -> Cloud:
    return cloud.select(random.random(len(cloud)) < kept)


def noisier(cloud: Cloud, deviation: float, random: Generator) -> Cloud:
    """With each point moved along its ray."""
    rays = cloud.points - cloud.viewpoint
    ranges = norms(rays)
    stretch = deviation * random.standard_normal(len(cloud), np.float32) / np.maximum(ranges, 0.01)
    return replace(cloud, points=cloud.points + rays * stretch[:, None])
