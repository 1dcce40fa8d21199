"""Where a scene differs from how it was when it was searched."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from pcl_ga.core.cloud import Floats, Indices
from pcl_ga.core.voxels import Mask
from pcl_ga.pose.outline import Window
from pcl_ga.tracking.shots import Shot
from pcl_ga.tracking.track import Track

CELL = 0.009  # metres between the pixels that are compared
MOST_CELLS = 6000
STEP, RIPPLE = 0.005, 0.008  # the least change of depth: metres, and metres more at 1 m
OTHER_COLOR = 45  # of 255, in some channel
LEAST_CELLS = 5  # of a region
NOTHING = 1e3  # the depth of a pixel without a reading
_BLOCK = np.ones((3, 3), np.uint8)


class Region(NamedTuple):
    cells: Mask
    size: int


class Changes:
    """Keeps a few thousand of a frame's pixels, as cells. A later frame's are looked up there
    through the camera's pose, so a camera that tells how it moves changes little."""

    def __init__(self, shot: Shot) -> None:
        frame = shot.frame
        self._camera, self._from_world = frame.camera, shot.from_world
        fewest = int(np.sqrt(frame.depth.size / MOST_CELLS) + 0.9)
        self.stride = min(max(frame.pixels_for(CELL), fewest), *frame.camera.shape)
        self._scene = self._sampled(shot)
        self._bounds = _bounds(self._scene)
        self._ages = np.zeros(self._scene.size // 4 + 1, np.int32)
        """For each cell, the frames for which it has been different"""
        self._glances = np.zeros((2, len(self._ages)), np.int32)
        """For each, the size of its region when that was glanced at, and the frames since"""
        self._lookup = np.arange(len(self._ages) - 1).reshape(self._scene.shape[:2])

    def compare(self, shot: Shot, tracks: Iterable[Track]) -> None:
        """Sets the cells of this frame that are `changed` and unexplained, and those `nearer`."""
        self._shot, now = shot, self._sampled(shot)
        has_reading, self._places = now[..., 0] < NOTHING, self._looked_up(shot, now[..., 0])
        self._now = now
        low, high = (one.take(self._places, axis=0) for one in self._bounds)
        beyond = np.maximum(low - now, now - high)
        # Exposure changes all colours alike.
        usual = 4 * np.median((now - (low + high) / 2)[::5, ::5, 1:]) / 4
        tinted = now[..., 1:] - usual
        tinted = np.maximum(low[..., 1:] - tinted, tinted - high[..., 1:]) > OTHER_COLOR
        slack = STEP + RIPPLE * now[..., 0] ** 2
        is_open = has_reading > self._explained(tracks)
        is_other = (beyond[..., 0] > slack) | tinted[..., 0] | tinted[..., 1] | tinted[..., 2]
        self.changed = _solid(is_open & is_other)
        self.nearer = _solid(is_open & (low[..., 0] - now[..., 0] > slack))
        self.share = np.count_nonzero(self.changed) / max(np.count_nonzero(has_reading), 1)
        self._ages = np.where(self._kept(self.changed), self._ages + 1, 0)
        self._glances[1] += 1

    def arrival(self, growth: float, pause: int) -> Mask | None:
        """The largest of the things that have come in front of the scene, if it has grown by that
        factor or waited for so many frames since it was last given."""
        for cells in _regions(self.nearer):
            sizes, waits = self._glances[:, self._places[cells]]
            size, last = len(sizes), waits.argmin() if sizes.any() else 0
            if size > growth * sizes[last] or waits[last] > pause:
                self._glances[:, self._kept(_grown(cells, 2))] = [[size], [0]]
                return cells
        return None

    def lasting(self, frames: int) -> Mask | None:
        """The largest region that has been different for so many frames."""
        old = self.changed & (self._ages.take(self._places) >= frames)
        return next((cells for cells in _regions(self.changed) if _solid(cells & old).any()), None)

    def searched(self, cells: Mask) -> None:
        """The scene is from now on as this frame shows it there."""
        cells = _grown(cells, 1) & (self._places >= 0) & (self._now[..., 0] < NOTHING)
        self._scene.reshape(-1, 4)[self._places[cells]] = self._now[cells]
        self._bounds = _bounds(self._scene)

    def forget(self, track: Track) -> None:
        """Its pixels count as changed, whatever they show."""
        cells = self._explained([track]) & (self._places >= 0)
        self._scene.reshape(-1, 4)[self._places[cells], 0] = NOTHING
        self._bounds = _bounds(self._scene)

    def pixels(self, cells: Mask, margin: float) -> tuple[Window, Mask]:
        """A window that goes so many metres beyond those cells, and its pixels at or by them."""
        frame, stride = self._shot.frame, self.stride
        more = margin * frame.camera.intrinsics.fx / float(np.median(self._now[..., 0][cells]))
        rows, columns = (
            slice(max(int(stride * own.min() - more), 0), min(int(stride * own.max() + more) + stride, size))
            for own, size in zip(np.nonzero(cells), frame.camera.shape, strict=True)
        )
        near = _grown(cells, 2)
        for axis, span in enumerate((rows, columns)):
            near = near.take(np.arange(span.start, span.stop) // stride, axis, mode="clip")
        return (rows, columns), near

    def _sampled(self, shot: Shot) -> Floats:
        """(rows, columns, 4): depth and colour."""
        frame, every = shot.frame, np.s_[:: self.stride]
        depth = frame.depth[every, every]
        cells = np.zeros((*depth.shape, 4), np.float32)
        cells[..., 0] = np.where(depth > 0, depth, NOTHING)
        if frame.picture is not None:
            cells[..., 1:] = frame.picture[every, every]
        return cells

    def _looked_up(self, shot: Shot, depth: Floats) -> Indices:
        """For each of the frame's cells a kept one, or −1. Its `depth` becomes that from there."""
        motion, camera = self._from_world @ shot.to_world, shot.frame.camera
        is_same = (camera.intrinsics, camera.shape) == (self._camera.intrinsics, self._camera.shape)
        if is_same and np.abs(motion - np.eye(4)).max() < 1e-4:
            return self._lookup
        rights, downs = (one[:: self.stride] for one in camera.intrinsics.slopes(camera.shape))
        x, y, z = ((a * rights + (b * downs + c)[:, None]) * depth + d for a, b, c, d in motion[:3])
        np.copyto(depth, z := np.maximum(z, 1e-3), where=depth < NOTHING)
        lens, (height, width) = self._camera.intrinsics, self._lookup.shape
        columns = np.rint((lens.fx * x / z + lens.cx) / self.stride)
        rows = np.rint((lens.fy * y / z + lens.cy) / self.stride)
        is_inside = (columns >= 0) & (columns < width) & (rows >= 0) & (rows < height)
        return np.where(is_inside, rows * width + columns, -1).astype(int)

    def _kept(self, cells: Mask) -> Mask:
        """The kept cells that those of the frame fall in."""
        kept = np.zeros(len(self._ages), bool)
        kept[self._places[cells]] = True
        return kept

    def _explained(self, tracks: Iterable[Track]) -> Mask:
        cells, stride = np.zeros(self._now.shape[:2], bool), self.stride
        for track in tracks:
            top, left = (-(-span.start // stride) for span in track.window)
            own = track.mask[tuple(np.s_[-span.start % stride :: stride] for span in track.window)]
            part = cells[top : top + len(own), left : left + own.shape[1]]
            part |= own[: len(part), : part.shape[1]]
        return _grown(cells, 1)


def _bounds(scene: Floats) -> tuple[Floats, Floats]:
    """The least and the most around each cell, as edges flicker; then those of an unseen place."""
    low, high = (spread(scene, _BLOCK).reshape(-1, 4) for spread in (cv2.erode, cv2.dilate))
    unseen = np.array([[0, 0, 0, 0], [0, 255, 255, 255]], np.float32)
    return np.vstack([low, unseen[:1]]), np.vstack([high, unseen[1:]])


def _grown(cells: Mask, steps: int) -> Mask:
    return cv2.dilate(cells.view(np.uint8), _BLOCK, iterations=steps).view(bool)


def _solid(cells: Mask) -> Mask:
    """Without specks and lines."""
    cores = cv2.erode(cells.view(np.uint8), _BLOCK[:2, :2], borderValue=0)
    return cv2.dilate(cores, _BLOCK[:2, :2], anchor=(0, 0)).view(bool)


def _regions(cells: Mask) -> Iterable[Mask]:
    """Largest first."""
    if cells.any():
        labels = cv2.connectedComponents(cells.view(np.uint8))[1]
        sizes = np.bincount(labels[cells])
        for label in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes >= LEAST_CELLS)]:
            yield labels == label
