"""Errors on objects20, as means over the three held-out recordings. Features are cached."""

from pathlib import Path

from common import print_table, run_part

import pcl_ga

OURS = ("default", "fast", "shape")


def thinned_shotcolor() -> pcl_ga.Recipe:
    (block,) = pcl_ga.load_recipe("shotcolor").baseline
    sampling = block.sampling.model_copy(update={"thinning": 0.005})
    thinned = block.model_copy(update={"sampling": sampling})
    return pcl_ga.Recipe(name="shotcolor, thinned", baseline=[thinned])


def print_results(results: list[pcl_ga.Evaluation]) -> None:
    rows = (
        (
            result.descriptor + " †" * (result.descriptor in OURS),
            result.object_error,
            result.named_rightly,
            result.strangers_named,
            1000 * result.seconds_per_cloud,
        )
        for result in sorted(results, key=lambda result: result.object_error)
    )
    print_table("Descriptor | Error, % | Named rightly, % | Strangers named, % | ms a view", rows)


def everything(data: Path) -> None:
    best = [pcl_ga.load_recipe("pfhrgb"), pcl_ga.load_recipe("shotcolor"), thinned_shotcolor()]
    names = [name for name in pcl_ga.preset_names() if name[0] != "v" or name in ("v4a", "vfh")]
    recipes = [*names, *(recipe.with_distance("learnt") for recipe in best)]
    print_results(pcl_ga.compare(data / "objects20", recipes, test="each"))
    thesis = [name for name in pcl_ga.preset_names() if name not in names]
    errors = pcl_ga.compare(data / "objects20", thesis, test="each")
    listed = ", ".join(f"{one.descriptor} {one.object_error:.1f}" for one in errors)
    print(f"The errors of the thesis's others: {listed}.")


if __name__ == "__main__":
    run_part(__doc__, everything)
