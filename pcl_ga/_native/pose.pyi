from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float32]
_Doubles = NDArray[np.float64]
_Ints = NDArray[np.int32]
_Lens = tuple[float, float, float, float]

def project(
    points: _Floats,
    colors: NDArray[np.uint8] | None,
    to_camera: _Doubles,
    intrinsics: _Lens,
    shape: tuple[int, int],
    threads: int,
) -> tuple[_Floats, _Ints, float]: ...
def thin(surfels: _Floats, spacing: float) -> tuple[_Floats, _Ints]: ...

class PairTable:
    def __init__(self, surfels: _Floats, spacing: float, diameter: float, crowd: int) -> None: ...
    def vote(
        self, scene: _Floats, references: _Floats, peaks: int, color_gain: float, threads: int
    ) -> _Doubles: ...

def align(
    surfels: _Floats,
    spacing: float,
    pixels: _Floats,
    intrinsics: _Lens,
    tolerance: Mapping[str, float],
    schedule: Mapping[str, float],
    guesses: _Doubles,
    threads: int,
) -> tuple[_Doubles, _Floats, _Doubles]: ...
def choose_best(
    surfels: _Floats, poses: _Doubles, scores: _Floats, groups: _Ints, keep: int, gap: float
) -> _Ints: ...
def verify(
    surfels: _Floats,
    spacing: float,
    pixels: _Floats,
    intrinsics: _Lens,
    tolerance: Mapping[str, float],
    seen_from: _Doubles,
    poses: _Doubles,
    threads: int,
) -> tuple[_Floats, list[_Ints]]: ...
