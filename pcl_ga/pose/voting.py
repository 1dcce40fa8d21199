"""Rough poses from point-pair voting (Drost et al., 2010), which needs no segmentation."""

import numpy as np

from pcl_ga.core.cloud import Mask
from pcl_ga.core.transforms import Poses
from pcl_ga.pose.alignment import best_aligned, color_gain
from pcl_ga.pose.frame import DepthImage
from pcl_ga.pose.model import ObjectModel
from pcl_ga.pose.surfels import Surfels, voters

SAMPLES_PER_REFERENCE = 5  # which makes some 30 references on a whole object


def vote(
    model: ObjectModel, image: DepthImage, samples: Surfels, references: Surfels, peaks: int = 2
) -> Poses:
    """So many places on the model where each reference may lie, by its pairs with the samples."""
    if not len(references):
        return np.empty((0, 4, 4))
    references = np.ascontiguousarray(references)
    return model.pair_table.vote(samples, references, peaks, color_gain(model, image))


def searched_poses(model: ObjectModel, image: DepthImage, pixels: Mask) -> Poses:
    """The few best that those pixels vote for."""
    if not pixels.any():
        return np.empty((0, 4, 4))
    samples = voters(image.surfels[pixels], model.voting_step)
    references = samples[:: min(SAMPLES_PER_REFERENCE, 1 + len(samples) // 6)]
    return best_aligned(model, image, vote(model, image, samples, references), 3)
