from collections.abc import Sequence

from numpy import float32, int32, uint8
from numpy.typing import NDArray

MEASURES: dict[str, dict[str, bool]]
SAMPLED_MEASURES: dict[str, dict[str, bool]]
PIXEL_MEASURES: dict[str, dict[str, bool]]
VECTOR_PATH: str

_PointsNormalsColors = tuple[NDArray[float32], NDArray[float32] | None, NDArray[uint8] | None]

class Histograms:
    def add(
        self,
        measure: int,
        bins: int,
        shells: Sequence[int],
        soft: bool,
        rings_together: bool,
        output: str,
    ) -> None: ...

class Pairs:
    def __init__(
        self,
        surface: _PointsNormalsColors,
        keypoints: _PointsNormalsColors,
        edges: Sequence[float],
        max_pairs: int,
    ) -> None: ...
    @property
    def nbytes(self) -> int: ...
    def remember(self, measure: int) -> None: ...
    def count(self, histograms: Histograms) -> NDArray[float32]: ...

_Axis = tuple[int, int, NDArray[float32]]

class Joints:
    def add(
        self,
        first: _Axis,
        second: _Axis,
        voxel: float,
        ring: tuple[float, float],
        pairs: int,
        by_keypoint: bool,
        over_pixels: bool,
    ) -> None: ...
    def rows(
        self,
        points: NDArray[float32],
        colors: NDArray[uint8] | None,
        viewpoint: NDArray[float32],
        keypoints: NDArray[float32],
    ) -> NDArray[float32]: ...

class SampledPairs:
    def __init__(
        self,
        points: NDArray[float32],
        colors: NDArray[uint8] | None,
        viewpoint: NDArray[float32],
        picture: tuple[NDArray[uint8], NDArray[uint8], NDArray[int32], float] | None,
    ) -> None: ...
    def count(self, joints: Joints) -> NDArray[float32]: ...
