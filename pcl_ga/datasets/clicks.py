"""A table of clicks: a row for each object in a frame, with a pixel on it."""

import csv
import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from io import StringIO
from pathlib import Path

from pcl_ga.core.cloud import Mask
from pcl_ga.datasets.labels import Label, Shape, click_mask, object_named
from pcl_ga.errors import InputError
from pcl_ga.io.source import FormatError, blaming, content_of

COLUMNS = {
    "file": ("file", "filename", "image", "frame"),
    "object": ("object", "label", "class", "name"),
    "column": ("column", "col", "x", "u"),
    "row": ("row", "y", "v"),
}
_GROUPED = re.compile(r"[1-9][.,][0-9]{3}")

Click = tuple[str, float, float]
"""An object, a column and a row"""


def read_clicks(file: Path) -> dict[str, list[Click]]:
    """By the frames' names, as the table has them."""
    clicks = defaultdict(list)
    with blaming(file):
        for line, (frame, name, *place) in _rows(content_of(file)):
            if grouped := next(filter(_GROUPED.fullmatch, place), None):
                raise FormatError(
                    f"line {line} has {grouped}, which may be thousands; write pixels like 1200"
                )
            try:
                column, row = (float(number.replace(",", ".")) for number in place)
            except ValueError:
                column = row = math.nan
            if not (frame and name and min(column, row) >= 0 and math.isfinite(column + row)):
                raise FormatError(
                    f"line {line} must have a file, an object, and a pixel's column and row"
                )
            clicks[frame].append((object_named(name), column, row))
    return clicks


def click_label(click: Click, frame: Path) -> Label:
    return Label(click[0], "click", partial(_drawn, click, frame))


def _drawn(click: Click, frame: Path, shape: Shape) -> Mask:
    """A click is on the colour image, which may be larger than the depth image."""
    from PIL import Image

    (name, column, row), size = click, shape
    if frame.suffix.lower() not in (".pcd", ".ply", ".npy"):
        with blaming(frame), Image.open(frame) as image:
            size = image.size[::-1]
    if column >= size[1] or row >= size[0]:
        raise InputError(
            f"the click on {name or 'a stranger'} at {column:g}, {row:g} lies outside {frame}, "
            f"which is {size[1]} × {size[0]}; give its column, then its row"
        )
    return click_mask(column, row, size, shape)


def _rows(content: bytes) -> Iterator[tuple[int, list[str]]]:
    """Those under the header, each with its line's number and the cells of `COLUMNS`."""
    try:
        text = content.decode(json.detect_encoding(content))
        tables = [
            list(csv.reader(StringIO(text, newline=""), delimiter=mark, skipinitialspace=True))
            for mark in ",;\t|"
        ]
    except UnicodeDecodeError, csv.Error:
        raise FormatError("it is not UTF-8 text; save it as CSV UTF-8") from None
    for table in tables:
        rows = [[cell.replace("\0", " ").strip() for cell in row] for row in table]
        for start, header in enumerate(rows):
            if places := _places(header):
                for line, row in enumerate(rows[start + 1 :], start + 2):
                    if any(row) and row != header and not row[0].startswith("#"):
                        yield line, [(row + [""] * len(header))[place] for place in places]
                return
    raise FormatError(
        f"it has no header of clicks; begin it with the line {','.join(COLUMNS)}, or rename it"
    )


def _places(header: list[str]) -> list[int] | None:
    words = ["".join(filter(str.isalpha, cell.lower())) for cell in header]
    found = [[words.index(one) for one in names if one in words] for names in COLUMNS.values()]
    return [places[0] for places in found] if all(found) else None
