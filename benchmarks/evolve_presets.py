"""Evolves a preset from a random start, on real and simulated views together, and installs it."""

import argparse
from pathlib import Path

from search_sets import for_presets

import pcl_ga

PRESETS = Path(pcl_ga.__file__).parent / "descriptors" / "presets"
# The family, the budget in milliseconds, and the generations.
SEARCHES = {
    "default": ("open", 0.52, 160),
    "fast": ("open", 0.32, 80),
    "shape": ("shape", 0.42, 80),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of real data; see docs/benchmarks.md")
    parser.add_argument("preset", choices=SEARCHES)
    parser.add_argument("--out", type=Path, default=Path("runs/presets"))
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    family, budget, generations = SEARCHES[arguments.preset]
    run = pcl_ga.evolve(
        for_presets(arguments.data, color=family == "open"),
        family,
        out=arguments.out / arguments.preset,
        test="none",
        random_start=True,
        budget=budget,
        generations=generations,
        memory=4,
        jobs=arguments.jobs,
    )
    print(run.verdict)
    recipe = run.best.model_copy(update={"name": arguments.preset})
    pcl_ga.save_recipe(recipe, PRESETS / f"{arguments.preset}.toml")


if __name__ == "__main__":
    main()
