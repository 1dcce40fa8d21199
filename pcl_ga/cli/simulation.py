"""The commands that make frames with true poses, and score a gallery on such frames."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import pcl_ga
from pcl_ga.cli.options import Computing, Output, command


@command
def simulate(
    out: Annotated[Path, Option(help="A new folder.")],
    computing: Computing,
    meshes: Annotated[
        list[Path] | None,
        Argument(metavar="[MESHES]...", help="Files or folders. Without any, random objects."),
    ] = None,
    objects: Annotated[int, Option(help="How many random objects.")] = 12,
    views: Annotated[int, Option(help="Of each object.")] = 72,
    scenes: Annotated[int | None, Option(help="So many cluttered frames instead.")] = None,
    video: Annotated[int | None, Option(help="So many frames of moving objects instead.")] = None,
    support: Annotated[
        str | None, Option(help="table, floor, shelf, bin or 'two tables'.", show_default="varied")
    ] = None,
    moving_camera: Annotated[bool, Option("--moving-camera", help="In the video.")] = False,
    seed: Annotated[int, Option(help="The same one gives the same result.")] = 0,
    unit: Annotated[
        str | None, Option(help="Of the meshes: m, cm or mm.", show_default="by their size")
    ] = None,
) -> Output:
    """Render a data set of views, or frames with true poses in the BOP layout."""
    made = pcl_ga.simulate(
        meshes or None,
        out,
        objects=objects,
        views=views,
        scenes=scenes,
        video=video,
        support=support,
        moving_camera=moving_camera,
        seed=seed,
        unit=unit,
        **computing.options(),
    )
    kind = "views" if isinstance(made, pcl_ga.Dataset) else "frames"
    text = f"Simulated {kind} written to {out}: {len(made):,}"
    return Output({"folder": str(out), kind: len(made)}, text)
