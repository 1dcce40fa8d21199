"""Descriptors: recipes, the histogram engine and PCL's baselines."""

from pcl_ga.descriptors.engine import LocalFeatures, local_features
from pcl_ga.descriptors.recipe import Recipe
from pcl_ga.descriptors.recipe_files import RecipeLike, load_recipe, preset_names, save_recipe

__all__ = [
    "LocalFeatures",
    "Recipe",
    "RecipeLike",
    "load_recipe",
    "local_features",
    "preset_names",
    "save_recipe",
]
