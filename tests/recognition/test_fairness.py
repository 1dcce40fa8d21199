"""A descriptor's error is its own: size and colour rank objects only where its recipe says so."""

import numpy as np
import pytest

import pcl_ga
from pcl_ga import CloudClassifier, Dataset, Gallery, InputError

WEAK = '[[joint]]\nmeasures = ["slant"]\nbins = [2]\n'


def constant(cloud):
    return [1.0]


def test_a_constant_scores_at_chance(dataset):
    labels, chance = [view.object for view in dataset], 1 / len(dataset.objects)
    assert pcl_ga.evaluate(dataset, constant).object_error == pytest.approx(100 * (1 - chance))
    assert CloudClassifier(constant).fit(dataset, labels).score(dataset, labels) == chance
    gallery = Gallery.build(dataset, constant)
    assert len({gallery.recognize(view.load()).candidates[0].object for view in dataset}) == 1


def test_objects_are_ranked_by_their_nearest_view_under_the_metric(dataset, small_background):
    recipe = pcl_ga.load_recipe("v1a").with_distance("learnt")
    known = Dataset(view for view in dataset if view.recording != "2")
    gallery = Gallery.build(known, recipe)
    embed = gallery._recognizer.classifiers["search"].metric.embed
    rows = embed(pcl_ga.describe(known, recipe))
    for cloud in (view.load() for view in dataset if view.recording == "2"):
        distances = np.linalg.norm(rows - embed(pcl_ga.describe(cloud, recipe)[None]), axis=1)
        assert gallery.recognize(cloud).candidates[0].object == known[distances.argmin()].object


@pytest.mark.parametrize("distance", ["learnt", "chi2"])
def test_any_recipe_may_rank_by_appearance(distance, tmp_path):
    cans = pcl_ga.simulate_dataset(objects=4, frames=3, plain=True)  # of one shape
    recipes = []
    for blocks in (WEAK, WEAK + '[[appearance]]\nmeasure = "color"\nweight = 10\n'):
        (tmp_path / "mine.toml").write_text(blocks)
        recipes.append(pcl_ga.load_recipe(tmp_path / "mine.toml").with_distance(distance))
    without, having = (pcl_ga.evaluate(cans, one, test="each").object_error for one in recipes)
    assert having < 10 and without > 50
    np.testing.assert_array_equal(*(pcl_ga.describe(cans[0].load(), one) for one in recipes))

    for recipe in recipes:
        pcl_ga.save_recipe(recipe, tmp_path / "saved.toml")
        Gallery.build(cans, recipe).save(tmp_path / "g.h5")
        assert pcl_ga.load_recipe(tmp_path / "saved.toml") == recipe
        assert Gallery.load(tmp_path / "g.h5").recipe == recipe


def test_an_appearance_block_is_checked(tmp_path):
    (path := tmp_path / "mine.toml").write_text(WEAK + '[[appearance]]\nmeasure = "weight"\n')
    with pytest.raises(InputError, match=r"appearance 1 measure: .*'size' or 'color'"):
        pcl_ga.load_recipe(path)


def test_default_tells_plain_colours_apart():
    cans = pcl_ga.simulate_dataset(plain=True, frames=4)
    assert pcl_ga.evaluate(cans, test="each").object_error < 5
