"""The commands that make frames with true poses, and score a gallery on such frames."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import pcl_ga
from pcl_ga.cli import printing
from pcl_ga.cli.options import Computing, Every, GalleryFile, Output, Reading, command

_SHARES = {"recall, %": "recall", "by ADD(-S)": "add_recall", "BOP's AR": "average_recall"} | {
    f"by {error.upper()}": f"{error}_recall" for error in ("vsd", "mssd", "mspd")
}


@dataclass
class Staging:
    objects: Annotated[
        int | None,
        Option(help="So many random objects (12); or of the meshes, so many copies in a scene."),
    ] = None
    views: Annotated[int, Option(help="Of each object.")] = 72
    scenes: Annotated[int | None, Option(help="So many cluttered frames instead.")] = None
    video: Annotated[int | None, Option(help="So many frames of moving objects instead.")] = None
    support: Annotated[
        str | None, Option(help="table, floor, shelf, bin or 'two tables'.", show_default="varied")
    ] = None
    moving_camera: Annotated[bool, Option("--moving-camera", help="In the video.")] = False
    stereo: Annotated[
        bool | None,
        Option("--stereo/--structured-light", help="The frames' sensor.", show_default="varied"),
    ] = None
    seed: Annotated[int, Option(help="The same one gives the same result.")] = 0
    unit: Annotated[
        str | None, Option(help="Of the meshes: m, cm, mm or in.", show_default="by their size")
    ] = None


@command
def simulate(
    out: Annotated[Path, Option(help="A new folder.")],
    staging: Staging,
    computing: Computing,
    meshes: Annotated[
        list[Path] | None,
        Argument(metavar="[MESHES]...", help="Files or folders. Without any, random objects."),
    ] = None,
) -> Output:
    """Render a data set of views, or frames with true poses in the BOP layout."""
    made = pcl_ga.simulate(meshes or None, out, **vars(staging), **computing.options())
    kind = "views" if isinstance(made, pcl_ga.Dataset) else "frames"
    text = f"Simulated {kind} written to {out}: {len(made):,}"
    return Output({"folder": str(out), kind: len(made)}, text)


@command
def score(
    gallery: GalleryFile,
    scenes: Annotated[Path, Argument(metavar="SCENES", help="Labelled frames, or BOP's layout.")],
    reading: Reading,
    computing: Computing,
    every: Every = 1,
    out: Annotated[Path | None, Option(help="A folder for a report that draws the misses.")] = None,
    results: Annotated[Path | None, Option(help="A .csv for the poses, in BOP's format.")] = None,
) -> Output:
    """Measure how well a gallery's objects are named in labelled frames, or placed in BOP's."""
    options = vars(reading) | computing.options()
    scores = pcl_ga.score(
        gallery, scenes, every=every, out=out, results=results, **options
    ).to_dict()
    precision = "-" if scores["precision"] is None else f"{scores['precision']:.1f}%"
    lines = [
        _pose_table(scores) if "by_visibility" in scores else _name_table(scores),
        f"Precision {precision}, in {scores['frames']:,} frames of {scores['seconds']:.2f} s.",
        *([f"Report: {out / 'report.html'}"] if out else []),
        *([f"Results: {results}"] if results else []),
    ]
    return Output(scores, "\n".join(lines))


def _name_table(scores: dict[str, Any]) -> str:
    def cells(label: str, part: dict[str, Any]) -> list[str]:
        recall = "-" if part["recall"] is None else f"{part['recall']:.1f}"
        return [label, *(str(part[key]) for key in ("objects", "named", "false")), recall]

    rows = (cells(*pair) for pair in [*scores["by_object"].items(), ("all", scores)])
    return printing.table([["object", "labels", "named", "false", "recall, %"], *rows]) + "\n"


def _pose_table(scores: dict[str, Any]) -> str:
    def cells(label: str, part: dict[str, Any]) -> list[str]:
        shares = (part[key] for key in _SHARES.values())
        lengths = (part[key] and 1000 * part[key] for key in ("add", "mssd"))
        numbers = ("-" if number is None else f"{number:.1f}" for number in (*shares, *lengths))
        return [label, str(part["targets"]), *numbers]

    head = ["visible", "targets", *_SHARES, "ADD(-S), mm", "MSSD, mm"]
    bands = (cells("{:.0%} to {:.0%}".format(*b["visible"]), b) for b in scores["by_visibility"])
    table = printing.table([head, *bands, cells("all", scores)])
    return f"{table}\n" if scores["targets"] else "No true poses to score by."
