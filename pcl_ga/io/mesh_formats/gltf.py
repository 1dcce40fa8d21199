"""glTF 2.0, as .gltf or .glb, and STEP by way of it. trimesh would drop its sparse and normalised
arrays, its samplers, and all but one set of texture coordinates."""

import json
import re
import struct
import subprocess
import sys
import warnings
from base64 import b64decode
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from pcl_ga.core.transforms import Poses, quaternion_pose
from pcl_ga.io.mesh_formats.painting import to_srgb
from pcl_ga.io.mesh_formats.parts import (
    MAX_FACES,
    MAX_PARTS,
    Array,
    MeshFile,
    Part,
    Texture,
    require_at_most,
    require_rows,
)
from pcl_ga.io.source import COPY_AGAIN, FormatError

TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}
WRAPS = {10497: "repeat", 33648: "mirror", 33071: "clamp"}
TRIANGLES, STRIP = 4, 5  # modes; lower ones are points and lines, and the last is a fan
CONVERT = "import cascadio, sys; cascadio.step_to_glb(*sys.argv[1:], 0.05, 0.3)"  # mm, radians
STEP_SECONDS = 120
IMAGE_EXTENSIONS = ("EXT_texture_webp", "EXT_texture_avif")
# Those that are read, and those that change only gloss and light.
EXTENSIONS = re.compile(
    "KHR_(mesh_quantization|texture_transform|materials_.*|lights_.*)|" + "|".join(IMAGE_EXTENSIONS)
)


def read(file: MeshFile) -> Iterator[Part]:
    return _Asset(file, file.content).parts()


def read_step(file: MeshFile) -> Iterator[Part]:
    """In a process of its own, as OpenCASCADE prints, and crashes on a damaged file."""
    if not find_spec("cascadio"):
        raise FormatError('a STEP file needs: pip install ".[step]"')
    with TemporaryDirectory() as folder:
        step, glb = Path(folder, "a.step"), Path(folder, "a.glb")
        step.write_bytes(file.content)
        command = [sys.executable, "-P", "-c", CONVERT, str(step), str(glb)]
        try:
            run = subprocess.run(command, capture_output=True, timeout=STEP_SECONDS)
        except subprocess.TimeoutExpired:
            raise FormatError(f"meshing it takes over {STEP_SECONDS} s; export a mesh") from None
        if run.returncode or not glb.exists():
            raise FormatError(f"this is no sound STEP file; {COPY_AGAIN}")
        if b" ERR " in run.stdout:
            warnings.warn(f"{file.path} has faults, and may lack faces", stacklevel=1)
        return _Asset(file, glb.read_bytes()).parts()


class _Asset:
    def __init__(self, file: MeshFile, content: bytes) -> None:
        self.file, self.binary = file, b""
        if content.startswith(b"glTF"):
            end = 20 + struct.unpack_from("<I", content, 12)[0]
            content, self.binary = content[20:end], content[end + 8 :]
        self.layout = json.loads(content.rstrip(b"\0"))
        self.buffer, self.image = cache(self._buffer), cache(self._image)
        if not str(self.layout["asset"]["version"]).startswith("2"):
            raise FormatError("it is not of glTF's version 2; export it as that")
        for name in self.layout.get("extensionsRequired", ()):
            if not EXTENSIONS.fullmatch(name):
                raise FormatError(f"it needs {name[:40]}; export it uncompressed, without that")
        for array in self.layout.get("accessors", ()):
            require_at_most(array["count"], 3 * MAX_FACES, "values")

    def parts(self) -> Iterator[Part]:
        nodes = dict(enumerate(self.layout.get("nodes", ())))
        require_at_most(len(nodes), 10 * MAX_PARTS, "nodes", "join them")
        children = {child for node in nodes.values() for child in node.get("children", ())}
        scenes = self.layout.get("scenes") or [{"nodes": sorted(nodes.keys() - children)}]
        waiting = [(n, np.eye(4)) for n in scenes[self.layout.get("scene", 0)].get("nodes", ())]
        for number, parent in waiting:
            node = nodes.pop(number)  # nodes form trees, so none comes twice
            matrix = parent @ _matrix(node)
            waiting += [(child, matrix) for child in node.get("children", ())]
            primitives = self.layout["meshes"][node["mesh"]]["primitives"] if "mesh" in node else ()
            for primitive in primitives:
                if primitive.get("mode", TRIANGLES) >= TRIANGLES:
                    yield self.part(primitive).transformed(matrix)

    def part(self, primitive: dict[str, Any]) -> Part:
        attributes = primitive["attributes"]
        vertices = self.array(attributes["POSITION"])
        rows = np.arange(len(vertices))
        if "indices" in primitive:
            rows = require_rows(self.array(primitive["indices"]).ravel(), len(vertices))
        mode, n = primitive.get("mode", TRIANGLES), np.arange(len(rows) - 2)
        if mode != TRIANGLES:
            corners = (n, n + 1 + n % 2, n + 2 - n % 2) if mode == STRIP else (0 * n, n + 1, n + 2)
            rows = rows[np.column_stack(corners)]
        material = (
            self.layout["materials"][primitive["material"]] if "material" in primitive else {}
        )
        factor, reference = _base_color(material)
        if "COLOR_0" in attributes:
            factor = self.array(attributes["COLOR_0"], is_fraction=True)[:, :3] * (factor or 1)
        part = Part(vertices, rows.reshape(-1, 3), None if factor is None else to_srgb(factor))
        if not reference:
            return part
        moved = reference.get("extensions", {}).get("KHR_texture_transform", {})
        places = attributes.get(f"TEXCOORD_{moved.get('texCoord', reference.get('texCoord', 0))}")
        uv, cos, sin = None, np.cos(moved.get("rotation", 0)), np.sin(moved.get("rotation", 0))
        if places is not None:
            scaled = self.array(places) * moved.get("scale", 1)
            uv = scaled @ [[cos, -sin], [sin, cos]] + moved.get("offset", 0)
        return part._replace(uv=uv, texture=self.texture(reference["index"]))

    def texture(self, number: int) -> Texture:
        texture = self.layout["textures"][number]
        others = texture.get("extensions", {})
        sources = [texture, *(others[name] for name in IMAGE_EXTENSIONS if name in others)]
        source = next((one["source"] for one in sources if "source" in one), None)
        if source is None:
            raise FormatError(f"its texture {number} has no PNG or JPEG; export it with those")
        sampler = self.layout["samplers"][texture["sampler"]] if "sampler" in texture else {}
        wraps = tuple(WRAPS[sampler.get(key, 10497)] for key in ("wrapS", "wrapT"))
        return Texture(*self.image(source), wraps)

    def array(self, number: int, is_fraction: bool = False) -> Array:
        accessor = self.layout["accessors"][number]
        kind = np.dtype(TYPES[accessor["componentType"]])
        shape = accessor["count"], WIDTHS[accessor["type"]]
        values = self.rows(accessor, shape, kind) if "bufferView" in accessor else np.zeros(shape)
        if sparse := accessor.get("sparse"):
            index, count = sparse["indices"], sparse["count"]
            rows = self.rows(index, (count, 1), np.dtype(TYPES[index["componentType"]]))
            values[rows.ravel()] = self.rows(sparse["values"], (count, shape[1]), kind)
        if kind.kind != "f" and (is_fraction or accessor.get("normalized")):
            return np.maximum(values / np.iinfo(kind).max, -1)
        return values

    def rows(self, place: dict[str, Any], shape: tuple[int, int], kind: np.dtype[Any]) -> Array:
        stride = self.layout["bufferViews"][place["bufferView"]].get("byteStride")
        strides = stride or shape[1] * kind.itemsize, kind.itemsize
        return np.ndarray(shape, kind, self.view(place), place.get("byteOffset", 0), strides).copy()

    def view(self, place: dict[str, Any]) -> memoryview:
        view = self.layout["bufferViews"][place["bufferView"]]
        content = memoryview(self.buffer(view["buffer"]))
        return content[view.get("byteOffset", 0) :][: view["byteLength"]]

    def _buffer(self, number: int) -> bytes:
        uri = self.layout["buffers"][number].get("uri")
        return self.binary if uri is None else self.fetched(uri)

    def _image(self, number: int) -> tuple[str, bytes]:
        image = self.layout["images"][number]
        if "uri" not in image:
            return f"image {number}", bytes(self.view(image))
        uri = image["uri"]
        return f"image {number}" if uri.startswith("data:") else uri, self.fetched(uri)

    def fetched(self, uri: str) -> bytes:
        is_inside = uri.startswith("data:")
        return b64decode(uri.partition(",")[2]) if is_inside else self.file.companion(uri)


def _base_color(material: dict[str, Any]) -> tuple[Any, dict[str, Any] | None]:
    """Its linear factor, and the reference to its texture."""
    model, key = material.get("pbrMetallicRoughness", {}), "baseColor"
    if older := material.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness"):
        model, key = older, "diffuse"
    factor = model.get(f"{key}Factor")
    if factor and not any(factor[:3]) and any(material.get("emissiveFactor", ())):
        return material["emissiveFactor"], material.get("emissiveTexture")  # a scan, shown unlit
    return factor and factor[:3], model.get(f"{key}Texture")


def _matrix(node: dict[str, Any]) -> Poses:
    if "matrix" in node:
        return np.reshape(node["matrix"], (4, 4)).T
    pose = quaternion_pose(node.get("rotation", (0, 0, 0, 1)), node.get("translation", (0, 0, 0)))
    return pose * [*node.get("scale", (1, 1, 1)), 1]
