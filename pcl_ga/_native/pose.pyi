from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

type _Floats = NDArray[np.float32]
type _Doubles = NDArray[np.float64]
type _Ints = NDArray[np.int32]
type _Bytes = NDArray[np.uint8]
_Lens = Mapping[str, float]

def project(
    points: _Floats,
    colors: NDArray[np.uint8] | None,
    to_camera: _Doubles,
    camera: _Lens,
) -> tuple[_Floats, _Ints, float]: ...
def thin(surfels: _Floats, spacing: float) -> tuple[_Floats, _Ints]: ...

class PairTable:
    def __init__(self, surfels: _Floats, spacing: float, diameter: float, crowd: int) -> None: ...
    def vote(
        self, scene: _Floats, references: _Floats, peaks: int, color_gain: float
    ) -> _Doubles: ...

def align(
    surfels: _Floats,
    spacing: float,
    pixels: _Floats,
    camera: _Lens,
    tolerance: Mapping[str, float],
    schedule: Mapping[str, float],
    guesses: _Doubles,
    information: _Doubles | None,
) -> tuple[_Doubles, _Floats]: ...
def distinct(surfels: _Floats, poses: _Doubles, keep: int, gap: float) -> _Ints: ...
def orient_edges(tensors: _Floats, weights: _Floats, full: float, strongest: int) -> _Bytes: ...
def match_templates(maps: _Bytes, offsets: _Ints, count: int, least: int) -> _Bytes: ...
def likenesses(ours: _Bytes, theirs: _Bytes) -> _Floats: ...
def compare(
    layers: tuple[_Floats, _Floats, _Bytes],
    window: _Lens,
    corner: tuple[int, int],
    stride: int,
    seen_from: _Doubles,
    depth: _Floats,
    picture: _Bytes | None,
    camera: _Lens,
    pixels: _Floats,
    coarse: _Lens,
    tolerance: Mapping[str, float],
) -> tuple[list[float], _Bytes, _Floats, _Bytes]: ...

class Silhouette:
    facing: float
    def __init__(
        self,
        surfels: _Floats,
        spacing: float,
        pose: _Doubles,
        drawn: _Floats,
        window: _Lens,
    ) -> None: ...
    def fit(
        self,
        depth: _Floats,
        picture: _Bytes | None,
        camera: _Lens,
        tolerance: Mapping[str, float],
        colors: _Floats,
        weight: float,
        passes: list[dict[str, float]],
        guess: _Doubles,
    ) -> tuple[_Doubles, _Doubles]: ...
    def observe(
        self,
        depth: _Floats,
        picture: _Bytes | None,
        camera: _Lens,
        tolerance: Mapping[str, float],
        known: _Floats | None,
        pose: _Doubles,
    ) -> tuple[Any, ...]: ...
    def mark(
        self,
        depth: _Floats,
        camera: _Lens,
        tolerance: Mapping[str, float],
        pose: _Doubles,
        left: int,
        top: int,
        shown: _Bytes,
    ) -> None: ...
