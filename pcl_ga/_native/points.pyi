from numpy import float32, float64, int32, uint8
from numpy.typing import NDArray

def readings(
    points: NDArray[float32], sensor: NDArray[float32], max_range: float
) -> tuple[NDArray[int32], int]: ...
def depth_readings(
    metres: NDArray[float32 | float64],
    rights: NDArray[float64],
    downs: NDArray[float64],
    max_range: float,
) -> tuple[NDArray[int32], int, NDArray[float32]]: ...
def colors_in(colors: NDArray[uint8], rows: NDArray[int32]) -> NDArray[uint8]: ...
def put_depths(
    points: NDArray[float32],
    pixels: NDArray[int32],
    axis: NDArray[float32],
    image: NDArray[float32],
) -> None: ...
def distances_from_middle(
    points: NDArray[float32], share: float
) -> tuple[NDArray[float32], float, float]: ...
def all_below(points: NDArray[float32], limit: float) -> bool: ...
def extents_and_color(
    points: NDArray[float32], colors: NDArray[uint8] | None, levels: NDArray[float32]
) -> tuple[float, float, float, float, float]: ...
