"""Commands that work on whole scenes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import pcl_ga
from pcl_ga.cli import printing
from pcl_ga.cli.options import Computing, Every, Output, Reading, Scene, command, numeric


@dataclass
class Bounding:
    """The robot's frame, and the workspace in it."""

    camera_pose: Annotated[
        str | None,
        Option(help="Camera to robot, in m: x,y,z,qx,qy,qz,qw, 16 numbers by rows, or a file."),
    ] = None
    depth_range: Annotated[Any, numeric("near,far in metres from the sensor.")] = None
    box: Annotated[Any, numeric("x,y,z,x,y,z: two opposite corners.")] = None
    box_pose: Annotated[
        str | None, Option(help="Turns and shifts --box; written as --camera-pose.")
    ] = None

    def header(self) -> dict[str, Any]:
        from pcl_ga.detection.results import frame_id_of, header

        return header(frame_id_of(self.camera_pose))

    def options(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}


@command
def segment(
    scene: Scene,
    reading: Reading,
    bounding: Bounding,
    _: Computing,
    out: Annotated[
        Path | None, Option(help="A .npy with a label per point, a labelled .pcd, or a .png.")
    ] = None,
    method: Annotated[str, Option(help="auto or spectral.")] = "auto",
    seed: Annotated[
        list[Any] | None, numeric("x,y,z or column,row, for the random walker. Repeatable.")
    ] = None,
    whole_objects: Annotated[
        bool, Option("--whole-objects", help="Give all surfaces of an object one label.")
    ] = False,
) -> Output:
    """Split a scene into its table, other background, and objects."""
    from pcl_ga.scene.segmentation.result import placement

    options = vars(reading) | bounding.options()
    result = pcl_ga.segment(
        scene, method=method, seeds=seed or None, out=out, whole_objects=whole_objects, **options
    )
    objects = [placement(label, part) for label, part in result.objects().items()]
    count = len(set(result.labels.tolist()))
    document = {"segments": count, "support": result.support, "background": result.background}
    table = printing.records(objects, "label", "points", "centroid")
    text = f"{printing.fields(document)}\n\n{table}"
    return Output(bounding.header() | document | {"objects": objects}, text)


@dataclass
class Extracting:
    category: str | None = None
    recording: Annotated[str | None, Option(show_default="the next free number")] = None
    pixel: Annotated[
        list[Any] | None, numeric("column,row on it in the first frame; one for each part.")
    ] = None
    pixel_box: Annotated[Any, numeric("left,top,right,bottom around it.")] = None
    every: Every = 1
    turned_over: Annotated[
        bool, Option("--turned-over", help="It is upside down, compared with its first recording.")
    ] = False


@command
def extract(
    frames: Annotated[list[Path], Argument(metavar="FRAMES...", help="Files, folders or bags.")],
    name: Annotated[str, Option("--object", help="The object's name.")],
    out: Annotated[Path, Option(help="The data set's folder.")],
    extracting: Extracting,
    reading: Reading,
    bounding: Bounding,
    computing: Computing,
) -> Output:
    """Follow an object through camera frames, and cut it out as a recording."""
    options = vars(extracting) | vars(reading) | bounding.options() | computing.options()
    files = pcl_ga.extract(frames, name, out, **options)
    document = {"folder": str(files[0].parent), "files": [str(file) for file in files]}
    return Output(document, f"Views written to {files[0].parent}: {len(files)}")
