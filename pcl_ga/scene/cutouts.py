"""Segments whose outlines follow the picture, and the flat things that only the picture shows.

Depth cameras blur outlines, lose dark and shiny parts, and hardly see what lies flat. So depth
only seeds the segments, and they grow over all that differs from the support's colour.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pcl_ga.core.cloud import Colors, Floats, Mask
from pcl_ga.core.masks import disc, grown, shrunk
from pcl_ga.scene.segmentation.result import Labels

LEAST_SEED = 25  # pixels of a flat thing, without its rim
LEAST_CHANGE = np.array([0.15, 0.06, 0.06], np.float32)  # of lightness, redness and blueness
MAX_THIN = 300  # pixels of a flat thing that still takes in the lines about it
SHARP = 20  # levels across an edge
MOST_SOFT = 0.5  # the share of a thing's rim that may meet the support without one
DEEPEST_SHADOW = 0.7  # half the light
_LOG_LEVELS = np.log(np.arange(256, dtype=np.float32) + 16)
_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [-0.5, -0.5, 1]], np.float32)


def cut_out(picture: Colors, segments: Labels, support: Mask, has_depth: Mask) -> Labels:
    """A label for each pixel, or 0. Those of the `segments` stay, and flat things get new ones."""
    bare = shrunk(support, 2)
    if not bare[2::4, 2::4].any():
        return segments
    on_support, is_raised = np.zeros(bare.shape, np.uint8), segments > 0
    corners = 4 * cv2.convexHull(cv2.findNonZero(bare[2::4, 2::4].astype(np.uint8))) + 2
    is_over = cv2.fillConvexPoly(on_support, corners, (1,)).view(bool)
    smooth = cv2.GaussianBlur(picture, (3, 3), 0)
    change = _change_from_support(smooth, support) * (is_over | is_raised)
    surely = shrunk(differs := change > 1, 1)
    red, green, blue = cv2.split(cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, disc(1)))
    is_sharp = np.maximum(np.maximum(red, green), blue) > SHARP

    seeds = (shrunk(~(differs | is_raised), 2) & (has_depth | is_over)).astype(np.int32)
    levels = segments.astype(np.uint16)
    rows = np.flatnonzero((cv2.erode(levels, disc(2)) == cv2.dilate(levels, disc(2))) & is_raised)
    owners, is_sure = segments.take(rows), surely.take(rows)
    # A thing of the support's colour has only its depth to go by.
    is_sure |= (np.bincount(owners, differs.take(rows)) < np.bincount(owners) / 2)[owners]
    seeds.put(rows[is_sure], owners[is_sure] + 1)

    # Lines too thin to be sure of, such as a scissors' rings, count where they join little else.
    flat = (surely | (is_sharp & (change > 1.5))) & ~grown(is_raised, 5)
    owners = cv2.connectedComponents(flat.view(np.uint8))[1].take(rows := np.flatnonzero(flat))
    is_sure = surely.take(rows)
    flat.put(rows, is_sure | (np.bincount(owners, is_sure) < MAX_THIN)[owners])
    owners = cv2.connectedComponents(flat.view(np.uint8))[1].take(rows := np.flatnonzero(flat))
    is_large, last_raised = (np.bincount(owners) > LEAST_SEED)[owners], segments.max()
    seeds.put(rows[is_large], owners[is_large] + last_raised + 1)

    basins = (cv2.watershed(picture, seeds) - 1).clip(0).astype(np.uint16)
    labels = np.where(seeds < 0, cv2.dilate(basins, disc(1)), basins).astype(np.int32)
    # A reflection or a shadow fades out, and a thing has an edge.
    owners, count = labels.take(rims := np.flatnonzero(seeds < 0)), labels.max() + 1
    is_soft = grown(labels == 0, 2).take(rims) & ~is_sharp.take(rims)
    fades = np.bincount(owners, is_soft - MOST_SOFT, count) > 0
    fades[: last_raised + 1] = False
    return np.where(fades.take(labels), 0, labels)


def tones_of(picture: NDArray[Any]) -> NDArray[Any]:
    """Lightness, redness and blueness. They are logarithms, so other light only shifts them."""
    return cv2.transform(cv2.LUT(picture, _LOG_LEVELS), _OPPONENTS)


def _change_from_support(picture: Colors, support: Mask) -> Floats:
    """Over 1 where it is more than the support's own grain, its changes of light, or a shadow."""
    tones = tones_of(picture)
    usual, grain = _smooth_model(
        tones[4::8, 4::8], support[4::8, 4::8] | ~support[4::8, 4::8].any()
    )
    changes = cv2.split(tones - cv2.resize(usual, picture.shape[1::-1]))
    shade = np.clip(-changes[0], 0, DEEPEST_SHADOW)
    slack = 3 * grain + LEAST_CHANGE
    total = np.square((changes[0] + 0.8 * shade) / slack[0])
    for change, own in zip(changes[1:], slack[1:], strict=True):
        total += np.square(change / (own + 0.3 * shade))
    return total


def _smooth_model(tones: Floats, support: Mask) -> tuple[Floats, Floats]:
    """The support's tones without what lies on it, and their deviations about that."""
    usual = np.median(tones[support], axis=0)
    for blur in (8, 3, 0):
        grain = 1.48 * np.median(np.abs(tones - usual)[support], axis=0)
        if blur:
            misses = np.square((tones - usual) / (grain + 0.01)).sum(axis=2)
            weights = (support / (1 + (misses / 6) ** 2) + 1e-6)[..., None].astype(np.float32)
            sums = cv2.GaussianBlur(np.dstack([tones * weights, weights]), (0, 0), blur)
            usual = sums[..., :3] / sums[..., 3:]
    return usual, grain
