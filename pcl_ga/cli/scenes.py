"""Commands that work on whole scenes."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import pcl_ga
from pcl_ga.cli import printing
from pcl_ga.cli.options import Computing, Output, Picture, Reading, command

Scene = Annotated[Path, Argument(metavar="SCENE", help="A cloud, or a colour + depth frame.")]


@command
def segment(
    scene: Scene,
    reading: Reading,
    _: Computing,
    out: Annotated[
        Path | None, Option(help="A .npy with a label per point, a labelled .pcd, or a .png.")
    ] = None,
    method: Annotated[str, Option(help="auto or spectral.")] = "auto",
    seed: Annotated[
        list[str] | None,
        Option(help="x,y,z or column,row. Repeat it: the random walker grows a segment from each."),
    ] = None,
    whole_objects: Annotated[
        bool, Option("--whole-objects", help="Give all surfaces of an object one label.")
    ] = False,
) -> Output:
    """Split a scene into its table, other background, and objects."""
    from pcl_ga.api.scenes import placement

    seeds = [_numbers(text, "--seed") for text in seed] if seed else None
    result = pcl_ga.segment(
        scene, method=method, seeds=seeds, out=out, whole_objects=whole_objects, **vars(reading)
    )
    objects = [placement(label, piece) for label, piece in result.objects().items()]
    count = len(set(result.labels.tolist()))
    document = {"segments": count, "support": result.support, "background": result.background}
    text = (
        printing.fields(document)
        + f"\n\n{printing.records(objects, 'label', 'points', 'centroid')}"
    )
    return Output(document | {"objects": objects}, text)


@command
def extract(
    frames: Annotated[list[Path], Argument(metavar="FRAMES...", help="Frames, or their folder.")],
    name: Annotated[str, Option("--object", help="The object's name.")],
    out: Annotated[Path, Option(help="The data set's folder.")],
    reading: Reading,
    computing: Computing,
    category: str | None = None,
    recording: Annotated[str | None, Option(show_default="the next free number")] = None,
    depth_range: Annotated[str | None, Option(help="near,far in metres from the sensor.")] = None,
    box: Annotated[str | None, Option(help="x,y,z,x,y,z: two opposite corners.")] = None,
) -> Output:
    """Cut an object out of camera frames, as a recording."""
    files = pcl_ga.extract(
        frames,
        name,
        out,
        category=category,
        recording=recording,
        depth_range=_numbers(depth_range, "--depth-range") if depth_range else None,
        box=_numbers(box, "--box") if box else None,
        jobs=computing.jobs,
        progress=not computing.quiet,
        **vars(reading),
    )
    document = {"folder": str(files[0].parent), "files": [str(file) for file in files]}
    return Output(document, f"Views written to {files[0].parent}: {len(files)}")


@command
def locate(
    model: Annotated[Path, Argument(metavar="MODEL", help="An object's view, or a gallery (.h5).")],
    scene: Scene,
    reading: Reading,
    _: Computing,
    shape_only: Annotated[bool, Option("--shape-only", help="Ignore colour.")] = False,
    method: Annotated[str, Option(help="pooled, voting, or one descriptor.")] = "pooled",
    picture: Picture = None,
) -> Output:
    """Find where a model, or a gallery's objects, lie in a scene."""
    options = {"shape_only": shape_only, "method": method, "picture": picture, **vars(reading)}
    if model.suffix.lower() not in (".h5", ".hdf5"):
        document = _plain(pcl_ga.locate(model, scene, **options))
        return Output(document, printing.fields(document))
    found = [
        one.seen.to_dict() | _plain(one.location)
        for one in pcl_ga.locate_objects(model, scene, **options)
    ]
    return Output(found, printing.records(found, "object", "found", "share", "transform"))


@command
def fit(
    file: Annotated[Path, Argument(metavar="FILE", help="An object's view, or a scene.")],
    reading: Reading,
    _: Computing,
    scene: Annotated[bool, Option("--scene", help="Fit each object in a scene.")] = False,
    shape: Annotated[
        str | None, Option(help="With --scene: only a box, cylinder, ellipsoid or barrel.")
    ] = None,
    half_axes: Annotated[str | None, Option(help="With --scene: only of size a,b,c.")] = None,
    tolerance: Annotated[float, Option(help="Of each half-axis, as a share.")] = 0.2,
    picture: Picture = None,
) -> Output:
    """Fit a superquadric: an object's size, shape and pose."""
    from pcl_ga.api.scenes import placement

    if not scene:
        if shape or half_axes:
            raise typer.BadParameter("--shape and --half-axes choose among objects; add --scene.")
        solid = pcl_ga.fit(file, picture=picture, **vars(reading))
        document = {"shape": solid.shape} | _plain(solid)
        return Output(document, printing.fields(document))
    size = _numbers(half_axes, "--half-axes") if half_axes else None
    fitted = pcl_ga.fit_scene(
        file, shape=shape, half_axes=size, tolerance=tolerance, picture=picture, **vars(reading)
    )
    found = [
        placement(label, piece) | {"shape": solid.shape} | _plain(solid)
        for label, piece, solid in fitted
    ]
    return Output(found, printing.records(found, "label", "shape", "half_axes", "centroid"))


def _plain(result: object) -> dict[str, Any]:
    fields = vars(result).items()
    return {key: value.tolist() if hasattr(value, "tolist") else value for key, value in fields}


def _numbers(text: str, option: str) -> list[float]:
    try:
        return [float(number) for number in text.split(",")]
    except ValueError:
        raise typer.BadParameter(
            f"{option} takes numbers with commas between, not {text!r}."
        ) from None
