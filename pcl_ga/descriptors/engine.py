"""Computes the blocks of a recipe for one cloud."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pcl_ga._native import histograms as native
from pcl_ga.core.cloud import Cloud, Floats, Indices
from pcl_ga.core.geometry import MAX_PAIRS
from pcl_ga.descriptors.baselines import BASELINES, baseline_rows
from pcl_ga.descriptors.joints import Joint, joint_rows, native_joints, sampled_pairs
from pcl_ga.descriptors.recipe import MEASURES, BaselineBlock, Block, Histogram, Recipe, Sampling
from pcl_ga.descriptors.sampling import Sample, Sampler
from pcl_ga.errors import InputError, listed

ALGORITHM_VERSION = 1  # part of every cache key: raise it when any signature changes
VECTOR_PATH = native.VECTOR_PATH
MAX_ROW_VALUES = 500_000_000


class Geometry(Sampler):
    """A cloud's samples and, if it is given `shells`, its pairs for every ring made of those."""

    def __init__(self, cloud: Cloud, shells: Sequence[float] = ()) -> None:
        super().__init__(cloud)
        self.shells = shells
        self.pairs: dict[Sampling, native.Pairs] = {}

    @property
    def nbytes(self) -> int:
        return super().nbytes + sum(pairs.nbytes for pairs in self.pairs.values())

    def forget_pairs(self) -> int:
        """Returns the bytes freed."""
        freed = self.nbytes - super().nbytes
        self.shells, self.pairs = (), {}
        return freed


class _Group:
    """Histograms of one sampling, which share one pass over its pairs."""

    def __init__(self, blocks: Sequence[Histogram], *, rows: bool = False) -> None:
        self.blocks = blocks
        self.rows = rows
        self.sampling = blocks[0].sampling
        self.own_shells = tuple(sorted({ring for block in blocks for ring in block.rings}))
        self.measures = {MEASURES[block.measure].number for block in blocks}
        self._by_shells: dict[Sequence[float], native.Histograms] = {}

    def count(self, geometry: Geometry) -> Floats:
        shells = geometry.shells or self.own_shells
        pairs = geometry.pairs.get(self.sampling)
        if pairs is None:
            pairs = _find_pairs(geometry.sample(self.sampling), shells)
        if geometry.shells:
            geometry.pairs[self.sampling] = pairs
            for measure in self.measures:
                pairs.remember(measure)
        return pairs.count(self.histograms(shells))

    def histograms(self, shells: Sequence[float]) -> native.Histograms:
        if shells not in self._by_shells:
            histograms = native.Histograms()
            for block in self.blocks:
                histograms.add(
                    MEASURES[block.measure].number,
                    block.bins,
                    [0, *(shells.index(ring) + 1 for ring in block.rings)],
                    block.soft,
                    block.normalize == "together",
                    "rows" if self.rows else block.pooling,
                )
            self._by_shells[shells] = histograms
        return self._by_shells[shells]


class _JointGroup:
    """Joint histograms, which share their voxels, pairs and measures in one native call."""

    def __init__(self, blocks: Sequence[Joint]) -> None:
        self.blocks = blocks
        self._joints = native_joints(blocks)

    def count(self, geometry: Geometry) -> Floats:
        return sampled_pairs(geometry.cloud).count(self._joints)


class Plan:
    """The work that some blocks need, laid out once for many clouds."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self._blocks = blocks
        by_sampling = defaultdict(list)
        for block in dict.fromkeys(blocks):
            if isinstance(block, Histogram):
                by_sampling[block.sampling].append(block)
        self._groups: list[_Group | _JointGroup] = list(map(_Group, by_sampling.values()))
        if joints := [block for block in dict.fromkeys(blocks) if isinstance(block, Joint)]:
            self._groups.append(_JointGroup(joints))
        self._baselines = [block for block in blocks if isinstance(block, BaselineBlock)]
        columns, start = {}, 0
        in_order: list[Block] = [block for group in self._groups for block in group.blocks]
        for block in in_order + self._baselines:
            end = start + block.length * (1 + block.has_deviations)
            columns[block], start = slice(start, end), end
        self._columns = [columns[block] for block in blocks]
        self.widths = [part.stop - part.start for part in self._columns]

    def __reduce__(self) -> tuple[Any, ...]:
        return Plan, (self._blocks,)

    def run(self, geometry: Geometry) -> Floats:
        """One cloud's values, in an order that `split` undoes."""
        parts = [group.count(geometry) for group in self._groups]
        parts += [_pooled_baseline(block, geometry) for block in self._baselines]
        return np.concatenate(parts)

    def split(self, values: np.ndarray) -> list[np.ndarray]:
        """Each block's means and deviations, from one result of `run` or a stack of them."""
        return [values[..., columns] for columns in self._columns]

    def signature_order(self, recipe: Recipe) -> Indices:
        """The columns of `run`'s result that make up a recipe of these blocks."""
        return recipe.assemble(self.split(np.arange(max(part.stop for part in self._columns))))


class SignatureExtractor:
    """A recipe, ready to describe one `object_view` after another."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self._plan = Plan(recipe.blocks)
        self._order = self._plan.signature_order(recipe)

    def __call__(self, cloud: Cloud) -> Floats:
        if cloud.colors is None and self.recipe.needs_color:
            raise no_color([cloud.name], self.recipe)
        values = self._plan.run(Geometry(cloud))
        if not values.any():
            raise nothing_to_describe([cloud.name], self.recipe)
        return values[self._order]


class LocalFeatures(NamedTuple):
    keypoints: Floats
    """(K, 3)"""
    normals: Floats | None
    """(K, 3), unless the recipe needs none"""
    rows: Floats
    """(K, length): the blocks side by side"""


def local_features(cloud: Cloud, recipe: Recipe) -> LocalFeatures:
    """A recipe's rows before pooling. All blocks are taken at the keypoints of the first."""
    if cloud.colors is None and recipe.needs_color:
        raise no_color([cloud.name], recipe)
    for name in (block.name for block in recipe.baseline):
        if not BASELINES[name].is_local:
            raise InputError(f"{name} has no row per keypoint; use describe for its signature")
    sampler = Sampler(cloud)
    first = sampler.sample(recipe.blocks[0].sampling)
    count = len(first.keypoints)
    if count * sum(block.length for block in recipe.blocks) > MAX_ROW_VALUES:
        raise InputError(f"{cloud.name}: {count:,} keypoints are too many; raise keypoint_spacing")

    columns = []
    for block in recipe.blocks:
        sample = sampler.sample_at(first, block.sampling)
        if isinstance(block, Histogram):
            histograms = _Group([block], rows=True).histograms(block.rings)
            rows = _find_pairs(sample, block.rings).count(histograms).reshape(count, block.length)
        elif isinstance(block, Joint):
            rows = joint_rows(block, cloud, first.keypoints.points)
        else:
            rows = np.full((count, block.length), np.nan, np.float32)
            found, kept = baseline_rows(block.name, sample, block.radius)
            rows[kept] = found
        columns.append(rows)
    rows = np.concatenate(columns, axis=1)
    valid = np.isfinite(rows).all(axis=1)
    normals = None if first.keypoint_normals is None else first.keypoint_normals[valid]
    return LocalFeatures(first.keypoints.points[valid], normals, rows[valid])


def no_color(names: Sequence[str], recipe: Recipe) -> InputError:
    return InputError(
        f"no colour in {listed(names)}, and {recipe.name} needs it; use `descriptor='shape'`"
    )


def nothing_to_describe(names: Sequence[str], recipe: Recipe) -> InputError:
    """An all-zero signature would match anything."""
    return InputError(
        f"{recipe.name} finds nothing to describe in {listed(names)}: the points are too few "
        "or too far apart; check `unit=`, or give the recipe a larger normal_radius"
    )


def _find_pairs(sample: Sample, shells: Sequence[float]) -> native.Pairs:
    surface, keypoints = sample.surface, sample.keypoints
    try:
        return native.Pairs(
            (surface.points, sample.normals, surface.colors),
            (keypoints.points, sample.keypoint_normals, keypoints.colors),
            (0, *shells),
            MAX_PAIRS,
        )
    except OverflowError:
        raise InputError(
            f"{surface.name} has over {MAX_PAIRS:,} pairs of keypoint and neighbour; "
            "crop it, or give the recipe more thinning, fewer keypoints or smaller rings"
        ) from None


def _pooled_baseline(block: BaselineBlock, geometry: Geometry) -> Floats:
    rows, _ = baseline_rows(block.name, geometry.sample(block.sampling), block.radius)
    pooled = np.zeros((2, block.length), np.float32)
    if len(rows):
        pooled[0] = rows.mean(axis=0, dtype=np.float64)
    if len(rows) > 1:
        pooled[1] = rows.std(axis=0, ddof=1, dtype=np.float64)
    return pooled[: 1 + block.has_deviations].ravel()
