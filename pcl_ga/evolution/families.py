"""A family is a list of genes, and a function from their values to a recipe."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pcl_ga.descriptors import Recipe
from pcl_ga.evolution.history import Chromosome


class Gene(NamedTuple):
    name: str
    values: Sequence[Any]


@dataclass(frozen=True)
class Family:
    """A chromosome holds, for each gene, the place of its value in `Gene.values`."""

    name: str
    genes: tuple[Gene, ...]
    build: Callable[..., Recipe]
    preset: str
    """The member to beat"""
    weighs_cost: bool = False
    """Searched for a front of smooth loss and cost, not for the least error as in the thesis"""
    shells: tuple[float, ...] = ()
    """Every ring that it can choose, if its pairs are worth keeping between chromosomes"""
    start: Callable[[], Chromosome] | None = None
    """Gives a preset's chromosome, to seed the first population"""
    blocks_on_offer: int = 0
    """If its genes can leave blocks out"""

    def decode(self, chromosome: Chromosome) -> dict[str, Any]:
        return {gene.name: gene.values[i] for gene, i in zip(self.genes, chromosome, strict=True)}

    def recipe(self, chromosome: Chromosome) -> Recipe:
        return self.build(**self.decode(chromosome))
