"""Pixel masks, made wider or narrower."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pcl_ga.core.cloud import Mask


def grown(mask: Mask, pixels: int) -> Mask:
    return cv2.dilate(mask.view(np.uint8), disc(pixels)).view(bool)


def shrunk(mask: Mask, pixels: int) -> Mask:
    return cv2.erode(mask.view(np.uint8), disc(pixels)).view(bool)


def disc(radius: int) -> NDArray[Any]:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)
