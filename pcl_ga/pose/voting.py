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

    def references(self, model: ObjectModel, most: int = VOTING.max_references) -> Surfels:
        """The samples that collect votes for that model."""
        samples = self.samples(model.voting_step)
        count = min(max(len(samples) // VOTING.samples_per_reference, 6), most, len(samples))
        return samples[(2 * np.arange(count) + 1) * len(samples) // max(2 * count, 1)]


def vote(
    model: ObjectModel, among: Region, references: Surfels | None = None, threads: int = 1
) -> Poses:
    """`VOTING.peaks` poses for each reference in turn, by its pairs with the region's samples."""
    references = among.references(model) if references is None else references
    if not (len(references) and len(among.pixels)):
        return np.empty((0, 4, 4))
    scene, gain = among.samples(model.voting_step), color_gain(model, among.image)
    return model.pair_table.vote(scene, references, VOTING.peaks, gain, threads)
