"""Evolving a descriptor for a data set."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from pcl_ga.core.keywords import accepts
from pcl_ga.datasets.dataset import Dataset
from pcl_ga.datasets.simulated import simulate_dataset
from pcl_ga.datasets.sources import DatasetLike, as_dataset
from pcl_ga.datasets.splits import Split, make_splits
from pcl_ga.descriptors import RecipeLike, save_recipe
from pcl_ga.evolution.fitness import Fitness
from pcl_ga.evolution.history import History
from pcl_ga.evolution.run import Run
from pcl_ga.evolution.run_file import RunFile
from pcl_ga.evolution.search import Search, family_named
from pcl_ga.evolution.settings import Goal, Settings
from pcl_ga.recognition.evaluation import evaluate_recipe, require_two_objects
from pcl_ga.runtime.options import RunOptions
from pcl_ga.runtime.signatures import SignatureSource, signature_source
from pcl_ga.store.locks import sole_writer

OPEN_POPULATION, OPEN_GENERATIONS = 24, 16
THESIS_POPULATION, THESIS_GENERATIONS = 10, 200


@accepts(RunOptions)
def evolve(
    data: DatasetLike,
    family: str = "open",
    *,
    out: str | os.PathLike[str] | None = None,
    test: str | int | None = None,
    protocol: str = "recordings",
    seed: int = 0,
    generations: int | None = None,
    population: int | None = None,
    patience: int = 40,
    budget: float = math.inf,
    random_start: bool = False,
    mutation: tuple[float, float, float] = (0.3, 0.95, 0.02),
    compare_with: Sequence[RecipeLike] = (),
    **options: Unpack[RunOptions],
) -> Run:
    """Search a family for the best recipe on the training views, then test that on the rest.

    With `out`, the run is saved after every generation, and the same call resumes or extends it.
    `budget` is the most milliseconds that the winner may be estimated to take a view.
    With test="each", one run per held-out recording gives the error, and a last one, on all
    views, gives the recipe.
    """
    dataset = as_dataset(data)
    require_two_objects(dataset)
    splits = make_splits(dataset, test)
    folder = None if out is None else Path(out)
    lock = sole_writer(folder / "run.h5") if folder else nullcontext()
    with signature_source(dataset.views, options) as source:
        chosen = family_named("shape" if family == "open" and not source.has_color() else family)
        if population is None:
            population = OPEN_POPULATION if chosen.weighs_cost else THESIS_POPULATION
        if generations is None:
            generations = OPEN_GENERATIONS if chosen.weighs_cost else THESIS_GENERATIONS
        settings = Settings(chosen.name, protocol, seed, population, random_start, mutation)
        goal = Goal(generations, patience, budget)
        references = [source.recipe_for(name) for name in (chosen.preset, *compare_with)]

        with lock:
            source.signatures(references[0])  # any unusable view fails now, not at the end

            def search(split: Split, place: str = "") -> Run:
                return _search(dataset, split, settings, goal, source, folder and folder / place)

            if len(splits) == 1:
                run = search(splits[0])
            else:
                final = search(make_splits(dataset, "none")[0])
                folds = [search(split, f"fold-{n}") for n, split in enumerate(splits, start=1)]
                run = _tested_by(final, folds)
            if run.evaluations:
                run.evaluations.extend(
                    evaluate_recipe(recipe, dataset, splits, source) for recipe in references
                )
            if folder:
                from pcl_ga.report import write_evolution_report

                write_evolution_report(run, folder)
    return run


@accepts(RunOptions)
def demo(out: str | os.PathLike[str] | None = "runs/demo", **options: Unpack[RunOptions]) -> Run:
    """Evolve a descriptor for simulated objects from a random start, and compare it with others."""
    dataset = simulate_dataset(objects=12, frames=8)
    peers = ["v4a", "shotcolor", "pfhrgb"]
    return evolve(
        dataset, out=out, generations=10, random_start=True, compare_with=peers, **options
    )


def _search(
    dataset: Dataset,
    split: Split,
    settings: Settings,
    goal: Goal,
    source: SignatureSource,
    folder: Path | None,
) -> Run:
    started = time.perf_counter()
    family = family_named(settings.family)
    fitness = Fitness(family, dataset, split, settings.protocol, settings.seed, source)
    file = folder and RunFile(folder / "run.h5", family, settings, split.name, fitness.data_key)
    search = Search(settings, goal, fitness, file.load() if file else History())

    done = len(search.history.populations)
    with source.workers.progress("evolving", goal.generations, "generation", done) as bar:
        for leader in search.generations():
            if file:
                file.save(search.history)
            bar.set_postfix_str(f"best error {leader.score.error:.1f}%", refresh=False)
            bar.update()

    run = Run(
        data=dataset,
        family=family,
        history=search.history,
        winner=search.winner(),
        split=split.name,
        protocol=settings.protocol,
        seed=settings.seed,
        stopped_because=search.stopped_because(),
        evaluated=fitness.evaluated,
        reused=len(search.history.records) - fitness.evaluated,
        seconds_per_evaluation=fitness.seconds / max(fitness.evaluated, 1),
        seconds=time.perf_counter() - started,
    )
    if folder:
        _save_recipes(run, folder)
    if len(split.test):
        run.evaluations.append(evaluate_recipe(run.best, dataset, [split], source))
    return run


def _tested_by(final: Run, folds: list[Run]) -> Run:
    tests = [evaluation for fold in folds for evaluation in fold.evaluations]
    merged = [replace(test, folds=tuple(test.folds[0] for test in tests)) for test in tests[:1]]
    return replace(final, evaluations=merged, folds=tuple(folds))


def _save_recipes(run: Run, folder: Path) -> None:
    save_recipe(run.best, folder / "best.toml")
    front = {folder / "front" / f"{one.score.cost:.3f}ms.toml": one for one in run.front}
    for path, record in front.items():
        recipe = run.family.recipe(record.chromosome)
        save_recipe(recipe.model_copy(update={"name": f"evolved, {path.stem}"}), path)
    for outdated in set(folder.glob("front/[0-9]*.[0-9][0-9][0-9]ms.toml")) - set(front):
        outdated.unlink()
