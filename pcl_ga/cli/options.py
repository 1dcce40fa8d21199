"""Options that several commands share, and the decorator that makes a command."""

import dataclasses
import json
import os
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer
from typer import Argument, Option

import pcl_ga

app = typer.Typer(
    help="Name, place and track rigid objects in RGB-D frames, with evolved descriptors.",
    rich_markup_mode=None,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"pcl-ga {pcl_ga.doctor()['pcl_ga']}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    _: Annotated[
        bool, Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def numeric(help: str) -> Any:
    """An option whose value is numbers with commas between."""

    def parse(text: str) -> list[float]:
        try:
            return [float(number) for number in text.split(",")]
        except ValueError:
            raise typer.BadParameter(f"give numbers with commas between, not {text!r}.") from None

    return Option(parser=parse, metavar="<numbers>", help=help)


DESCRIPTOR_HELP = (
    "A preset (default, fast, shape, v4a, ...), one of PCL's, a recipe, or features.npy."
)
Descriptor = Annotated[str, Option("--descriptor", "-d", help=DESCRIPTOR_HELP)]
Folder = Annotated[
    Path, Argument(metavar="DATASET", help="A folder of labelled clouds, or of meshes.")
]
Files = Annotated[list[Path], Argument(metavar="FILE...", help="Clouds, or folders of them.")]
GalleryFile = Annotated[Path, Argument(metavar="GALLERY", help="A file made by `index`.")]
Scene = Annotated[Path, Argument(metavar="SCENE", help="A cloud, or a colour + depth frame.")]
OutFolder = Annotated[Path, Option(help="The folder for the results.")]
Every = Annotated[int, Option(help="Take every n-th frame of each recording.")]
Picture = Annotated[Path | None, Option(help="A .png to draw the result in.")]
Test = Annotated[
    str | None,
    Option(help="The recording to hold out, 'each' or 'none'.", show_default="the middle one"),
]
Json = Annotated[bool, Option("--json", help="Print one JSON document.")]


@dataclass
class Reading:
    unit: Annotated[str | None, Option(help="Of coordinates or depths: m, cm, mm or in.")] = None
    intrinsics: Annotated[
        str | None, Option(help="A frame's fx,fy,cx,cy, a calibration file, or 'kinect'.")
    ] = None
    extrinsics: Annotated[
        str | None, Option(help="Unaligned depth to colour: x,y,z in m, 16 numbers, or a file.")
    ] = None
    depth_intrinsics: Annotated[
        str | None, Option(help="With --extrinsics: the depth camera's own.")
    ] = None
    depth_scale: Annotated[float | None, Option(help="Metres a count of a depth image.")] = None
    viewpoint: Annotated[Any, numeric("x,y,z of the sensor, among the points.")] = None
    color_order: Annotated[
        str | None, Option(help="Of an array's packed colour: rgba (ZED) or bgra (PCL).")
    ] = None
    topic: Annotated[str | None, Option(help="Of a ROS bag: TOPIC, or DEPTH,COLOUR.")] = None


@dataclass
class Listing(Reading):
    every: Every = 1
    layout: Annotated[
        str | None, Option(help="What the folders mean, such as object/recording.")
    ] = None
    skip_unreadable: Annotated[
        bool, Option("--skip-unreadable", help="Go on without files that can't be used.")
    ] = False
    json: Json = False

    def reading(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(Reading)}

    def load(self, folder: Path, computing: Computing) -> pcl_ga.Dataset:
        """Shows what was understood, while there is still time to stop."""
        options = {name: value for name, value in vars(self).items() if name != "json"}
        dataset = pcl_ga.load_dataset(folder, **options, **computing.options())
        if not self.json:
            typer.echo(dataset)
        for name, mesh in {view.object: view.model for view in dataset if view.model}.items():
            size = " × ".join(f"{1000 * side:.1f}" for side in mesh.bounds[1] - mesh.bounds[0])
            kind = "coloured" if mesh.has_color else "plain"
            unit = "inches" if mesh.unit == "in" else mesh.unit
            typer.echo(f"  {name}: read in {unit}, {size} mm, {kind}", err=self.json)
        return dataset


@dataclass
class Computing:
    jobs: Annotated[int | None, Option(help="Threads.", show_default="all cores")] = None
    cache: Annotated[Path | None, Option(help="The cache's folder; see `doctor`.")] = None
    no_cache: Annotated[bool, Option("--no-cache", help="Neither read nor fill it.")] = False
    memory: Annotated[
        float | None, Option(help="Gigabytes that may be kept to save time.", show_default="2.5")
    ] = None
    quiet: Annotated[bool, Option("--quiet", "-q", help="Show no progress.")] = False

    def options(self) -> dict[str, Any]:
        cache = False if self.no_cache else self.cache or True
        return {
            "jobs": self.jobs,
            "cache": cache,
            "memory": self.memory,
            "progress": not self.quiet,
        }


@dataclass
class Distributing(Computing):
    scheduler: Annotated[str | None, Option(help="A Dask scheduler's address.")] = None

    def options(self) -> dict[str, Any]:
        return super().options() | {"scheduler": self.scheduler}


class Output(NamedTuple):
    document: Any
    """For --json"""
    text: str


def command(function: Callable[..., Output]) -> Callable[..., Output]:
    """Register a command. A parameter whose type is a dataclass stands for all its fields."""
    own = _parameters(function)
    groups: dict[str, Any] = {p.name: p.annotation for p in own if is_dataclass(p.annotation)}
    fields = {name: _parameters(group) for name, group in groups.items()}

    @wraps(function)
    def run(**arguments: Any) -> None:
        values = dict(arguments)
        if jobs := values.get("jobs"):  # OpenCV has threads of its own
            os.environ.setdefault("OPENCV_FOR_THREADS_NUM", str(min(max(jobs, 1), 64)))
        for name, group in groups.items():
            values[name] = group(*(arguments[field.name] for field in fields[name]))
        document, text = function(*(values[parameter.name] for parameter in own))
        typer.echo(json.dumps(document, allow_nan=False) if arguments["json"] else text)

    as_json = Parameter("json", Parameter.KEYWORD_ONLY, default=False, annotation=Json)
    every = chain(own, *fields.values(), [as_json])
    flat = {p.name: p.replace(kind=p.KEYWORD_ONLY) for p in every if p.name not in groups}
    run.__signature__ = Signature(list(flat.values()))  # type: ignore[attr-defined]
    run.__annotations__ = {name: parameter.annotation for name, parameter in flat.items()}
    app.command(short_help=(function.__doc__ or "").partition("\n")[0])(run)  # or it is cut off
    return function


def _parameters(function: Callable[..., Any]) -> list[Parameter]:
    return list(signature(function).parameters.values())
