"""Commands that describe clouds, and that measure and evolve descriptors."""

import math
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import pcl_ga
from pcl_ga.cli import printing
from pcl_ga.cli.options import (
    DESCRIPTOR_HELP,
    Computing,
    Descriptor,
    Distributing,
    Files,
    Folder,
    Listing,
    Output,
    Reading,
    Test,
    command,
)

Distance = Annotated[str | None, Option(help="chi2, l1 or learnt, in place of the recipe's own.")]
OutFolder = Annotated[Path, Option(help="The folder for the results.")]


@command
def demo(computing: Computing, out: OutFolder = Path("runs/demo")) -> Output:
    """Evolve and compare descriptors on simulated objects."""
    run = pcl_ga.demo(out, **computing.options())
    document, text = _evolved(run, out)
    return Output(document, f"{run.data}\n{text}")


@command
def describe(
    files: Files,
    reading: Reading,
    computing: Computing,
    descriptor: Descriptor = "default",
    out: Annotated[Path | None, Option(help="A .npy file, for one signature per row.")] = None,
    plot: Annotated[
        Path | None,
        Option(help="A folder for pictures of the first cloud's keypoints and histograms."),
    ] = None,
) -> Output:
    """Compute the signatures of clouds."""
    views = pcl_ga.list_clouds(files, **vars(reading))
    signatures = pcl_ga.describe(views, descriptor, out=out, **computing.options())
    document = {
        "descriptor": descriptor,
        "files": [view.name for view in views],
        "shape": signatures.shape,
        **({"out": str(out)} if out else {"signatures": signatures.tolist()}),
    }
    where = f"written to {out}" if out else "pass --out X.npy or --json to get them"
    text = f"Signatures: {len(views):,} of {signatures.shape[1]} values; {where}."
    if plot:
        pcl_ga.plot_keypoints(views[0].load(), plot / "keypoints.png", descriptor)
        pcl_ga.plot_signature(views[0].load(), plot / "histograms.png", descriptor)
        text += f"\nPictures: {plot / 'keypoints.png'}, {plot / 'histograms.png'}"
    return Output(document, text)


@command
def evaluate(
    folder: Folder,
    listing: Listing,
    computing: Distributing,
    descriptor: Descriptor = "default",
    test: Test = None,
    distance: Distance = None,
) -> Output:
    """Measure a descriptor's errors on held-out views."""
    options: dict[str, Any] = computing.options() | {"test": test, "distance": distance}
    result = pcl_ga.evaluate(listing.load(folder), descriptor, **options)
    return Output(result.to_dict(), printing.evaluations([result]))


@command
def compare(
    folder: Folder,
    listing: Listing,
    computing: Distributing,
    descriptors: Annotated[
        list[str], Option("--descriptor", "-d", help=f"{DESCRIPTOR_HELP} Repeat it, or give 'all'.")
    ] = ["default", "shotcolor", "pfhrgb"],  # noqa: B006
    test: Test = None,
    distance: Distance = None,
    out: OutFolder = Path("runs/compare"),
) -> Output:
    """Evaluate several descriptors, and write a report."""
    options: dict[str, Any] = computing.options() | {"test": test, "distance": distance}
    results = pcl_ga.compare(listing.load(folder), descriptors, out=out, **options)
    text = f"{printing.evaluations(results)}\n\nReport: {out / 'report.html'}"
    return Output([result.to_dict() for result in results], text)


@command
def evolve(
    folder: Folder,
    listing: Listing,
    computing: Distributing,
    family: Annotated[str, Option(help="open, shape, or the thesis's v1 to v7.")] = "open",
    out: OutFolder = Path("runs/evolve"),
    test: Test = None,
    seed: Annotated[int, Option(help="One seed gives one result.")] = 0,
    generations: Annotated[
        int | None, Option(help="Raise it to extend a run.", show_default="16; v1 to v7: 200")
    ] = None,
    population: Annotated[int | None, Option(show_default="24; v1 to v7: 10")] = None,
    patience: Annotated[int, Option(help="Stop after this many generations with no gain.")] = 40,
    budget: Annotated[
        float, Option(help="The most that the winner may cost, in estimated ms a view.")
    ] = math.inf,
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
    dataset = listing.load(folder)
    run = pcl_ga.evolve(
        dataset,
        family,
        out=out,
        test=test,
        protocol=protocol,
        seed=seed,
        generations=generations,
        population=population,
        patience=patience,
        budget=budget,
        random_start=random_start,
        mutation=mutation,
        **computing.options(),
    )
    return _evolved(run, out)


def _evolved(run: "pcl_ga.Run", out: Path) -> Output:
    files = f"Recipe: {out / 'best.toml'}\nReport: {out / 'report.html'}"
    return Output(run.to_dict() | {"out": str(out)}, f"{printing.run(run)}\n\n{files}")
