"""The seven versions of the thesis, each a function from its parameters to a recipe."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from pcl_ga.descriptors import Recipe, load_recipe
from pcl_ga.descriptors.recipe import Histogram, Sampling
from pcl_ga.evolution.families import Family, Gene
from pcl_ga.evolution.history import Chromosome

# The thesis spreads angles over 360°, so the upper half of its shape bins stays empty.
SHAPE = "normal_angle_360"

INNER_RADII = tuple(millimetres / 1000 for millimetres in range(5, 21))
OUTER_RADII = tuple(millimetres / 1000 for millimetres in range(21, 51))
# By the last word of a parameter's name.
VALUES: dict[str, Sequence[Any]] = {
    "bins": range(8, 65),
    "divisions": range(3, 9),
    "inner": INNER_RADII,
    "outer": OUTER_RADII,
    "ball": ("inner", "outer"),
    "w": [percent / 100 for percent in range(101)],
}


@dataclass(frozen=True)
class ThesisFamily(Family):
    """A chromosome holds, for each gene, the place of its value in `Gene.values`."""

    build: Callable[..., Recipe]

    def recipe(self, chromosome: Chromosome) -> Recipe:
        return self.build(**self.decode(chromosome))

    def decode(self, chromosome: Chromosome) -> dict[str, Any]:
        return {gene.name: gene.values[i] for gene, i in zip(self.genes, chromosome, strict=True)}

    def gene_columns(self, chromosomes: Sequence[Chromosome]) -> dict[str, np.ndarray]:
        places = zip(self.genes, np.transpose(chromosomes), strict=True)
        return {f"chromosomes/genes/{gene.name}": gene.column(column) for gene, column in places}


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


def _gene(name: str) -> Gene:
    """The fewest bits that cover the values, scaled evenly onto them."""
    values = VALUES[name.split("_")[-1]]
    codes = 2 ** (len(values) - 1).bit_length()
    return Gene(name, [values[code * len(values) // codes] for code in range(codes)])


def _family(build: Callable[..., Recipe]) -> ThesisFamily:
    genes = tuple(map(_gene, inspect.signature(build).parameters))
    name = build.__name__
    preset = name if build is v7 else f"{name}a"
    return ThesisFamily(name, genes, preset, build)


THESIS_FAMILIES = [_family(version) for version in (v1, v2, v3, v4, v5, v6, v7)]
