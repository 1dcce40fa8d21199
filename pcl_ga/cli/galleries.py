"""Commands that build galleries and ask them."""

import math
from collections.abc import Callable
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
    numbers,
)
from pcl_ga.cli.poses import Explain, Searching, explained, recognized_in_scenes

GalleryFile = Annotated[Path, Argument(metavar="GALLERY", help="A file made by `index`.")]
Threshold = Annotated[
    float | None, Option(help="Farther than this is unknown.", show_default="by confidence")
]


@command
def index(
    out: Annotated[Path, Option(help="The gallery file. If it exists, it is added to.")],
    listing: Listing,
    computing: Computing,
    folder: Annotated[
        Path | None, Argument(metavar="[DATASET]", help="Clouds, meshes or labelled frames.")
    ] = None,
    descriptor: Annotated[
        str | None,
        Option(
            "--descriptor", "-d", help=DESCRIPTOR_HELP, show_default="default, or the gallery's"
        ),
    ] = None,
    remove: Annotated[list[str] | None, Option(help="An object to remove. Repeatable.")] = None,
    rename: Annotated[list[str] | None, Option(help="OLD=NEW, for an object. Repeatable.")] = None,
    remove_view: Annotated[
        list[str] | None, Option(help="A view's number or file name, from `info`. Repeatable.")
    ] = None,
    move_view: Annotated[list[str] | None, Option(help="VIEW=OBJECT. Repeatable.")] = None,
    strangers: Annotated[
        list[Path] | None, Option(help="Clouds or meshes of nothing of yours. Repeatable.")
    ] = None,
    threshold: Annotated[
        str | None, Option(help="Farther than this is unknown; 'auto' undoes that.")
    ] = None,
    complete: Annotated[
        bool, Option("--complete", help="The frames have a label on every known object.")
    ] = False,
) -> Output:
    """Build a gallery of known objects from views or meshes, add to it, or correct it."""
    data = listing.load(folder, computing) if folder else None

    def has_object(name: str) -> bool:
        return name in pcl_ga.Gallery.load(out).objects

    def has_view(name: str) -> bool:
        files = (f"/{view.name}" for view in pcl_ga.Gallery.load(out).views)
        return name.isdecimal() or any(file.endswith(f"/{name}") for file in files)

    corrections: list[pcl_ga.Correction] = []
    gallery = pcl_ga.index(
        data,
        out,
        descriptor,
        remove=remove or (),
        rename=_pairs(rename, "--rename", has_object),
        remove_views=remove_view or (),
        move_views=_pairs(move_view, "--move-view", has_view),
        strangers=strangers or (),
        threshold=_threshold(threshold),
        complete=complete,
        report=corrections.append,
        **listing.reading(),
        **computing.options(),
    )
    document = {
        "out": str(out),
        "descriptor": gallery.recipe.name,
        "objects": gallery.objects,
        "views": len(gallery),
        "threshold": gallery.threshold if math.isfinite(gallery.threshold) else None,
        "correction": corrections[0].to_dict() if corrections else None,
    }
    return Output(document, "\n".join([*map(str, corrections), f"{out}: {gallery}"]))


@command
def recognize(
    gallery: GalleryFile,
    files: Files,
    reading: Reading,
    computing: Computing,
    searching: Searching,
    threshold: Threshold = None,
    candidates: Annotated[int, Option(help="How many of the nearest objects to list.")] = 3,
    scene: Annotated[
        bool, Option("--scene", help="Each file is a scene; name its objects.")
    ] = False,
    picture: Picture = None,
    explain: Explain = False,
) -> Output:
    """Name the object in each cloud, or the objects in a scene."""
    options: dict[str, Any] = {"threshold": threshold, "candidates": candidates}
    views = pcl_ga.list_clouds(files, **vars(reading))
    if (picture or explain) and not (scene and len(views) == 1):
        raise typer.BadParameter(
            "--picture and --explain show one scene; give --scene and one file."
        )
    if not scene and searching.options():
        raise typer.BadParameter(
            "--camera-pose, a workspace, --effort and --acceptance need --scene."
        )
    if explain:
        if threshold is not None:
            raise typer.BadParameter(
                "--explain shows the detector's own verdict; drop --threshold."
            )
        return explained(
            gallery, views[0].load(), picture=picture, **searching.options(), **computing.options()
        )
    if scene:
        return recognized_in_scenes(
            gallery, views, picture, **options, **searching.options(), **computing.options()
        )
    answers = pcl_ga.recognize(gallery, views, **computing.options(), **options)
    text = "\n".join(f"{answer.file}: {answer}" for answer in answers)
    return Output([answer.to_dict() for answer in answers], text)


def _pairs(texts: list[str] | None, option: str, is_known: Callable[[str], bool]) -> dict[Any, str]:
    """Names may hold = too. Then the gallery tells where the first one ends."""
    pairs = {}
    for text in texts or ():
        ends = [end for end in range(1, len(text) - 1) if text[end] == "="]
        if len(ends) > 1:
            ends = [end for end in ends if is_known(text[:end])]
        if not ends:
            raise typer.BadParameter(f"{option} takes a name in the gallery, =, and another name.")
        pairs[text[: ends[-1]]] = text[ends[-1] + 1 :]
    return pairs


def _threshold(text: str | None) -> Any:
    if text in (None, "auto"):
        return text
    distance, *more = numbers(str(text), "--threshold")
    if more:
        raise typer.BadParameter("--threshold takes one number, with a decimal point.")
    return distance
