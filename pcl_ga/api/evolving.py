"""Evolving a descriptor for a data set."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Unpack, cast

from pcl_ga.api.data import dataset_of
from pcl_ga.core.keywords import accepts_options
from pcl_ga.datasets.sources import DatasetLike
from pcl_ga.datasets.splits import make_splits
from pcl_ga.descriptors import RecipeLike
from pcl_ga.errors import InputError
from pcl_ga.evolution.families import Family
from pcl_ga.evolution.open.genome import OpenFamily
from pcl_ga.evolution.run import Run
from pcl_ga.evolution.running import family_named, run_splits, search_of
from pcl_ga.evolution.settings import Goal, Settings
from pcl_ga.io.source import PathLike
from pcl_ga.recognition.background import keeping_views
from pcl_ga.recognition.evaluation import evaluate_recipe, require_two_objects
from pcl_ga.recognition.gallery import Gallery
from pcl_ga.runtime.options import RunOptions
from pcl_ga.runtime.signatures import signature_source
from pcl_ga.store import is_gallery_file
from pcl_ga.store.locks import sole_writer


@accepts_options
def evolve(
    data: DatasetLike | Gallery,
    family: str = "open",
    *,
    out: PathLike | None = None,
    test: str | int | None = None,
    protocol: str = "recordings",
    seed: int = 0,
    generations: int | None = None,
    population: int | None = None,
    patience: int = 40,
    budget: float = math.inf,
    fastest: bool = False,
    random_start: bool = False,
    mutation: tuple[float, float, float] = (0.3, 0.95, 0.02),
    compare_with: Sequence[RecipeLike] = (),
    **options: Unpack[RunOptions],
) -> Run:
    """Search a family for the best recipe on the training views of `data`, then test it.

    A gallery, or its file, evolves from its own descriptor on its stored views, and takes the
    winner if that is better. Nothing of it is held out unless `test` says so.

    - `family`: "open", "shape", or the thesis's "v1" to "v7".
    - `out`: a folder. The run is saved after every generation, and the same call resumes it.
    - `test`: a recording's name, "none" or "each". With "each", one run per held-out recording
      gives the error, and a last one, on all views, gives the recipe.
    - `protocol`: fitness across "recordings", or on the split of the "thesis".
    - `seed`: one seed gives one result.
    - `generations`, `population`: how long to search, and how many recipes a generation tries.
    - `patience`: stop after so many generations with no gain.
    - `budget`: the most milliseconds that the winner may be estimated to take a view.
    - `fastest`: seek the fastest recipe that is as accurate as the preset.
    - `random_start`: leave the preset out of the search.
    - `mutation`: for the thesis's families, the first rate, its decay and its floor.
    - `compare_with`: descriptors to test beside the winner.
    """
    path = cast(PathLike, data) if is_gallery_file(data) else None
    gallery = Gallery.load(path, **options) if path else data if isinstance(data, Gallery) else None
    dataset = gallery.to_dataset() if gallery else dataset_of(cast(DatasetLike, data), **options)
    require_two_objects(dataset)
    splits = make_splits(dataset, "none" if gallery and test is None else test)
    folder = None if out is None else Path(out)
    lock = sole_writer(folder / "run.h5") if folder else nullcontext()
    with signature_source(dataset.views, options) as source, keeping_views():
        chosen = family_named("shape" if family == "open" and not source.has_color() else family)
        chosen = _family_for(gallery, chosen) if gallery else chosen
        usual = search_of(chosen)
        population = usual.POPULATION if population is None else population
        generations = usual.GENERATIONS if generations is None else generations
        settings = Settings(chosen.name, protocol, seed, population, random_start, mutation)
        goal = Goal(generations, patience, budget, fastest)
        preset = chosen.seed if isinstance(chosen, OpenFamily) else chosen.preset
        references = [source.recipe_for(name) for name in (preset, *compare_with)]

        with lock:
            source.signatures(references[0])  # any unusable view fails now, not at the end
            run = run_splits(dataset, splits, chosen, settings, goal, source, folder)
            if run.evaluations:
                run.evaluations.extend(
                    evaluate_recipe(recipe, dataset, splits, source) for recipe in references
                )
            if (examples := getattr(dataset, "examples", ())) and len(splits) == 1:
                from pcl_ga.labelling.comparison import scores_in_frames

                held = {dataset[row] for row in splits[0].test}
                recipes = [references[0]] if run.kept_preset else [run.best, references[0]]
                for recipe, scores in scores_in_frames(examples, held, recipes, options):
                    run.frame_scores[recipe.name] = scores.to_dict()
            if folder:
                from pcl_ga.report.pages import write_evolution_report

                write_evolution_report(run, folder)
    if gallery and run.has_won:
        gallery.switch_to(run.best, **options)
        if path:
            gallery.save(path, **options)
    return run


def _family_for(gallery: Gallery, family: Family) -> Family:
    if not isinstance(family, OpenFamily):
        raise InputError(f"a gallery evolves in the open family; give {family.name} a data set")
    return family.seeded_with(gallery.recipe)
