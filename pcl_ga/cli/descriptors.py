"""Commands that describe clouds, and that measure descriptors."""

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
    OutFolder,
    Output,
    Reading,
    Test,
    command,
)

Distance = Annotated[str | None, Option(help="chi2, l1 or learnt, in place of the recipe's own.")]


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
    result = pcl_ga.evaluate(listing.load(folder, computing), descriptor, **options)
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
    results = pcl_ga.compare(listing.load(folder, computing), descriptors, out=out, **options)
    text = f"{printing.evaluations(results)}\n\nReport: {out / 'report.html'}"
    return Output([result.to_dict() for result in results], text)
