"""The size and shape of what a cloud shows."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple, Unpack

import numpy as np

from pcl_ga.api.options import PoseOptions, SceneOptions, placed, trajectory_of
from pcl_ga.api.scenes import segment
from pcl_ga.core.cloud import Cloud
from pcl_ga.core.keywords import accepts_options, only
from pcl_ga.errors import InputError
from pcl_ga.io import CloudLike, ReadOptions, as_cloud
from pcl_ga.io.outputs import require_output
from pcl_ga.io.source import PathLike
from pcl_ga.shapes.fitting import fit_superquadric
from pcl_ga.shapes.superquadric import Superquadric


class FittedObject(NamedTuple):
    label: int
    cloud: Cloud
    superquadric: Superquadric


@accepts_options
def fit(
    cloud: CloudLike, *, picture: PathLike | None = None, **options: Unpack[PoseOptions]
) -> Superquadric:
    """The superquadric that best explains a `cloud` of one object, drawn in a .png `picture`."""
    require_output(picture, ".png", inputs=[cloud])
    view = placed(as_cloud(cloud, **only(ReadOptions, options)), trajectory_of(options))
    fitted = fit_superquadric(view)
    if picture is not None:
        from pcl_ga.report.clouds import plot_overlay

        plot_overlay(view, {fitted.shape: fitted.surface_points()}, picture)
    return fitted


@accepts_options
def fit_scene(
    scene: CloudLike,
    *,
    shape: str | None = None,
    half_axes: Sequence[float] | None = None,
    tolerance: float = 0.2,
    picture: PathLike | None = None,
    **options: Unpack[SceneOptions],
) -> list[FittedObject]:
    """A superquadric for each object in a `scene`, drawn in a .png `picture`.

    `shape`, `half_axes` and `tolerance` choose among them, as in `Superquadric.matches`.
    """
    require_output(picture, ".png", inputs=[scene])
    Superquadric(np.ones(3), np.ones(2), np.eye(4)).matches(shape, half_axes, tolerance)  # checks
    segments = segment(scene, **options)
    fitted = []
    for label, part in segments.objects().items():
        with suppress(InputError):  # too few points to fit
            fitted.append(FittedObject(label, part, fit_superquadric(part)))
    wanted = [one for one in fitted if one.superquadric.matches(shape, half_axes, tolerance)]
    if picture is not None:
        from pcl_ga.report.clouds import plot_overlay

        surfaces = {f"{label}: {solid.shape}": solid.surface_points() for label, _, solid in wanted}
        plot_overlay(segments.cloud, surfaces, picture)
    return wanted
