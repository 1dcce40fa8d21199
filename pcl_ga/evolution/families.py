"""A family is a set of recipes, each of which has a chromosome."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pcl_ga.descriptors import Recipe
from pcl_ga.evolution.history import Chromosome
from pcl_ga.store.files import texts


class Gene(NamedTuple):
    name: str
    values: Sequence[Any]

    def column(self, places: np.ndarray) -> np.ndarray:
        """The values at these places, as a file holds them."""
        are_numbers = isinstance(self.values[0], int | float)
        return (np.array(self.values) if are_numbers else texts(map(str, self.values)))[places]


@dataclass(frozen=True)
class Family(ABC):
    name: str
    genes: tuple[Gene, ...]
    preset: str
    """The member to beat"""

    @abstractmethod
    def recipe(self, chromosome: Chromosome) -> Recipe: ...

    @abstractmethod
    def decode(self, chromosome: Chromosome) -> dict[str, Any]:
        """Its genes' values."""

    @abstractmethod
    def gene_columns(self, chromosomes: Sequence[Chromosome]) -> dict[str, np.ndarray]:
        """The same for many, as the arrays of a run's file."""
