from numpy import float32, int32
from numpy.typing import NDArray

def readings(
    points: NDArray[float32], sensor: NDArray[float32], max_range: float
) -> tuple[NDArray[int32], int]: ...
def distances_from_middle(
    points: NDArray[float32], share: float
) -> tuple[NDArray[float32], float, float]: ...
def all_below(points: NDArray[float32], limit: float) -> bool: ...
