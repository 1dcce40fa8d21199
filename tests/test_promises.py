"""What each release stored opens whole. tests/release holds their files, of simulated objects."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pcl_ga
from pcl_ga import Gallery

RELEASE = Path(__file__).with_name("release")
SECOND = RELEASE / "0.2.0"


@pytest.mark.parametrize(("name", "threshold"), [("learnt.h5", 1), ("fixed.h5", 0.4)])
def test_a_gallery_opens_answers_and_grows(name, threshold, tmp_path):
    data, path = pcl_ga.load_dataset(RELEASE / "objects"), shutil.copy(RELEASE / name, tmp_path)
    gallery = Gallery.load(path)
    assert (gallery.categories, gallery.threshold) == (data.category_of, threshold)
    for number, (stored, view) in enumerate(zip(gallery.views, data, strict=True)):
        assert (stored.object, stored.recording) == (view.object, view.recording)
        assert_allclose(gallery.view(number).points, view.load().points, atol=5.1e-5)
        assert_array_equal(gallery.view(number).colors, view.load().colors)
        assert gallery.recognize(view.source).object == view.object
    poses = gallery.model("carton_1").view_poses

    pcl_ga.index(data, path)  # it has these
    grown = pcl_ga.index({"new": pcl_ga.random_object(3)}, path)
    assert (len(grown), grown.threshold) == (len(data) + 72, threshold)
    assert_allclose(Gallery.load(path).model("carton_1").view_poses, poses, atol=1e-6)


def test_a_gallery_of_the_second_release_opens_answers_and_grows(tmp_path):
    """It has the views of two objects, a mesh, a stranger and a threshold."""
    path, said = shutil.copy(SECOND / "gallery.h5", tmp_path), np.load(SECOND / "gallery.npz")
    data, mesh = pcl_ga.load_dataset(RELEASE / "objects"), pcl_ga.read_mesh(SECOND / "block.ply")
    for _ in range(2):  # as it was, and once it has been saved again
        gallery = Gallery.load(path)
        assert (gallery.objects, gallery.threshold) == (["can_1", "carton_1", "block"], 0.9)
        assert gallery.recipe.blocks == pcl_ga.load_recipe(SECOND / "recipe.toml").blocks
        assert [block.measure for block in gallery.recipe.appearance] == ["size", "color"]
        asked = (gallery.recognize(view.source).candidates for view in data)
        assert_allclose(
            [[one.distance for one in row] for row in asked], said["distances"], 0, 1e-3
        )
        assert [view.object for view in gallery.views] == said["objects"].tolist()
        for number, view in enumerate(data.views[:12]):
            assert_allclose(gallery.view(number).points, view.load().points, atol=5.1e-5)
            assert gallery.recognize(view.source).object == view.object
        assert gallery.recognize(data[12].source).object is None
        assert gallery.recognize(gallery.view(20)).candidates[0].object == "block"
        for name in gallery.objects:
            assert_array_equal(gallery.model(name).view_poses, said[name])
        assert_array_equal(gallery.model("block").mesh.vertices, mesh.vertices)
        assert_array_equal(gallery.model("block").mesh.colors, mesh.colors)
        pcl_ga.index(data.subset(range(12)), path, SECOND / "recipe.toml")  # it has these
    grown = pcl_ga.index({"new": pcl_ga.random_object(3)}, path)
    assert len(grown) == len(gallery) + 72
    assert_array_equal(Gallery.load(path).model("can_1").view_poses, said["can_1"])


def test_a_frame_that_the_second_release_left_stale_is_mended(tmp_path):
    """It was given a mesh, and then the same one with another origin."""
    path, mesh = shutil.copy(SECOND / "stale.h5", tmp_path), pcl_ga.read_mesh(SECOND / "block.ply")
    assert_allclose(
        Gallery.load(path).model("block").mesh.centre - mesh.centre, (0.1, 0, 0), 0, 1e-6
    )
    with pytest.warns(UserWarning, match="replaces the model of 'block'"):
        pcl_ga.index(SECOND / "block.ply", path)
    assert_array_equal(Gallery.load(path).model("block").mesh.vertices, mesh.vertices)


def test_a_recipe_of_the_second_release_gives_the_same_signature():
    signature = pcl_ga.describe(RELEASE / "objects/can/can_1/1/0.pcd", SECOND / "recipe.toml")
    assert_allclose(signature, np.load(SECOND / "gallery.npz")["signature"], atol=1e-5)


@pytest.mark.parametrize("run", ["open-run", "thesis-run"])
def test_recipes_open(run):
    for path in (RELEASE / run).rglob("*.toml"):
        recipe = pcl_ga.load_recipe(path)
        assert pcl_ga.describe(next(RELEASE.rglob("0.pcd")), recipe).shape == (recipe.length,)
