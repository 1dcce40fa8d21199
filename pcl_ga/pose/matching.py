"""Rough poses from matches between local descriptors, for a model that is one view."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from pcl_ga.core.cloud import Cloud, as_floats
from pcl_ga.core.transforms import Poses
from pcl_ga.descriptors import LocalFeatures, Recipe, local_features
from pcl_ga.descriptors.recipe import BaselineBlock, Histogram, Sampling
from pcl_ga.errors import InputError
from pcl_ga.pose.model import ObjectModel
from pcl_ga.pose.surfels import COLOR, POINT, Surfels, down_sample
from pcl_ga.scene.correspondences import match, pool, ransac, vote

# The model's size sets the leaf, and the other lengths are in leaves.
LEAVES_ACROSS, MIN_LEAF, MAX_LEAF = 55, 0.0035, 0.1
NORMAL_RADIUS, KEYPOINT_SPACING, RINGS, MATCH_TOLERANCE = 2.8, 2.5, (3, 6, 9), 4
MAX_MODEL_KEYPOINTS, MAX_SCENE_KEYPOINTS = 300, 20_000
CANDIDATES = 3  # that each descriptor puts to the vote for a keypoint

SHAPE_DESCRIPTORS = {
    "angles": ("pfh_alpha", "pfh_phi", "pfh_theta"),
    "relief": ("height", "convexity", "skew"),
    "shot": (),  # PCL's
}
COLOR_DESCRIPTORS = {"texture": ("lightness_step", "redness", "blueness", "lightness")}
DESCRIPTORS = SHAPE_DESCRIPTORS | COLOR_DESCRIPTORS
METHODS = ("voting", "pooled", *DESCRIPTORS)


def match_poses(model: ObjectModel, surfels: Surfels, has_color: bool, method: str) -> Poses:
    """By one descriptor's matches, by all that they propose, or by those that two agree on."""
    has_color = has_color and model.shows_color
    if method in COLOR_DESCRIPTORS and not has_color:
        raise InputError(f"{method} needs colour in both clouds; use another method")
    if not model.is_one_sided:
        raise InputError(f"{method} matches views, but {model.name} is whole; drop `method=`")
    known = DESCRIPTORS if has_color else SHAPE_DESCRIPTORS
    names = [method] if method in known else list(known)
    leaf = float(np.clip(max(model.diameter / LEAVES_ACROSS, model.spacing), MIN_LEAF, MAX_LEAF))
    scene = down_sample(surfels, leaf)
    if len(scene) < 30:
        return np.empty((0, 4, 4))
    eye = model.centre + 5 * model.diameter * model.seen_from
    ours = _describe(
        _cloud(down_sample(model.surfels, leaf), eye), names, leaf, MAX_MODEL_KEYPOINTS
    )
    theirs = _describe(_cloud(scene, np.zeros(3)), names, leaf, MAX_SCENE_KEYPOINTS)
    candidates = 1 if method == "pooled" else CANDIDATES
    proposals = [match(*pair, candidates) for pair in zip(ours, theirs, strict=True)]
    matches = vote(proposals, MATCH_TOLERANCE * leaf) if method == "voting" else pool(proposals)
    return ransac(matches, MATCH_TOLERANCE * leaf)


def _cloud(surfels: Surfels, viewpoint: np.ndarray) -> Cloud:
    return Cloud(as_floats(surfels[POINT]), surfels[COLOR].astype(np.uint8), as_floats(viewpoint))


def _describe(cloud: Cloud, names: Sequence[str], leaf: float, limit: int) -> list[LocalFeatures]:
    """Each descriptor's rows, all at the same keypoints."""
    sampling = Sampling(
        keypoint_spacing=KEYPOINT_SPACING * leaf,
        max_keypoints=limit,
        normal_radius=min(NORMAL_RADIUS * leaf, 0.2),
    )
    rings = tuple(ring * leaf for ring in RINGS)
    groups = [
        [Histogram(measure=m, rings=rings, bins=7, soft=True, sampling=sampling) for m in measures]
        for name in names
        if (measures := DESCRIPTORS[name])
    ]
    shot = BaselineBlock(name="shot", radius=rings[-1], sampling=sampling)
    recipe = Recipe(histogram=tuple(chain(*groups)), baseline=(shot,) if "shot" in names else ())
    features = local_features(cloud, recipe)
    ends = np.cumsum([sum(block.length for block in group) for group in groups], dtype=int)
    # Between square roots, Euclidean distance is Hellinger's, which suits histograms.
    parts = np.split(np.sqrt(np.maximum(features.rows, 0)), ends[: len(names) - 1], axis=1)
    return [features._replace(rows=rows) for rows in parts]
