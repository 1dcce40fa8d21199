"""Each baseline through pcl_ga and through plain C++: time, and how far the signatures differ.

python benchmarks/baseline_overhead.py DATA [--every 30] [--threads 2]
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from plain_programs import plain_describe

from pcl_ga.cloud import Floats
from pcl_ga.descriptors import Recipe, load_recipe
from pcl_ga.descriptors.baselines import BASELINES
from pcl_ga.descriptors.engine import Geometry, Plan
from pcl_ga.descriptors.sampling import object_view
from pcl_ga.io import read


def our_describe(recipe: Recipe, files: Sequence[Path], threads: int) -> tuple[Floats, float]:
    plan = Plan(recipe.blocks)
    start = time.perf_counter()
    with ThreadPoolExecutor(threads) as pool:
        values = list(pool.map(lambda file: plan.run(Geometry(object_view(read(file)))), files))
    return recipe.assemble(plan.split(np.array(values))), time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds objects20")
    parser.add_argument("--every", type=int, default=30, help="take one cloud in so many")
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    files = sorted((arguments.data / "objects20").rglob("*.pcd"))[:: arguments.every]

    print(f"{len(files)} clouds, read and described on {arguments.threads} thread(s).\n")
    print("| Descriptor | Plain C++, ms a cloud | pcl_ga, ms | Ratio | Median difference | Worst |")
    print("| --- | --- | --- | --- | --- | --- |")
    for name in ["v4a", *BASELINES]:
        recipe = load_recipe(name)
        our_describe(recipe, files[:1], 1)  # neither side pays for loading libraries
        ours, seconds = our_describe(recipe, files, arguments.threads)
        thinning = 0 if name == "ppf" else recipe.blocks[0].sampling.thinning  # PPF has no surface
        plain, plain_seconds = plain_describe(name, files, thinning, arguments.threads)
        differences = np.abs(ours - plain[:, : recipe.length]).sum(axis=1) / np.abs(plain).sum(1)
        print(
            f"| {name} | {1000 * plain_seconds / len(files):.1f} "
            f"| {1000 * seconds / len(files):.1f} | {seconds / plain_seconds:.2f} "
            f"| {np.median(differences):.0e} | {differences.max():.0e} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
