"""Commands that work on whole scenes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import pcl_ga
from pcl_ga.cli import printing
from pcl_ga.cli.options import Computing, Output, Reading, Scene, command, numbers


@dataclass
class Bounding:
    """The robot's frame, and the workspace in it."""

    camera_pose: Annotated[
        str | None,
        Option(help="Camera to robot, in m: x,y,z,qx,qy,qz,qw, 16 numbers by rows, or a file."),
    ] = None
    depth_range: Annotated[str | None, Option(help="near,far in metres from the sensor.")] = None
    box: Annotated[str | None, Option(help="x,y,z,x,y,z: two opposite corners.")] = None
    box_pose: Annotated[
        str | None, Option(help="Turns and shifts --box; written as --camera-pose.")
    ] = None

    def header(self) -> dict[str, Any]:
        from pcl_ga.detection.results import frame_id_of, header

        return header(frame_id_of(self.camera_pose))

    def options(self) -> dict[str, Any]:
        flags = {"depth_range": "--depth-range", "box": "--box"}
        poses = {"camera_pose": self.camera_pose, "box_pose": self.box_pose}
        return {name: text for name, text in poses.items() if text is not None} | {
            name: numbers(text, flag) for name, flag in flags.items() if (text := vars(self)[name])
        }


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
        list[str] | None,
        Option(help="x,y,z or column,row. Repeat it: the random walker grows a segment from each."),
    ] = None,
    whole_objects: Annotated[
        bool, Option("--whole-objects", help="Give all surfaces of an object one label.")
    ] = False,
) -> Output:
    """Split a scene into its table, other background, and objects."""
    from pcl_ga.scene.segmentation.result import placement

    seeds = [numbers(text, "--seed") for text in seed] if seed else None
    result = pcl_ga.segment(
        scene,
        method=method,
        seeds=seeds,
        out=out,
        whole_objects=whole_objects,
        **bounding.options(),
        **vars(reading),
    )
    objects = [placement(label, piece) for label, piece in result.objects().items()]
    count = len(set(result.labels.tolist()))
    document = {"segments": count, "support": result.support, "background": result.background}
    text = (
        printing.fields(document)
        + f"\n\n{printing.records(objects, 'label', 'points', 'centroid')}"
    )
    return Output(bounding.header() | document | {"objects": objects}, text)


@command
def extract(
    frames: Annotated[list[Path], Argument(metavar="FRAMES...", help="Files, folders or bags.")],
    name: Annotated[str, Option("--object", help="The object's name.")],
    out: Annotated[Path, Option(help="The data set's folder.")],
    reading: Reading,
    bounding: Bounding,
    computing: Computing,
    category: str | None = None,
    recording: Annotated[str | None, Option(show_default="the next free number")] = None,
    pixel: Annotated[
        list[str] | None, Option(help="column,row on it in the first frame; one for each part.")
    ] = None,
    pixel_box: Annotated[str | None, Option(help="left,top,right,bottom around it.")] = None,
    every: Annotated[int, Option(help="Take every n-th frame.")] = 1,
    turned_over: Annotated[
        bool, Option("--turned-over", help="It is upside down, compared with its first recording.")
    ] = False,
) -> Output:
    """Follow an object through camera frames, and cut it out as a recording."""
    files = pcl_ga.extract(
        frames,
        name,
        out,
        category=category,
        recording=recording,
        pixel=[numbers(text, "--pixel") for text in pixel] if pixel else None,
        pixel_box=numbers(pixel_box, "--pixel-box") if pixel_box else None,
        every=every,
        turned_over=turned_over,
        **bounding.options(),
        **computing.options(),
        **vars(reading),
    )
    document = {"folder": str(files[0].parent), "files": [str(file) for file in files]}
    return Output(document, f"Views written to {files[0].parent}: {len(files)}")
