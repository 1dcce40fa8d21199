"""Every verb on a small and a large input, through Python and as a command."""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from common import command, print_table, run_part, seconds_of
from teaching import click

import pcl_ga

COPIES = 3


def write_copies(source: Path, folder: Path) -> None:
    """Each view of objects20, shifted and recoloured three ways, as 60 objects."""
    for number, view in enumerate(pcl_ga.load_dataset(source)):
        cloud = view.load()
        for copy in range(COPIES):
            moved = replace(cloud, points=cloud.points + np.float32(0.001 * copy))
            path = folder / f"{view.object}-{copy}" / view.recording / f"{number}.pcd"
            pcl_ga.write(path, replace(moved, colors=varied_colors(cloud, copy)))


def varied_colors(cloud: pcl_ga.Cloud, copy: int) -> np.ndarray:
    return np.roll(cloud.colors, copy, axis=1) // (1 + copy // 3)


def data_sets(data: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for number, view in enumerate(pcl_ga.simulate_dataset(2, frames=5, recordings=1, seed=5)):
            pcl_ga.write(scratch / "small" / view.object / f"{number}.pcd", view.load())
        write_copies(data / "objects20", scratch / "large")
        rows: dict[str, list[str]] = {}
        for size, folder in enumerate([scratch / "small", data / "objects20", scratch / "large"]):
            out, cache = scratch / str(size), ("--cache", scratch / "cache")
            short = ("--generations", 1, "--no-cache", "--out")
            stranger = data / "strangers" / "pear_1_4_230.pcd"
            commands = {
                "info": ("info", folder),
                "describe": ("describe", folder, "--no-cache", "--out", out / "x.npy"),
                "evaluate, cold": ("evaluate", folder, *cache),
                "evaluate, warm": ("evaluate", folder, *cache),
                "compare, warm": ("compare", folder, "-d", "default", *cache, "--out", out),
                "index": ("index", folder, *cache, "--out", out / "first.h5"),
                "index again": ("index", folder, *cache, "--out", out / "g.h5"),
                "recognize one file": ("recognize", out / "g.h5", stranger),
                "evolve, a generation": ("evolve", folder, *short, out / "open"),
            }
            for what, arguments in commands.items():
                seconds, gigabytes, _ = command(*arguments)
                rows.setdefault(what, []).append(f"{seconds:.1f} s, {gigabytes:.1f} GB")
    head = "Command | 10 clouds, 2 objects | 1,440 clouds, 20 objects | 4,320 clouds, 60 objects"
    print_table(head, ((what, *cells) for what, cells in rows.items()))


def resampled(cloud: pcl_ga.Cloud, count: int) -> pcl_ga.Cloud:
    random = np.random.default_rng(0)
    picked = cloud.select(random.permutation(max(count, len(cloud)))[:count] % len(cloud))
    return pcl_ga.Cloud.from_arrays(
        picked.points + random.normal(0, 3e-4, (count, 3)), picked.colors
    )


def clouds(_: Path) -> None:
    known = pcl_ga.simulate_dataset(6, frames=6, seed=5)
    view, frame = known[0].load(), pcl_ga.simulate_frame([0, 3], seed=5).cloud
    rows: dict[str, list[str]] = {}
    with tempfile.TemporaryDirectory() as name:
        one, scene, model, gallery = (
            f"{name}/{f}" for f in ("one.pcd", "scene.pcd", "model.pcd", "g.h5")
        )
        pcl_ga.index(known, gallery, cache=False)
        pcl_ga.write(model, view)
        for count in (200, 1_000_000):
            pcl_ga.write(one, resampled(view, count))
            pcl_ga.write(scene, resampled(frame, count))
            verbs = {
                "info": (pcl_ga.info, [one], []),
                "describe": (pcl_ga.describe, [one], ["--no-cache"]),
                "recognize": (pcl_ga.recognize, [gallery, one], []),
                "fit": (pcl_ga.fit, [one], []),
                "segment": (pcl_ga.segment, [scene], []),
                "recognize --scene": (pcl_ga.recognize_scene, [gallery, scene], []),
                "locate": (pcl_ga.locate, [model, scene], []),
            }
            for what, (verb, arguments, options) in verbs.items():
                in_python = min(seconds_of(verb, *arguments) for _ in range(2))
                as_command = command(*what.split(), *arguments, *options).seconds
                rows.setdefault(what, []).extend([f"{in_python:.3f}", f"{as_command:.2f}"])
    head = "Seconds | 200 points, Python | Command | A million points, Python | Command"
    print_table(head, ((what, *cells) for what, cells in rows.items()))


def frames(_: Path) -> None:
    rows: dict[str, list[str]] = {}
    for count in (2, 30):
        with tempfile.TemporaryDirectory() as name:
            scenes, video, gallery = (f"{name}/{part}" for part in ("scenes", "video", "g.h5"))
            pcl_ga.index([pcl_ga.random_object(number, 5) for number in range(12)], gallery)
            pixel = click(pcl_ga.simulate(None, video, video=count, seed=5)[0])
            images, views, taught = f"{video}/test/000000/rgb", f"{name}/views", f"{name}/t.h5"
            pcl_ga.extract(images, "it", views, pixel=pixel)
            pcl_ga.index(views, taught)
            verbs = {
                "simulate --scenes": (
                    partial(pcl_ga.simulate, None, scenes, scenes=count, seed=5),
                    ["simulate", "--scenes", count, "--seed", 5, "--out", f"{name}/more"],
                ),
                "score": (partial(pcl_ga.score, gallery, scenes), ["score", gallery, scenes]),
                "track": (
                    partial(list, pcl_ga.track(gallery, images)),
                    ["track", gallery, images],
                ),
                "extract": (
                    partial(pcl_ga.extract, images, "it", views, pixel=pixel),
                    [
                        "extract",
                        images,
                        "--object=it",
                        "--pixel={},{}".format(*pixel),
                        "--out",
                        views,
                    ],
                ),
                "export": (
                    partial(pcl_ga.Gallery.load(taught).export_model, "it", f"{name}/a.ply"),
                    ["export", taught, "it", "--out", f"{name}/b.ply"],
                ),
            }
            for what, (call, arguments) in verbs.items():
                times = seconds_of(call), command(*arguments).seconds
                rows.setdefault(what, []).extend(f"{seconds:.2f}" for seconds in times)
    head = "Seconds | 2 frames, Python | Command | 30 frames, Python | Command"
    print_table(head, ((what, *cells) for what, cells in rows.items()))


if __name__ == "__main__":
    run_part(__doc__, data_sets, clouds, frames)
