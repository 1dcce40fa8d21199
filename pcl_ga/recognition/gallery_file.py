"""A gallery as one HDF5 file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pcl_ga.core.geometry import PCL_VERSION
from pcl_ga.descriptors import Recipe, load_recipe
from pcl_ga.descriptors.custom import Custom, custom_recipe
from pcl_ga.descriptors.engine import ALGORITHM_VERSION
from pcl_ga.descriptors.recipe import COLOR, SIZE, Appearance
from pcl_ga.descriptors.recipe_files import parse_recipe, recipe_text
from pcl_ga.errors import InputError
from pcl_ga.recognition.background import BACKGROUND_VERSION
from pcl_ga.recognition.classifier import Classifier
from pcl_ga.recognition.collection import Collection
from pcl_ga.recognition.looks import Looks
from pcl_ga.recognition.recognizer import SHAPE, Recognizer, recipe_under
from pcl_ga.runtime.signatures import PREPARATION_VERSION, probe_views
from pcl_ga.store.cache import key_of
from pcl_ga.store.files import Arrays, StoredFile, write_file


def write_gallery(
    path: Path,
    recognizer: Recognizer,
    collection: Collection,
    threshold: float | None,
    levels: Mapping[str, float],
    models: tuple[Mapping[str, Any], Arrays],
) -> None:
    recipe = recognizer.recipe
    settings = {
        **_descriptor_settings(recipe, collection),
        "appearance": [block.model_dump() for block in recipe.appearance],
        "made by": made_by(recipe, has_shape=SHAPE in recognizer.classifiers),
        "categories": recognizer.categories,
        "threshold": None if threshold is None else str(threshold),  # JSON has no infinity
        "levels": levels,
        "classifiers": {key: one.object_count for key, one in recognizer.classifiers.items()},
        "views": recognizer.view_count,
        "has centred views": recognizer.has_centred_views,
        **models[0],
    }
    arrays = {**collection.to_arrays(), **models[1]}
    arrays |= recognizer.looks.to_arrays() if recognizer.looks else {}
    for key, classifier in recognizer.classifiers.items():
        arrays |= classifier.to_arrays(key)
    write_file(path, "gallery", settings, arrays)


def read_recipe(file: StoredFile, function: Any = None) -> Recipe:
    """A file holds no code, so a user's `function` has to be given again."""
    recipe = _stored_recipe(file, function)
    blocks = [Appearance(**block) for block in file.settings.get("appearance", ())]
    is_computed = not isinstance(recipe, Custom) or recipe.function
    if "appearance" not in file.settings and recipe.metric.distance == "learnt" and is_computed:
        blocks = [SIZE, COLOR] if recipe.needs_color else [SIZE]  # as 0.2.0 ranked, unasked
    return recipe.model_copy(update={"appearance": tuple(blocks)})


def _stored_recipe(file: StoredFile, function: Any) -> Recipe:
    if not (own := file.settings.get("own descriptor")):
        return parse_recipe(file.settings["recipe"], file.path)
    if not own["is function"]:
        fields = {key: own[key] for key in ("name", "width", "fingerprint", "metric")}
        return Custom(features={}, **fields)
    if not callable(function):
        raise InputError(
            f"{file.path} was built with the function {own['name']}, and holds no code; "
            "open it in Python, with Gallery.load(path, that_function)"
        )
    recipe = custom_recipe(function, (), probe_views(own["has colour"]))
    return recipe.with_distance(own["metric"]["distance"])


def read_recognizer(file: StoredFile, recipe: Recipe) -> Recognizer | None:
    """None if other code made it, whose signatures don't compare with ours."""
    settings = file.settings
    counts = settings.get("classifiers", {})
    is_given = isinstance(recipe, Custom) and not recipe.function  # and can't be made again
    if settings["made by"] != made_by(recipe, has_shape=SHAPE in counts) and not is_given:
        return None
    classifiers = {
        key: Classifier.read(file, key, recipe_under(key, recipe), count)
        for key, count in counts.items()
    }
    facts = settings["views"], settings["has centred views"], Looks.read(file)
    return Recognizer(recipe, settings["categories"], classifiers, *facts)


def read_threshold(file: StoredFile, recipe: Recipe) -> float | None:
    """The user's own. Format 1 has one in any case, for distances that are now on another scale
    if the metric is learnt."""
    stored = file.settings["threshold"]
    is_outdated = file.version == 1 and recipe.metric.distance == "learnt"
    return None if stored is None or is_outdated else float(stored)


def made_by(recipe: Recipe, *, has_shape: bool) -> list[Any]:
    shape = load_recipe("shape").model_copy(update={"appearance": ()}) if has_shape else None
    return [
        ALGORITHM_VERSION,
        PREPARATION_VERSION,
        BACKGROUND_VERSION,
        PCL_VERSION if recipe.baseline else None,
        recipe.fingerprint if isinstance(recipe, Custom) else None,
        key_of(recipe_text(shape)).hex() if shape else None,
    ]


def _descriptor_settings(recipe: Recipe, collection: Collection) -> dict[str, Any]:
    if not isinstance(recipe, Custom):
        return {"recipe": recipe_text(recipe)}
    own = recipe.model_dump(include={"name", "width", "fingerprint", "metric"})
    has_color = any(view.has_color for view in collection.views)
    return {"own descriptor": own | {"is function": bool(recipe.function), "has colour": has_color}}
