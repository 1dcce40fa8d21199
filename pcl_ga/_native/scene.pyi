from numpy import float32, int32, uint8
from numpy.typing import NDArray

def number_voxels(points: NDArray[float32], leaf: float) -> tuple[NDArray[int32], int]: ...
def group_means(
    rows: NDArray[float32], groups: NDArray[int32], group_count: int
) -> NDArray[float32]: ...
def near_pairs(points: NDArray[float32], radius: float) -> NDArray[int32]: ...
def agglomerate(
    edges: NDArray[int32], affinities: NDArray[float32], vertex_count: int, size_penalty: float
) -> NDArray[int32]: ...
def connected_components(edges: NDArray[int32], vertex_count: int) -> NDArray[int32]: ...
def margins(
    points: NDArray[float32], directions: NDArray[float32], reach: NDArray[float32]
) -> NDArray[float32]: ...
def best_fitting(
    centres: NDArray[float32],
    normals: NDArray[float32],
    mean_colors: NDArray[float32],
    points: NDArray[float32],
    colors: NDArray[uint8],
    reach: float,
    scales: dict[str, float],
) -> NDArray[int32]: ...
def contacts(
    centres: NDArray[float32],
    normals: NDArray[float32],
    mean_colors: NDArray[float32],
    noise: NDArray[float32],
    leaf: float,
    edges: NDArray[int32],
) -> NDArray[float32]: ...
