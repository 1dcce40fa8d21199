"""The parts of an image where objects may be."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pcl_ga.core.cloud import Cloud, Floats, Indices
from pcl_ga.core.transforms import Poses, transform_points
from pcl_ga.core.voxels import Mask, connected_components
from pcl_ga.detection.settings import SEARCH
from pcl_ga.pose.depth_image import DepthImage
from pcl_ga.pose.foreground import foreground
from pcl_ga.pose.model import ObjectModel
from pcl_ga.pose.surfels import POINT
from pcl_ga.pose.voting import Region
from pcl_ga.recognition.gallery import Gallery
from pcl_ga.scene.segmentation.result import Segmentation
from pcl_ga.scene.workspace import Workspace


class Piece(Region):
    """A segment, or what found objects leave of it."""

    def __init__(self, image: DepthImage, pixels: Indices, label: int) -> None:
        super().__init__(image, pixels)
        self.label = label
        self.tried: set[int] = set()
        """The objects that were looked for on it"""
        self.odds: Floats | None = None
        """The descriptor's log-odds for each object, once it was asked"""

    @cached_property
    def cloud(self) -> Cloud:
        return self.image.cloud_in(self.pixels)


class Layout:
    """An image's pieces."""

    def __init__(self, image: DepthImage, owners: Indices, inside: Mask, label_count: int) -> None:
        """`owners` has each flat pixel's piece, or 0 for background."""
        self.image, self.owners, self.label_count = image, owners * inside, label_count
        self.sizes = np.bincount(self.owners)
        pixels = np.flatnonzero(self.owners)
        pixels = pixels[np.argsort(owners[pixels], kind="stable")]
        groups = np.split(pixels, np.cumsum(self.sizes[1:-1]))
        self.pieces = [Piece(image, own, label) for label, own in enumerate(groups, 1) if len(own)]
        is_off_planes = owners > 0
        is_off_planes[foreground(image, 0)] = True
        self.rest = Region(image, np.flatnonzero(is_off_planes & inside))
        """All that is neither a large plane nor explained, whatever the segments say"""

    @classmethod
    def of(
        cls, image: DepthImage, segments: Segmentation, inside: Mask, pixels: Indices | None = None
    ) -> Layout:
        """`pixels` are those of the segments' points, if they are not the image's own cloud."""
        owners = np.zeros(len(image.surfels) + 1, np.int32)
        owners[image.pixel_of_point if pixels is None else pixels] = segments.object_labels
        return cls(image, owners[:-1], inside, len(segments.object_of))

    @staticmethod
    def inside(image: DepthImage, workspace: Workspace, to_world: Poses) -> Mask:
        if workspace.is_everywhere:
            return image.has_reading
        points = transform_points(to_world, image.surfels[POINT])
        return image.has_reading & workspace.holds(points, to_world[:3, 3])

    def candidates(self, gallery: Gallery) -> list[ObjectModel]:
        """All models or, of a large gallery, those that some piece resembles most."""
        odds = [piece.odds for piece in self.pieces if piece.odds is not None]
        ranks = np.argsort(np.argsort(-np.vstack(odds or [np.zeros(len(gallery.objects), "f")])))
        numbers = np.argsort(ranks.min(axis=0), kind="stable")[: SEARCH.candidates]
        models = (gallery.find_model(gallery.objects[n]) for n in sorted(numbers.tolist()))
        return [model for model in models if model]

    def leave_out(self, taken: Mask) -> list[Piece]:
        """Shrinks the pieces to what is not taken, nor on its rim, and returns them."""
        covered = _dilated(taken.reshape(self.image.camera.shape), 2).ravel()
        rest = self.rest.pixels
        self.rest, left = Region(self.image, rest[~covered[rest]]), []
        for piece in self.pieces:
            pixels = piece.pixels[~covered[piece.pixels]]
            if len(pixels) > 0.8 * len(piece.pixels):
                left.append(piece)
            elif len(pixels) > max(SEARCH.least_pixels, 0.08 * self.sizes[piece.label]):
                left.append(Piece(self.image, pixels, piece.label))
        self.pieces = left
        return left

    def unions(self) -> list[tuple[Piece, ...]]:
        """Touching pairs, and larger groups that touch nothing else. Shape alone can't tell a
        duck's head from a ball that lies against it."""
        rows = np.full(len(self.owners), -1, np.int32)
        for row, piece in enumerate(self.pieces):
            rows[piece.pixels] = row
        grid, depths, found = rows.reshape(self.image.camera.shape), self.image.pixels[..., 2], []
        for here, there in ((np.s_[3:], np.s_[:-3]), (np.s_[:, 3:], np.s_[:, :-3])):
            a, b = grid[here], grid[there]
            meet = (a != b) & (a >= 0) & (b >= 0)
            is_near = np.abs(depths[here][meet] - depths[there][meet]) < SEARCH.touching
            found.append(np.sort(np.column_stack([a[meet], b[meet]])[is_near], axis=1))
        pairs, lengths = np.unique(np.concatenate(found), axis=0, return_counts=True)
        if not len(pairs):
            return []
        parts = connected_components(pairs, len(self.pieces))
        groups = pairs[np.argsort(-lengths, kind="stable")[: len(self.pieces)]].tolist()
        groups += [
            np.flatnonzero(parts == part)
            for part, size in enumerate(np.bincount(parts))
            if 2 < size < 6
        ]
        return [tuple(self.pieces[row] for row in group) for group in groups]


def typical_diameter(gallery: Gallery) -> float:
    """Which sets an image's resolution. A few objects tell, so that no others need be loaded."""
    models = map(gallery.find_model, gallery.objects[:: 1 + len(gallery.objects) // 7])
    return float(np.median([model.diameter for model in models if model] or 0.15))


def together(pieces: Sequence[Piece]) -> Piece:
    if len(pieces) == 1:
        return pieces[0]
    pixels = np.concatenate([piece.pixels for piece in pieces])
    return Piece(pieces[0].image, np.sort(pixels), min(piece.label for piece in pieces))


def _dilated(mask: Mask, steps: int) -> Mask:
    for _ in range(steps):
        grown = mask.copy()
        grown[1:] |= mask[:-1]
        grown[:-1] |= mask[1:]
        grown[:, 1:] |= mask[:, :-1]
        grown[:, :-1] |= mask[:, 1:]
        mask = grown
    return mask
