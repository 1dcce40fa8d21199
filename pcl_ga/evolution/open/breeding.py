"""The operators on chromosomes of any length. All work on whole blocks."""

import math
from collections.abc import Container, Sequence
from dataclasses import dataclass

import numpy as np

from pcl_ga.evolution.cost import estimated_milliseconds
from pcl_ga.evolution.history import Chromosome
from pcl_ga.evolution.open.genome import GENES, Genes, OpenFamily, length_of
from pcl_ga.evolution.open.screening import Gains


@dataclass(frozen=True)
class Rates:
    tournament: int = 2
    """A parent is the best of so many survivors"""
    crossover: float = 0.2
    """The share of children with two parents"""
    inheritance: float = 0.6
    """The chance of a block that only one parent has. Over a half, as it earned its place."""
    steps: float = 8
    """The mean number of blocks that an operator changes. One of fifty is lost in the noise."""
    choosiness: float = 8
    """A block to add or drop is on average so many places from the best or the worst"""
    rebuilding: tuple[float, ...] = (0, 0.5)
    """The shares of the leader's blocks that the first children keep, when they are built anew"""
    retiring: float = 0.3
    """The chance that a child which costs too much next loses a whole sample"""
    fewest_blocks: int = 4
    first_blocks: tuple[int, int] = (15, 40)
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


def random_blocks(family: OpenFamily, random: np.random.Generator, count: int) -> list[int]:
    odds = [_ODDS.get(gene.name, [1] * len(gene.values)) for gene in GENES]
    codes: list[int] = []
    while len(codes) < count:
        if family.allows(genes := Genes(*(_draw(random, one) for one in odds))):
            codes.append(genes.code)
    return codes


class Breeder:
    def __init__(
        self, family: OpenFamily, random: np.random.Generator, max_length: int, gains: Gains
    ) -> None:
        """`gains` has the blocks that children may get, and the parents' own."""
        self._family, self._random, self._max_length = family, random, max_length
        self._gains = gains

    def children(
        self,
        parents: Sequence[Chromosome],
        count: int,
        tried: Container[Chromosome],
        budgets: Sequence[float] = (math.inf,),
    ) -> list[Chromosome]:
        """New chromosomes, from parents that come best first; random ones if there are none.

        They are cut down to the `budgets` in turn, as far as a few blocks can be.
        """
        children: dict[Chromosome, None] = {}
        rebuilt = (self.rebuilt(parents[0], share) for share in RATES.rebuilding if self._gains)
        while len(children) < count:
            blocks = next(rebuilt, []) or (self._child(parents) if parents else self._newcomer())
            budget = budgets[len(children) % len(budgets)]
            while len(blocks) > RATES.fewest_blocks and self._cost(blocks) > budget:
                (self.retire if self._random.random() < RATES.retiring else self.drop)(blocks)
            while length_of(blocks) > self._max_length:
                self.drop(blocks)
            if (child := tuple(sorted(set(blocks)))) and child not in tried:
                children[child] = None
        return list(children)

    def rebuilt(self, leader: Chromosome, share: float) -> list[int]:
        """That share of its blocks, and then those that screened best, as many as fit.

        Few views can't tell a small step from luck, but they show so large a one.
        """
        ranked = sorted(self._gains, key=lambda code: -self._gains[code])
        kept = [code for code in ranked if code in leader][: int(share * len(leader))]
        blocks = list(dict.fromkeys(kept + ranked))
        ends = np.cumsum([length_of([code]) for code in blocks])
        return blocks[: np.count_nonzero(ends <= self._max_length)]

    def cross(self, mother: Chromosome, father: Chromosome) -> list[int]:
        either = sorted(set(mother) ^ set(father))
        inherited = [code for code in either if self._random.random() < RATES.inheritance]
        return [code for code in mother if code in father] + inherited

    def add(self, blocks: list[int]) -> None:
        """One that screened well: half the time, among those whose sample is paid for already."""
        offered = sorted(self._gains.keys() - set(blocks), key=lambda code: -self._gains[code])
        if self._random.random() < 0.5:
            paid = {Genes.of(code).sample for code in blocks}
            offered = [code for code in offered if Genes.of(code).sample in paid]
        blocks += (
            [self._early(offered)] if offered else random_blocks(self._family, self._random, 1)
        )

    def drop(self, blocks: list[int]) -> None:
        """One that screened badly."""
        if len(blocks) > 1:
            blocks.remove(self._early(sorted(blocks, key=lambda code: self._gains.get(code, 1))))

    def retire(self, blocks: list[int]) -> None:
        """Drops all the blocks of one sample, which is the only way to save its cost."""
        samples = sorted({Genes.of(code).sample for code in blocks})
        chosen = samples[self._place(samples)]
        blocks[:] = [code for code in blocks if Genes.of(code).sample != chosen] or blocks

    def swap(self, blocks: list[int]) -> None:
        self.drop(blocks)
        self.add(blocks)

    def tune(self, blocks: list[int]) -> None:
        place = self._place(blocks)
        blocks[place] = self._tuned(Genes.of(blocks[place]))

    def resample(self, blocks: list[int]) -> None:
        """Moves all the blocks of one sample to another."""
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
        odds = {self.add: 6, self.swap: 4, self.drop: 3, self.tune: 1, self.resample: 2}
        operator = list(odds)[_draw(self._random, list(odds.values()))]
        steps = (
            1
            if operator == self.resample
            else 1 + self._random.poisson(self._random.gamma(3, (RATES.steps - 1) / 3))
        )
        for _ in range(steps):
            operator(blocks)
        return blocks

    def _cost(self, blocks: list[int]) -> float:
        return estimated_milliseconds(self._family.recipe(tuple(blocks)))

    def _newcomer(self) -> list[int]:
        count = int(self._random.integers(*RATES.first_blocks, endpoint=True))
        return random_blocks(self._family, self._random, count)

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

    def _early(self, codes: Sequence[int]) -> int:
        return codes[(self._random.geometric(1 / RATES.choosiness) - 1) % len(codes)]


def _draw(random: np.random.Generator, odds: Sequence[float]) -> int:
    bounds = np.cumsum(odds)
    return int(bounds.searchsorted(random.random() * bounds[-1], "right"))
