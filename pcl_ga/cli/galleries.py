"""Commands that build galleries, ask them, and change their objects."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import pcl_ga
from pcl_ga.cli import printing
from pcl_ga.cli.options import (
    DESCRIPTOR_HELP,
    Computing,
    Files,
    GalleryFile,
    Listing,
    Output,
    Picture,
    Reading,
    command,
    numeric,
)
from pcl_ga.cli.poses import Explain, Searching, explained

Object = Annotated[str, Argument(metavar="OBJECT")]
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
    return Output(document, "\n".join([*map(str, corrections), printing.gallery(out, gallery)]))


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
    if explain and threshold is not None:
        raise typer.BadParameter("--explain shows the detector's own verdict; drop --threshold.")
    search = searching.options() | computing.options()
    if explain:
        return explained(gallery, views[0].load(), picture=picture, **search)
    if scene:
        return _recognized_in_scenes(gallery, views, picture, **options, **search)
    answers = pcl_ga.recognize(gallery, views, **computing.options(), **options)
    text = "\n".join(f"{answer.file}: {answer}" for answer in answers)
    return Output([answer.to_dict() for answer in answers], text)


@command
def export(
    gallery: GalleryFile,
    name: Object,
    out: Annotated[Path, Option(help="A .ply, .stl, .obj or .glb file.")],
    unit: Annotated[str, Option(help="m, cm, mm or in.")] = "m",
) -> Output:
    """Write an object's mesh, in the frame that its poses are from."""
    pcl_ga.Gallery.load(gallery).export_model(name, out, unit=unit)
    return Output({"object": name, "out": str(out)}, f"The model of {name} is in {out}.")


@command
def reframe(
    gallery: GalleryFile,
    name: Object,
    xyz: Annotated[Any, numeric("The new origin, in metres in the present frame.")] = None,
    rpy: Annotated[Any, numeric("Degrees that it turns about its present x, y and z.")] = None,
) -> Output:
    """Move the frame of an object that was taught from views."""
    import numpy as np

    from pcl_ga.core.transforms import pose_from, rotations_from_vectors

    origin, angles = xyz or [0, 0, 0], rpy or [0, 0, 0]
    if not (xyz or rpy) or len(origin) != 3 or len(angles) != 3:
        raise typer.BadParameter("give --xyz, --rpy or both, each with three numbers.")
    roll, pitch, yaw = rotations_from_vectors(np.diag(np.radians(angles)))
    frame = pose_from(yaw @ pitch @ roll, origin)
    known = pcl_ga.Gallery.load(gallery)
    known.reframe(name, frame)
    known.save(gallery)
    document = {"object": name, "frame": frame.tolist()}
    return Output(document, f"The poses and the mesh of {name} are now from its new frame.")


def _recognized_in_scenes(
    gallery: Path, views: list[pcl_ga.View], picture: Path | None, **options: Any
) -> Output:

    from pcl_ga.api.options import trajectory_of
    from pcl_ga.api.recognizing import as_gallery

    known = as_gallery(gallery, options)
    documents, lines = [], []
    trajectory = trajectory_of(options)
    for place, view in enumerate(views):
        options["camera_pose"] = trajectory and trajectory.at(view.name, place)
        try:
            found = pcl_ga.recognize_scene(known, view.load(), picture=picture, **options)
        except pcl_ga.EmptyCloud:
            found = []
        documents += [one.to_dict() for one in found]
        named = [one for one in found if one.object is not None]
        unknown = len(found) - len(named)
        lines.append(f"{view.name}: {len(named)} named, {unknown} unknown")
        lines += [
            f"  at {printing.short(one.to_dict()['centroid'])}: {one.answer}" for one in named
        ]
    return Output(documents, "\n".join(lines))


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
    try:
        return text if text is None or text == "auto" else float(text)
    except ValueError:
        raise typer.BadParameter("--threshold takes one number, with a decimal point.") from None
