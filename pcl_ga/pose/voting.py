"""Rough poses from point-pair voting (Drost et al., 2010), which needs no segmentation."""

from __future__ import annotations

import numpy as np

from pcl_ga.core.cloud import Indices
from pcl_ga.core.transforms import Poses
from pcl_ga.pose.alignment import color_gain
from pcl_ga.pose.depth_image import DepthImage
from pcl_ga.pose.model import ObjectModel
from pcl_ga.pose.settings import VOTING
from pcl_ga.pose.surfels import Surfels, down_sample


class Region:
    """Some of an image's pixels, sampled once for all models of like size."""

    def __init__(self, image: DepthImage, pixels: Indices) -> None:
        self.image, self.pixels = image, pixels
        self._samples: dict[int, Surfels] = {}

    def samples(self, step: float) -> Surfels:
        """About `step` apart, sorted by x."""
        level = round(2 * np.log2(step))
        if level not in self._samples:
            is_coarse = step > 4 * self.image.pixel_size
            finer = self.samples(step / 2) if is_coarse else self.image.surfels[self.pixels]
            even = down_sample(finer, 2 ** (level / 2))
            self._samples[level] = even[np.argsort(even[:, 0], kind="stable")]
        return self._samples[level]


def vote(model: ObjectModel, region: Region, among: Region, threads: int = 1) -> Poses:
    """Poses that put the model on `region`, by its points' pairs with those of `among`."""
    step = model.voting_step
    samples, scene = region.samples(step), among.samples(step)
    if not (len(samples) and len(scene)):
        return np.empty((0, 4, 4))
    count = min(max(len(samples) // VOTING.samples_per_reference, 4), VOTING.max_references)
    references = samples[np.linspace(0, len(samples), 2 * count + 1)[1::2].astype(int)]
    poses, votes = model.pair_table.vote(
        scene, references, VOTING.peaks, color_gain(model, region.image), threads
    )
    return poses[votes > 0]
