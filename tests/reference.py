"""The thesis's descriptors in plain NumPy, written from its text and not from the engine."""

from fractions import Fraction

import numpy as np


def squared_distances(queries, points):
    return np.square(queries[:, None] - points).sum(axis=2, dtype=np.float32)


def voxel_centroids(points, leaf):
    cells = np.floor(points * (1 / np.float32(leaf)))[:, ::-1]
    _, cell = np.unique(cells, axis=0, return_inverse=True)
    return np.array([points[cell.ravel() == n].mean(axis=0) for n in range(cell.max() + 1)])


def normals_of(points, queries, radius, viewpoint=(0, 0, 0)):
    normals = np.full(queries.shape, np.nan)
    for row, near in enumerate(squared_distances(queries, points) < np.float32(radius**2)):
        if near.sum() >= 3:
            normal = np.linalg.eigh(np.cov(points[near].T))[1][:, 0]
            normals[row] = normal * np.sign(normal @ (viewpoint - queries[row]))
    return normals


def hue_and_saturation(color):
    """As exact fractions of 1."""
    red, green, blue = map(int, color)
    high, chroma = max(red, green, blue), max(red, green, blue) - min(red, green, blue)
    if chroma == 0:
        return Fraction(0), Fraction(0)
    sixths = {blue: 4 + Fraction(red - green, chroma), green: 2 + Fraction(blue - red, chroma)}
    sixths[red] = Fraction(green - blue, chroma)
    return sixths[high] % 6 / 6, Fraction(chroma, high)


class Thesis:
    """Each method gives a list of histograms, with one row per keypoint."""

    def __init__(self, cloud, uses_shape):
        keypoints = voxel_centroids(cloud.points, 0.02)
        if uses_shape:
            normals = normals_of(cloud.points, keypoints, 0.01)
            has_normal = np.isfinite(normals[:, 0])
            keypoints = keypoints[has_normal]
            cosines = normals[has_normal] @ normals_of(cloud.points, cloud.points, 0.01).T
            self.angles = np.degrees(np.arccos(np.clip(cosines, -1, 1)))
        self.squared = squared_distances(keypoints, cloud.points)
        self.hues, self.saturations = zip(*map(hue_and_saturation, cloud.colors), strict=True)

    def shape(self, bins, *radii, together=False):
        return self._count(np.floor(self.angles * bins / 360), bins, radii, together)

    def hue(self, bins, *radii):
        return self._count(_bins(self.hues, bins), bins, radii)

    def saturation(self, bins, *radii):
        return self._count(_bins(self.saturations, bins), bins, radii)

    def joint(self, divisions, *radii, together=False):
        cells = _bins(self.hues, divisions) * divisions + _bins(self.saturations, divisions)
        return self._count(cells, divisions**2, radii, together)

    def _count(self, bin_of_pair, bins, radii, together=False):
        limits = np.float32(np.square([0, *radii]))
        in_bin = np.broadcast_to(bin_of_pair, self.squared.shape)[..., None] == np.arange(bins)
        counts = [
            (in_bin & ((inner <= self.squared) & (self.squared < outer))[..., None]).sum(axis=1)
            for inner, outer in zip(limits, limits[1:], strict=False)  # noqa: RUF007
        ]
        totals = [(sum(counts) if together else ring).sum(axis=1, keepdims=True) for ring in counts]
        return [ring / np.maximum(total, 1) for ring, total in zip(counts, totals, strict=True)]


def _bins(fractions, bins):
    return np.array([min(int(fraction * bins), bins - 1) for fraction in fractions])


def signature(histograms):
    rows = np.hstack(histograms)
    return np.concatenate([rows.mean(axis=0), rows.std(axis=0, ddof=1)])


def chi_squared(a, b):
    filled = a + b > 0
    return (np.square(a - b)[filled] / (2 * (a + b))[filled]).sum()


def _v3(t, shape, hue, saturation, inner, outer, w):
    return [
        (w, t.shape(shape, inner, outer)),
        (1 - w, t.hue(hue, inner) + t.saturation(saturation, inner)),
    ]


def _v4(t, bins, divisions, inner, outer, w):
    return [(w, t.shape(bins, inner, outer)), (1 - w, t.joint(divisions, inner, outer))]


def _v5(t, bins, inner, outer):
    return [
        (1, t.shape(bins, inner, outer, together=True) + t.joint(6, inner, outer, together=True))
    ]


def _v6(t, shape, color, inner, outer, w):
    colors = t.hue(color, inner, outer) + t.saturation(color, inner, outer)
    return [(w / 2, t.shape(shape, inner, outer)), ((1 - w) / 4, colors)]


def _v7(t):
    (a, b), (c, d) = PRESETS["v3b"](t), PRESETS["v4a"](t)
    shares = ((0.93, a), (0.07, c), (0.93, b), (0.07, d))
    return [(share * weight, histograms) for share, (weight, histograms) in shares]


# Each gives (weight, histograms) pairs, from the published parameters.
PRESETS = {
    "v1a": lambda t: [(1, t.shape(30, 0.017, 0.049))],
    "v1b": lambda t: [(1, t.shape(28, 0.017, 0.049))],
    "v2a": lambda t: [(1, t.hue(41, 0.018, 0.031) + t.saturation(41, 0.018, 0.031))],
    "v2b": lambda t: [(1, t.hue(39, 0.007, 0.035) + t.saturation(39, 0.007, 0.035))],
    "v3a": lambda t: _v3(t, 49, 63, 63, 0.012, 0.044, 0.40),
    "v3b": lambda t: _v3(t, 37, 62, 50, 0.013, 0.037, 0.42),
    "v4a": lambda t: _v4(t, 59, 6, 0.013, 0.036, 0.67),
    "v4b": lambda t: _v4(t, 46, 8, 0.017, 0.031, 0.68),
    "v5a": lambda t: _v5(t, 58, 0.010, 0.036),
    "v5b": lambda t: _v5(t, 43, 0.010, 0.030),
    "v6a": lambda t: _v6(t, 49, 14, 0.006, 0.040, 0.62),
    "v6b": lambda t: _v6(t, 21, 41, 0.019, 0.036, 0.69),
    "v7": _v7,
}
