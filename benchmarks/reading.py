"""Loading PCD files through pcl_ga and through PCL's own reader, from the page cache.

python benchmarks/reading.py DATA [--threads 1 2] [--rounds 3]
"""

from __future__ import annotations

import argparse
import subprocess
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from plain_programs import compiled

from pcl_ga.io import read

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help=f"the folder that holds {', '.join(FOLDERS)}")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=3, help="the fastest round counts")
    arguments = parser.parse_args()

    print("| Files | Threads | PCL, ms a file | pcl_ga, ms | Times as fast |")
    print("| --- | --- | --- | --- | --- |")
    for folder, (form, repeats) in FOLDERS.items():
        files = sorted((arguments.data / folder).rglob("*.pcd")) * repeats
        for threads in arguments.threads if files else []:
            theirs, ours = (
                1000 * min(seconds(files, threads) for _ in range(arguments.rounds)) / len(files)
                for seconds in (pcl_seconds, our_seconds)
            )
            print(
                f"| {folder} ({form}) | {threads} | {theirs:.2f} | {ours:.2f} "
                f"| {theirs / ours:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
