"""Recipes as TOML: the presets, and the user's own files."""

import os
import tomllib
from collections import Counter
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import BaseModel, ValidationError

from pcl_ga.descriptors.joints import Joint
from pcl_ga.descriptors.recipe import (
    FORMAT_VERSION,
    Appearance,
    BaselineBlock,
    Histogram,
    MetricSettings,
    Recipe,
    Sampling,
)
from pcl_ga.errors import InputError, suggestion
from pcl_ga.io.atomic import written_whole

RecipeLike = Recipe | str | os.PathLike[str]

_PRESETS = Path(__file__).with_name("presets")
_MAX_FILE_BYTES = 1 << 20
_TABLES: dict[str, type[BaseModel]] = {
    "sampling": Sampling,
    "histogram": Histogram,
    "joint": Joint,
    "baseline": BaselineBlock,
    "appearance": Appearance,
    "metric": MetricSettings,
}


@cache
def preset_names() -> tuple[str, ...]:
    """Every name that `-d` takes: our presets, the thesis's, and PCL's descriptors."""
    return tuple(sorted(path.stem for path in _PRESETS.glob("*.toml")))


def load_recipe(source: RecipeLike) -> Recipe:
    """The recipe of a `source`: a preset's or a baseline's name, or a file.

    >>> load_recipe("v4a")
    <Recipe 'v4a': 380 values, chi2 distance>
    """
    if isinstance(source, Recipe):
        return source
    path = Path(source)
    if isinstance(source, str) and source.lower() in preset_names():
        path = _PRESETS / f"{source.lower()}.toml"
    elif not path.suffix and not path.is_file():
        hint = suggestion(str(source), preset_names())
        raise InputError(f"{str(source)!r} is no descriptor and no recipe file{hint}")
    try:
        if path.stat().st_size > _MAX_FILE_BYTES:
            raise InputError(f"{path} is too large to be a recipe")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"can't read the recipe {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save the recipe as UTF-8") from None
    return parse_recipe(text, path)


def recipe_for(source: RecipeLike, has_color: Callable[[], bool]) -> Recipe:
    """The recipe named, except that `default` means `shape` for clouds without colour."""
    return load_recipe("shape" if source == "default" and not has_color() else source)


@lru_cache(maxsize=64)
def parse_recipe(text: str, origin: Path) -> Recipe:
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{origin} is not valid TOML: {error}") from None
    if (version := document.pop("format", FORMAT_VERSION)) not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{origin} has recipe format {version!r}, and this release reads up to "
            f"{FORMAT_VERSION}; upgrade pcl_ga"
        )
    try:
        shared = document.pop("sampling", {})
        _check_shared_sampling(shared, origin)
        for kind in ("histogram", "joint", "baseline", "appearance"):
            if isinstance(document.get(kind), dict):  # [histogram] for [[histogram]]
                document[kind] = [document[kind]]
        for kind in ("histogram", "baseline"):
            for block in document.get(kind, ()):
                block["sampling"] = shared | block.get("sampling", {})
        return Recipe.model_validate({"name": origin.stem} | document)
    except ValidationError as error:
        raise InputError(f"{origin}: {_explain(error)}") from None
    except TypeError, AttributeError:
        raise InputError(f"{origin}: histogram, baseline and sampling must be tables") from None


def recipe_text(recipe: Recipe) -> str:
    """TOML that parses to the same recipe, with the commonest sampling written once."""
    has_pixels = any(block.over == "pixels" for block in recipe.joint)
    is_third = recipe.appearance or recipe.metric.caution or has_pixels
    head = {"format": 3 if is_third else 2 if recipe.joint else 1, "name": recipe.name}
    tables = {"metric": recipe.metric.model_dump(exclude=None if is_third else {"caution"})}
    samplings = Counter(block.sampling for block in recipe.histogram + recipe.baseline)
    if samplings:
        tables["sampling"] = samplings.most_common(1)[0][0].model_dump()
    sections = [tomli_w.dumps(head | tables)]
    for block in (*recipe.blocks, *recipe.appearance):
        lines = [f"[[{next(name for name, kind in _TABLES.items() if isinstance(block, kind))}]]"]
        for key, value in block.model_dump(exclude_defaults=True, exclude={"sampling"}).items():
            lines.append(f"{key} = {_inline(value)}")
        for key, value in block.model_dump().get("sampling", {}).items():
            if value != tables["sampling"][key]:
                lines.append(f"sampling.{key} = {_inline(value)}")
        sections.append("\n".join(lines) + "\n")
    return "\n".join(sections)


def save_recipe(recipe: Recipe, path: str | os.PathLike[str]) -> None:
    """Write a `recipe` to `path`, as TOML."""
    with written_whole(Path(path)) as temporary:
        temporary.write_text(recipe_text(recipe), encoding="utf-8")


def _inline(value: Any) -> str:
    """tomli_w would give each ring a line of its own."""
    if isinstance(value, tuple):
        return f"[{', '.join(map(_inline, value))}]"
    return tomli_w.dumps({"value": value}).removeprefix("value = ").rstrip()


def _check_shared_sampling(shared: Any, origin: Path) -> None:
    try:
        Sampling.model_validate(shared)
    except ValidationError as error:
        raise InputError(f"{origin}: {_explain(error, within='sampling')}") from None


def _explain(error: ValidationError, within: str = "") -> str:
    # A mistyped key also leaves the right one missing, and the typing is the cause.
    problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    path = [*filter(None, [within]), *problem["loc"]]
    words = [str(part + 1) if isinstance(part, int) else part for part in path]
    if problem["type"] == "extra_forbidden":
        tables = [_TABLES[word] for word in words[:-1] if word in _TABLES]
        keys = tables[-1].model_fields if tables else ["format", "name", *_TABLES]
        place = f" in {' '.join(words[:-1])}" if tables else ""
        return f"unknown key {words[-1]!r}{place}{suggestion(words[-1], keys)}"
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "less_than_equal" and problem["ctx"]["le"] <= 2 and "metric" not in words:
        message += " (lengths are in metres)"
    return f"{' '.join(words)}: {message}" if words else message
