"""From a data set to a tested winner: the loop that drives a search, and saves it as it goes."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from pcl_ga.datasets.dataset import Dataset
from pcl_ga.datasets.splits import Split, make_splits
from pcl_ga.descriptors.recipe_files import recipe_text
from pcl_ga.errors import InputError, suggestion
from pcl_ga.evolution.families import Family
from pcl_ga.evolution.fitness import Training
from pcl_ga.evolution.open.caution import caution_for
from pcl_ga.evolution.open.genome import OPEN_FAMILIES, OpenFamily
from pcl_ga.evolution.open.search import OpenSearch
from pcl_ga.evolution.run import Run
from pcl_ga.evolution.run_file import RunFile
from pcl_ga.evolution.search import Search
from pcl_ga.evolution.settings import Goal, Settings
from pcl_ga.evolution.thesis.families import THESIS_FAMILIES
from pcl_ga.evolution.thesis.search import ThesisSearch
from pcl_ga.io.outputs import SEAL, is_sealed, require_output_folder, write_sealed
from pcl_ga.recognition.evaluation import evaluate_recipe
from pcl_ga.runtime.signatures import SignatureSource

FAMILIES: dict[str, Family] = {one.name: one for one in (*OPEN_FAMILIES, *THESIS_FAMILIES)}
_FRONT = "front/[0-9]*.[0-9][0-9][0-9]ms.toml"


def family_named(name: str) -> Family:
    if name not in FAMILIES:
        raise InputError(f"unknown family {name!r}{suggestion(name, FAMILIES)}")
    return FAMILIES[name]


def search_of(family: Family) -> Any:
    """The class that searches a family."""
    return OpenSearch if isinstance(family, OpenFamily) else ThesisSearch


def run_splits(
    dataset: Dataset,
    splits: list[Split],
    family: Family,
    settings: Settings,
    goal: Goal,
    source: SignatureSource,
    folder: Path | None,
) -> Run:
    """Of several splits, one run each gives the error, and one on all views gives the recipe."""

    def run(split: Split, place: str = "") -> Run:
        return _run(dataset, split, family, settings, goal, source, folder and folder / place)

    if folder:
        recipes = [f"{place}{name}" for place in ("", "fold-*/") for name in ("best.toml", _FRONT)]
        require_output_folder(folder, "report.html", *recipes)
    if len(splits) == 1:
        return run(splits[0])
    final = run(make_splits(dataset, "none")[0])
    folds = [run(split, f"fold-{number}") for number, split in enumerate(splits, start=1)]
    tests = [evaluation for fold in folds for evaluation in fold.evaluations]
    merged = [replace(test, folds=tuple(test.folds[0] for test in tests)) for test in tests[:1]]
    return replace(final, evaluations=merged, folds=tuple(folds))


def _run(
    dataset: Dataset,
    split: Split,
    family: Family,
    settings: Settings,
    goal: Goal,
    source: SignatureSource,
    folder: Path | None,
) -> Run:
    started = time.perf_counter()
    training = Training(dataset, split, settings, source)
    search: Search = search_of(family)(family, settings, goal, training)
    file = folder and RunFile(folder / "run.h5", search, split.name, training.key)
    if file:
        search.history = file.load()

    done, stored = len(search.history.populations), len(search.history.chromosomes)
    with source.workers.progress("evolving", goal.generations, "generation", done) as bar:
        for leader in search.generations():
            if file:
                file.save(search.history)
            bar.set_postfix_str(f"best error {leader.score.error:.1f}%", refresh=False)
            bar.update()

    tried = len(search.history.chromosomes)
    evaluated = min(len(search.scores.evaluated), tried - stored)  # stored ones may meet new trials
    run = Run(
        data=dataset,
        family=family,
        history=search.history,
        split=split.name,
        protocol=settings.protocol,
        seed=settings.seed,
        stopped_because=search.stopped_because(),
        evaluated=evaluated,
        reused=tried - evaluated,
        seconds_per_evaluation=search.scores.seconds / max(evaluated, 1),
        **search.outcome()._asdict(),
        seconds=time.perf_counter() - started,
    )
    if isinstance(family, OpenFamily) and not run.kept_preset:
        run = replace(run, caution=caution_for(run.best, family.seed, dataset, split, source))
    if folder:
        _save_recipes(run, folder)
    if len(split.test):
        run.evaluations.append(evaluate_recipe(run.best, dataset, [split], source))
    return run


def _save_recipes(run: Run, folder: Path) -> None:
    recipes = {folder / "best.toml": run.best}
    for one in run.front:
        cost = f"{one.score.cost:.3f}ms"
        named = run.recipe_of(one).model_copy(update={"name": f"evolved, {cost}"})
        recipes[folder / f"front/{cost}.toml"] = named
    for path, recipe in recipes.items():
        write_sealed(path, f"{recipe_text(recipe)}\n# {SEAL}\n")
    for outdated in filter(is_sealed, set(folder.glob(_FRONT)) - set(recipes)):
        outdated.unlink()
