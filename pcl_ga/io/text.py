"""Clouds exported as plain text: a point a line, with or without the columns' names."""

import csv
import re
from itertools import compress

import numpy as np

from pcl_ga.core.cloud import Doubles
from pcl_ga.core.transforms import norms
from pcl_ga.io.rows import Column, Cursor, row_count
from pcl_ga.io.source import FormatError
from pcl_ga.io.table import Fields, Table

_ROW = re.compile(rb"\s*(([-+]?(nan|inf|[0-9.][0-9.e+-]*))(\s+|$)){3}", re.IGNORECASE)
_DECIMALS = re.compile(rb"[0-9]\.[0-9]+\s+\S*[0-9]\.[0-9]")
_NUMBER = re.compile(r"(?i)(\s*[-+]?(nan|inf|[0-9.,]+(e[-+]?[0-9]+)?)(?!\S))*\s*")
_MAX_HEADER_LINES = 100


def parse(content: bytes) -> Table:
    if content.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise FormatError("it is UTF-16 text; save it as UTF-8")
    content = content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    content = _without_text_columns(content)
    last = content.rstrip(b"\n\t ,;").rpartition(b"\n")[2]
    has_decimal_commas = b"." not in last and re.search(rb"[0-9][; \t]+[-+0-9]", last)
    comma = b"." if has_decimal_commas else b" "
    content = content.translate(bytes.maketrans(b',;"', comma + b"  "))
    head = content.split(b"\n", _MAX_HEADER_LINES)[:_MAX_HEADER_LINES]
    first = next((number for number, line in enumerate(head) if _is_row(line)), None)
    if first is None:
        raise FormatError("it has no rows of x, y and z; export the cloud again, or as PLY")
    # The header's lines stay, blank, so that errors count lines as an editor does.
    body = b"\n" * first + content.split(b"\n", first)[-1]
    rows = row_count(len(re.findall(rb"(?m)^[ \t]*\S", body)))
    width = len(head[first].split())
    values = Cursor(body).text_rows([Column("row", np.dtype(float), width)], rows)["row"]
    for line in head[:first]:
        names = re.findall(r"[\w.]+", re.sub(r"[(\[].*?[)\]]", "", line.decode(errors="replace")))
        if {"x", "y", "z"} <= set(map(str.lower, names[-width:])):  # an index may lack a name
            names = names[-width:]
            return Table(dict(zip(names, values.T[-len(names) :], strict=True)), (rows,))
    return Table(_unnamed_fields(values), (rows,))


def _without_text_columns(content: bytes) -> bytes:
    """Such as names and dates. The last rows tell, and one stray word stays an error."""
    tail = content[-20_000:].rstrip(b"\n\t ,;").decode("latin-1").split("\n")[1:][-20:] or [""]
    has_decimal_commas = "." not in tail[-1] and re.search("[0-9] +[-+0-9]", tail[-1])
    marks = ";\t" if has_decimal_commas else ";\t,"
    mark = next((one for one in marks if one in tail[-1]), " ")
    rows = list(csv.reader(tail, delimiter=mark, skipinitialspace=True))
    rows = [row for row in rows if len(row) >= len(rows[-1]) and any(row)]
    numeric = [[bool(_NUMBER.fullmatch(cell)) for cell in row] for row in rows]
    is_kept = [2 * column.count(False) <= len(rows) for column in zip(*numeric, strict=False)]
    if all(is_kept) or sum(is_kept) < 3:
        return content
    lines = csv.reader(content.decode("latin-1").split("\n"), delimiter=mark, skipinitialspace=True)
    try:
        kept = (compress(row, is_kept) if len(row) == len(is_kept) else row for row in lines)
        return "\n".join(map(mark.join, kept)).encode("latin-1")
    except csv.Error:
        return content


def _is_row(line: bytes) -> bool:
    """A faulty first row is no header either."""
    return bool(_ROW.match(line) or (_DECIMALS.search(line) and not line.startswith((b"#", b"/"))))


def _unnamed_fields(values: Doubles) -> Fields:
    """After x, y and z, tools write colours, normals and intensities in any order."""
    extras = values[:, 3:]
    starts = range(extras.shape[1] - 2)
    for start in starts:
        normals = extras[:, start : start + 3]
        if np.abs(norms(normals) - 1).max() < 0.02:
            extras = np.delete(extras, slice(start, start + 3), axis=1)
            break
    if extras.shape[1] == 4:  # with alpha after, or a scanner's intensity before
        extras = extras[:, :3] if np.ptp(extras[:, 3]) == 0 else extras[:, 1:]
        if np.ptp(values[:, -1]) and 0 <= values[:, 3].min() <= values[:, 3].max() <= 255:
            extras = values[:, 3:]
    if extras.shape[1] not in (0, 1, 3):
        raise FormatError(
            f"can't tell which of its {values.shape[1]} columns are colours; "
            "name them in a first line, like x y z i r g b"
        )
    fields = dict(zip("xyz", values.T, strict=False))
    return fields | dict(zip("rgb", extras.T, strict=True)) if extras.shape[1] == 3 else fields
