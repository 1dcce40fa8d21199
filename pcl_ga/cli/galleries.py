"""Commands that build galleries and ask them."""

import math
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import pcl_ga
from pcl_ga.cli.options import (
    DESCRIPTOR_HELP,
    Computing,
    Files,
    Listing,
    Output,
    Picture,
    Reading,
    command,
)
from pcl_ga.cli.poses import recognized_in_scenes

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
    return Output(document, f"{out}: {gallery}")


@command
def recognize(
    gallery: Annotated[Path, Argument(metavar="GALLERY", help="A file made by `index`.")],
    files: Files,
    reading: Reading,
    computing: Computing,
    threshold: Threshold = None,
    candidates: Annotated[int, Option(help="How many of the nearest objects to list.")] = 3,
    scene: Annotated[
        bool, Option("--scene", help="Each file is a scene; name its objects.")
    ] = False,
    picture: Picture = None,
) -> Output:
    """Name the object in each cloud, or the objects in a scene."""
    options: dict[str, Any] = {"threshold": threshold, "candidates": candidates}
    views = pcl_ga.list_clouds(files, **vars(reading))
    if picture and not (scene and len(views) == 1):
        raise typer.BadParameter("--picture draws one scene; give --scene and one file.")
    if scene:
        return recognized_in_scenes(gallery, views, picture, **options, **computing.options())
    answers = pcl_ga.recognize(gallery, views, **computing.options(), **options)
    text = "\n".join(f"{answer.file}: {answer}" for answer in answers)
    return Output([answer.to_dict() for answer in answers], text)
