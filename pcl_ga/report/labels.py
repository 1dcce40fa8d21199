"""Names in charts and pictures, placed so that they cover nothing."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from pcl_ga.report.style import GREY, shortened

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


def tag_boxes(axes: Axes, tags: Sequence[tuple[ArrayLike, str, np.ndarray]]) -> None:
    """For each (left, top, right, bottom) in a picture's pixels, a name on a tint. It takes the
    nearest free place above or below its box, with a line to the box."""
    size = np.array([axes.get_xlim()[1], axes.get_ylim()[0]])
    centres, halves = np.empty((0, 2)), np.empty((0, 2))
    for box, name, tint in tags:
        left, top, right, bottom = np.asarray(box, float)
        style = {"facecolor": 0.55 + 0.45 * tint, "edgecolor": tint, "pad": 1.5}
        text = axes.text(
            0, 0, shortened(name), size=FONT_SIZE, ha="center", va="center", bbox=style
        )
        half = np.array(text.get_window_extent().size) / 2 + 5
        rises = half[1] * np.arange(1, 24, 2)
        rows = np.column_stack([top - rises, bottom + rises]).ravel()
        options = np.column_stack([np.full_like(rows, (left + right) / 2), rows])
        options = np.minimum(np.maximum(options, half), size - half)
        covered = (np.abs(options[:, None] - centres) < half + halves).all(axis=2).sum(axis=1)
        x, y = options[covered.argmin()]
        text.set_position((x, y))
        axes.plot([x, np.clip(x, left, right)], [y, np.clip(y, top, bottom)], color=tint, lw=1)
        centres, halves = np.vstack([centres, [x, y]]), np.vstack([halves, half])
