"""The reports: each is one HTML file that needs no other file, no script and no network."""

from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any

import jinja2
from PIL import Image

from pcl_ga.descriptors.recipe_files import recipe_text
from pcl_ga.errors import InputError, counted
from pcl_ga.evolution.run import Run
from pcl_ga.io.outputs import SEAL, write_sealed
from pcl_ga.io.source import PathLike
from pcl_ga.recognition.evaluation import Evaluation
from pcl_ga.report import charts, confusions
from pcl_ga.report.spreadsheet import write_results
from pcl_ga.report.style import shortened


def write_comparison(evaluations: Sequence[Evaluation], folder: PathLike) -> Path:
    """Write report.html and results.csv into the folder, and return the report's path."""
    if not evaluations:
        raise InputError("there is nothing to compare; name at least one descriptor")
    write_results(evaluations, Path(folder) / "results.csv")
    ranked = sorted(evaluations, key=lambda each: (each.object_error, each.seconds_per_cloud))
    return write_page("comparison.html", folder, evaluations=ranked)


def write_evolution_report(
    run: Run, folder: PathLike, scene: tuple[bytes, str] | None = None
) -> Path:
    """Write report.html into the folder, and return its path. `scene` is a PNG and its caption."""
    shown = scene and (Image.open(BytesIO(scene[0])).convert("RGB"), scene[1])
    return write_page("evolution.html", folder, run=run, evaluations=run.evaluations, scene=shown)


def write_page(template: str, folder: PathLike, **values: Any) -> Path:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pcl_ga.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(charts=charts, confusions=confusions, counted=counted)
    environment.filters.update(
        shortened=shortened,
        recipe_text=recipe_text,
        duration=_duration,
        thousands="{:,}".format,
        percent="{:.1f}%".format,
        file_name=lambda name: Path(name).name or name,
        svg=lambda content: _data_address("svg+xml", content),
        jpeg=_jpeg_address,
        thumbnail=cache(lambda view: _jpeg_address(confusions.thumbnail(view))),
    )
    page = environment.get_template(template).render(values)
    path = Path(folder) / "report.html"
    write_sealed(path, f"{page}\n<!-- {SEAL} -->\n")
    return path


def _data_address(image_type: str, content: bytes) -> str:
    return f"data:image/{image_type};base64,{b64encode(content).decode()}"


def _jpeg_address(image: Image.Image) -> str:
    image.save(content := BytesIO(), "JPEG", quality=85, subsampling=0)
    return _data_address("jpeg", content.getvalue())


def _duration(seconds: float) -> str:
    for unit, size, below in ("ms", 0.001, 0.9995), ("s", 1, 120), ("min", 60, 7200):
        if seconds < below:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds / 3600:.1f} h"
