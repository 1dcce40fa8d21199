"""Changing a gallery: nothing is merged, lost or forgotten unasked."""

import shutil
from dataclasses import replace

import h5py
import pytest
from commands import document, failure
from numpy.testing import assert_allclose

import pcl_ga
from pcl_ga import Dataset, Gallery, InputError


def views_of(dataset, name, **labels):
    return Dataset(replace(view, **labels) for view in dataset if view.object == name)


@pytest.fixture(scope="module")
def original(shared_folder, tmp_path_factory):
    path = tmp_path_factory.mktemp("gallery") / "g.h5"
    for name in ("can/can_1", "fruit/fruit_1"):
        pcl_ga.index(shared_folder / name, path, threshold=0.9 if not path.exists() else None)
    return path


@pytest.fixture
def path(original, tmp_path):
    return shutil.copy(original, tmp_path / "g.h5")


def test_objects_added_one_folder_at_a_time_keep_their_names_and_the_threshold(path):
    gallery = Gallery.load(path)
    assert (gallery.objects, len(gallery), gallery.threshold) == (["can_1", "fruit_1"], 24, 0.9)
    assert document("index", "--out", path, "--threshold", "auto")["threshold"] == 1


def test_one_name_in_two_categories_is_two_objects(dataset):
    gallery = Gallery.build(views_of(dataset, "can_1", object="red", category="cups"))
    for _ in range(2):
        gallery.add(views_of(dataset, "fruit_1", object="red", category="caps"))
    assert (gallery.categories, len(gallery)) == ({"red": "cups", "caps/red": "caps"}, 24)


def test_one_cloud_gets_no_second_name(path, dataset):
    with pytest.raises(InputError, match=r"same cloud as .*0\.pcd, of 'can_1'"):
        Gallery.load(path).add({"twin": dataset[0].load()})


def test_labels_can_be_corrected_and_the_frame_stays(path, dataset):
    before = Gallery.load(path).model("can_1").view_poses
    edits = ("--remove-view", 0, "--move-view", "1/1.pcd=odd", "--rename", "can_1=soup")
    assert document("index", "--out", path, *edits)["objects"] == ["soup", "fruit_1", "odd"]
    listed = document("info", path)["views"]
    assert [view["object"] for view in listed] == ["soup"] * 10 + ["fruit_1"] * 12 + ["odd"]
    gallery = Gallery.load(path)
    assert [gallery.recognize(dataset[row].load()).object for row in (1, 2)] == ["odd", "soup"]
    assert_allclose(gallery.model("soup").view_poses, before[2:], atol=1e-6)
    assert "is taken" in failure("index", "--out", path, "--rename", "odd=soup")
    assert "no views called" in failure("index", "--out", path, "--remove-view", "99")


def test_a_taught_stranger_is_no_longer_named(dataset, tmp_path):
    gallery = Gallery.build(views_of(dataset, "can_1"))
    twin = [view.load() for view in views_of(dataset, "can_2")]
    before = [gallery.recognize(cloud).confidence for cloud in twin[4:8]]
    gallery.add_strangers(twin[:4] + twin[8:])
    gallery.save(tmp_path / "g.h5")
    gallery = Gallery.load(tmp_path / "g.h5")
    after = [gallery.recognize(cloud) for cloud in twin[4:8]]
    assert sum(answer.confidence for answer in after) < 0.3 * sum(before)
    assert not any(answer.object for answer in after)
    assert gallery.objects == [gallery.recognize(dataset[0].load()).object]


def test_two_writers_lose_nothing(path, dataset, shared_folder, tmp_path):
    (tmp_path / "link.h5").symlink_to(path)
    with pcl_ga.store.locks.sole_writer(path):
        assert "in use" in failure("index", "--out", tmp_path / "link.h5", "--remove", "can_1")

    mine = Gallery.load(tmp_path / "link.h5")
    mine.add(views_of(dataset, "can_2"))
    pcl_ga.index(shared_folder / "can/can_3", path)
    with pytest.raises(InputError, match="changed since it was loaded"):
        mine.save(path)
    assert "can_3" in Gallery.load(path).objects


def test_plain_h5py_may_have_the_file_open_too(path):
    with h5py.File(path) as first:
        gallery = Gallery.load(path)
        assert len(first["views/name"]) == len(gallery)
    with h5py.File(path) as second:
        assert len(second["views/name"]) == len(gallery.views)


def test_a_model_can_be_exported(path, tmp_path):
    document("export", path, "can_1", "--out", tmp_path / "can.ply")
    exported = pcl_ga.io.read_fields(tmp_path / "can.ply")
    assert_allclose(exported["x"], Gallery.load(path).model("can_1").points[:, 0])
