from numpy import float32, int32, uint8
from numpy.typing import NDArray

def supervoxels(
    points: NDArray[float32],
    colors: NDArray[uint8],
    leaf: float,
    seed_size: float,
    refinements: int,
) -> NDArray[int32]: ...
