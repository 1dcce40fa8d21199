"""The open families. A chromosome is a set of blocks, and a block is one value of each gene."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from pcl_ga.descriptors import Recipe, load_recipe
from pcl_ga.descriptors.joints import JOINT_MEASURES, WHOLE_VIEW, Joint
from pcl_ga.descriptors.recipe import MetricSettings
from pcl_ga.errors import InputError
from pcl_ga.evolution.families import Family, Gene
from pcl_ga.evolution.history import Chromosome


class Sample(NamedTuple):
    """Pairs or pixels that blocks share. They are few, so that each one's measures can be kept."""

    voxel: float
    ring: tuple[float, float]
    pairs: int
    over: str = "pairs"


SAMPLES = (
    Sample(0.005, (0.0, 0.014), 2048),
    Sample(0.005, (0.014, 0.04), 2048),
    Sample(0.005, WHOLE_VIEW, 4096),
    Sample(0.01, WHOLE_VIEW, 4096),
    Sample(0.01, (0.03, 0.07), 1024),
    Sample(0.01, (0.0, 0.03), 1024),
    Sample(0.005, WHOLE_VIEW, 2048, "pixels"),
)
# Left out as near copies of others.
_REDUNDANT = ("normal_angle_360", "pfh_phi", "pfh_alpha", "pfh_theta")
_ALL = JOINT_MEASURES["pairs"] | JOINT_MEASURES["pixels"]
MEASURES = tuple(name for name in _ALL if name not in _REDUNDANT)
BYTES_OF_MEASURES = sum(one.pairs * len(JOINT_MEASURES[one.over]) for one in SAMPLES)  # of a view
BINS = (2, 3, 4, 5, 6, 8, 12, 16, 32)
SCALES = (0.25, 0.5, 1.0, 2.0, 4.0)
MAX_CELLS = 64  # of a block
MAX_LENGTH = 1600  # of a signature; fitting the metric takes its cube
MAX_FRESH_LENGTH = 1150  # from a random start, so that a preset leaves a later search room to add


class Genes(NamedTuple):
    """A block, as the place of each value in `GENES`."""

    first: int
    second: int
    first_bins: int
    second_bins: int
    first_scale: int
    second_scale: int
    sample: int
    share: int
    pooling: int

    @staticmethod
    @lru_cache(maxsize=1 << 14)
    def of(code: int) -> Genes:
        return Genes(*map(int, np.unravel_index(code, _SIZES)))

    @property
    def code(self) -> int:
        """One number, the same whichever measure comes first."""
        a, b, a_bins, b_bins, a_scale, b_scale, *rest = self
        ordered = self if a <= b else (b, a, b_bins, a_bins, b_scale, a_scale, *rest)
        return int(np.ravel_multi_index(ordered, _SIZES))

    def values(self) -> dict[str, Any]:
        return {gene.name: gene.values[place] for gene, place in zip(GENES, self, strict=True)}


_VALUES = (MEASURES, MEASURES, BINS, BINS, SCALES, SCALES, SAMPLES, (0.25, 0.5, 1.0))
GENES = tuple(map(Gene, Genes._fields, (*_VALUES, ("pairs", "keypoints")), strict=False))
_SIZES = [len(gene.values) for gene in GENES]


@lru_cache(maxsize=1 << 14)
def block_of(code: int) -> Joint:
    values = Genes.of(code).values()
    sample, scales = values["sample"], (values["first_scale"], values["second_scale"])
    return Joint(
        measures=(values["first"], values["second"]),
        bins=(values["first_bins"], values["second_bins"]),
        scales=() if scales == (1, 1) else scales,
        over=sample.over,
        ring=sample.ring,
        voxel=sample.voxel,
        pairs=int(values["share"] * sample.pairs),
        pooling=values["pooling"],
    )


def code_of(block: Joint) -> int:
    """A ValueError if no genes give it."""
    places = [(one.voxel, one.ring, one.over) for one in SAMPLES]
    sample = SAMPLES[places.index((block.voxel, block.ring, block.over))]
    axes = (*block.measures, *block.bins, *(block.scales or (1, 1)))
    values = (*axes, sample, block.pairs / sample.pairs, block.pooling)
    return Genes(*(gene.values.index(one) for gene, one in zip(GENES, values, strict=True))).code


def length_of(codes: Sequence[int]) -> int:
    return sum(block_of(code).length for code in codes)


@dataclass(frozen=True)
class OpenFamily(Family):
    """A chromosome holds its blocks' codes, in rising order."""

    has_color: bool
    own_seed: Recipe | None = None

    @cached_property
    def seed(self) -> Recipe:
        """The recipe to start from and to beat: the preset, unless it has its own."""
        return self.own_seed or load_recipe(self.preset)

    @cached_property
    def start(self) -> Chromosome:
        return tuple(sorted(map(code_of, self.seed.joint)))

    @property
    def metric(self) -> MetricSettings:
        return self.seed.metric

    def seeded_with(self, recipe: Recipe) -> OpenFamily:
        family = replace(self, own_seed=recipe)
        with suppress(ValueError):
            is_member = set(recipe.blocks) == set(map(block_of, family.start))
            if recipe.blocks and is_member and recipe.metric.distance == "learnt":
                return family
        raise InputError(
            f"{recipe.name} is not of the open family, so it can't be evolved further; "
            "first `index` the gallery with `descriptor='default'`"
        )

    def allows(self, genes: Genes) -> bool:
        values = genes.values()
        over = values["sample"].over
        if not {values["first"], values["second"]} <= JOINT_MEASURES[over].keys():
            return False
        if genes.first == genes.second or (over, values["pooling"]) == ("pixels", "keypoints"):
            return False
        block = block_of(genes.code)
        return block.length <= MAX_CELLS and (self.has_color or not block.needs_color)

    def recipe(self, chromosome: Chromosome) -> Recipe:
        blocks = tuple(map(block_of, chromosome))
        return Recipe(
            name="evolved", joint=blocks, appearance=self.seed.appearance, metric=self.metric
        )

    def decode(self, chromosome: Chromosome) -> dict[str, Any]:
        return {"blocks": [block_of(code).model_dump(exclude={"weight"}) for code in chromosome]}

    def gene_columns(self, chromosomes: Sequence[Chromosome]) -> dict[str, np.ndarray]:
        codes = np.array(sorted(set().union(*chromosomes)))
        places = zip(GENES, np.unravel_index(codes, _SIZES), strict=True)
        columns = {f"blocks/genes/{gene.name}": gene.column(column) for gene, column in places}
        return columns | {"blocks/code": codes}


OPEN_FAMILIES = [
    OpenFamily("open", GENES, "default", has_color=True),
    OpenFamily("shape", GENES, "shape", has_color=False),
]
