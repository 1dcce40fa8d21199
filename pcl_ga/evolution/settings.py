"""What steers a search."""

from dataclasses import dataclass

from pcl_ga.errors import InputError, require_between, suggestion

PROTOCOLS = ("recordings", "thesis")


@dataclass(frozen=True)
class Settings:
    """What decides each generation, so a run can only be resumed with the same."""

    family: str
    protocol: str
    seed: int
    population: int
    random_start: bool
    mutation: tuple[float, float, float]
    """The thesis's rate at first, its decay per generation, and its floor"""

    def __post_init__(self) -> None:
        if self.protocol not in PROTOCOLS:
            raise InputError(
                f"unknown protocol {self.protocol!r}{suggestion(self.protocol, PROTOCOLS)}"
            )
        require_between("`seed=`", self.seed, 0, 2**63)
        require_between("`population=`", self.population, 2, 10_000)
        for value in self.mutation:
            require_between("each value of `mutation=`", value, 0, 1)

    def mutation_rate(self, generation: int) -> float:
        first, decay, floor = self.mutation
        return max(floor, first * decay**generation)


@dataclass(frozen=True)
class Goal:
    """When to stop and what to pick. These may change when a run is resumed."""

    generations: int
    patience: int
    budget: float
    """Estimated milliseconds to read and describe a view"""
    fastest: bool = False
    """Seek the fastest recipe that is as accurate as the preset, not the most accurate"""

    def __post_init__(self) -> None:
        require_between("`generations=`", self.generations, 1, 100_000)
        require_between("`patience=`", self.patience, 1, 100_000)
        require_between("`budget=`", self.budget, 0, float("inf"))
