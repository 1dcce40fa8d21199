"""The seven versions of the thesis, each a function from its parameters to a recipe."""

from __future__ import annotations

from typing import Literal

from pcl_ga.descriptors import Recipe, load_recipe
from pcl_ga.descriptors.recipe import Histogram, Sampling

# The thesis spreads angles over 360°, so the upper half of its shape bins stays empty.
SHAPE = "normal_angle_360"


def v1(bins: int, inner: float, outer: float) -> Recipe:
    return _recipe(_block(SHAPE, bins, (inner, outer)))


def v2(bins: int, inner: float, outer: float) -> Recipe:
    blocks = (_block(measure, bins, (inner, outer)) for measure in ("hue", "saturation"))
    without_normals = {"sampling": Sampling(normal_radius=0)}
    return _recipe(*(block.model_copy(update=without_normals) for block in blocks))


def v3(
    shape_bins: int,
    hue_bins: int,
    saturation_bins: int,
    inner: float,
    outer: float,
    ball: Literal["inner", "outer"],
    w: float,
) -> Recipe:
    radius = (inner if ball == "inner" else outer,)
    return _recipe(
        _block(SHAPE, shape_bins, (inner, outer), w),
        _block("hue", hue_bins, radius, 1 - w),
        _block("saturation", saturation_bins, radius, 1 - w),
    )


def v4(bins: int, divisions: int, inner: float, outer: float, w: float) -> Recipe:
    return _recipe(
        _block(SHAPE, bins, (inner, outer), w),
        _block("hue_saturation", divisions, (inner, outer), 1 - w),
    )


def v5(bins: int, divisions: int, inner: float, outer: float) -> Recipe:
    return _recipe(
        _block(SHAPE, bins, (inner, outer), normalize="together"),
        _block("hue_saturation", divisions, (inner, outer), normalize="together"),
    )


def v6(
    shape_bins: int,
    shape_inner: float,
    shape_outer: float,
    color_bins: int,
    color_inner: float,
    color_outer: float,
    w: float,
) -> Recipe:
    return _recipe(
        _block(SHAPE, shape_bins, (shape_inner, shape_outer), w / 2),
        _block("hue", color_bins, (color_inner, color_outer), (1 - w) / 4),
        _block("saturation", color_bins, (color_inner, color_outer), (1 - w) / 4),
    )


def v7(w: float) -> Recipe:
    blocks = [
        _block(block.measure, block.bins, block.rings, share * block.weight)
        for name, share in (("v3b", w), ("v4a", 1 - w))
        for block in load_recipe(name).histogram
    ]
    return _recipe(*sorted(blocks, key=lambda block: block.needs_color))


def _block(
    measure: str,
    bins: int,
    rings: tuple[float, ...],
    weight: float = 1.0,
    normalize: Literal["ring", "together"] = "ring",
) -> Histogram:
    return Histogram(
        measure=measure, bins=bins, rings=rings, weight=round(weight, 6), normalize=normalize
    )


def _recipe(*blocks: Histogram) -> Recipe:
    return Recipe(name="evolved", histogram=blocks)
