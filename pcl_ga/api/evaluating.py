"""Measuring descriptors on a data set."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, Unpack

import numpy as np

from pcl_ga.api.data import dataset_of
from pcl_ga.core.keywords import accepts_options
from pcl_ga.datasets.sources import DatasetLike
from pcl_ga.datasets.splits import make_splits
from pcl_ga.descriptors import Recipe, preset_names
from pcl_ga.descriptors.custom import DescriptorLike
from pcl_ga.io.outputs import require_output_folder
from pcl_ga.recognition.evaluation import Evaluation, evaluate_recipe
from pcl_ga.runtime.options import RunOptions
from pcl_ga.runtime.signatures import signature_source

DEFAULT_PEERS = ("default", "shotcolor", "pfhrgb")


@accepts_options
def evaluate(
    data: DatasetLike,
    descriptor: DescriptorLike = "default",
    *,
    test: str | int | None = None,
    distance: Literal["chi2", "l1", "learnt"] | None = None,
    **options: Unpack[RunOptions],
) -> Evaluation:
    """Match the held-out views of `data` against the rest.

    `descriptor` is a preset, a recipe, a function from a cloud to a vector, or features.
    `test` is a recording's name, "each" or "none"; by default the middle recording is held out.
    `distance` replaces the recipe's own.
    """
    return compare(data, [descriptor], test=test, distance=distance, **options)[0]


@accepts_options
def compare(
    data: DatasetLike,
    descriptors: Iterable[DescriptorLike] = DEFAULT_PEERS,
    *,
    test: str | int | None = None,
    distance: Literal["chi2", "l1", "learnt"] | None = None,
    out: str | os.PathLike[str] | None = None,
    **options: Unpack[RunOptions],
) -> list[Evaluation]:
    """Evaluate several `descriptors`, or "all", on `data`; `test` and `distance` are as in
    `evaluate`. With `out`, write report.html and results.csv there."""
    dataset = dataset_of(data, **options)
    splits = make_splits(dataset, test)
    is_one = isinstance(descriptors, str | Recipe | np.ndarray) or not isinstance(
        descriptors, Iterable
    )
    names: list[Any] = []
    for one in [descriptors] if is_one else descriptors:
        names += preset_names() if isinstance(one, str) and one == "all" else [one]
    with signature_source(dataset.views, options) as source:
        recipes = [source.recipe_for(name) for name in names]
        if distance:
            recipes = [recipe.with_distance(distance) for recipe in recipes]
        if out is not None:
            require_output_folder(Path(out), "report.html", "results.csv")
        evaluations = [
            evaluate_recipe(recipe, dataset, splits, source)
            for recipe in _told_apart(recipes, names)
        ]
    if out is not None:
        from pcl_ga.report.pages import write_comparison

        write_comparison(evaluations, Path(out))
    return evaluations


def _told_apart(recipes: list[Recipe], sources: list[DescriptorLike]) -> list[Recipe]:
    """Descriptors of one name, as those of two runs are, go by their paths or places."""
    names = [recipe.name for recipe in recipes]
    return [
        recipe.model_copy(
            update={
                "name": str(source) if isinstance(source, str | Path) else f"{recipe.name} {place}"
            }
        )
        if names.count(recipe.name) > 1
        else recipe
        for place, (recipe, source) in enumerate(zip(recipes, sources, strict=True), start=1)
    ]
