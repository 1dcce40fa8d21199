import numpy as np
from numpy.typing import NDArray

def lzf_decompress(packed: bytes | memoryview, size: int) -> NDArray[np.uint8] | None: ...
def parse_rows(
    text: bytes | memoryview, rows: int, columns: int
) -> tuple[NDArray[np.float64], int]: ...
