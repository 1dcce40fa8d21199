"""The simulator's speed, and its agreement with a ray caster."""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from common import print_table, run_part

import pcl_ga
from pcl_ga.core.mesh import Mesh, looking_at, sphere_directions
from pcl_ga.datasets.rendered import render_views
from pcl_ga.simulation.random_objects import random_object
from pcl_ga.simulation.scenes import cluttered_frame, video

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from ray_caster import cast_rays


def scans(data: Path) -> list[Mesh]:
    return [pcl_ga.read_mesh(file) for file in sorted(data.glob("ycb/scans/*.glb"))]


def speed(data: Path) -> None:
    def milliseconds(work: Callable[[int], object], count: int, each: int = 1) -> str:
        started = time.process_time()
        for number in range(count):
            work(number)
        return f"{1000 * (time.process_time() - started) / (count * each):.2g}"

    meshes = scans(data)
    lens, shape = pcl_ga.Intrinsics(570, 570, 99.5, 99.5), (200, 200)
    sides = sphere_directions(len(meshes))
    poses = [
        looking_at(m.centre, side, 6 * m.radius) for m, side in zip(meshes, sides, strict=True)
    ]
    frames = video(meshes, 20)
    cluttered_frame(meshes, 0)
    rows = {
        "Depth of a 16,384-face scan that fills 200 × 200 pixels": milliseconds(
            lambda n: meshes[n % 55].depth_image(poses[n % 55], lens, shape), 550
        ),
        "A view of it, with colour and noise": milliseconds(
            lambda n: render_views(meshes[n]), 55, 72
        ),
        "A random object": milliseconds(random_object, 150),
        "A cluttered frame": milliseconds(lambda n: cluttered_frame(meshes, n), 20),
        "A frame of a video": milliseconds(frames.__getitem__, 20),
    }
    print_table("On one core | ms", rows.items())

    coarse = pcl_ga.Intrinsics(171, 171, 29.5, 29.5), (60, 60)
    pairs = [
        (mesh.depth_image(pose, *coarse), cast_rays(mesh, pose, *coarse))
        for mesh, pose in zip(meshes[::11], poses[::11], strict=True)
    ]
    gaps = np.concatenate([np.abs(ours - cast)[(ours > 0) | (cast > 0)] for ours, cast in pairs])
    print(
        f"On {len(pairs)} scans, its depths are within {1000 * gaps.max():.1g} mm of a plain ray "
        f"caster's, at all {len(gaps):,} pixels that either covers."
    )


if __name__ == "__main__":
    run_part(__doc__, speed)
