"""Names beside the points of a chart, placed so that they cover nothing."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from pcl_ga.report.style import GREY

# In typographic points.
FONT_SIZE, LETTER_WIDTH, MARKER_RADIUS = 8.5, 5.3, 4.0
GAPS = (5, 14, 24, 36, 50, 66)
ANGLES = np.radians([0, 180, 90, 270, 30, 330, 150, 210, 60, 300, 120, 240])
DIRECTIONS = np.c_[np.cos(ANGLES), np.sin(ANGLES)]


def label_points(axes: Axes, points: np.ndarray, names: Sequence[str]) -> None:
    """Each name takes the nearest free place, with a line to its point if that is far.

    The axes' limits must be final.
    """
    to_points = 72 / axes.figure.dpi
    places = axes.transData.transform(points) * to_points
    low, high = axes.bbox.get_points() * to_points
    centres, halves = places, np.full_like(places, MARKER_RADIUS)
    crowding = (np.linalg.norm(places[:, None] - places, axis=2) < GAPS[2]).sum(axis=1)
    for index in np.argsort(crowding, kind="stable"):
        half = np.array([LETTER_WIDTH * len(names[index]) + 2, FONT_SIZE + 2]) / 2
        to_edge = DIRECTIONS / np.abs(DIRECTIONS / half).max(axis=1, keepdims=True)
        offsets = np.vstack([to_edge + gap * DIRECTIONS for gap in GAPS])
        options = places[index] + offsets
        covered = (np.abs(options[:, None] - centres) < half + halves).all(axis=2).sum(axis=1)
        outside = ((options - half < low) | (options + half > high)).any(axis=1)
        choice = np.argmin(covered + len(centres) * outside)

        centres, halves = np.vstack([centres, options[choice]]), np.vstack([halves, half])
        at = axes.transData.inverted().transform
        if choice >= len(DIRECTIONS):
            edge = options[choice] - to_edge[choice % len(DIRECTIONS)]
            axes.plot(*at(np.array([places[index], edge]) / to_points).T, c=GREY, lw=0.6, zorder=1)
        x, y = at(options[choice] / to_points)
        axes.text(x, y, names[index], size=FONT_SIZE, ha="center", va="center_baseline")
