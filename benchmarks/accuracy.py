"""Errors on objects20, as means over the three held-out recordings. Features are cached."""

from pathlib import Path

import numpy as np
from common import print_table, run_part
from scipy.spatial.transform import Rotation

import pcl_ga
from pcl_ga.datasets.splits import make_splits
from pcl_ga.simulation.augmentation import noisier, partly_hidden, sparser

OURS = ("default", "fast", "shape")
EVERY_NTH_QUERY = 3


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


def turned(cloud: pcl_ga.Cloud, random: np.random.Generator) -> pcl_ga.Cloud:
    transform = np.eye(4)
    transform[:3, :3] = Rotation.from_quat(random.normal(size=4)).as_matrix()
    return cloud.transformed(transform)


def errors_after(change, dataset: pcl_ga.Dataset, name: str, step: int = 1) -> float:
    """The queries are changed, and the gallery is not."""
    errors = []
    for split in make_splits(dataset, "each"):
        known, asked = dataset.subset(split.train), split.test[::step]
        classifier = pcl_ga.CloudClassifier(name).fit(known, [view.object for view in known])
        queries = [change(dataset[row].load(), np.random.default_rng(row)) for row in asked]
        errors.append(1 - classifier.score(queries, [dataset[row].object for row in asked]))
    return 100 * float(np.mean(errors))


def robustness(data: Path) -> None:
    dataset = pcl_ga.load_dataset(data / "objects20")
    damages = {
        "Unchanged": lambda cloud, _: cloud,
        "Turned about the sensor": turned,
        "Points shuffled": lambda cloud, random: cloud.select(random.permutation(len(cloud))),
        "Half the points dropped": lambda cloud, random: sparser(cloud, 0.5, random),
        "2 mm of depth noise": lambda cloud, random: noisier(cloud, 0.002, random),
        "A quarter cut away": lambda cloud, random: partly_hidden(cloud, 0.25, random),
    }
    errors = (
        errors_after(change, dataset, "default", EVERY_NTH_QUERY) for change in damages.values()
    )
    print_table(f"Every third query | {' | '.join(damages)}", [("default †", *errors)])


if __name__ == "__main__":
    run_part(__doc__, everything, robustness)
