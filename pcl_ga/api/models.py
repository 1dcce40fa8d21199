"""What a gallery has made of an object's views."""

from typing import Any

import numpy as np

from pcl_ga.api.recognizing import GalleryLike, as_gallery
from pcl_ga.io.outputs import require_output
from pcl_ga.io.source import PathLike


def model_info(
    gallery: GalleryLike, name: str, *, picture: PathLike | None = None
) -> dict[str, Any]:
    """Which of the `gallery`'s views make the model with this `name`, and which sides it lacks.

    `picture` is a .png to draw them in.
    """
    require_output(picture, ".png")
    known = as_gallery(gallery)
    model, is_used = known.reconstruction(name), np.isfinite(known.model(name).view_poses[:, 0, 0])
    numbers = [number for number, view in enumerate(known.views) if view.object == name]
    used = dict(zip(numbers, is_used.tolist(), strict=True))
    if picture is not None:
        from pcl_ga.report.models import plot_model

        plot_model(model, used, known.view, picture)
    return {
        "object": name,
        "used_views": [number for number in numbers if used[number]],
        "unused_views": [number for number in numbers if not used[number]],
        "seen_share": model.seen_share,
        "missing_sides": model.missing_sides,
        "bounds": model.mesh.bounds.tolist(),
        "faces": len(model.mesh.faces),
    }
