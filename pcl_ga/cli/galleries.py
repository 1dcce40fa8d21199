"""Commands that build galleries and ask them."""

import math
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import pcl_ga
from pcl_ga.cli.options import DESCRIPTOR_HELP, Computing, Files, Listing, Output, Reading, command

Threshold = Annotated[
    float | None, Option(help="Farther than this is unknown.", show_default="calibrated")
]


@command
def index(
    out: Annotated[Path, Option(help="The gallery file. If it exists, it is added to.")],
    listing: Listing,
    computing: Computing,
    folder: Annotated[
        Path | None, Argument(metavar="[DATASET]", help="A folder of labelled clouds to add.")
    ] = None,
    descriptor: Annotated[
        str | None,
        Option(
            "--descriptor", "-d", help=DESCRIPTOR_HELP, show_default="default, or the gallery's"
        ),
    ] = None,
    remove: Annotated[list[str] | None, Option(help="An object to remove. Repeatable.")] = None,
    threshold: Threshold = None,
) -> Output:
    """Build a gallery of known objects, add to it, or remove from it."""
    data = listing.load(folder) if folder else None
    gallery = pcl_ga.index(
        data, out, descriptor, remove=remove or (), threshold=threshold, **computing.options()
    )
    document = {
        "out": str(out),
        "descriptor": gallery.recipe.name,
        "objects": gallery.objects,
        "views": len(gallery),
        "threshold": gallery.threshold if math.isfinite(gallery.threshold) else None,
    }
    return Output(document, f"{data}\n" * bool(data) + f"{out}: {gallery}")


@command
def recognize(
    gallery: Annotated[Path, Argument(metavar="GALLERY", help="A file made by `index`.")],
    files: Files,
    reading: Reading,
    computing: Computing,
    threshold: Threshold = None,
    candidates: Annotated[int, Option(help="How many of the nearest objects to list.")] = 3,
) -> Output:
    """Name the object in each cloud."""
    answers = pcl_ga.recognize(
        gallery,
        files,
        threshold=threshold,
        candidates=candidates,
        jobs=computing.jobs,
        progress=not computing.quiet,
        **vars(reading),
    )
    text = "\n".join(f"{answer.file}: {answer}" for answer in answers)
    return Output([answer.to_dict() for answer in answers], text)
