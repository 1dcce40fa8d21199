"""What the presets and the open search gain, on recordings that the search never sees.

A run takes a minute or two. Scores are cached, so a second call is quick.
"""

import os
from pathlib import Path

import numpy as np
import search_sets
from common import print_table, run_part
from ray_cast import ray_cast_scans

import pcl_ga

RELEASES = Path(__file__).parents[1] / "tests" / "release"
RUNS = int(os.environ.get("RUNS", 5))  # up to 9: every seed of three with every recording


def released(folder: Path) -> pcl_ga.Recipe:
    """That release's `default`, which ranked by size and colour without listing them."""
    recipe = pcl_ga.load_recipe(folder / "presets" / "default.toml")
    return recipe.model_copy(update={"appearance": pcl_ga.load_recipe("default").appearance})


def runs(dataset: pcl_ga.Dataset) -> list[pcl_ga.Run]:
    """The first three differ in both seed and held-out recording."""
    return [
        pcl_ga.evolve(dataset, seed=n % 3, test=dataset.recordings[(n + n // 3) % 3])
        for n in range(RUNS)
    ]


def errors(dataset: pcl_ga.Dataset, descriptor) -> str:
    """Of the objects that were held out, and of all."""
    evaluation = pcl_ga.evaluate(dataset, descriptor, test="each")
    counts = evaluation.confusion()
    rows = [dataset.objects.index(name) for name in search_sets.kept_out(dataset)]
    kept_out = 100 * (1 - counts[rows, rows].sum() / counts[rows].sum())
    return f"{kept_out:.1f} ({evaluation.object_error:.1f})"


def presets(data: Path) -> None:
    sets = [pcl_ga.load_dataset(data / "objects20"), search_sets.scans(data), ray_cast_scans(data)]
    hots, tuw, plain = search_sets.hots(data), search_sets.tuw(data), search_sets.plain_colors()
    descriptors = {
        "`default`": "default",
        "That of 0.2.0": released(RELEASES / "0.2.0"),
        "That of 0.1.0": released(RELEASES),
        "`fast`": "fast",
        "`shape`": "shape",
    }
    print_table(
        "Preset | HOTS | tuw | objects20 | Scans, simulated | Scans, by trimesh's ray caster "
        "| Plain colours, simulated",
        (
            (
                name,
                pcl_ga.evaluate(hots, descriptor, test="each").object_error,
                pcl_ga.evaluate(tuw, descriptor).object_error,
                *(errors(one, descriptor) for one in sets),
                pcl_ga.evaluate(plain, descriptor, test="each").object_error,
            )
            for name, descriptor in descriptors.items()
        ),
    )


def hots(data: Path) -> None:
    """A run for each seed, in either direction by turns."""
    dataset, rows = pcl_ga.load_dataset(data / "hots"), []
    for seed in range(RUNS):
        test = ("test", "train")[seed % 2]
        run = pcl_ga.evolve(
            dataset, test=test, seed=seed, compare_with=[released(RELEASES / "0.2.0")]
        )
        frames = [
            run.frame_scores[name]
            for name in ("default" if run.kept_preset else "evolved", "default")
        ]
        rows.append(
            (
                f"{seed}, `{test}`",
                " / ".join(f"{one.object_error:.1f}" for one in run.evaluations),
                " / ".join(f"{one.named_rightly:.0f}" for one in run.evaluations),
                " / ".join(f"{one.strangers_named:.0f}" for one in run.evaluations),
                " / ".join(str(one["named"]) for one in frames) + f" of {frames[0]['objects']}",
                " / ".join(str(one["false"]) for one in frames),
            )
        )
    print_table(
        "Seed, held out | Error, % | Named rightly, % | Left-out objects named, % "
        "| Named in whole frames | False names there",
        rows,
    )


def row(what: str, found: list[pcl_ga.Run]) -> tuple:
    won, preset = np.array([[one.object_error for one in run.evaluations] for run in found]).T
    times = [[one.seconds_per_cloud for one in run.evaluations] for run in found]
    return (
        what,
        f"{preset.mean():.2f}",
        f"{won.mean():.2f}",
        f"{(won - preset).max():+.2f}",
        f"{np.divide(*np.mean(times, axis=0)):.2f}",
        f"{sum(run.kept_preset for run in found)} of {len(found)}",
    )


def gains(data: Path) -> None:
    sets = {
        "objects20": pcl_ga.load_dataset(data / "objects20"),
        "Plain colours, simulated": search_sets.plain_colors(),
    }
    print_table(
        "Data set and search | The preset's error, % | The winner's | Worst run's change "
        "| Time over the preset's | Preset kept",
        (row(what, runs(dataset)) for what, dataset in sets.items()),
    )


if __name__ == "__main__":
    run_part(__doc__, presets, hots, gains)
