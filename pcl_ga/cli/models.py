"""Commands for one object of a gallery."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import pcl_ga
from pcl_ga.cli.galleries import GalleryFile
from pcl_ga.cli.options import Output, command, numbers
from pcl_ga.core.transforms import pose_from

Object = Annotated[str, Argument(metavar="OBJECT")]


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
    xyz: Annotated[
        str | None, Option(help="The new origin, in metres in the present frame.")
    ] = None,
    rpy: Annotated[
        str | None, Option(help="Degrees that the frame turns about its present x, y and z.")
    ] = None,
) -> Output:
    """Move the frame of an object that was taught from views."""
    import numpy as np

    from pcl_ga.core.transforms import rotations_from_vectors

    origin, angles = numbers(xyz or "0,0,0", "--xyz"), numbers(rpy or "0,0,0", "--rpy")
    if not (xyz or rpy) or len(origin) != 3 or len(angles) != 3:
        raise typer.BadParameter("give --xyz, --rpy or both, each with three numbers.")
    roll, pitch, yaw = rotations_from_vectors(np.diag(np.radians(angles)))
    frame = pose_from(yaw @ pitch @ roll, np.array(origin))
    known = pcl_ga.Gallery.load(gallery)
    known.reframe(name, frame)
    known.save(gallery)
    document = {"object": name, "frame": frame.tolist()}
    return Output(document, f"The poses and the mesh of {name} are now from its new frame.")
