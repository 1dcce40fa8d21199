"""How an object looks in the picture: its outline, and where its colours lie.

These few means stand beside the descriptor's histograms over pixels for a measured gain: on HOTS,
at ten false names, they name 8% more of the detector's cuts.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from pcl_ga.core.cloud import Cloud, Floats, Indices
from pcl_ga.core.transforms import norms
from pcl_ga.recognition.metric import VIEWS_FOR_HALF_SHARE, within_scatter
from pcl_ga.store.files import Arrays, StoredFile

SLICES, RINGS, PERCENTILES = 8, 3, (5, 25, 50, 75, 95)
MAX_PIXELS = 4000  # of a mask; a larger one is sampled
RELATIVE = 0.5  # how far colours count against the surroundings, which tell the light in part
# How much one object's values differ between frames, until a gallery's own views tell.
SPREADS = np.repeat([0.05, 0.14, 0.2], [SLICES // 2 + 1, 4 + 3 * (SLICES // 2 + RINGS + 5), 3])
SHARE = 0.35  # of the look in a distance; the rest is the descriptor's
USUAL_RIVAL = 0.75  # the logarithm of a distance within which something else is to be expected


def look_of(view: Cloud) -> Floats | None:
    """None without a picture and a mask. It is the same whichever way round the object lies."""
    if view.mask is None or view.picture is None or view.camera is None or view.colors is None:
        return None
    import cv2

    from pcl_ga.core.masks import grown
    from pcl_ga.scene.cutouts import tones_of

    step = 1 + int(np.sqrt(np.count_nonzero(view.mask) / MAX_PIXELS) / 1.5)
    mask, picture = view.mask[::step, ::step].copy(), view.picture[::step, ::step].copy()
    places, tones = np.argwhere(mask), tones_of(picture)
    around = tones[grown(mask, -(-9 // step)) > grown(mask, -(-3 // step))]
    own = tones[mask] - RELATIVE * np.median(around if len(around) else tones[mask], axis=0)

    def means(parts: Indices, count: int) -> Floats:
        sums = np.column_stack([np.bincount(parts, values, count) for values in own.T])
        return (sums + own.mean(axis=0)) / (np.bincount(parts, minlength=count)[:, None] + 1)

    def folded(slices: np.ndarray) -> np.ndarray:
        return (slices + slices[::-1])[: SLICES // 2] / 2

    variances, axes = np.linalg.eigh(np.cov(places.T, bias=True))
    low, high = np.percentile(along := places @ axes[:, 1], [0.5, 99.5])
    slices = ((along - low) / (high - low + 1e-6) * SLICES).astype(int).clip(0, SLICES - 1)
    widths = np.bincount(slices, minlength=SLICES) + 1
    inward = cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1][mask]
    hull = cv2.contourArea(cv2.convexHull(places)) + 1
    pixel = step * np.median(norms(view.points - view.viewpoint)) / view.camera.intrinsics.fx
    grain = np.abs(cv2.Laplacian(cv2.GaussianBlur(tones, (3, 3), 0), -1))[mask]
    parts = (
        folded(np.sqrt(widths / widths.mean())),
        np.log(min(len(places) / hull, 2)),
        np.log(pixel * np.sqrt([*(variances + 0.1), len(places), inward.max() ** 2])),
        folded(means(slices, SLICES)),
        means((inward / inward.max() * (RINGS - 0.01)).astype(int), RINGS),
        np.percentile(own, PERCENTILES, axis=0),
        np.log(grain[inward >= min(2, inward.max())].mean(axis=0) + 0.005),
    )
    return np.concatenate(parts, axis=None, dtype=np.float32)


@dataclass(frozen=True)
class Looks:
    """Those of a gallery's views that have one."""

    whitening: Floats
    values: Floats
    """Whitened"""
    rows: Indices
    """Among the classifier's"""
    labels: Indices
    """Each one's object. All strangers have the number after the objects'."""

    @classmethod
    def fit(cls, looks: Sequence[Floats | None], labels: Indices, objects: int) -> Looks | None:
        rows = np.flatnonzero([one is not None for one in looks])
        if not len(rows):
            return None
        values = np.array([one for one in looks if one is not None])
        labels = np.minimum(labels[rows], objects)
        count = np.count_nonzero(is_object := labels < objects)
        share = count / (count + VIEWS_FOR_HALF_SHARE)
        scatter = (1.5 - share) * np.diag(SPREADS**2)
        if count:
            scatter += share * within_scatter(values[is_object], labels[is_object])[0]
        whitening = np.linalg.cholesky(np.linalg.inv(scatter)).astype(np.float32)
        return cls(whitening, values @ whitening, rows, labels)

    def leads(self, look: Floats, chords: Floats, objects: int) -> Floats:
        """For each object, and last for the strangers, by how much it is nearer than all else:
        the logarithm of a ratio, from −1 to 1. NaN if none of its views has a look.

        `chords` are the descriptor's distances to the views in `rows`.
        """
        gaps = np.linalg.norm(self.values - look @ self.whitening, axis=1)
        distances = SHARE * np.log(gaps + 1e-3) + (1 - SHARE) * np.log(chords + 1e-3)
        nearest = np.full(objects + 1, np.inf)
        np.minimum.at(nearest, self.labels, distances)
        first, second = np.sort(nearest)[:2]
        rivals = np.minimum(np.where(nearest == first, second, first), USUAL_RIVAL)
        return np.where(np.isinf(nearest), np.nan, (rivals - nearest).clip(-1, 1))

    def to_arrays(self) -> Arrays:
        return {f"looks/{name}": array for name, array in vars(self).items()}

    @classmethod
    def read(cls, file: StoredFile) -> Looks | None:
        names = [f"looks/{field.name}" for field in fields(cls)]
        return cls(*map(file.read, names)) if names[0] in file else None
