"""Where an object lies, and how large it is."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple, Unpack

import numpy as np

from pcl_ga.api.detecting import SceneObject, recognize_scene
from pcl_ga.api.scenes import OutPath, segment
from pcl_ga.core.cloud import Cloud, Floats
from pcl_ga.core.keywords import accepts, only
from pcl_ga.errors import InputError
from pcl_ga.io import CloudLike, ReadOptions, as_cloud
from pcl_ga.io.atomic import require_ending
from pcl_ga.pose import locating
from pcl_ga.pose.locating import Location
from pcl_ga.runtime.options import Options, RunOptions
from pcl_ga.shapes.fitting import fit_superquadric
from pcl_ga.shapes.superquadric import Superquadric

if TYPE_CHECKING:
    from pcl_ga.api.recognizing import GalleryLike


class LocatedObject(NamedTuple):
    seen: SceneObject
    model: Cloud
    """The gallery's nearest view of it"""
    location: Location
    """From that view to the scene"""


class FittedObject(NamedTuple):
    label: int
    cloud: Cloud
    superquadric: Superquadric


@accepts(ReadOptions, RunOptions)
def locate(
    model: CloudLike,
    scene: CloudLike,
    *,
    shape_only: bool = False,
    method: str = "pooled",
    picture: OutPath = None,
    **options: Unpack[Options],
) -> Location:
    """Whether one view of a rigid object is in the scene, and its pose there."""
    require_ending(picture, ".png")
    view, cloud = (
        as_cloud(model, **only(ReadOptions, options)),
        as_cloud(scene, **only(ReadOptions, options)),
    )
    location = locating.locate(view, cloud, shape_only=shape_only, method=method)
    caption = "model" if location.found else "best fit, but not found"
    _draw(cloud, {caption: view.transformed(location.transform).points}, picture)
    return location


@accepts(ReadOptions, RunOptions)
def locate_objects(
    gallery: GalleryLike,
    scene: CloudLike,
    *,
    shape_only: bool = False,
    method: str = "pooled",
    picture: OutPath = None,
    **options: Unpack[Options],
) -> list[LocatedObject]:
    """The pose of each object that the gallery recognises in the scene."""
    from pcl_ga.api.recognizing import as_gallery

    require_ending(picture, ".png")
    known, cloud = as_gallery(gallery), as_cloud(scene, **only(ReadOptions, options))
    located, overlays = [], {}
    for seen in recognize_scene(known, cloud):
        if seen.answer.object is not None:
            model = known.view(seen.answer.candidates[0].view)
            location = locate(model, seen.cloud, shape_only=shape_only, method=method)
            located.append(LocatedObject(seen, model, location))
            placed = model.transformed(location.transform)
            overlays[f"{seen.label}: {seen.answer.object}"] = placed.points
    _draw(cloud, overlays, picture)
    return located


@accepts(ReadOptions, RunOptions)
def fit(cloud: CloudLike, *, picture: OutPath = None, **options: Unpack[Options]) -> Superquadric:
    """The superquadric that best explains one view of an object."""
    require_ending(picture, ".png")
    view = as_cloud(cloud, **only(ReadOptions, options))
    fitted = fit_superquadric(view)
    if picture is not None:
        _draw(view, {fitted.shape: fitted.surface_points()}, picture)
    return fitted


@accepts(ReadOptions, RunOptions)
def fit_scene(
    scene: CloudLike,
    *,
    shape: str | None = None,
    half_axes: Sequence[float] | None = None,
    tolerance: float = 0.2,
    picture: OutPath = None,
    **options: Unpack[Options],
) -> list[FittedObject]:
    """A superquadric for each object in a scene, or for those of that shape and size."""
    require_ending(picture, ".png")
    Superquadric(np.ones(3), np.ones(2), np.eye(4)).matches(shape, half_axes, tolerance)  # checks
    segments = segment(scene, **options)
    fitted = []
    for label, piece in segments.objects().items():
        with suppress(InputError):  # too few points to fit
            fitted.append(FittedObject(label, piece, fit_superquadric(piece)))
    wanted = [one for one in fitted if one.superquadric.matches(shape, half_axes, tolerance)]
    if picture is not None:
        surfaces = {f"{label}: {solid.shape}": solid.surface_points() for label, _, solid in wanted}
        _draw(segments.cloud, surfaces, picture)
    return wanted


def _draw(scene: Cloud, overlays: Mapping[str, Floats], picture: OutPath) -> None:
    if picture is not None:
        from pcl_ga.report import plot_overlay

        plot_overlay(scene, overlays, picture)
