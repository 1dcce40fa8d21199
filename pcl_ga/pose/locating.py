"""Finds one rigid object in a scene: votes propose, ICP aligns, and the depth image verifies."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from pcl_ga.core.cloud import Cloud, as_floats
from pcl_ga.core.transforms import Poses, bulge, dot, rigid_transforms, transform_points
from pcl_ga.descriptors.sampling import object_view
from pcl_ga.errors import InputError, suggestion
from pcl_ga.pose import matching
from pcl_ga.pose.alignment import align
from pcl_ga.pose.depth_image import DepthImage
from pcl_ga.pose.foreground import foreground
from pcl_ga.pose.location import Location, location_of
from pcl_ga.pose.model import ObjectModel, facing_direction
from pcl_ga.pose.refinement import refine, settle
from pcl_ga.pose.settings import WIDE
from pcl_ga.pose.verification import Fit, compete
from pcl_ga.pose.voting import Region, vote

METHODS = ("pairs", *matching.METHODS)
FITS = 12  # that are verified in each search


def locate(
    models: Sequence[ObjectModel],
    scene: Cloud,
    *,
    method: str = "pairs",
    initial_guess: Poses | None = None,
    threads: int = 1,
) -> Iterator[Location]:
    """Each copy of the object, surest first, or else the best pose tried, which is not `found`.

    `models` are the readings of one object that may be right; see `readings_of`.
    """
    require_method(method)
    image = DepthImage.of(scene, models[0].diameter, threads)
    preferred = None if initial_guess is None else image.from_cloud @ initial_guess
    taken = np.zeros(len(image.surfels), bool)

    def settled(fits: list[Fit]) -> list[Fit]:
        best_first = sorted(fits, key=lambda fit: -fit.rank)
        rivals = compete(best_first, taken.copy())
        kept = [fit for i, fit in enumerate(rivals) if i < 2 or fit.log_odds > -3]
        return sorted((settle(fit, preferred, threads) for fit in kept), key=lambda f: -f.rank)

    def searches() -> Iterator[list[Fit]]:
        if preferred is not None:
            yield [fit for model in models for fit in _near(model, image, preferred)]
        pixels = foreground(image, models[0].diameter)
        while True:
            region = Region(image, pixels := pixels[~taken[pixels]])
            yield [fit for model in models for fit in _search(model, region, method, threads)]

    for number, fits in enumerate(map(settled, searches())):
        found = compete([fit for fit in fits if fit.log_odds >= 0], taken)
        yield from (location_of(fit, fit.log_odds) for fit in found)
        if not found and (number or initial_guess is None):
            if not taken.any():
                yield location_of(fits[0], fits[0].log_odds) if fits else Location()
            return


def require_method(method: str) -> None:
    if method not in METHODS:
        raise InputError(f"unknown method {method!r}{suggestion(method, METHODS)}")


def readings_of(view: Cloud) -> list[ObjectModel]:
    """A view that was moved and saved has often lost its viewpoint, which orients its normals.

    So if the side that it bulges to is another one, there is a model for each.
    """
    view = object_view(view)
    stated = ObjectModel.from_view(view)
    side = facing_direction(stated.normals, bulge(stated.points, stated.normals))
    eye = as_floats(stated.centre + 4 * stated.diameter * side)
    if np.mean(dot(stated.normals, eye - stated.points) > 0) > 0.9:
        return [stated]
    return [stated, ObjectModel.from_view(replace(view, viewpoint=eye))]


def _search(model: ObjectModel, region: Region, method: str, threads: int) -> list[Fit]:
    if method == "pairs":
        guesses = vote(model, region, threads=threads)
    else:
        guesses = matching.match_poses(model, region, method)
    return refine(model, region.image, guesses, FITS, threads)


def _near(model: ObjectModel, image: DepthImage, guess: Poses) -> list[Fit]:
    """From the guess, and from a little to each side of it."""
    shifts = 0.15 * model.diameter * np.vstack([np.zeros(3), np.eye(3), -np.eye(3)])
    places = transform_points(guess, model.centre[None]) + shifts
    guesses = rigid_transforms(model.centre, places, np.tile(guess[:3, :3], (len(places), 1, 1)))
    return refine(model, image, align(model, image, guesses, WIDE).poses, 2)
