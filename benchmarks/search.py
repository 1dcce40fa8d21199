"""What the open family's search finds, on recordings that it never sees.

Chromosomes are cached, and a run's seconds are the sum of what its chromosomes first took.
"""

from pathlib import Path

import numpy as np
from common import print_table, run_part

import pcl_ga
from pcl_ga.api.evolving import OPEN_GENERATIONS, OPEN_POPULATION

SEEDS = (0, 1, 2)
EVALUATIONS = OPEN_POPULATION * OPEN_GENERATIONS


def folds(dataset: pcl_ga.Dataset, **options) -> list[pcl_ga.Run]:
    return [pcl_ga.evolve(dataset, test=name, **options) for name in dataset.recordings]


def row(what: str, runs: list[pcl_ga.Run]) -> tuple:
    errors = np.reshape([run.object_error for run in runs], (-1, 3))
    seconds = [sum(one.score.seconds for one in run.history.records.values()) for run in runs]
    return (
        what,
        " / ".join(f"{error:.1f}" for error in errors.mean(axis=0)),
        float(errors.mean()),
        float(np.mean([run.category_error for run in runs])),
        float(np.mean([run.winner.score.loss for run in runs])),
        f"{max(seconds):.0f}",
    )


def real(data: Path) -> None:
    dataset = pcl_ga.load_dataset(data / "objects20")
    by_seed = [folds(dataset, seed=seed, random_start=True) for seed in SEEDS]
    options = {"random_start": True, "generations": 1, "population": EVALUATIONS}
    drawn = [run for seed in SEEDS for run in folds(dataset, seed=seed, **options)]
    rows = [
        *(row(f"Random start, seed {seed}", runs) for seed, runs in enumerate(by_seed)),
        row("**Random start, mean of the three**", [run for runs in by_seed for run in runs]),
        row(f"Random search, {EVALUATIONS} recipes, mean of three seeds", drawn),
        row("Seeded with `default` †", folds(dataset)),
    ]
    print_table(
        "Search | Object error on recording 1 / 2 / 4, % | Mean | Category error, % "
        "| Training loss | Longest fold, s",
        rows,
    )


def simulated(_: Path) -> None:
    sets = {
        "12 objects that differ only in plain colour": pcl_ga.simulate_dataset(
            plain=True, frames=8
        ),
        "24 textured objects under changing light": pcl_ga.simulate_dataset(24, frames=8, seed=7),
    }
    rows = []
    for what, dataset in sets.items():
        errors = [[one.object_error for one in run.evaluations] for run in folds(dataset)]
        rows.append((what, *np.mean(errors, axis=0)[::-1].tolist()))
    print_table("Simulated set | `default`, object error, % | Evolved from it", rows)


if __name__ == "__main__":
    run_part(__doc__, real, simulated)
