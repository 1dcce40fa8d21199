"""What the presets and the open search gain, on recordings that the search never sees.

A run takes a minute or two. Scores are cached, so a second call is quick.
"""

import os
from pathlib import Path

import numpy as np
import search_sets
from common import print_table, run_part

import pcl_ga
from pcl_ga.evolution.open.search import OpenSearch

EARLIER = Path(__file__).parents[1] / "tests" / "release" / "presets"
RUNS = int(os.environ.get("RUNS", 2))  # up to 9: every seed of three with every recording


def runs(dataset: pcl_ga.Dataset, **options) -> list[pcl_ga.Run]:
    """The first three differ in both seed and held-out recording."""
    return [
        pcl_ga.evolve(dataset, seed=n % 3, test=dataset.recordings[(n + n // 3) % 3], **options)
        for n in range(RUNS)
    ]


def errors(dataset: pcl_ga.Dataset, descriptor) -> str:
    """Of all objects, and of those that were kept out."""
    evaluation = pcl_ga.evaluate(dataset, descriptor, test="each")
    counts = evaluation.confusion()
    rows = [dataset.objects.index(name) for name in search_sets.kept_out(dataset)]
    kept_out = 100 * (1 - counts[rows, rows].sum() / counts[rows].sum())
    return f"{evaluation.object_error:.2f} ({kept_out:.2f})"


def presets(data: Path) -> None:
    sets = [search_sets.scans(data), pcl_ga.load_dataset(data / "objects20")]
    plain, queries = search_sets.plain_colors(), pcl_ga.load_dataset(data / "tuw/queries")
    rows = []
    for name in ("default", "fast", "shape"):
        for what, descriptor in (f"`{name}`", name), ("of 0.1.0", EARLIER / f"{name}.toml"):
            gallery = pcl_ga.Gallery.build(data / "tuw/gallery", descriptor)
            answers = [gallery.recognize(view.load(), threshold=np.inf) for view in queries]
            wrong = sum(a.object != view.object for a, view in zip(answers, queries, strict=True))
            colors = pcl_ga.evaluate(plain, descriptor, test="each").object_error
            rows.append((what, *(errors(one, descriptor) for one in sets), wrong, colors))
    print_table(
        f"Preset | Scans, simulated | objects20 | tuw, errors of {len(queries)} "
        "| Plain colours, simulated",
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
    scans = search_sets.scans(data)
    sets = {
        "55 scans, simulated": scans,
        "Plain colours, simulated": search_sets.plain_colors(),
        "Colourless parts, simulated": search_sets.colorless_parts(),
        "A noisy sensor, simulated": search_sets.noisy_sensor(),
        "objects20": pcl_ga.load_dataset(data / "objects20"),
    }
    searches = [(what, dataset, {}) for what, dataset in sets.items()]
    drawn = {"generations": 1, "population": OpenSearch.POPULATION * OpenSearch.GENERATIONS}
    searches += [
        ("The scans, `--fastest`", scans, {"fastest": True}),
        ("The scans, `--random-start`", scans, {"random_start": True}),
        ("The scans, as many random recipes", scans, {"random_start": True, **drawn}),
    ]
    print_table(
        "Data set and search | The preset's error, % | The winner's | Worst run's change "
        "| Time over the preset's | Preset kept",
        (row(what, runs(dataset, **options)) for what, dataset, options in searches),
    )


if __name__ == "__main__":
    run_part(__doc__, presets, gains)
