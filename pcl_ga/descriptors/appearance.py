"""A view's size and mean colour. Histograms change slowly with these, so they are kept too."""

import math

import numpy as np

from pcl_ga._native.points import extents_and_color
from pcl_ga.core.cloud import Cloud

EXTENTS, LIGHTNESS, CHROMA = slice(0, 2), slice(2, 3), slice(3, 5)
LENGTH = 5
LEAST_EXTENT = 0.003  # metres; less is noise
_LOG_LEVELS = np.log(np.arange(256, dtype=np.float32) + 16)  # the darkest levels are noise too


def appearance_of(view: Cloud) -> tuple[float, ...]:
    """Logarithms, so that a change of scale, exposure or white balance is a shift."""
    *variances, red, green, blue = extents_and_color(view.points, view.colors, _LOG_LEVELS)
    extents = (math.log(variance + LEAST_EXTENT**2) / 2 for variance in variances)
    return *extents, (red + green + blue) / 3, red - green, blue - (red + green) / 2
