"""COLLADA, through pycollada."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any

import numpy as np

from pcl_ga.io.mesh_formats.parts import MeshFile, Part, Texture, part_of_corners, triangulated

WRAPS = {"MIRROR": "mirror", "CLAMP": "clamp", "BORDER": "clamp", "NONE": "clamp"}


def read(file: MeshFile) -> Iterator[Part]:
    import collada

    tolerated = [collada.common.DaeUnsupportedError, collada.common.DaeBrokenRefError]
    document = collada.Collada(BytesIO(file.content), ignore=tolerated)
    file.losses.update(" ".join(str(error).split())[:80] for error in document.errors)
    if document.assetInfo.unitmeter != 1:  # which exporters write when they don't know
        file.metres_per_unit = document.assetInfo.unitmeter
    for geometry in document.scene.objects("geometry"):
        for placed in geometry.primitives():
            if not isinstance(placed, collada.lineset.BoundLineSet) and len(placed):
                yield _part(placed, file)


def _part(placed: Any, file: MeshFile) -> Part:
    source = placed.original
    indices = source.index.reshape(-1, source.nindices)
    counts = getattr(source, "vcounts", np.full(len(indices) // 3, 3))
    rows = source.vertex_index.ravel()
    triangles = triangulated(placed.vertex[rows], counts)[0]

    def at_corners(semantic: str) -> Any:
        offset, *_, values = min(source.sources[semantic], key=lambda one: str(one[3]))
        return values.data[indices[triangles, offset]]

    effect = placed.material and placed.material.effect
    paint = effect and (effect.emission if effect.shadingtype == "constant" else effect.diffuse)
    colors = uv = texture = None
    if hasattr(paint, "sampler"):
        name, node = paint.sampler.surface.image.path, paint.sampler.xmlnode
        wraps = [WRAPS.get(node.findtext(f".//{{*}}wrap_{axis}"), "repeat") for axis in "st"]
        texture = Texture(name, file.companion(name), tuple(wraps))
        uv = at_corners("TEXCOORD")[..., :2] if source.sources["TEXCOORD"] else None
    elif source.sources.get("COLOR"):
        colors = at_corners("COLOR")[..., :3]
    elif paint:
        colors = paint[:3]
    return part_of_corners(placed.vertex, rows[triangles], colors, uv, texture)
