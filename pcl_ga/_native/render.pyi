from typing import Any

import numpy as np
from numpy.typing import NDArray

type _Floats = NDArray[np.float32]
type _Ints = NDArray[np.int32]
type _Bytes = NDArray[np.uint8]
_Layers = tuple[_Floats, _Floats, _Bytes, _Ints]
_Fields = dict[str, Any]

def draw_depth(vertices: _Floats, faces: _Ints, pose: _Floats, camera: _Fields) -> _Floats: ...
def draw(
    vertices: _Floats,
    faces: _Ints,
    normals: _Floats | None,
    colors: _Bytes | None,
    uv: _Floats | None,
    texture: _Bytes | None,
    pose: _Floats,
    camera: _Fields,
    label: int,
    layers: _Layers,
) -> int: ...
def sense(
    layers: _Layers, camera: _Fields, light: _Fields, sensor: _Fields, seed: int
) -> tuple[_Bytes, _Floats, _Ints]: ...
