"""Where an object lies, and how large it is."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike

from pcl_ga.api.detecting import SceneObject, detections, scene_or_none, thread_count
from pcl_ga.api.scenes import OutPath, segment
from pcl_ga.core.closure import is_closed
from pcl_ga.core.cloud import Cloud, Floats
from pcl_ga.core.keywords import accepts, only
from pcl_ga.core.mesh import Mesh
from pcl_ga.core.transforms import Poses
from pcl_ga.errors import InputError
from pcl_ga.io import CloudLike, ReadOptions, as_cloud
from pcl_ga.io.meshes import is_whole_model, read_mesh
from pcl_ga.io.outputs import require_output
from pcl_ga.pose import locating
from pcl_ga.pose.location import Location, as_pose
from pcl_ga.pose.model import ObjectModel
from pcl_ga.runtime.options import Options, RunOptions
from pcl_ga.scene.workspace import Workspace
from pcl_ga.shapes.fitting import fit_superquadric
from pcl_ga.shapes.superquadric import Superquadric

if TYPE_CHECKING:
    from pcl_ga.api.recognizing import GalleryLike

ModelLike = CloudLike | Mesh | ObjectModel


class LocatedObject(NamedTuple):
    """An object that was `seen` in a scene, and its `location` there."""

    seen: SceneObject
    model: Cloud
    """Its surface, in its own frame; its nearest stored view if its views make no model"""
    location: Location
    """From the object's frame to the scene's"""

    @property
    def object(self) -> str:
        return str(self.seen.answer.object)

    @property
    def found(self) -> bool:
        """False if it was named, but no pose of it fits."""
        return self.location.found

    @property
    def transform(self) -> Poses:
        return self.location.transform

    @property
    def confidence(self) -> float:
        """From 0 to 1, that both name and pose are right."""
        return min(self.location.score, self.seen.answer.confidence or 1)

    def to_dict(self) -> dict[str, Any]:
        return self.seen.to_dict() | self.location.to_dict()


class FittedObject(NamedTuple):
    label: int
    cloud: Cloud
    superquadric: Superquadric


class LocateOptions(TypedDict, total=False):
    """To search:

    - `initial_guess`: a 4 × 4 pose from model to scene. A copy near it comes first, and is found
      without a search. Where symmetry leaves a pose open, the one nearest to it is given.
    - `shape_only`: ignore colour.
    - `method`: what proposes poses. "pairs" is point-pair voting. For a model that is one view,
      "pooled", "voting", "angles", "relief", "shot" and "texture" match local descriptors.
    - `model_unit`, `scene_unit`: "m", "cm" or "mm" for one input; `unit` is for both.
    - `picture`: a .png to draw the result in.
    """

    initial_guess: ArrayLike | None
    shape_only: bool
    method: str
    model_unit: str | None
    scene_unit: str | None
    picture: OutPath


class _AllOptions(LocateOptions, Options, total=False):
    pass


@accepts(LocateOptions, ReadOptions, RunOptions)
def locate(model: ModelLike, scene: CloudLike, **options: Unpack[_AllOptions]) -> Location:
    """Whether a rigid object is in the scene, and the pose of its surest copy.

    `model` is a view, a cloud of all its sides, a mesh, or the result of `load_model`.
    """
    return _locate(model, scene, 1, options)[0]


@accepts(LocateOptions, ReadOptions, RunOptions)
def locate_all(
    model: ModelLike, scene: CloudLike, **options: Unpack[_AllOptions]
) -> list[Location]:
    """The pose of each copy of the object that is found; `model` is as for `locate`."""
    return [location for location in _locate(model, scene, None, options) if location.found]


@accepts(ReadOptions)
def load_model(model: ModelLike, **options: Unpack[ReadOptions]) -> ObjectModel:
    """Prepare a `model` once for many calls of `locate`: a view, a whole cloud or a mesh."""
    return _readings(model, options)[0]


def _locate(
    model: ModelLike, scene: CloudLike, limit: int | None, options: _AllOptions
) -> list[Location]:
    require_output(picture := options.get("picture"), ".png", inputs=[model, scene])
    guess = options.get("initial_guess")
    guess = None if guess is None else as_pose(guess, "`initial_guess=`")
    with _unit_from("model_unit", options) as reading:
        models = _readings(model, reading | {"viewpoint": None})
    with _unit_from("scene_unit", options) as reading:
        cloud = scene_or_none(scene, reading)
    if cloud is None:
        return [Location()]
    if options.get("shape_only"):
        models, cloud = [one.without_color for one in models], replace(cloud, colors=None)
    method, threads = options.get("method", "pairs"), thread_count(options)
    search = locating.locate(models, cloud, method=method, initial_guess=guess, threads=threads)
    locations = list(islice(search, limit))
    if picture is not None:
        from pcl_ga.report.poses import Drawn, plot_poses

        name = Path(models[0].name).stem
        plot_poses(cloud, [Drawn(name, None, models[0], at) for at in locations], picture)
    return locations


@contextmanager
def _unit_from(keyword: str, options: Mapping[str, Any]) -> Iterator[ReadOptions]:
    """How to read one of two inputs. Advice about its unit names its own keyword."""
    try:
        yield only(ReadOptions, options) | {"unit": options.get(keyword) or options.get("unit")}
    except InputError as problem:
        raise type(problem)(str(problem).replace("`unit=", f"`{keyword}=")) from None


def _readings(model: ModelLike, options: ReadOptions) -> list[ObjectModel]:
    if isinstance(model, ObjectModel):
        return [model]
    if isinstance(model, str | os.PathLike) and is_whole_model(model):
        model = read_mesh(model, unit=options.get("unit"))
    if isinstance(model, Mesh):
        return [ObjectModel.from_mesh(model)]
    cloud = as_cloud(model, **options)
    if is_closed(cloud):
        return [ObjectModel.from_mesh(Mesh.from_cloud(cloud))]
    return locating.readings_of(cloud)


@accepts(ReadOptions, RunOptions)
def locate_objects(
    gallery: GalleryLike,
    scene: CloudLike,
    *,
    shape_only: bool = False,
    method: str = "pairs",
    box: ArrayLike | None = None,
    depth_range: ArrayLike | None = None,
    picture: OutPath = None,
    **options: Unpack[Options],
) -> list[LocatedObject]:
    """The name and pose of each of a `gallery`'s objects in a `scene`, surest first.

    `shape_only` ignores colour. `box` (two opposite corners) and `depth_range` (near and far) limit
    the search, and `picture` is a .png to draw the result in. Whatever the `method`, a gallery's
    poses come from point pairs.
    """
    from pcl_ga.api.recognizing import as_gallery
    from pcl_ga.detection.naming import Naming

    require_output(picture, ".png", inputs=[gallery, scene])
    locating.require_method(method)
    known, cloud = as_gallery(gallery, options), scene_or_none(scene, only(ReadOptions, options))
    if shape_only and cloud is not None:
        cloud = replace(cloud, colors=None)
    located = []
    for one in detections(cloud, Naming(known), Workspace.of(box, depth_range), picture, options):
        if one.answer.object is not None:
            model = known.find_model(one.answer.object)
            surface = (
                model.transformed(np.eye(4)) if model else known.view(one.answer.candidates[0].view)
            )
            located.append(LocatedObject(SceneObject(*one[:3]), surface, one.location))
    return located


@accepts(ReadOptions, RunOptions)
def fit(cloud: CloudLike, *, picture: OutPath = None, **options: Unpack[Options]) -> Superquadric:
    """The superquadric that best explains a `cloud` of one object, drawn in a .png `picture`."""
    require_output(picture, ".png", inputs=[cloud])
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
    """A superquadric for each object in a `scene`, drawn in a .png `picture`.

    `shape`, `half_axes` and `tolerance` choose among them, as in `Superquadric.matches`.
    """
    require_output(picture, ".png", inputs=[scene])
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
