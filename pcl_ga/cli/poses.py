"""Commands that place objects and fit shapes."""

import json
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer
from typer import Argument, Option

import pcl_ga
from pcl_ga.cli import printing
from pcl_ga.cli.options import Computing, GalleryFile, Output, Picture, Reading, command, numeric
from pcl_ga.cli.scenes import Bounding
from pcl_ga.store import is_gallery_file

STANDARD_INPUT = Path("-")
Explain = Annotated[
    bool, Option("--explain", help="Say what was refused in each place, and draw it in --picture.")
]


@dataclass
class Searching(Bounding):
    effort: Annotated[float | None, Option(help="From 0.1 to 10.", show_default="1")] = None
    acceptance: Annotated[
        float | None, Option(help="The least probability of a detection.", show_default="0.5")
    ] = None

    def options(self) -> dict[str, Any]:
        options = super().options()
        given = {name: options.pop(name) for name in ("effort", "acceptance") if name in options}
        return options | ({"settings": pcl_ga.Settings(**given)} if given else {})


@command
def locate(
    model: Annotated[
        Path, Argument(metavar="MODEL", help="A view, a whole cloud, a mesh, or a gallery (.h5).")
    ],
    scene: Annotated[
        Path, Argument(metavar="SCENE", help="A cloud or a frame; - reads requests, one a line.")
    ],
    reading: Reading,
    searching: Searching,
    computing: Computing,
    every_copy: Annotated[bool, Option("--all", help="List every copy of the model.")] = False,
    initial_guess: Annotated[
        Any, numeric("A pose to start from: 16 numbers with commas, row by row.")
    ] = None,
    model_unit: Annotated[str | None, Option(help="As --unit, for the model alone.")] = None,
    scene_unit: Annotated[str | None, Option(help="As --unit, for the scene alone.")] = None,
    shape_only: Annotated[bool, Option("--shape-only", help="Ignore colour.")] = False,
    method: Annotated[
        str, Option(help="pairs; or for a view pooled, voting, or one descriptor.")
    ] = "pairs",
    picture: Picture = None,
    explain: Explain = False,
) -> Output:
    """Find where a model, or a gallery's objects, lie in a scene."""

    options: dict[str, Any] = {"shape_only": shape_only, "method": method, "picture": picture}
    options |= vars(reading) | searching.options() | computing.options()
    options["scene_unit"] = scene_unit
    if initial_guess or model_unit:
        if is_gallery_file(model):
            raise typer.BadParameter("--initial-guess and --model-unit are not for a gallery.")
        options |= {"initial_guess": initial_guess, "model_unit": model_unit}
    if scene == STANDARD_INPUT:
        if explain:
            raise typer.BadParameter("--explain shows one scene; name its file.")
        from pcl_ga.api import serving

        _stream(serving.locating(model, sys.stdin.buffer, **options))
    if explain:
        return explained(model, scene, **options)
    if is_gallery_file(model):
        found = [one.to_dict() for one in pcl_ga.locate_objects(model, scene, **options)]
        return Output(found, printing.poses(found, "object", "confidence", "score"))
    if every_copy:
        found = [one.to_dict() for one in pcl_ga.locate_all(model, scene, **options)]
        return Output(found, printing.poses(found, "confidence", "score"))
    document = pcl_ga.locate(model, scene, **options).to_dict()
    shown = ("found", "score", "ambiguous", "transform", "residual", "share", "visible_share")
    return Output(document, printing.fields({key: document[key] for key in shown}))


def explained(known: Path, scene: Any, **options: Any) -> Output:
    explanation = pcl_ga.explain(known, scene, **options)
    return Output(explanation.to_dict(), str(explanation))


@command
def track(
    gallery: GalleryFile,
    frames: Annotated[
        list[Path],
        Argument(
            metavar="FRAMES...", help="A folder, a bag, or files; - reads requests, one a line."
        ),
    ],
    reading: Reading,
    searching: Searching,
    computing: Computing,
    animation: Annotated[Path | None, Option(help="A .gif to draw the result in.")] = None,
) -> Output:
    """Follow a gallery's objects through frames, and print a line of JSON for each."""
    options = vars(reading) | searching.options() | computing.options()
    if frames == [STANDARD_INPUT]:
        if animation:
            raise typer.BadParameter("--animation is for a recording; name its files.")
        from pcl_ga.api import serving

        _stream(serving.tracking(gallery, sys.stdin.buffer, **options))
    results = pcl_ga.track(gallery, frames, animation=animation, **options)
    _stream(json.dumps(frame.to_dict(), allow_nan=False) for frame in results)


def _stream(lines: Iterable[str]) -> NoReturn:
    """Each goes out as soon as it is ready."""
    for line in lines:
        typer.echo(line)
    raise typer.Exit


@command
def fit(
    file: Annotated[Path, Argument(metavar="FILE", help="An object's view, or a scene.")],
    reading: Reading,
    bounding: Bounding,
    _: Computing,
    scene: Annotated[bool, Option("--scene", help="Fit each object in a scene.")] = False,
    shape: Annotated[
        str | None, Option(help="With --scene: only a box, cylinder, ellipsoid or barrel.")
    ] = None,
    half_axes: Annotated[Any, numeric("With --scene: only of size a,b,c.")] = None,
    tolerance: Annotated[float, Option(help="Of each half-axis, as a share.")] = 0.2,
    picture: Picture = None,
) -> Output:
    """Fit a superquadric: an object's size, shape and pose."""
    from pcl_ga.scene.segmentation.result import placement

    options = vars(reading) | bounding.options()
    if not scene:
        if shape or half_axes or bounding.options().keys() - {"camera_pose"}:
            raise typer.BadParameter(
                "--shape, --half-axes and a workspace choose among objects; add --scene."
            )
        solid = pcl_ga.fit(file, picture=picture, **options)
        document = _plain(solid)
        return Output(bounding.header() | document, printing.fields(document))
    fitted = pcl_ga.fit_scene(
        file, shape=shape, half_axes=half_axes, tolerance=tolerance, picture=picture, **options
    )
    found = [
        bounding.header() | placement(label, part) | _plain(solid) for label, part, solid in fitted
    ]
    return Output(found, printing.records(found, "label", "shape", "half_axes", "centroid"))


def _plain(solid: pcl_ga.Superquadric) -> dict[str, Any]:
    from pcl_ga.core.transforms import quaternion_of

    pose = {"position": solid.transform[:3, 3], "quaternion": quaternion_of(solid.transform)}
    fields = ({"shape": solid.shape} | vars(solid) | pose).items()
    return {key: value.tolist() if hasattr(value, "tolist") else value for key, value in fields}
