"""A picture of one cloud's histograms."""

from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from pcl_ga.core.cloud import Floats
from pcl_ga.descriptors.joints import Joint
from pcl_ga.descriptors.recipe import Block, Histogram, Recipe
from pcl_ga.errors import InputError
from pcl_ga.io.source import PathLike
from pcl_ga.report.style import BLUE, GREY, MUTED, PALE_BLUE, save_png, shortened, styled_figure

WIDTH, ROW_HEIGHT, HEADING_HEIGHT = 9.0, 0.95, 0.55  # inches
BAR_HEIGHT, RING_GAP = 0.62, 0.015  # of a row, and of the width
MAX_RING_LABELS = 9


def plot_signature(recipe: Recipe, signature: ArrayLike, path: PathLike) -> None:
    """Write a PNG with a row for each block of the recipe, and a histogram for each ring."""
    values = np.asarray(signature, np.float32)
    if values.shape != (recipe.length,) or not np.isfinite(values).all():
        raise InputError(
            f"a signature of {recipe.name} is {recipe.length:,} finite numbers, and this, of "
            f"shape {values.shape}, is not; pass one row of what describe gives for that recipe"
        )
    blocks = recipe.blocks
    lengths = [block.length for block in blocks]
    lengths += [block.length * block.has_deviations for block in blocks]
    parts = np.split(values, np.cumsum(lengths)[:-1])

    height = HEADING_HEIGHT + ROW_HEIGHT * len(blocks)
    with styled_figure(WIDTH, height) as figure:
        axes = figure.add_axes((0.22, 0, 0.76, 1 - HEADING_HEIGHT / height))
        axes.set(xlim=(0, 1), ylim=(-len(blocks), 0))
        axes.set_axis_off()
        for row, block in enumerate(blocks):
            _draw_block(axes, block, parts[row], parts[len(blocks) + row], floor=-row - 0.7)
        top = 1 - HEADING_HEIGHT / height / 2
        figure.text(0.02, top, shortened(recipe.name), size=12, weight="bold", va="center")
        if any(block.has_deviations for block in blocks):
            key = "dark: mean over the keypoints    pale: one standard deviation more"
            figure.text(0.98, top, key, color=MUTED, ha="right", va="center")
        save_png(figure, path, dpi=130)


def _draw_block(axes: Axes, block: Block, means: Floats, deviations: Floats, floor: float) -> None:
    tops = means + deviations if block.has_deviations else means
    lowest, highest = float(means.min(initial=0)), float(tops.max(initial=0))
    scale = BAR_HEIGHT / (highest - lowest or 1)
    zero = floor - lowest * scale
    axes.text(-0.26, floor + 0.38, block.name.replace(" × ", " ×\n"), weight="bold")
    if isinstance(block, Joint):
        axes.text(0.5, floor - 0.05, block.region, color=MUTED, size=8, ha="center", va="top")
    axes.text(-0.26, floor + 0.18, f"weight {block.weight:.3g}", color=MUTED, size=8)
    axes.text(-0.26, floor + 0.02, f"values to {highest:.2g}", color=MUTED, size=8)

    labels = _ring_labels(block)
    gap = min(RING_GAP, 0.2 / len(labels))
    pitch = (1 + gap) / len(labels)
    rings = zip(labels, np.split(means, len(labels)), np.split(tops, len(labels)), strict=True)
    for ring, (label, ring_means, ring_tops) in enumerate(rings):
        edges = ring * pitch + np.linspace(0, pitch - gap, len(ring_means) + 1)
        for heights, color in (ring_tops, PALE_BLUE), (ring_means, BLUE):
            outline = zero + scale * np.pad(heights, (0, 1))
            axes.fill_between(edges, zero, outline, step="post", color=color, lw=0)
        axes.plot(edges[[0, -1]], [zero, zero], color=GREY, lw=0.6)
        if len(labels) <= MAX_RING_LABELS or ring in (0, len(labels) - 1):
            axes.text(edges.mean(), floor - 0.05, label, color=MUTED, size=8, ha="center", va="top")


def _ring_labels(block: Block) -> list[str]:
    if isinstance(block, Joint):  # a histogram of the second measure for each bin of the first
        return [""] * (block.length // block.bins[-1])
    if not isinstance(block, Histogram):
        return [f"{block.length:,} values"]
    radii = pairwise([0, *block.rings])
    return [f"{1000 * inner:.0f}–{1000 * outer:.0f} mm" for inner, outer in radii]
