"""Rough poses from point-pair voting (Drost et al., 2010), which needs no segmentation."""

import numpy as np

from pcl_ga.core.transforms import Poses
from pcl_ga.pose.alignment import color_gain
from pcl_ga.pose.frame import DepthImage
from pcl_ga.pose.model import ObjectModel
from pcl_ga.pose.surfels import Surfels, down_sample

SAMPLES_PER_REFERENCE = 5  # which makes some 30 references on a whole object


def voters(surfels: Surfels, step: float) -> Surfels:
    """Samples about `step` apart, in the order that `vote` needs."""
    even = down_sample(surfels, step)
    return even[np.argsort(even[:, 0], kind="stable")]


def vote(
    model: ObjectModel, image: DepthImage, samples: Surfels, references: Surfels, peaks: int = 2
) -> Poses:
    """So many places on the model where each reference may lie, by its pairs with the samples."""
    if not len(references):
        return np.empty((0, 4, 4))
    references = np.ascontiguousarray(references)
    return model.pair_table.vote(samples, references, peaks, color_gain(model, image))
