"""A descriptor as data: blocks of histograms or of PCL's values, and how to compare them."""

from itertools import pairwise
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field, ValidationError, model_validator

from pcl_ga._native import histograms as native
from pcl_ga.core.cloud import Floats
from pcl_ga.descriptors.baselines import BASELINES
from pcl_ga.descriptors.joints import Joint
from pcl_ga.descriptors.settings import Length, Sampling, Settings
from pcl_ga.errors import InputError, suggestion

FORMAT_VERSION = 3  # format 1 has no joint histograms, and 2 no appearance, pixels or caution
MAX_CAUTION = 20
MAX_SIGNATURE_LENGTH = 8192


class Measure(NamedTuple):
    number: int
    needs_normals: bool
    needs_color: bool
    exact: bool
    joint: bool


MEASURES = {
    name: Measure(number, **traits) for number, (name, traits) in enumerate(native.MEASURES.items())
}


class Histogram(Settings):
    """One measure of keypoints and their neighbours, counted ring by ring."""

    measure: str
    rings: Annotated[tuple[Length, ...], Field(min_length=1, max_length=64)]
    bins: Annotated[int, Field(ge=2, le=255)]
    soft: bool = False
    normalize: Literal["ring", "together"] = "ring"
    pooling: Literal["keypoints", "pairs"] = "keypoints"
    weight: Annotated[float, Field(ge=0, le=1e6)] = 1.0
    sampling: Sampling = Field(default_factory=Sampling)

    @model_validator(mode="after")
    def _consistent(self) -> Histogram:
        if self.measure not in MEASURES:
            raise ValueError(
                f"unknown measure {self.measure!r}{suggestion(self.measure, MEASURES)}"
            )
        if any(inner >= outer for inner, outer in pairwise(self.rings)):
            raise ValueError("rings must grow outwards")
        if self.soft and MEASURES[self.measure].exact:
            raise ValueError(f"{self.measure} has no soft bins")
        if MEASURES[self.measure].needs_normals and not self.sampling.normal_radius:
            raise ValueError(f"{self.measure} needs normals, so normal_radius can't be 0")
        return self

    @property
    def name(self) -> str:
        return self.measure

    @property
    def needs_color(self) -> bool:
        return MEASURES[self.measure].needs_color

    @property
    def length(self) -> int:
        """Of one keypoint's row."""
        return len(self.rings) * self.bins ** (2 if MEASURES[self.measure].joint else 1)

    @property
    def has_deviations(self) -> bool:
        return self.pooling == "keypoints"


class BaselineBlock(Settings):
    """One of PCL's descriptors."""

    name: str
    radius: Length = 0.05
    weight: Annotated[float, Field(ge=0, le=1e6)] = 1.0
    sampling: Sampling = Field(default_factory=Sampling)

    @model_validator(mode="after")
    def _consistent(self) -> BaselineBlock:
        if self.name not in BASELINES:
            raise ValueError(f"unknown baseline {self.name!r}{suggestion(self.name, BASELINES)}")
        if BASELINES[self.name].needs_normals and not self.sampling.normal_radius:
            raise ValueError(f"{self.name} needs normals, so normal_radius can't be 0")
        return self

    @property
    def needs_color(self) -> bool:
        return BASELINES[self.name].needs_color

    @property
    def length(self) -> int:
        return BASELINES[self.name].length

    @property
    def has_deviations(self) -> bool:
        return self.name not in ("esf", "vfh")  # these give one row for the whole cloud


Block = Histogram | Joint | BaselineBlock


class Appearance(Settings):
    """Lets a view's size or mean colour count in ranking objects. Each is compared with all of an
    object's views, apart from the signature: a learnt metric would all but ignore it."""

    measure: Literal["size", "color"]
    weight: Annotated[float, Field(ge=0, le=10)] = 1.0


SIZE, COLOR = Appearance(measure="size"), Appearance(measure="color")


class MetricSettings(Settings):
    """How signatures are compared. All but `distance` apply only to the learnt one."""

    distance: Literal["chi2", "l1", "learnt"] = "chi2"
    copies: Annotated[int, Field(ge=0, le=8)] = 0
    shrinkage: Annotated[float, Field(ge=1e-3, le=10)] = 0.03
    caution: Annotated[float, Field(ge=0, le=MAX_CAUTION)] = 0.0
    """Log odds that are taken off every answer"""

    @model_validator(mode="after")
    def _consistent(self) -> MetricSettings:
        if self.copies and self.distance != "learnt":
            raise ValueError('copies only teach distance = "learnt"')
        if self.caution and self.distance != "learnt":
            raise ValueError('caution needs distance = "learnt"')
        return self


class Recipe(Settings):
    """All that is needed to describe clouds and to compare their signatures."""

    name: str = "recipe"
    histogram: Annotated[tuple[Histogram, ...], Field(max_length=256)] = ()
    joint: Annotated[tuple[Joint, ...], Field(max_length=256)] = ()
    baseline: tuple[BaselineBlock, ...] = ()
    appearance: Annotated[tuple[Appearance, ...], Field(max_length=2)] = ()
    metric: MetricSettings = Field(default_factory=MetricSettings)

    @model_validator(mode="after")
    def _consistent(self) -> Recipe:
        if not any(block.weight for block in self.blocks):
            raise ValueError(
                "a recipe needs a [[histogram]], [[joint]] or [[baseline]] with weight"
            )
        if self.length > MAX_SIGNATURE_LENGTH:
            raise ValueError(f"{self.length:,} values; the limit is {MAX_SIGNATURE_LENGTH:,}")
        for block in self.baseline:
            if BASELINES[block.name].signed and self.metric.distance == "chi2":
                raise ValueError(f'{block.name} can be negative, so it needs distance = "l1"')
        return self

    def __repr__(self) -> str:
        return f"<Recipe {self.name!r}: {self.length} values, {self.metric.distance} distance>"

    __str__ = __repr__

    @property
    def blocks(self) -> tuple[Block, ...]:
        """Those that fill the signature."""
        return self.histogram + self.joint + self.baseline

    @property
    def needs_color(self) -> bool:
        has_mean = any(block.measure == "color" for block in self.appearance)
        return has_mean or any(block.needs_color for block in self.blocks)

    @property
    def length(self) -> int:
        """Of a signature: every block's means, then the deviations of those that have them."""
        return sum(block.length * (1 + block.has_deviations) for block in self.blocks)

    @property
    def column_weights(self) -> Floats:
        parts = [*self.blocks, *(block for block in self.blocks if block.has_deviations)]
        weights = np.array([block.weight for block in parts], np.float32)
        return np.repeat(weights, [block.length for block in parts])

    def with_distance(self, distance: str) -> Recipe:
        """The same blocks, compared by another `distance`: "chi2", "l1" or "learnt"."""
        if distance == self.metric.distance:
            return self
        try:
            metric = {"distance": distance, "copies": int(distance == "learnt")}
            return Recipe.model_validate(dict(self, name=f"{self.name}, {distance}", metric=metric))
        except ValidationError as error:
            raise InputError(f"distance {distance!r}: {error.errors()[0]['msg']}") from None

    def assemble(self, pooled: list[np.ndarray]) -> np.ndarray:
        """Signatures from each block's `pooled` means and deviations, along the last axis."""
        lengths = [block.length for block in self.blocks]
        means = [values[..., :n] for values, n in zip(pooled, lengths, strict=True)]
        deviations = [values[..., n:] for values, n in zip(pooled, lengths, strict=True)]
        return np.concatenate(means + deviations, axis=-1)
