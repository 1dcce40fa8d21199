"""Commands that evolve descriptors."""

import math
import textwrap
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import pcl_ga
from pcl_ga.cli import printing
from pcl_ga.cli.options import (
    Computing,
    Distributing,
    Listing,
    OutFolder,
    Output,
    Test,
    command,
)
from pcl_ga.errors import counted
from pcl_ga.store import is_gallery_file


@command
def demo(computing: Computing, out: OutFolder = Path("runs/demo")) -> Output:
    """Evolve a descriptor for simulated objects, and find them in clutter."""
    run = pcl_ga.demo(out, **computing.options())
    document, text = _evolved(run, out)
    scene = f"{run.scene_summary}\nPicture: {out / 'scene.png'}"
    return Output(document, f"{run.data}\n{text}\n\n{scene}")


@command
def evolve(
    data: Annotated[Path, Argument(help="A data set, labelled frames, or a gallery to improve.")],
    listing: Listing,
    computing: Distributing,
    family: Annotated[str, Option(help="open, shape, or the thesis's v1 to v7.")] = "open",
    out: OutFolder = Path("runs/evolve"),
    test: Test = None,
    seed: Annotated[int, Option(help="One seed gives one result.")] = 0,
    generations: Annotated[
        int | None, Option(help="Raise it to extend a run.", show_default="3; v1 to v7: 200")
    ] = None,
    population: Annotated[int | None, Option(show_default="6; v1 to v7: 10")] = None,
    patience: Annotated[int, Option(help="Stop after this many generations with no gain.")] = 40,
    budget: Annotated[
        float, Option(help="The most that the winner may cost, in estimated ms a view.")
    ] = math.inf,
    fastest: Annotated[
        bool, Option("--fastest", help="Seek the fastest recipe that is as accurate as default.")
    ] = False,
    random_start: Annotated[
        bool, Option("--random-start", help="Put no preset in the first population.")
    ] = False,
    protocol: Annotated[
        str, Option(help="Fitness across 'recordings', or on the split of the 'thesis'.")
    ] = "recordings",
    mutation: Annotated[
        tuple[float, float, float], Option(help="v1 to v7: first rate, its decay, its floor.")
    ] = (0.3, 0.95, 0.02),
) -> Output:
    """Evolve a descriptor for a data set, or resume doing so."""
    is_gallery = is_gallery_file(data)
    run = pcl_ga.evolve(
        data if is_gallery else listing.load(data, computing),
        family,
        out=out,
        test=test,
        protocol=protocol,
        seed=seed,
        generations=generations,
        population=population,
        patience=patience,
        budget=budget,
        fastest=fastest,
        random_start=random_start,
        mutation=mutation,
        **computing.options(),
    )
    document, text = _evolved(run, out)
    if is_gallery:
        text += f"\n{data} {'now uses the winner' if run.has_won else 'is unchanged'}."
    return Output(document, text)


def _evolved(run: pcl_ga.Run, out: Path) -> Output:
    files = f"Recipe: {out / 'best.toml'}\nReport: {out / 'report.html'}"
    return Output(run.to_dict() | {"out": str(out)}, f"{_summary(run)}\n\n{files}")


def _summary(result: pcl_ga.Run) -> str:
    counts = result.to_dict()
    genes = ", ".join(f"{key}={printing.short(value)}" for key, value in result.parameters.items())
    if blocks := result.best.joint:
        genes = f"{len(blocks)} blocks, {result.best.length:,} values"
    lines = [
        f"The search ran {counted(counts['generations'], 'generation')} of family "
        f"{result.family.name}, and stopped as {result.stopped_because}.",
        f"Recipes: {counts['evaluated']} tried ({result.seconds_per_evaluation:.2g} s each), "
        f"{counts['reused']} already scored.",
        textwrap.fill(f"Best: {genes}", 100, subsequent_indent="  "),
        f"Training error: {result.winner.score.error:.1f}% (protocol: {result.protocol}).",
    ]
    if result.verdict:
        lines.append(textwrap.fill(result.verdict, 100))
    lines.append(
        printing.evaluations(result.evaluations)
        if result.evaluations
        else "No test: nothing held out."
    )
    for name, scores in result.frame_scores.items():
        lines.append(
            f"In {scores['frames']} held-out frames, {name} names {scores['named']} of "
            f"{scores['objects']} objects, with {scores['false']} false names."
        )
    if hasattr(result.data, "examples") and result.evaluations and not result.frame_scores:
        lines.append("No score in whole frames: no frame has only held-out views; see `score`.")
    return "\n".join(lines)
