"""Changing a gallery: nothing is merged, lost or forgotten unasked."""

import shutil
from dataclasses import replace

import h5py
import numpy as np
import pytest
import things
from commands import document, failure, start
from numpy.testing import assert_allclose

import pcl_ga
from pcl_ga import Dataset, Gallery, InputError
from pcl_ga.simulation import solids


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


PART = things.blotched(things.STEPS)


def assert_is_located(path, name, mesh, shift=(0, 0, 0)):
    """`mesh` is PART, with its vertices moved by `shift`."""
    frame, (pose,) = things.on_table((PART, 40, 0, 0))
    (found,) = (one for one in pcl_ga.locate_objects(path, frame) if one.found)
    truth = pose @ things.camera.turned(0, *np.negative(shift))
    assert found.object == name and things.is_near(found.transform, truth, mesh.centre)


@pytest.mark.parametrize("edit", ["origin", "unit", "paint"])
def test_an_edited_mesh_replaces_its_model(edit, tmp_path):
    file, path = tmp_path / "meshes/part.ply", tmp_path / "g.h5"
    first = {
        "origin": solids.moved(PART, (0.1, 0, 0)),
        "unit": solids.stretched(PART, 2.54),
        "paint": solids.tinted(PART, (0, 0, 1)),
    }[edit]
    pcl_ga.write_mesh(file, first)
    pcl_ga.index(file.parent, path)
    pcl_ga.write_mesh(file, PART)
    with pytest.warns(UserWarning, match="replaces the model of 'part'"):
        assert len(pcl_ga.index(file.parent, path)) == 72
    assert_allclose(Gallery.load(path).model("part").mesh.colors, PART.colors)
    assert_is_located(path, "part", PART)


@pytest.mark.filterwarnings("error")
def test_a_textured_mesh_that_is_unchanged_changes_nothing(tmp_path):
    pcl_ga.write_mesh(tmp_path / "meshes/carton.ply", pcl_ga.random_object(0))
    for _ in range(2):
        assert len(pcl_ga.index(tmp_path / "meshes", tmp_path / "g.h5")) == 72


def test_a_mesh_gives_its_frame_to_an_object_that_was_taught_by_views(tmp_path):
    clouds, poses = zip(*(things.view(PART, turn) for turn in (0, 30, 60)), strict=True)
    pcl_ga.index({"part": list(clouds)}, path := tmp_path / "g.h5")
    pcl_ga.write_mesh(tmp_path / "part.ply", mesh := solids.moved(PART, (0, 0.1, 0)))
    said = start("index", tmp_path / "part.ply", "--out", path).communicate()[1]
    assert "'part'; its poses are now from the mesh's frame" in said
    assert_is_located(path, "part", mesh, (0, 0.1, 0))
    gallery = Gallery.load(path)
    for placed, pose in zip(gallery.model("part").view_poses[:3], poses, strict=True):
        assert things.is_near(placed, pose @ things.camera.turned(0, 0, -0.1), mesh.centre)

    gallery.add({"part": things.view(PART, 200)[0]})  # views leave that frame alone
    assert len(gallery) == 76
    assert_allclose(gallery.model("part").mesh.vertices, mesh.vertices, atol=1e-6)


def test_a_renamed_mesh_does_not_stop_its_folder_from_growing(tmp_path):
    folder, path = tmp_path / "meshes", tmp_path / "g.h5"
    pcl_ga.write_mesh(folder / "part.ply", PART)
    pcl_ga.index(folder, path)
    pcl_ga.index(None, path, rename={"part": "steps"})
    pcl_ga.write_mesh(folder / "can.ply", things.blotched(things.CAN))
    with pytest.warns(UserWarning, match="'part' is 'steps' in this gallery"):
        gallery = pcl_ga.index(folder, path)
    assert (gallery.objects, len(gallery)) == (["steps", "can"], 144)

    pcl_ga.write_mesh(folder / "part.ply", things.blotched(things.BOX))  # perhaps another thing
    with pytest.warns(UserWarning, match="'steps' keeps its earlier model"):
        assert pcl_ga.index(folder, path).objects == ["steps", "can", "part"]


def test_corrected_labels_stay_when_their_folder_grows(folder, dataset, tmp_path):
    own, path = folder / "can/can_1", tmp_path / "g.h5"
    pcl_ga.index(own, path)
    pcl_ga.index(None, path, move_views={"1/1.pcd": "odd"}, rename={"can_1": "soup"})
    pcl_ga.write(own / "1/99.pcd", dataset[12].load())
    with pytest.warns(UserWarning) as said:
        gallery = pcl_ga.index(own, path)
    assert [view.object for view in gallery.views] == ["soup"] * 11 + ["odd", "soup"]
    assert "1.pcd under 'odd'" in str(said[-1].message)


@pytest.mark.parametrize("form", ["organized", "unorganized", "near"])
def test_a_whole_frame_is_no_view(form, path, tmp_path):
    frame = things.on_table((PART, 0, 0, 0), eye=things.camera.looking_down(80, 0.7))[0]
    grid = np.full((480 * 640, 3), np.nan)
    grid[frame.source_index] = frame.points * (0.3 if form == "near" else 1)
    (folder := tmp_path / "frames/part").mkdir(parents=True)
    np.save(folder / "0.npy", frame.points if form == "unorganized" else grid.reshape(480, 640, 3))
    for given in ([folder], ["--strangers", folder]):
        assert "is a whole frame" in (line := failure("index", *given, "--out", path))
        assert "extract" in line
    assert len(Gallery.load(path)) == 24


def test_a_near_view_is_no_whole_frame():
    pose = things.camera.looking_down(20, 0.25, 0.07)
    cloud = things.camera.render_view(
        things.BOX, pose, things.Conditions(), np.random.default_rng()
    )
    assert len(cloud) > 10_000 and len(Gallery.build({"box": cloud})) == 1


def test_meshes_can_be_strangers(dataset, path, tmp_path):
    pcl_ga.write_mesh(tmp_path / "others/carton.ply", pcl_ga.random_object(0))
    pcl_ga.write(tmp_path / "others/can.pcd", dataset[12].load())
    pcl_ga.write_mesh(tmp_path / "part.ply", PART, unit="cm")
    document("index", "--out", path, "--strangers", tmp_path / "others")
    document("index", "--out", path, "--strangers", tmp_path / "part.ply", "--unit", "cm")
    gallery = Gallery.load(path)
    assert [view.object for view in gallery.views[24:]] == [""] * (1 + 2 * 72)
    assert_allclose(gallery.views[-1].model.vertices, PART.vertices, atol=1e-6)
    assert gallery.objects == ["can_1", "fruit_1"]
    assert gallery.recognize(dataset[0].load()).object == "can_1"


def test_names_may_hold_an_equals_sign(path):
    assert document("index", "--out", path, "--rename", "can_1=d=8")["objects"][0] == "d=8"
    edits = ("--rename", "d=8=d=10", "--move-view", "0=l=2")
    assert document("index", "--out", path, *edits)["objects"] == ["d=10", "fruit_1", "l=2"]
    assert "a name in the gallery" in failure("index", "--out", path, "--rename", "a=b=c")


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
    vertices, model = (
        np.column_stack([exported[a] for a in "xyz"]),
        Gallery.load(path).model("can_1"),
    )
    assert np.quantile(pcl_ga.KdTree(vertices).nearest(model.points)[1], 0.95) < 0.002**2
