"""The family whose genes choose a descriptor's structure: measures, rings, bins and metric."""

from __future__ import annotations

from functools import partial
from typing import Any

from pcl_ga.descriptors import Recipe, load_recipe
from pcl_ga.descriptors.recipe import MEASURES, Histogram, MetricSettings, Sampling
from pcl_ga.evolution.families import Family, Gene
from pcl_ga.evolution.history import Chromosome

_CHANNELS = ("lightness", "redness", "blueness")
_STEPS = ("lightness_step", "redness_trend", "blueness_trend")
_ANGLES = ("normal_angle", "height", "convexity", "curvature", "skew", "twist")

# The blocks on offer, by the scale at which they look. Each has a gene for its weight.
BLOCKS = {
    "wide": (*_ANGLES, *_STEPS),  # a few keypoints, with rings across the object
    "near": (*_STEPS, "curvature"),  # many keypoints, with the voxels next to them
    "fine": _STEPS,  # the sensor's own pixels, which thinning averages away
    "whole": ("distance", *(f"centred_{channel}" for channel in _CHANNELS), *_CHANNELS),
}
WEIGHTS = (0.0, 0.5, 1.0, 2.0)
STRUCTURE = (
    Gene("thinning", (0.005, 0.007, 0.01)),
    Gene("keypoints", (24, 48, 96)),
    Gene("rings", ((0.02, 0.06), (0.015, 0.04, 0.1), (0.012, 0.03, 0.06, 0.15))),
    Gene("bins", (6, 10)),
    Gene("pooling", ("pairs", "keypoints")),
)
METRIC = (
    Gene("distance", ("learnt", "chi2")),
    Gene("copies", (0, 1)),
    Gene("shrinkage", (0.01, 0.03, 0.1, 0.3)),
)

_NORMAL_RADIUS = 2.4  # in voxels
_NEAR_RINGS = (1.4, 2.8)  # in voxels
_FINE_RINGS = (0.002, 0.004)
_WHOLE_OBJECT = (1.0,)
_MANY_KEYPOINTS = 256


def build(**genes: Any) -> Recipe:
    weights = {
        (scale, measure): weight
        for scale, measures in BLOCKS.items()
        for measure in measures
        if (weight := genes.get(f"{scale}_{measure}"))
    }
    blocks = [
        _block(scale, measure, weight, genes)
        for (scale, measure), weight in (weights or {("whole", "distance"): 1.0}).items()
    ]
    learnt = genes["distance"] == "learnt"
    metric = {gene.name: genes[gene.name] for gene in METRIC if learnt or gene.name == "distance"}
    return Recipe(name="evolved", histogram=tuple(blocks), metric=MetricSettings(**metric))


def _block(scale: str, measure: str, weight: float, genes: dict[str, Any]) -> Histogram:
    voxel = genes["thinning"]
    sampling = {"thinning": voxel, "keypoint_spacing": voxel, "normals_from": "surface"}
    oriented = {"normal_radius": round(_NORMAL_RADIUS * voxel, 4)}
    shape: dict[str, Any] = {"bins": 10, "pooling": "pairs"}
    if scale == "wide":
        sampling |= oriented | {"max_keypoints": genes["keypoints"]}
        shape = {name: genes[name] for name in ("rings", "bins", "pooling")}
    elif scale == "near":
        sampling |= oriented | {"max_keypoints": _MANY_KEYPOINTS}
        shape["rings"] = tuple(round(ring * voxel, 4) for ring in _NEAR_RINGS)
    elif scale == "fine":
        sampling |= {"thinning": 0, "normal_radius": 0, "max_keypoints": _MANY_KEYPOINTS}
        shape["rings"] = _FINE_RINGS
    elif measure == "distance":
        sampling |= oriented | {"max_keypoints": genes["keypoints"]}
        shape |= {"rings": _WHOLE_OBJECT, "bins": 32}
    else:  # colours are those of the neighbours, so any one keypoint will do
        sampling |= {"normal_radius": 0, "max_keypoints": 1}
        shape |= {"rings": _WHOLE_OBJECT, "bins": 16}
    return Histogram(
        measure=measure, soft=True, weight=weight, sampling=Sampling(**sampling), **shape
    )


def _chromosome_of(preset: str, genes: tuple[Gene, ...]) -> Chromosome:
    """The presets came from this family, so their genes can be read back from their blocks."""
    recipe = load_recipe(preset)
    wide = recipe.histogram[0]
    values = recipe.metric.model_dump() | wide.model_dump(include={"rings", "bins", "pooling"})
    values |= {"thinning": wide.sampling.thinning, "keypoints": wide.sampling.max_keypoints}
    for scale, measures in BLOCKS.items():
        for measure in measures:
            used = (w for w in WEIGHTS if _block(scale, measure, w, values) in recipe.histogram)
            values[f"{scale}_{measure}"] = next(used, 0.0)
    return tuple(gene.values.index(values[gene.name]) for gene in genes)


def _family(name: str, preset: str, *, color: bool) -> Family:
    weights = [
        Gene(f"{scale}_{measure}", WEIGHTS)
        for scale, measures in BLOCKS.items()
        for measure in measures
        if color or not MEASURES[measure].needs_color
    ]
    genes = (*STRUCTURE, *METRIC, *weights)
    start = partial(_chromosome_of, preset, genes)
    return Family(
        name, genes, build, preset, weighs_cost=True, start=start, blocks_on_offer=len(weights)
    )


OPEN_FAMILIES = [_family("open", "default", color=True), _family("shape", "shape", color=False)]
