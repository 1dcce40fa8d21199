from numpy import float32, int32
from numpy.typing import NDArray

ROW_MULTIPLE: int

def nearest_per_object(
    distance: str,
    queries: NDArray[float32],
    gallery: NDArray[float32],
    labels: NDArray[int32],
    object_count: int,
) -> tuple[NDArray[float32], NDArray[int32]]: ...
