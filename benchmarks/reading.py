"""Loading PCD files through pcl_ga and through PCL's own reader, from the page cache."""

import subprocess
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import print_table, run_part
from plain_programs import compiled

from pcl_ga.io import read

ROUNDS = 3  # the fastest counts
# Each folder's files are read so many times, to last long enough to time.
FOLDERS = {
    "washington-pcd": ("ASCII", 30),
    "objects20": ("compressed", 1),
    "mosd": ("compressed, 640 × 480", 1),
}


def our_seconds(files: Sequence[Path], threads: int) -> float:
    def read_share(first: int) -> None:
        for file in files[first::threads]:
            read(file)

    start = time.perf_counter()
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(read_share, range(threads)))
    return time.perf_counter() - start


def pcl_seconds(files: Sequence[Path], threads: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        listing = Path(folder, "files.txt")
        listing.write_text("".join(f"{file}\n" for file in files))
        output = subprocess.check_output([compiled("read_pcd"), listing, str(threads)])
    seconds, points = map(float, output.split())
    if not points:
        raise SystemExit("PCL's reader loaded no points")
    return seconds


def formats(data: Path) -> None:
    rows = []
    for folder, (form, repeats) in FOLDERS.items():
        paths = sorted((data / folder).rglob("*.pcd")) * repeats
        for threads in (1, 2):
            theirs, ours = (
                1000 * min(seconds(paths, threads) for _ in range(ROUNDS)) / len(paths)
                for seconds in (pcl_seconds, our_seconds)
            )
            rows.append(
                (f"{folder} ({form})", threads, f"{theirs:.2f}", f"{ours:.2f}", theirs / ours)
            )
    print_table("Files | Threads | PCL, ms a file | pcl_ga, ms | Times as fast", rows)


if __name__ == "__main__":
    run_part(__doc__, formats)
