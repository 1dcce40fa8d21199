"""What release 0.1.0 stored opens whole. tests/release holds its files, of simulated objects."""

import shutil
from pathlib import Path

import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pcl_ga
from pcl_ga import Gallery

RELEASE = Path(__file__).with_name("release")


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


@pytest.mark.parametrize("run", ["open-run", "thesis-run"])
def test_recipes_open(run):
    for path in (RELEASE / run).rglob("*.toml"):
        recipe = pcl_ga.load_recipe(path)
        assert pcl_ga.describe(next(RELEASE.rglob("0.pcd")), recipe).shape == (recipe.length,)
