"""The whole way from other tools' files to names. The files are simulated."""

import json

import numpy as np
import pytest
from commands import document, failure

import pcl_ga


@pytest.fixture(scope="module")
def files(real_data):
    return real_data / "camera-files"


@pytest.fixture(scope="module")
def gallery(files, tmp_path_factory):
    path = tmp_path_factory.mktemp("cameras") / "g.h5"
    pcl_ga.index(files / "objects", path)
    return path


@pytest.mark.parametrize(
    "arguments",
    [
        "bop-depth-scale/rgb/000000.png",
        "tum-5000/rgb/1000.033001.png --depth-scale 0.0002 --intrinsics 525,319.5,239.5",
        "open3d-recorder/color/000000.png",
        "viewpoint-is-a-pose/mobile.pcd",
        "lost-viewpoint-floor/scene.pcd --viewpoint 0.9,-0.613,1.294",
        "zed-array/xyzrgba.npy --color-order rgba --unit mm",
    ],
)
def test_three_objects_are_named_and_placed(files, gallery, arguments):
    file, *options = arguments.split()
    truth = json.loads((files / file.split("/")[0] / "truth.json").read_text())
    found = document("recognize", gallery, files / file, "--scene", *options)
    places = {one["object"]: one["centroid"] for one in found if one["object"]}
    assert sorted(places) == sorted(truth["names"])
    gaps = np.subtract([places[name] for name in truth["names"]], truth["centroids"])
    assert np.linalg.norm(gaps, axis=1).max() < 0.015


@pytest.mark.parametrize(
    ("arguments", "cure"),
    [
        ("tum-5000/rgb/1000.033001.png", "--depth-scale"),
        ("tum-5000/paired/rgb/1.png --intrinsics 525,319.5,239.5", "--depth-scale"),
        ("ros-stale-intrinsics/frame.png", "1280 × 960"),
        ("lost-viewpoint-floor/scene.pcd", "--viewpoint"),
        ("zed-array/xyzrgba.npy", "--color-order"),
    ],
)
def test_what_a_file_leaves_open_is_asked_for(files, gallery, arguments, cure):
    file, *options = arguments.split()
    assert cure in failure("recognize", gallery, files / file, "--scene", *options)
