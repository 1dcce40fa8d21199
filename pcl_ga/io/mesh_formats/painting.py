"""Parts as meshes, whose textures are small, tinted already, and never wrap."""

import warnings
from collections.abc import Sequence
from functools import cache
from io import BytesIO
from typing import Any

import numpy as np

from pcl_ga.core.cloud import Colors
from pcl_ga.core.mesh import Mesh
from pcl_ga.io.mesh_formats.parts import Array, Part, Texture, require_at_most
from pcl_ga.io.source import FormatError

TEXTURE_SIDE = 1024  # pixels that are kept; a depth camera resolves fewer
MAX_TEXELS = 8 * 8192**2
WRAPPED = {
    "repeat": lambda places: places % 1,
    "mirror": lambda places: 1 - np.abs(places % 2 - 1),
    "clamp": lambda places: places.clip(0, 1),
}


def to_linear(colors: Any) -> Array:
    from trimesh.visual.color import srgb_to_linear

    return srgb_to_linear(np.clip(colors, 0, 1, dtype=float))


def to_srgb(colors: Any) -> Array:
    from trimesh.visual.color import linear_to_srgb

    return linear_to_srgb(np.clip(colors, 0, 1, dtype=float))


def painted_meshes(parts: Sequence[Part], name: str) -> list[Mesh]:
    texels = 0

    @cache
    def decoded(texture: Texture) -> Any:
        nonlocal texels
        from PIL import Image

        try:
            with warnings.catch_warnings(action="ignore"):  # of its size, which is limited here
                image: Any = Image.open(BytesIO(texture.content))
            texels += image.width * image.height
            require_at_most(texels, MAX_TEXELS, "texture pixels", "shrink them")
            Image.open(BytesIO(texture.content)).verify()
            image.draft("RGB", (TEXTURE_SIDE, TEXTURE_SIDE))
            if image.mode.startswith("I"):
                image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
            return image.convert("RGB").reduce(-(-max(image.size) // TEXTURE_SIDE))
        except OSError, SyntaxError, ValueError, Image.DecompressionBombError:
            raise FormatError(
                f"its texture {texture.name[-80:]!r} is damaged, huge or of an unknown kind; "
                "save that again as PNG or JPEG"
            ) from None

    @cache
    def baked(texture: Texture, *settings: tuple[float, ...]) -> Colors:
        return _baked(decoded(texture), texture.wraps, *map(np.array, settings), side=side)

    plans = [_plan(part) for part in parts]
    count = len({plan[2] for plan in plans} - {None})
    side = int(TEXTURE_SIDE * min(1, 4 / np.sqrt(count or 1)))
    return [
        Mesh(part.vertices, part.faces, colors, uv, recipe and baked(*recipe), name)
        for part, (colors, uv, recipe) in zip(parts, plans, strict=True)
    ]


def _plan(part: Part) -> tuple[Colors | None, Array | None, Any]:
    """The vertices' colours and places, and how to bake the texture that those are in."""
    colors = None if part.colors is None else np.atleast_2d(np.nan_to_num(part.colors))
    uv = recipe = None
    if part.texture is not None:
        if part.uv is None:
            raise FormatError(
                f"it has no coordinates for its texture {part.texture.name[-80:]!r}; "
                "export it with them, or without materials"
            )
        # Light multiplies in linear values, so the texture takes all that it can of the tint.
        tints = to_linear([[1, 1, 1]] if colors is None else colors)
        shared = np.maximum(tints.max(axis=0), 1e-9)
        colors = to_srgb(tints / shared) if np.ptp(tints, axis=0).any() else None
        uv = np.nan_to_num(part.uv)
        first = np.floor(uv.min(axis=0) + 0.01)
        repeats = np.maximum(np.ceil(uv.max(axis=0) - 0.01) - first, 1)
        uv, recipe = (uv - first) / repeats, (part.texture, *map(tuple, (shared, first, repeats)))
    if colors is not None:
        colors = np.broadcast_to(np.rint(255 * colors.clip(0, 1)), part.vertices.shape)
    return colors, uv, recipe


def _baked(image: Any, wraps: Sequence[str], *settings: Array, side: int) -> Colors:
    """The image under a tint, laid out from its first repeat over so many."""
    tint, first, repeats = settings
    shrunk = np.clip(side // repeats, 1, image.size).astype(int)
    pixels = np.asarray(image.resize(tuple(shrunk), 4))  # the mean of each box
    for axis, (wrap, start, count, size) in enumerate(
        zip(wraps, first, repeats, shrunk, strict=True)
    ):
        steps = int(min(count * size, side))
        places = WRAPPED[wrap](start + (np.arange(steps) + 0.5) / steps * count)
        pixels = pixels.take((places * size).astype(int), axis=1 - axis, mode="clip")
    levels = np.rint(255 * to_srgb(to_linear(np.arange(256) / 255)[:, None] * tint))
    return levels.astype(np.uint8)[pixels, range(3)] if tint.min() < 0.999 else pixels
