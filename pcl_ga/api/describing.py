"""Signatures and per-keypoint rows."""

import os
from pathlib import Path
from typing import Unpack, cast

import numpy as np

from pcl_ga import descriptors
from pcl_ga.core.cloud import Cloud, Colors, Floats
from pcl_ga.core.keywords import accepts_options, only
from pcl_ga.datasets.sources import Clouds, as_views, is_one_cloud
from pcl_ga.descriptors import LocalFeatures, Recipe, RecipeLike, load_recipe
from pcl_ga.descriptors.custom import Custom, DescriptorLike, is_custom
from pcl_ga.descriptors.engine import SignatureExtractor
from pcl_ga.descriptors.recipe_files import recipe_for
from pcl_ga.descriptors.sampling import Sampler, object_view
from pcl_ga.errors import require_between
from pcl_ga.io import CloudLike, ReadOptions, as_cloud
from pcl_ga.io.atomic import write_array
from pcl_ga.io.outputs import require_output
from pcl_ga.runtime.options import Options
from pcl_ga.runtime.signatures import signature_source


@accepts_options
def describe(
    clouds: Clouds,
    descriptor: DescriptorLike = "default",
    *,
    out: str | os.PathLike[str] | None = None,
    **options: Unpack[Options],
) -> Floats:
    """The `descriptor`'s signature of one cloud; or a row for each of `clouds`: a list, a folder
    or a data set.

    `out` names a .npy file to write as well.

    >>> import pcl_ga
    >>> describe(pcl_ga.simulate_dataset(objects=2, frames=1), "v4a", cache=False).shape
    (6, 380)
    """
    views = as_views(clouds, **only(ReadOptions, options))
    require_output(out, ".npy", inputs=views)
    is_folder = isinstance(clouds, str | os.PathLike) and Path(clouds).is_dir()
    if is_custom(descriptor) or isinstance(descriptor, Custom):
        with signature_source(views, options) as source:
            signatures = source.signatures(source.recipe_for(descriptor)).values.copy()
        signatures = signatures[0] if is_one_cloud(clouds) and not is_folder else signatures
    elif is_one_cloud(clouds) and not is_folder:  # quicker to describe than to look up
        cloud = object_view(views[0].load())
        signatures = SignatureExtractor(_recipe_for(cloud, cast(RecipeLike, descriptor)))(cloud)
    elif not views:
        signatures = np.empty((0, load_recipe(cast(RecipeLike, descriptor)).length), np.float32)
    else:
        with signature_source(views, options) as source:
            signatures = source.signatures(source.recipe_for(descriptor)).values.copy()
    if out is not None:
        write_array(out, signatures)
    return signatures


@accepts_options
def local_features(
    cloud: CloudLike, descriptor: RecipeLike = "default", **reading: Unpack[ReadOptions]
) -> LocalFeatures:
    """A local `descriptor`'s keypoints in a `cloud`, their normals, and its row at each.

    >>> import pcl_ga
    >>> keypoints, normals, rows = local_features(pcl_ga.simulate_dataset(1, 1)[0].load(), "shot")
    >>> rows.shape == (len(keypoints), 352)
    True
    """
    cloud = as_cloud(cloud, **reading)
    return descriptors.local_features(cloud, _recipe_for(cloud, descriptor))


def plot_keypoints(
    cloud: CloudLike, path: str | os.PathLike[str], descriptor: RecipeLike = "default"
) -> None:
    """Draw a `cloud` as its sensor saw it, with a `descriptor`'s keypoints, in a PNG at `path`."""
    from pcl_ga.report import clouds

    require_output(path, ".png", inputs=[cloud])
    view = object_view(as_cloud(cloud))
    sample = Sampler(view).sample(_recipe_for(view, descriptor).blocks[0].sampling)
    clouds.plot_keypoints(view, sample.keypoints.points, path)


def plot_signature(
    cloud: CloudLike, path: str | os.PathLike[str], descriptor: RecipeLike = "default"
) -> None:
    """Draw a `cloud`'s histograms under a `descriptor`, block by block, in a PNG at `path`."""
    from pcl_ga.report import signature

    require_output(path, ".png", inputs=[cloud])
    view = object_view(as_cloud(cloud))
    recipe = _recipe_for(view, descriptor)
    signature.plot_signature(recipe, SignatureExtractor(recipe)(view), path)


def _recipe_for(cloud: Cloud, descriptor: RecipeLike) -> Recipe:
    return recipe_for(descriptor, lambda: cloud.colors is not None)


@accepts_options
def draw_view(cloud: CloudLike, size: int = 224, **reading: Unpack[ReadOptions]) -> Colors:
    """A `cloud` as its sensor saw it, on white: `size` × `size` × 3 bytes, for an image network.

    >>> import pcl_ga
    >>> draw_view(pcl_ga.simulate_dataset(1, 1)[0].load(), 64).shape
    (64, 64, 3)
    """
    from PIL import Image, ImageOps

    from pcl_ga.report.rendering import Rendering

    require_between("the picture's size", size, 16, 4096)
    view = as_cloud(cloud, **reading)
    if view.mask is None or view.picture is None:
        image = Rendering(view, size).image()
    else:  # the picture shows what depth misses, too
        masked = Image.fromarray(np.where(view.mask[..., None], view.picture, np.uint8(255)))
        image = np.asarray(
            ImageOps.contain(masked.crop(Image.fromarray(view.mask).getbbox()), (size, size))
        )
    margins = [((size - side) // 2, (size - side + 1) // 2) for side in image.shape[:2]]
    return np.pad(image, [*margins, (0, 0)], constant_values=255)
