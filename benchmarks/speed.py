"""pcl_ga beside plain C++ programs on PCL's defaults, in one run and on the same cores."""

import tempfile
from pathlib import Path

from common import command, print_table, run_part, seconds_of
from plain_programs import plain_describe

import pcl_ga
from pcl_ga.runtime.limits import available_cores

RANDOM_CHROMOSOMES = 100
ROUNDS = 3  # of ours; the median counts


def plain_seconds(name: str, data: pcl_ga.Dataset, thinning: float = 0) -> float:
    return plain_describe(name, [view.source for view in data], thinning, available_cores())[1]


def median(measure) -> float:
    return sorted(measure() for _ in range(ROUNDS))[ROUNDS // 2]


def thesis(data: Path) -> None:
    folder = data / "objects20"
    dataset = pcl_ga.load_dataset(folder)
    plain = plain_seconds("v4a", dataset)
    training = plain * sum(view.recording != "2" for view in dataset) / len(dataset)
    with tempfile.TemporaryDirectory() as scratch:
        evaluate = ("evaluate", folder, "-d", "v4a")
        cold = median(lambda: command(*evaluate, "--no-cache").seconds)
        command(*evaluate, "--cache", scratch)
        warm = median(lambda: command(*evaluate, "--cache", scratch).seconds)
        evolve = ("evolve", folder, "--family", "v4", "--cache", scratch, "--out")
        first = command(*evolve, f"{scratch}/first")
        again = command(*evolve, f"{scratch}/again")
    drawn = pcl_ga.evolve(dataset, "v4", population=RANDOM_CHROMOSOMES, generations=1, cache=False)
    random, bred = drawn.seconds_per_evaluation, first.document["seconds_per_evaluation"]
    rows = [
        ("Plain C++: read and describe all 1,440 clouds with v4a", plain, ""),
        ("`evaluate -d v4a --no-cache`, start to exit", cold, f"{plain / cold:.1f}"),
        ("The same with a warm cache", warm, f"{plain / warm:.0f}"),
        ("Plain C++: its share for the 960 training clouds", training, ""),
        ("A random chromosome of family v4", random, f"{training / random:.0f}"),
        ("A new chromosome during `evolve --family v4`", bred, f"{training / bred:.0f}"),
        (f"That whole `evolve`, in {first.gigabytes:.1f} GB", first.seconds, ""),
        (f"The same again, which evaluates {again.document['evaluated']}", again.seconds, ""),
    ]
    head = f"On {available_cores()} cores | Seconds | Times as fast as plain C++"
    print_table(head, ((what, f"{seconds:.3g}", ratio) for what, seconds, ratio in rows))


def presets(data: Path) -> None:
    folder = data / "objects20"
    dataset = pcl_ga.load_dataset(folder)
    stock, thinned = (plain_seconds("shotcolor", dataset, leaf) for leaf in (0, 0.005))
    times = {"Plain C++ SHOTCOLOR": stock, "The same, surface thinned to 5 mm": thinned}
    for name in ("default", "fast", "shape"):
        times[f"`{name}`, in Python"] = median(
            lambda name=name: seconds_of(pcl_ga.describe, folder, name, cache=False)
        )
        with tempfile.TemporaryDirectory() as scratch:
            arguments = ("describe", folder, "-d", name, "--no-cache", "--out", f"{scratch}/x.npy")
            times[f"`{name}`, as a command"] = median(lambda a=arguments: command(*a).seconds)
    print_table(
        f"Read and describe 1,440 clouds on {available_cores()} cores | Seconds "
        "| Times as fast as SHOTCOLOR | As thinned SHOTCOLOR",
        ((what, f"{one:.2f}", stock / one, thinned / one) for what, one in times.items()),
    )


if __name__ == "__main__":
    run_part(__doc__, thesis, presets)
