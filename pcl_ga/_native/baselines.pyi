from numpy import float32, uint8
from numpy.typing import NDArray

class Points:
    def __init__(
        self, xyz: NDArray[float32], colors: NDArray[uint8] | None, normals: NDArray[float32] | None
    ) -> None: ...

def describe(
    name: str, surface: Points, keypoints: Points, radius: float, max_pairs: float
) -> NDArray[float32]: ...
