"""`default` beside a pretrained image network. It needs: pip install torch transformers"""

import runpy
from dataclasses import replace
from pathlib import Path

from common import print_table, run_part

import pcl_ga

EXAMPLE = Path(__file__).parents[1] / "examples" / "image_network.py"


def dinov2(data: Path) -> None:
    network = runpy.run_path(str(EXAMPLE))["dinov2"]
    tuw = pcl_ga.Dataset(
        replace(view, recording=recording)
        for part, recording in (("gallery", "train"), ("queries", "test"))
        for view in pcl_ga.load_dataset(data / "tuw" / part)
    )
    rows = []
    for name, descriptor in (
        ("`default`", "default"),
        ("DINOv2-small, 224 pixels", network(224)),
        ("DINOv2-small, 112 pixels", network(112)),
    ):
        turntable = pcl_ga.evaluate(data / "objects20", descriptor, test="each")
        shares = turntable.object_error, turntable.named_rightly, turntable.strangers_named
        other_light = pcl_ga.evaluate(tuw, descriptor).object_error
        rows.append((name, *shares, other_light, 1000 * turntable.seconds_per_cloud))
    print_table(
        "Descriptor | objects20: error, % | Named rightly, % | Strangers named, % "
        "| tuw: error, % | ms a view",
        rows,
    )


if __name__ == "__main__":
    run_part(__doc__, dinov2)
