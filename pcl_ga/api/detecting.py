"""The names and poses of the objects in a scene."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

from pcl_ga.api.options import ModelOptions, SearchOptions, settings_of, trajectory_of
from pcl_ga.core.closure import is_closed
from pcl_ga.core.cloud import Cloud
from pcl_ga.core.keywords import accepts_options, only
from pcl_ga.core.mesh import Mesh
from pcl_ga.core.transforms import as_pose, inverse
from pcl_ga.descriptors.sampling import object_view
from pcl_ga.detection.detector import detect
from pcl_ga.detection.explanation import Explanation, places_of
from pcl_ga.detection.naming import detection_of, detections
from pcl_ga.detection.results import Detection, frame_id_of
from pcl_ga.detection.targets import Targets
from pcl_ga.errors import EmptyCloud, InputError
from pcl_ga.io import CloudLike, ReadOptions, as_cloud
from pcl_ga.io.meshes import is_whole_model, read_mesh
from pcl_ga.io.outputs import require_output
from pcl_ga.io.source import PathLike
from pcl_ga.pose.frame import Frame
from pcl_ga.pose.model import ObjectModel
from pcl_ga.runtime.options import RunOptions, open_workers
from pcl_ga.store import is_gallery_file

if TYPE_CHECKING:
    from pcl_ga.recognition.gallery import Gallery

type GalleryLike = Gallery | PathLike
type ModelLike = CloudLike | Mesh | ObjectModel


@accepts_options
def locate(model: ModelLike, scene: CloudLike, **options: Unpack[ModelOptions]) -> Detection:
    """The surest copy of a rigid object in the `scene`, or else the best pose tried.

    `model` is a view, a cloud of all its sides, a mesh, or the result of `load_model`.
    """
    nothing = Detection(frame_id=frame_id_of(options.get("camera_pose")))
    return [*_searched(model, scene, options, first_only=True).detections, nothing][0]


@accepts_options
def locate_all(
    model: ModelLike, scene: CloudLike, **options: Unpack[ModelOptions]
) -> list[Detection]:
    """Each copy that is found in the `scene`; `model` is as for `locate`."""
    return [one for one in _searched(model, scene, options).detections if one.found]


@accepts_options
def locate_objects(
    gallery: GalleryLike, scene: CloudLike, **options: Unpack[SearchOptions]
) -> list[Detection]:
    """Each of a `gallery`'s objects in a `scene`, surest first."""
    return [one for one in recognize_scene(gallery, scene, **options) if one.object]


@accepts_options
def recognize_scene(
    gallery: GalleryLike,
    scene: CloudLike,
    *,
    threshold: float | None = None,
    candidates: int = 3,
    **options: Unpack[SearchOptions],
) -> list[Detection]:
    """The objects of a `gallery` in a `scene`, surest first, and then its unknown segments.

    An answer lists so many `candidates`. With a `threshold`, only what lies within that distance
    is named.
    """
    naming = {"threshold": threshold, "candidates": candidates, "is_gallery": True}
    return _searched(gallery, scene, {**options, **naming}).detections


@accepts_options
def explain(
    known: GalleryLike | ModelLike, scene: CloudLike, **options: Unpack[ModelOptions]
) -> Explanation:
    """Search a `scene` for a gallery or a model that is `known`, and say for each place what was
    refused and why. The `picture` shows each candidate beside the frame."""
    from pcl_ga.recognition.gallery import Gallery

    is_file = isinstance(known, str | os.PathLike) and is_gallery_file(known)
    extra = {"is_gallery": is_file or isinstance(known, Gallery)}
    return _searched(known, scene, {**options, **extra}, explained=True)


@accepts_options
def load_model(model: ModelLike, **options: Unpack[ReadOptions]) -> ObjectModel:
    """Prepare a `model` once for many calls of `locate`: a view, a whole cloud or a mesh."""
    if isinstance(model, ObjectModel):
        return model
    if isinstance(model, str | os.PathLike) and is_whole_model(model):
        model = read_mesh(model, unit=options.get("unit"))
    if isinstance(model, Mesh):
        return ObjectModel.from_mesh(model)
    cloud = as_cloud(model, **options)
    if is_closed(cloud):
        return ObjectModel.from_mesh(Mesh.from_cloud(cloud))
    return ObjectModel.from_any_side(object_view(cloud))


def scene_or_none(scene: CloudLike, options: ReadOptions) -> Cloud | None:
    """None for a frame without a valid depth, in which nothing is seen."""
    try:
        return as_cloud(scene, **options)
    except EmptyCloud:
        return None


def _searched(
    known: Any,
    scene: CloudLike,
    options: Mapping[str, Any],
    *,
    first_only: bool = False,
    explained: bool = False,
) -> Explanation:
    require_output(picture := options.get("picture"), ".png", inputs=[known, scene])
    settings, trajectory = settings_of(options), trajectory_of(options)
    targets = _targets(known, options)
    guess = options.get("initial_guess")
    guess = None if guess is None else as_pose(guess, "`initial_guess=`")
    with _unit_from("scene_unit", options) as reading:
        cloud = scene_or_none(scene, reading)
    if cloud is None:
        return Explanation([], [])
    # The search stays in the scene's own frame, so that a camera pose changes nothing but numbers.
    to_robot = trajectory.at(cloud.name) if trajectory else None
    if to_robot is not None:
        settings = replace(settings, workspace=settings.workspace.transformed(inverse(to_robot)))
        guess = None if guess is None else inverse(to_robot) @ guess
    frame = Frame.of(replace(cloud, colors=None) if options.get("shape_only") else cloud)
    guess = None if guess is None else frame.from_cloud @ guess
    with open_workers(only(RunOptions, options)) as workers:
        search = detect(frame, targets, settings, workers, guess, first_only=first_only)
        found = detections(search, workers, guess)
    if guess is not None and (model := targets.lone):
        wanted = model.centres(frame.camera.pose @ guess)
        found.sort(key=lambda one: not (one.found and model.holds(one.transform, wanted)))
    if first_only:
        tried = max(search.hypotheses, key=lambda one: one.log_odds, default=None)
        found = found[:1] or ([detection_of(tried, search, guess)] if tried else [])
    result = Explanation(found, places_of(search) if explained else [])
    if picture is not None:
        from pcl_ga.report.poses import plot_poses

        plot_poses(frame, found, picture, result.places)
    if to_robot is None:
        return result
    return replace(result, detections=[one.transformed(to_robot) for one in found])


def lone_model(model: ModelLike, options: Mapping[str, Any]) -> ObjectModel:
    with _unit_from("model_unit", options) as reading:
        return load_model(model, **reading | {"viewpoint": None})


def _targets(known: Any, options: Mapping[str, Any]) -> Targets:
    method = options.get("method", "pairs")
    if not options.get("is_gallery"):
        return Targets.of(lone_model(known, options), method)
    from pcl_ga.api.recognizing import as_gallery

    if options.get("initial_guess") is not None or options.get("model_unit"):
        raise InputError("`initial_guess=` and `model_unit=` are for a lone model, not a gallery")
    gallery = as_gallery(known, options)
    return Targets.of(gallery, method, options.get("threshold"), options.get("candidates", 3))


@contextmanager
def _unit_from(keyword: str, options: Mapping[str, Any]) -> Iterator[ReadOptions]:
    """How to read one of two inputs. Advice about its unit names its own keyword."""
    try:
        yield only(ReadOptions, options) | {"unit": options.get(keyword) or options.get("unit")}
    except InputError as problem:
        advice = "`unit=" if options.get("is_gallery") else f"`{keyword}="
        raise type(problem)(str(problem).replace("`unit=", advice)) from None
