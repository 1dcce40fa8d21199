"""What a mesh file may ask for. It is checked before any time or memory is spent on it."""

from __future__ import annotations

import json
import re

import numpy as np

from pcl_ga.io.source import COPY_AGAIN, FormatError

MAX_BYTES, MAX_FACES, MAX_PARTS = 150_000_000, 2_000_000, 5_000
MAX_TEXELS, MAX_LINE = 2 * 8192**2, 100_000
MAX_LAYERS = 300  # its area over its bounding sphere's, which sets the time to draw it
SIMPLIFY = "simplify it, say with MeshLab's edge collapse"


def require_at_most(count: int, limit: int, things: str, cure: str = SIMPLIFY) -> None:
    if count > limit:
        raise FormatError(f"it has {count:,} {things}, over the limit of {limit:,}; {cure}")


def require_modest(content: bytes, kind: str) -> None:
    parts = {"ply": _check_ply, "obj": _check_obj, "stl": _check_stl, "glb": _check_glb}[kind]
    require_at_most(parts(content), MAX_PARTS, "parts", "join them")


def ply_counts(content: bytes) -> dict[bytes, int]:
    header = content[:100_000].partition(b"end_header")[0]
    return {name: int(n) for name, n in re.findall(rb"element\s+(\w+)\s+(\d{1,20})", header)}


# Each check returns the number of parts.
def _check_ply(content: bytes) -> int:
    counts, body = ply_counts(content), content.partition(b"end_header")[2]
    require_at_most(counts[b"face"], MAX_FACES, "faces")
    is_text = b"format ascii" in content[:100]
    if sum(counts.values()) > (body.rstrip().count(b"\n") if is_text else len(body)):
        raise FormatError(f"the file is cut short; {COPY_AGAIN}")
    if is_text:
        _check_lines(body)
    return 1


def _check_obj(content: bytes) -> int:
    require_at_most(content.count(b"\nf "), MAX_FACES, "faces")
    require_at_most(content.count(b" "), 12 * MAX_FACES, "numbers")
    _check_lines(content)
    return content.count(b"usemtl")


def _check_stl(content: bytes) -> int:
    return content.count(b"endsolid") + content.count(b"ENDSOLID")


def _check_glb(content: bytes) -> int:
    layout = json.loads(content[20 : 20 + int.from_bytes(content[12:16], "little")])
    if packing := [name for name in layout.get("extensionsRequired", ()) if "compression" in name]:
        raise FormatError(f"it is packed with {packing[0][:40]}; export it uncompressed")
    sizes = [abs(array["count"]) for array in layout.get("accessors", ())]
    parts = [part for mesh in layout.get("meshes", ()) for part in mesh["primitives"]]
    used = sum(
        sizes[n] for one in parts for n in (*one["attributes"].values(), one.get("indices", 0))
    )
    require_at_most(max(sum(sizes), used), 12 * MAX_FACES, "values")
    return max(len(parts), len(layout.get("nodes", ())))


def _check_lines(text: bytes) -> None:
    require_at_most(text.count(b"\n"), 4 * MAX_FACES, "lines")
    ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))
    longest = int(np.diff(ends, prepend=0, append=len(text)).max())
    require_at_most(longest, MAX_LINE, "characters in a line", "export it as triangles")
