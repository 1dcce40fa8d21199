"""A user's own descriptor: a function from a cloud to a vector, or features computed elsewhere."""

import hashlib
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import ConfigDict, model_validator

from pcl_ga.core.cloud import Cloud, Floats, Indices
from pcl_ga.descriptors.engine import Geometry, Plan, SignatureExtractor
from pcl_ga.descriptors.fingerprint import fingerprint_of
from pcl_ga.descriptors.recipe import MAX_SIGNATURE_LENGTH, MetricSettings, Recipe
from pcl_ga.descriptors.recipe_files import RecipeLike
from pcl_ga.errors import InputError
from pcl_ga.io.source import array_in, blaming, content_of

Function = Callable[[Cloud], ArrayLike]
Features = NDArray[Any] | Mapping[str, ArrayLike]
DescriptorLike = RecipeLike | Function | Features


class Custom(Recipe):
    """Stands in for a recipe. It has a `function`, or else `features` by the views' names."""

    model_config = ConfigDict(arbitrary_types_allowed=True)
    function: Any = None
    features: Any = None
    width: int
    fingerprint: str

    @model_validator(mode="after")
    def _consistent(self) -> Custom:
        if not 0 < self.width <= MAX_SIGNATURE_LENGTH:
            raise ValueError(f"{self.width:,} values; the limit is {MAX_SIGNATURE_LENGTH:,}")
        return self

    @property
    def length(self) -> int:
        return self.width

    @property
    def column_weights(self) -> Floats:
        return np.ones(self.width, np.float32)

    def with_distance(self, distance: str) -> Custom:
        if distance not in ("chi2", "l1", "learnt"):
            raise InputError(f"unknown distance {distance!r}; use chi2, l1 or learnt")
        if distance == self.metric.distance:
            return self
        metric = MetricSettings(distance=distance)  # type: ignore[arg-type]
        return self.model_copy(update={"name": f"{self.name}, {distance}", "metric": metric})

    def __call__(self, cloud: Cloud) -> Floats:
        if self.function is None and cloud.name not in self.features:
            raise InputError(f"{self.name} has no row for {cloud.name}; pass its `signature=`")
        values = _called(self.function, cloud) if self.function else self.features[cloud.name]
        return self.checked(values, cloud.name)

    def checked(self, values: ArrayLike, cloud: str) -> Floats:
        vector = _vector(values, f"{self.name} of {cloud}")
        if len(vector) != self.width:
            raise InputError(
                f"{self.name} gives {len(vector):,} values for {cloud}, and {self.width:,} for "
                "another cloud; pool them to one length"
            )
        if self.metric.distance == "chi2" and vector.min() < 0:
            raise InputError(f"{self.name} is negative for {cloud}; use `distance='l1'`")
        return vector

    # As a Plan, for batches.
    def run(self, geometry: Geometry) -> Floats:
        return self(geometry.cloud)

    def signature_order(self, _: Recipe) -> Indices:
        return np.arange(self.width)


def is_custom(descriptor: object) -> bool:
    if isinstance(descriptor, str | os.PathLike):
        return os.fspath(descriptor).lower().endswith(".npy")
    return not isinstance(descriptor, Recipe)


def are_features(descriptor: object) -> bool:
    return is_custom(descriptor) and not callable(descriptor)


def custom_recipe(descriptor: Any, names: Sequence[str], probes: Sequence[Cloud]) -> Custom:
    """For the views with these `names`. A function is known by its code and by what it gives for
    the `probes`, which shows changes in what it calls."""
    if callable(descriptor):
        name = _name_of(descriptor)
        vectors = [
            _vector(_called(descriptor, cloud), f"{name} of {cloud.name}") for cloud in probes
        ]
        source, code = {"function": descriptor}, fingerprint_of(descriptor)
    else:
        name = Path(descriptor).stem if isinstance(descriptor, str | os.PathLike) else "features"
        features = _by_name(descriptor, names)
        vectors = list(features.values())
        source, code = {"features": features}, b""
    return Custom(
        name=name,
        metric=MetricSettings(distance="learnt", copies=int(callable(descriptor))),
        width=len(vectors[0]),
        fingerprint=hashlib.sha256(b"".join([code, *map(np.ndarray.tobytes, vectors)])).hexdigest(),
        **source,
    )


def plan_for(recipe: Recipe) -> Plan | Custom:
    return recipe if isinstance(recipe, Custom) else Plan(recipe.blocks)


def extractor_for(recipe: Recipe) -> Callable[[Cloud], Floats]:
    return recipe if isinstance(recipe, Custom) else SignatureExtractor(recipe)


def _name_of(function: Any) -> str:
    inner = getattr(function, "func", function)  # of a partial
    return getattr(inner, "__name__", type(inner).__name__).strip("<>")


def _called(function: Function, cloud: Cloud) -> ArrayLike:
    try:
        return function(cloud.select(np.arange(len(cloud))))  # a copy, which it may change
    except Exception as error:
        raise InputError(f"{_name_of(function)} failed on {cloud.name}: {error!r}") from error


def _vector(values: Any, what: str) -> Floats:
    try:
        with np.errstate(over="ignore"):
            vector = np.atleast_1d(np.array(values, np.float32).squeeze())
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{what} must be a vector of numbers: {error}") from None
    if vector.ndim != 1 or not 0 < len(vector) <= MAX_SIGNATURE_LENGTH:
        raise InputError(
            f"{what} has the shape {vector.shape}; give one vector of 1 to "
            f"{MAX_SIGNATURE_LENGTH:,} values"
        )
    if not np.isfinite(vector).all():
        raise InputError(f"{what} holds NaN or infinity; give finite numbers")
    return vector


def _by_name(features: Any, names: Sequence[str]) -> dict[str, Floats]:
    if isinstance(features, str | os.PathLike):
        with blaming(features):
            features = array_in(content_of(features))
    if isinstance(features, np.ndarray):
        if features.ndim != 2 or len(features) != len(names):
            raise InputError(
                f"the features have the shape {features.shape}; give a row for each of the "
                f"{len(names):,} views, in the data set's order"
            )
        if len(set(names)) < len(names):
            raise InputError("features need views with names of their own; name each Cloud")
        features = dict(zip(names, features, strict=True))
    if not isinstance(features, Mapping) or not features:
        raise InputError(
            "a descriptor is a name, a recipe, a function from a cloud to a vector, or features "
            f"as an array or by file name, not {type(features).__name__}"
        )
    return {str(name): _vector(row, f"the row of {name}") for name, row in features.items()}
