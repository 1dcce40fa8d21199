"""`default` beside a pretrained image network. It needs: pip install torch transformers"""

import runpy
from pathlib import Path

import search_sets
from common import print_table, run_part

import pcl_ga

EXAMPLE = Path(__file__).parents[1] / "examples" / "image_network.py"


def dinov2(data: Path) -> None:
    network = runpy.run_path(str(EXAMPLE))["dinov2"]
    tuw, hots = search_sets.tuw(data), search_sets.hots(data)
    rows = []
    for name, descriptor in (
        ("`default`", "default"),
        ("DINOv2-small, 224 pixels", network(224)),
    ):
        alike = pcl_ga.evaluate(hots, descriptor, test="each")
        shares = alike.object_error, alike.named_rightly, alike.strangers_named
        other_light = pcl_ga.evaluate(tuw, descriptor).object_error
        rows.append((name, *shares, other_light, 1000 * alike.seconds_per_cloud))
    print_table(
        "Descriptor | HOTS: error, % | Named rightly, % | Strangers named, % "
        "| tuw: error, % | ms a view",
        rows,
    )


if __name__ == "__main__":
    run_part(__doc__, dinov2)
