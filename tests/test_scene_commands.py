"""From simulated camera frames to names, poses and sizes, as a user would go."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from commands import document, failure, output
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import pcl_ga
from pcl_ga.core.transforms import inverse, rotation_degrees

OBJECTS = (0, 3, 6)


def save(frame, stem):
    stem.parent.mkdir(exist_ok=True)
    stem.with_name("intrinsics.txt").write_text("570.3 570.3 320 240")
    Image.fromarray(frame.color).save(f"{stem}.png")
    Image.fromarray(frame.depth).save(f"{stem}_depth.png")
    return f"{stem}.png"


@pytest.fixture(scope="module")
def table():
    return pcl_ga.simulate_frame(OBJECTS, turn=10, noise_seed=9)


@pytest.fixture(scope="module")
def gallery(table, tmp_path_factory):
    root = tmp_path_factory.mktemp("recorded")
    for number, placed in zip(OBJECTS, table.objects, strict=True):
        for elevation in (35, 55):
            turns = range(0, 360, 90)
            frames = [
                pcl_ga.simulate_frame(
                    [number], elevation=elevation, turn=turn, noise_seed=elevation
                ).cloud
                for turn in turns
            ]
            pcl_ga.extract(frames, placed.name, root / "data")
    pcl_ga.index(root / "data", root / "g.h5", cache=False)
    return root / "g.h5"


def centroids(table):
    labels = table.labels.ravel()[table.cloud.source_index]
    return {one.name: table.cloud.select(labels == one.label).centroid for one in table.objects}


def test_extract_files_recordings_and_overwrites_none(tmp_path):
    frame = pcl_ga.simulate_frame([0])
    save(frame, tmp_path / "frames" / "a")
    arguments = ("extract", tmp_path / "frames", "--object", "my can", "--out", tmp_path / "data")
    (file,) = document(*arguments)["files"]
    assert len(pcl_ga.read(file)) == pytest.approx((frame.labels == 2).sum(), rel=0.1)
    document(*arguments, "--recording", "desk")
    assert "exists already" in failure(*arguments, "--recording", "1")
    assert "no frame gives a view" in failure(*arguments, "--depth-range", "5,6")
    data = pcl_ga.load_dataset(tmp_path / "data")
    assert (data.objects, data.recordings) == (["my can"], ["1", "recording-desk"])
    with pytest.raises(pcl_ga.InputError, match="can't name a folder"):
        pcl_ga.extract(frame.cloud, "../up", tmp_path)


def test_segment_labels_every_pixel_in_each_format(table, tmp_path):
    scene = save(table, tmp_path / "table")
    assert len(document("segment", scene, "--out", tmp_path / "l.npy")["objects"]) == len(OBJECTS)
    labels = np.load(tmp_path / "l.npy")
    assert_array_equal(labels == 0, table.depth.ravel() == 0)
    pcl_ga.segment(scene, out=tmp_path / "l.pcd")
    assert_array_equal(pcl_ga.io.read_fields(tmp_path / "l.pcd")["label"].ravel(), labels)
    pcl_ga.segment(scene, out=tmp_path / "l.png")
    assert Image.open(tmp_path / "l.png").width >= 640


def test_seeds_name_their_segments(table, tmp_path):
    scene, seeds = save(table, tmp_path / "table"), []
    for label in range(1, 2 + len(OBJECTS)):
        pixels = np.argwhere(table.labels == label)
        row, column = pixels[len(pixels) // 3 + 9]
        seeds += ["--seed", f"{column},{row}"]
    document("segment", scene, *seeds, "--out", tmp_path / "l.npy")
    assert (np.load(tmp_path / "l.npy") == table.labels.ravel()).mean() > 0.95


def test_recognize_names_and_places_each_object(table, gallery, tmp_path):
    options = ("--scene", "--picture", tmp_path / "named.png")
    found = document("recognize", gallery, save(table, tmp_path / "table"), *options)
    assert sorted(one["object"] for one in found) == sorted(centroids(table))
    for one in found:
        assert_allclose(one["centroid"], centroids(table)[one["object"]], atol=0.01)
    assert (tmp_path / "named.png").exists()


NO_POSE = pytest.mark.xfail(
    strict=True, reason="views a quarter turn apart don't join into a model"
)


@pytest.mark.parametrize("name", ["can_1", "fruit_1", pytest.param("carton_1", marks=NO_POSE)])
def test_locate_lays_each_objects_model_on_it(table, gallery, tmp_path, name):
    if name == "carton_1":  # from a model that lacks its turns, `found` is a matter of chance
        first, second = pcl_ga.Gallery.load(gallery).model(name).view_poses[:2]
        assert rotation_degrees(second @ inverse(first)) == pytest.approx(90, abs=10)
    found = document("locate", gallery, save(table, tmp_path / "table"))
    assert sorted(one["object"] for one in found) == sorted(centroids(table))
    (one,) = (one for one in found if one["object"] == name and one["found"])
    placed = pcl_ga.Gallery.load(gallery).model(name).transformed(one["transform"])
    (truth,) = (thing for thing in table.objects if thing.name == name)
    surface = truth.model.transformed(truth.pose).surface(0.002).points
    assert np.median(pcl_ga.KdTree(surface).nearest(placed.points)[1]) < 0.003**2


def test_people_get_the_names_and_a_count_of_the_rest(gallery, tmp_path):
    scene = save(pcl_ga.simulate_frame([0, 10]), tmp_path / "table")
    summary, named = output("recognize", gallery, scene, "--scene").splitlines()
    assert summary.endswith("1 named, 1 unknown") and "can_1" in named
    assert "camera frame" in failure("locate", gallery, scene, "--picture", scene)


def test_track_prints_a_line_for_each_frame_even_an_empty_or_broken_one(table, gallery, tmp_path):
    for number in range(4):
        save(table, tmp_path / "frames" / str(number))
    Image.fromarray(0 * table.depth).save(tmp_path / "frames" / "1_depth.png")
    (tmp_path / "frames" / "2_depth.png").write_bytes(b"cut")
    lines = output("track", gallery, tmp_path / "frames", "--animation", tmp_path / "seen.gif")
    frames = [json.loads(line) for line in lines.splitlines()]
    ids = [[one["id"] for one in frame["objects"]] for frame in frames]
    assert ids == [[1, 2, 3], [], [], [1, 2, 3]]
    assert [frame["error"] is None for frame in frames] == [True, True, False, True]
    assert Image.open(tmp_path / "seen.gif").width == 640


def test_locate_and_fit_take_one_view(table, tmp_path):
    scene = save(table, tmp_path / "table")
    can = table.cloud.select(table.labels.ravel()[table.cloud.source_index] == 2)
    pcl_ga.write(tmp_path / "can.pcd", can)
    location = document("locate", tmp_path / "can.pcd", scene, "--picture", tmp_path / "at.png")
    assert location["found"]
    assert_allclose(can.transformed(location["transform"]).centroid, can.centroid, atol=0.002)
    solid = document("fit", tmp_path / "can.pcd")
    size = ",".join(map(str, solid["half_axes"]))
    (chosen,) = document("fit", scene, "--scene", "--shape", "cylinder", "--half-axes", size)
    assert_allclose(chosen["centroid"], can.centroid, atol=0.01)


def test_pieces_are_joined_where_the_gallery_knows_them_as_one():
    frame = pcl_ga.simulate_frame([0, 16], turn=20)
    assert len(pcl_ga.segment(frame.cloud).objects()) == 3  # the duck's head is apart
    gallery = pcl_ga.Gallery.build(pcl_ga.simulate_dataset(18, frames=3))
    found = pcl_ga.recognize_scene(gallery, frame.cloud)
    assert {one.answer.object: len(one.cloud) for one in found} == {
        one.name: pytest.approx((frame.labels == one.label).sum(), rel=0.1) for one in frame.objects
    }


def test_the_real_cap_is_found_among_strangers(real_data):
    gallery = pcl_ga.Gallery.build(pcl_ga.load_dataset(real_data / "objects20", every=3))
    caps = {35: (292, 228, 427, 337), 60: (463, 172, 590, 264), 110: (405, 216, 508, 301)}
    for frame, box in caps.items():
        found = pcl_ga.recognize_scene(gallery, real_data / "table" / f"table_1_{frame}.png")
        (cap,) = (one for one in found if one.answer.object is not None)
        assert cap.answer.object == "cap_1"
        assert_allclose(cap.to_dict()["pixel_box"], box, atol=25)


def test_a_scene_is_recognized_with_the_cache_that_is_named(table, tmp_path):
    """A gallery of an earlier release is upgraded as it opens, and that is cached."""
    gallery = shutil.copy(Path(__file__).with_name("release") / "fixed.h5", tmp_path)
    usual, named = Path(os.environ["PCL_GA_CACHE"]), tmp_path / "cache"
    named.mkdir()
    (named / "backgrounds").symlink_to(usual / "backgrounds")
    document("recognize", gallery, save(table, tmp_path / "table"), "--scene", "--cache", named)
    assert (named / "galleries").exists() and not (usual / "galleries").exists()
