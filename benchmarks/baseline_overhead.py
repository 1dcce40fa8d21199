"""Each baseline through pcl_ga and through plain C++: time, and how far the signatures differ."""

import time
from functools import partial
from itertools import batched
from pathlib import Path

import numpy as np
from common import print_table, run_part
from plain_programs import plain_describe

import pcl_ga
from pcl_ga.descriptors.baselines import BASELINES

EVERY_NTH_CLOUD = 30
TURN = 8  # clouds; the sides take turns, as a shared machine's speed drifts


def baselines(data: Path) -> None:
    files = sorted((data / "objects20").rglob("*.pcd"))[::EVERY_NTH_CLOUD]
    rows = []
    for name in ["v4a", *BASELINES]:
        recipe = pcl_ga.load_recipe(name)
        describe = partial(pcl_ga.describe, descriptor=recipe, jobs=1, cache=False, progress=False)
        describe(files[:1])  # neither side pays for loading libraries
        thinning = 0 if name == "ppf" else recipe.blocks[0].sampling.thinning  # PPF has no surface
        turns = []
        for some in batched(files, TURN, strict=False):
            started = time.perf_counter()
            own = describe(list(some))
            turns.append(
                (own, time.perf_counter() - started, *plain_describe(name, some, thinning))
            )
        ours, seconds, plain, plain_seconds = map(list, zip(*turns, strict=True))
        ours, plain = np.vstack(ours), np.vstack(plain)
        seconds, plain_seconds = sum(seconds), sum(plain_seconds)
        differences = np.abs(ours - plain[:, : recipe.length]).sum(axis=1) / np.abs(plain).sum(1)
        is_turned = name != "v4a" and BASELINES[name].reads_axes  # plain PCL keeps the file's axes
        worst = "" if is_turned else f"{differences.max():.0e}"
        rows.append(
            (name, 1000 * plain_seconds / len(files), f"{seconds / plain_seconds:.2f}", worst)
        )
    print_table(
        f"{len(files)} clouds, one core | Plain C++, ms a cloud | Our share of that "
        "| Worst difference",
        rows,
    )


if __name__ == "__main__":
    run_part(__doc__, baselines)
