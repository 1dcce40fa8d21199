"""One generation of the thesis's algorithm, through pymoo's ask and tell."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from pymoo.algorithms.base.genetic import GeneticAlgorithm
from pymoo.core.mutation import Mutation
from pymoo.core.problem import Problem
from pymoo.core.selection import Selection
from pymoo.core.survival import Survival
from pymoo.core.termination import NoTermination
from pymoo.operators.crossover.ux import UniformCrossover

from pcl_ga.evolution.families import Family
from pcl_ga.evolution.history import Chromosome, Score
from pcl_ga.evolution.settings import Settings

Scorer = Callable[[Sequence[Chromosome]], list[Score]]


class RouletteWheel(Selection):
    """Parents in proportion to their accuracy."""

    def _do(
        self, _: Any, pop: Any, pairs: int, parents: int, *, random_state: Any, **__: Any
    ) -> Any:
        accuracy = 100 - pop.get("F")[:, 0] + 1e-9
        return random_state.choice(len(pop), (pairs, parents), p=accuracy / accuracy.sum())


class InOrderMutation(Mutation):
    """Flips each bit between two random places with some probability."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def _do(self, _: Any, bits: Any, *, random_state: Any, **__: Any) -> Any:
        count, length = bits.shape
        first, last = np.sort(random_state.integers(length, size=(2, count, 1)), axis=0)
        between = (first <= np.arange(length)) & (np.arange(length) <= last)
        return bits ^ (between & (random_state.random(bits.shape) < self.rate))


class EliteAndChildren(Survival):
    """The best parent passes on unchanged, and children replace all the others."""

    def _do(self, _: Any, pop: Any, *, n_survive: int, **__: Any) -> Any:
        elite = pop[:n_survive].get("F")[:, 0].argmin()
        return pop[[elite, *range(n_survive, len(pop))]]


def next_population(
    family: Family, settings: Settings, generation: int, parents: list[Chromosome], score: Scorer
) -> list[Chromosome]:
    """Breed children, score them, and return the survivors."""
    sizes = np.array([len(gene.values) for gene in family.genes])
    seed = int(np.random.SeedSequence([settings.seed, generation]).generate_state(1)[0])
    to_genes = _bit_values(sizes)
    algorithm = GeneticAlgorithm(
        len(parents),
        (np.array(parents)[:, None] & to_genes).any(axis=2),
        RouletteWheel(),
        UniformCrossover(prob=1.0),
        InOrderMutation(settings.mutation_rate(generation)),
        EliteAndChildren(),
        n_offsprings=len(parents) - 1,
        eliminate_duplicates=False,
    )
    problem = Problem(n_var=len(to_genes), n_obj=1)
    algorithm.setup(problem, seed=seed, termination=NoTermination())

    def chromosomes(population: Any) -> list[Chromosome]:
        return [tuple(genes) for genes in (population.get("X").astype(int) @ to_genes).tolist()]

    for _ in ("parents", "children"):
        asked = algorithm.ask()
        losses = np.array([[found.loss] for found in score(chromosomes(asked))])
        algorithm.tell(infills=asked.set("F", losses))
    return chromosomes(algorithm.pop)


def _bit_values(sizes: np.ndarray) -> np.ndarray:
    """A row per bit of a chromosome, highest first, with its value in its gene's column."""
    return np.array(
        [
            np.eye(len(sizes), dtype=int)[gene] << bit
            for gene, size in enumerate(sizes.tolist())
            for bit in reversed(range((size - 1).bit_length()))
        ]
    )
