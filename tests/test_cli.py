import subprocess
import sys

import numpy as np
import pytest
import small_background as small
from commands import document, failure, output_of, start
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import pcl_ga


def first_files(folder):
    return [view.source for view in pcl_ga.load_dataset(folder).views[:2]]


def test_help_loads_no_heavy_library():
    probe = "import sys, pcl_ga.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", probe], text=True).split()
    assert not {"numpy", "h5py", "scipy", "sklearn", "matplotlib", "pymoo"} & set(loaded)
    assert "evolve" in output_of(start())


def test_demo_evolves_compares_with_pcl_and_finds_objects(tmp_path, monkeypatch):
    shorter = (
        "import runpy; from pcl_ga.api import demonstrating as demo;"
        "demo.OBJECTS, demo.VIEWS, demo.GENERATIONS = 6, 12, 1;"
        f"runpy.run_path({small.__file__!r}, run_name='__main__')"
    )
    monkeypatch.setattr("commands.PROGRAM", ("-P", "-c", shorter))
    demo = document("demo", "--out", tmp_path)
    results, scene = {one["descriptor"]: one for one in demo["evaluations"]}, demo["scene"]
    assert results["evolved"]["length"] < results["default"]["length"]
    assert scene["right"] > 0.6 * scene["present"] and Image.open(tmp_path / "scene.png").width
    assert results["evolved"]["object_error"] < results["shotcolor"]["object_error"]
    assert "simulated" in (report := (tmp_path / "report.html").read_text())
    assert f"places {scene['found']}, {scene['right']} of them" in report


def test_info_on_a_file_and_on_a_folder(shared_folder, dataset):
    found, cloud = (
        document("info", first_files(shared_folder)[0]),
        pcl_ga.read(first_files(shared_folder)[0]),
    )
    assert (found["points"], found["has_color"]) == (len(cloud), True)
    assert_allclose(found["centroid"], cloud.points.mean(axis=0), atol=1e-5)
    assert_allclose(found["mean_color"], cloud.colors.mean(axis=0))
    assert document("info", shared_folder)["categories"] == dataset.category_of


def test_describe_writes_rows_and_pictures(shared_folder, tmp_path):
    files = first_files(shared_folder)
    document("describe", *files, "-d", "v4a", "--out", tmp_path / "x.npy", "--plot", tmp_path)
    assert_array_equal(np.load(tmp_path / "x.npy"), [pcl_ga.describe(one, "v4a") for one in files])
    assert len(list(tmp_path.glob("*.png"))) == 2


def test_evaluate_and_compare_agree(shared_folder, small_background, tmp_path):
    one = document("evaluate", shared_folder, "-d", "v1a", "--test", "each", "--jobs", 1)
    both = document(
        "compare", shared_folder, "-d", "v1a", "-d", "vfh", "--test", "each", "--out", tmp_path
    )
    assert [result["descriptor"] for result in both] == ["v1a", "vfh"]
    assert both[0]["object_error"] == one["object_error"] > 0
    assert one["object_interval"][0] < one["object_error"] < one["object_interval"][1]
    assert {path.name for path in tmp_path.iterdir()} == {"report.html", "results.csv"}


def test_evolve_index_and_recognize(shared_folder, small_background, tmp_path):
    arguments = ("evolve", shared_folder, "--family", "v4", "--generations", 2, "--out", tmp_path)
    assert "divisions=" in output_of(start(*arguments))
    again = document(*arguments)
    assert (again["evaluated"], again["reused"] >= 10) == (0, True)
    document("index", shared_folder, "-d", tmp_path / "best.toml", "--out", tmp_path / "g.h5")
    file = first_files(shared_folder)[0]
    (answer,) = document("recognize", tmp_path / "g.h5", file)
    assert (answer["file"], answer["object"]) == (str(file), file.parents[1].name)
    assert len(answer["candidates"]) == 3


def test_cache_and_doctor(shared_folder, small_background, tmp_path, monkeypatch):
    monkeypatch.setenv("PCL_GA_CACHE", str(tmp_path))
    document("evaluate", shared_folder, "-d", "v2a", "--no-cache")
    assert document("cache")["bytes"] == 0
    document("evaluate", shared_folder, "-d", "v2a")
    assert document("cache", "clear")["freed_bytes"] > 0
    assert document("doctor")["pcl"].startswith("1.1")
    assert output_of(start("--version")) == f"pcl-ga {pcl_ga.doctor()['pcl_ga']}\n"


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([(0, 0, 1), (0.001, 0, 1), (0, 0.001, 1)], "no colour"),
        ([(0, 0, 700), (1, 0, 700), (0, 1, 700)], "--unit mm"),
        ([("nan", "nan", "nan")] * 3, "no valid points"),
        ([(0, 0, 1), (0.001, 0, 1)], "too few points"),
    ],
)
def test_an_unusable_cloud_is_named_with_its_cause(rows, cause, tmp_path):
    header = f"FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nWIDTH {len(rows)}\nHEIGHT 1\nDATA ascii\n"
    (tmp_path / "odd.pcd").write_text(header + "".join(f"{x} {y} {z}\n" for x, y, z in rows))
    line = failure("describe", tmp_path / "odd.pcd", "-d", "v4a")
    assert "odd.pcd" in line and cause in line


def test_points_too_far_apart_are_refused_not_described_as_zeros():
    with pytest.raises(pcl_ga.InputError, match="too far apart"):
        pcl_ga.describe([np.eye(3), np.eye(3)], "v1a")


def test_all_unreadable_files_are_named_at_once_and_can_be_skipped(folder, tmp_path):
    files = first_files(folder)
    files[0].write_bytes(b"")
    files[1].write_text("<html>")
    line = failure("evolve", folder, "--out", tmp_path / "run")
    assert all(str(file) in line for file in files) and "--skip-unreadable" in line
    assert document("index", folder, "--skip-unreadable", "--out", tmp_path / "g.h5")["views"] == 70


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-d", "v9"], "no descriptor"),
        (["--test", "7"], "no recording '7'"),
        (["--jobs", "0"], "--jobs"),
        (["--jobs", "many"], "--jobs"),
        (["--distance", "cosine"], "chi2"),
        (["--colour"], "--colour"),
    ],
)
def test_a_bad_option_is_one_line(shared_folder, arguments, cause):
    assert cause in failure("evaluate", shared_folder, *arguments)
