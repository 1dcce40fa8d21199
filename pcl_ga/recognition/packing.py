"""Views and meshes in few bytes, for a gallery to keep."""

import hashlib
import zlib
from dataclasses import astuple, replace
from io import BytesIO
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from pcl_ga.core.camera import Camera, Intrinsics
from pcl_ga.core.cloud import Cloud
from pcl_ga.core.mesh import Mesh
from pcl_ga.io.images import decoded
from pcl_ga.store.files import Arrays, StoredFile, texts

STEP = 1e-4  # metres; a tenth of a depth camera's resolution
MAX_TEXTURE_SIDE = 1024  # pixels; a camera sees no finer
_compact: WeakKeyDictionary[Mesh, Arrays] = WeakKeyDictionary()


def pack(cloud: Cloud) -> bytes:
    """Successive points differ little, so their differences, byte by byte, compress well: in a
    third of the time that plain zlib takes. Stored views are told apart by these bytes."""
    positions = np.rint(np.vstack([cloud.viewpoint, cloud.points]) / STEP).astype("<i4")
    planes = np.diff(positions, axis=0, prepend=np.zeros((1, 3), "<i4")).view(np.uint8)
    if cloud.colors is not None:
        colors = np.vstack([np.zeros((2, 3), np.uint8), cloud.colors])
        planes = np.hstack([planes, np.diff(colors, axis=0)])
    packer = zlib.compressobj(strategy=zlib.Z_RLE)  # differences have runs, and few other repeats
    return bytes([planes.shape[1]]) + packer.compress(planes.T.tobytes()) + packer.flush()


def unpack(packed: bytes, name: str) -> Cloud:
    planes = np.frombuffer(zlib.decompress(packed[1:]), np.uint8).reshape(packed[0], -1).T
    steps = np.ascontiguousarray(planes[:, :12]).view("<i4").cumsum(axis=0)
    positions = (steps * STEP).astype(np.float32)
    colors = None
    if packed[0] > 12:
        colors = np.ascontiguousarray(planes[1:, 12:].cumsum(axis=0, dtype=np.uint8))
    return Cloud(positions[1:], colors, positions[0], name=name, is_part=True)


def pack_surroundings(view: Cloud) -> bytes:
    """Its camera, then a PNG of its picture with its mask as the alpha. Empty without those."""
    if view.mask is None or view.camera is None or view.picture is None:
        return b""
    from PIL import Image

    camera = np.concatenate([astuple(view.camera.intrinsics), view.camera.pose.ravel()])
    pixels = np.dstack([view.picture, np.uint8(255) * view.mask])
    Image.fromarray(pixels).save(content := BytesIO(), "PNG", compress_level=3)
    return camera.astype("<f8").tobytes() + content.getvalue()


def with_surroundings(view: Cloud, packed: bytes) -> Cloud:
    if not packed:
        return view
    numbers, pixels = np.frombuffer(packed, "<f8", 20), decoded(packed[160:])
    camera = Camera(Intrinsics(*numbers[:4].tolist()), pixels.shape[:2], numbers[4:].reshape(4, 4))
    return replace(view.pictured(camera, pixels[..., :3].copy()), mask=pixels[..., 3] > 0)


def mesh_arrays(mesh: Mesh, group: str) -> Arrays:
    """The texture is kept as a JPEG."""
    if mesh not in _compact:
        arrays = {"name": texts([mesh.name]), "vertices": mesh.vertices, "faces": mesh.faces}
        if len(mesh.vertices) <= 2**16:
            arrays["faces"] = mesh.faces.astype(np.uint16)
        if mesh.colors is not None:
            arrays["colors"] = mesh.colors
        if mesh.texture is not None and mesh.uv is not None:
            from PIL import Image

            image, content = Image.fromarray(mesh.texture), BytesIO()
            image.thumbnail((MAX_TEXTURE_SIDE, MAX_TEXTURE_SIDE))
            image.save(content, "JPEG", quality=88)
            arrays |= {"uv": mesh.uv, "texture": np.frombuffer(content.getvalue(), np.uint8)}
        _compact[mesh] = arrays
    return {f"{group}/{name}": array for name, array in _compact[mesh].items()}


def mesh_digest(mesh: Mesh) -> bytes:
    """The same before and after it is stored, whatever its name."""
    parts = (array for key, array in sorted(mesh_arrays(mesh, "").items()) if key != "/name")
    return hashlib.sha256(b"".join(array.tobytes() for array in parts)).digest()


def as_stored(mesh: Mesh) -> Mesh:
    """With the texture that it has when it is read again."""
    content = mesh_arrays(mesh, "").get("/texture")
    return mesh if content is None else replace(mesh, texture=decoded(content.tobytes()))


def read_mesh_arrays(file: StoredFile, group: str) -> Mesh:
    arrays = file.read_group(group)
    parts: dict[str, Any] = arrays | {"name": arrays["name"][0].decode(errors="surrogateescape")}
    if "texture" in arrays:
        parts["texture"] = decoded(arrays["texture"].tobytes())
    mesh = Mesh(**parts)
    _compact[mesh] = arrays  # so that saving again loses nothing more
    return mesh
