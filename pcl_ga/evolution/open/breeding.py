"""The operators on chromosomes of any length. All work on whole blocks."""

from collections.abc import Container, Sequence
from dataclasses import dataclass

import numpy as np

from pcl_ga.evolution.history import Chromosome
from pcl_ga.evolution.open.genome import GENES, Genes, OpenFamily, length_of


@dataclass(frozen=True)
class Rates:
    tournament: int = 2
    """A parent is the best of so many survivors"""
    crossover: float = 0.35
    """The share of children with two parents"""
    inheritance: float = 0.6
    """The chance of a block that only one parent has. Over a half, as it earned its place."""
    operators: float = 1.5
    """The mean number that mutate a child"""
    repeats: float = 4
    """How often each is applied, on average. One block of fifty changes less than noise hides."""
    first_blocks: tuple[int, int] = (6, 18)
    """The fewest and the most in a random chromosome"""


RATES = Rates()
# How often a new block gets each value. Other genes' values are equally likely.
_ODDS = {
    "first_bins": (2, 3, 3, 3, 2, 2, 1, 0.5, 0.5),
    "second_bins": (2, 3, 3, 3, 2, 2, 1, 0.5, 0.5),
    "first_scale": (1, 2, 4, 2, 1),
    "second_scale": (1, 2, 4, 2, 1),
    "sample": (1, 1, 1, 1, 1, 1, 6),
    "share": (2, 4, 1),
    "pooling": (4, 1),
}
_ORDERED = ("first_bins", "second_bins", "first_scale", "second_scale", "share")


class Breeder:
    def __init__(self, family: OpenFamily, random: np.random.Generator, max_length: int) -> None:
        self._family, self._random, self._max_length = family, random, max_length

    def children(
        self, parents: Sequence[Chromosome], count: int, tried: Container[Chromosome]
    ) -> list[Chromosome]:
        """New chromosomes, from parents that come best first; random ones if there are none."""
        children: dict[Chromosome, None] = {}
        while len(children) < count:
            blocks = self._child(parents) if parents else self._newcomer()
            while length_of(blocks) > self._max_length:
                self.drop(blocks)
            if (child := tuple(sorted(set(blocks)))) and child not in tried:
                children[child] = None
        return list(children)

    def cross(self, mother: Chromosome, father: Chromosome) -> list[int]:
        either = sorted(set(mother) ^ set(father))
        inherited = [code for code in either if self._random.random() < RATES.inheritance]
        return [code for code in mother if code in father] + inherited

    def add(self, blocks: list[int]) -> None:
        """Often on a sample that is paid for already."""
        shares = blocks and self._random.random() < 0.5
        sample = Genes.of(blocks[self._place(blocks)]).sample if shares else None
        blocks.append(self._new_block(sample).code)

    def drop(self, blocks: list[int]) -> None:
        if len(blocks) > 1:
            del blocks[self._place(blocks)]

    def swap(self, blocks: list[int]) -> None:
        self.drop(blocks)
        self.add(blocks)

    def tune(self, blocks: list[int]) -> None:
        place = self._place(blocks)
        blocks[place] = self._tuned(Genes.of(blocks[place]))

    def branch(self, blocks: list[int]) -> None:
        """Adds a relative of a block, with one measure of its own."""
        blocks.append(self._tuned(Genes.of(blocks[self._place(blocks)]), ("first", "second")))

    def resample(self, blocks: list[int]) -> None:
        """Changes all the blocks of one sample alike: it costs as long as any of them needs it."""
        chosen = Genes.of(blocks[self._place(blocks)])
        target = Genes.of(self._tuned(chosen, ("sample", "share")))
        for place, genes in enumerate(map(Genes.of, blocks)):
            moved = genes._replace(sample=target.sample, share=target.share)
            if genes.sample == chosen.sample and self._family.allows(moved):
                blocks[place] = moved.code

    def _child(self, parents: Sequence[Chromosome]) -> list[int]:
        draws = self._random.integers(len(parents), size=(2, RATES.tournament)).min(axis=1)
        mother, father = (parents[place] for place in draws.tolist())
        if mother != father and self._random.random() < RATES.crossover:
            return self.cross(mother, father)
        blocks = list(mother)
        odds = {self.add: 6, self.branch: 2, self.drop: 4, self.swap: 3, self.tune: 2}
        odds[self.resample] = 1
        for _ in range(self._random.geometric(1 / RATES.operators)):
            operator = list(odds)[self._draw(list(odds.values()))]
            repeats = self._random.geometric(1 / RATES.repeats)
            for _ in range(1 if operator == self.resample else repeats):
                operator(blocks)
        return blocks

    def _newcomer(self) -> list[int]:
        count = self._random.integers(*RATES.first_blocks, endpoint=True)
        blocks: list[int] = []
        for _ in range(count):
            self.add(blocks)
        return blocks

    def _new_block(self, sample: int | None) -> Genes:
        while True:
            odds = (_ODDS.get(gene.name, [1] * len(gene.values)) for gene in GENES)
            genes = Genes(*map(self._draw, odds))
            genes = genes if sample is None else genes._replace(sample=sample)
            if self._family.allows(genes):
                return genes

    def _tuned(self, genes: Genes, names: Sequence[str] = Genes._fields) -> int:
        while True:
            name = names[self._place(names)]
            values = GENES[Genes._fields.index(name)].values
            step = 1 if self._random.random() < 0.5 else -1
            place = getattr(genes, name) + step if name in _ORDERED else self._place(values)
            tuned = genes._replace(**{name: place})
            if tuned != genes and 0 <= place < len(values) and self._family.allows(tuned):
                return tuned.code

    def _place(self, among: Sequence[object]) -> int:
        return int(self._random.integers(len(among)))

    def _draw(self, odds: Sequence[float]) -> int:
        bounds = np.cumsum(odds)
        return int(bounds.searchsorted(self._random.random() * bounds[-1], "right"))
