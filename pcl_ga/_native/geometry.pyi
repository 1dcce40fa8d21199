from numpy import float32, int32, int64, uint8
from numpy.typing import NDArray

PCL_VERSION: str

def voxel_grid(
    points: NDArray[float32], colors: NDArray[uint8] | None, leaf: float
) -> tuple[NDArray[float32], NDArray[uint8] | None]: ...
def estimate_normals(
    points: NDArray[float32],
    queries: NDArray[float32],
    radius: float,
    viewpoint: NDArray[float32],
    threads: int,
    max_pairs: int,
) -> tuple[NDArray[float32], NDArray[float32]]: ...

class KdTree:
    def __init__(self, points: NDArray[float32]) -> None: ...
    def nearest(
        self, queries: NDArray[float32], k: int
    ) -> tuple[NDArray[int32], NDArray[float32]]: ...
    def within(
        self, queries: NDArray[float32], radius: float, max_pairs: int
    ) -> tuple[NDArray[int64], NDArray[int32], NDArray[float32]]: ...
