"""Where a scene differs from how it was when it was searched."""

from collections.abc import Iterable
from itertools import chain, islice
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pcl_ga.core.cloud import Floats, Indices, Mask
from pcl_ga.core.transforms import Poses
from pcl_ga.pose.outline import Window
from pcl_ga.scene.workspace import EVERYWHERE, Workspace
from pcl_ga.tracking.posed_frame import PosedFrame
from pcl_ga.tracking.track import Track

CELL = 0.009  # metres between the pixels that are compared
MOST_CELLS = 6000
STEP, RIPPLE = 0.005, 0.008  # the least change of depth: metres, and metres more at 1 m
OTHER_COLOR = 45  # of 255, in some channel
LEAST_CELLS = 4  # of a region
GROWTH, PAUSE = 1.25, 10  # a region is searched again once it grows so, or after so many frames
FLICKER = 4  # frames for which a change may lapse
REST, CALM = 8, 24  # frames after which it is at rest, and after which it is searched thoroughly
OVERDUE = 300  # the same while other things move
DEEPEST = 0.08  # metres behind a thing, from which there is another one or its backdrop
NOTHING = 1e3  # the depth of a pixel without a reading
_BLOCK = np.ones((3, 3), np.uint8)


class Changes:
    """Keeps a few thousand of a frame's pixels, as cells. A later frame's are looked up there
    through the camera's pose, so a camera that tells how it moves changes little."""

    def __init__(self, posed: PosedFrame, workspace: Workspace = EVERYWHERE) -> None:
        frame, self._workspace = posed.frame, workspace
        self._posed, self._camera, self._from_world = posed, frame.camera, posed.from_world
        fewest = int(np.sqrt(frame.depth.size / MOST_CELLS) + 0.9)
        self.stride = min(max(frame.pixels_for(CELL), fewest), *frame.camera.shape)
        self._scene = self._sampled(posed)
        self._bounds = _bounds(self._scene)
        self._lookup = np.arange(self._scene[..., 0].size).reshape(self._scene.shape[:2])
        # The last of these is for all that the first camera could not see.
        self._ages, self._lulls = np.zeros((2, self._lookup.size + 1), np.int32)
        """For each cell, the frames since it first differed, and since it last did"""
        self._searches = np.zeros((3, len(self._ages)), np.int32)
        """For each, of its last search: its region's size, the frames since, and the attempt"""

    def compare(self, posed: PosedFrame, tracks: Iterable[Track]) -> None:
        """Finds the frame's cells that are `changed` and unexplained, and their `share`."""
        is_camera_still = np.abs(posed.to_world - self._posed.to_world).max() < 3e-4
        self._posed, self._now = posed, (now := self._sampled(posed))
        depth, self._depth = now[..., 0], now[..., 0].copy()
        has_reading, self._places = depth < NOTHING, self._looked_up(posed, depth)
        if not self._workspace.is_everywhere:
            points = np.stack(self._points(posed.to_world, self._depth), axis=-1).reshape(-1, 3)
            has_reading &= self._workspace.holds(points, posed.to_world[:3, 3]).reshape(depth.shape)
        low, high = (one.take(self._places, axis=0) for one in self._bounds)
        # Exposure changes all colours alike.
        exposure = float(np.median((now - (low + high) / 2)[::5, ::5, 2]))
        slack = np.array([STEP, *[OTHER_COLOR] * 3], np.float32)
        shift = np.array([0, *[exposure] * 3], np.float32)
        self._low, self._high = low + (shift - slack), high + (shift + slack)
        ripple = RIPPLE * np.where(has_reading, depth, 0) ** 2
        self._low[..., 0] -= ripple
        self._high[..., 0] += ripple
        is_other = cv2.inRange(now, self._low, self._high) == 0
        self.changed = _solid((has_reading & is_other) > self._explained(tracks))
        self._is_nearer, self._is_farther = depth < self._low[..., 0], depth > self._high[..., 0]
        self.share = float(np.count_nonzero(self.changed) / (np.count_nonzero(has_reading) + 1))
        self.is_new_view = is_camera_still and (self._places[self.changed] < 0).any()
        """Whether the camera has stopped where it sees more than the cells hold"""
        self._lulls = np.where(self._kept(self.changed), 0, self._lulls + 1)
        is_ageing = (self._ages > 0) | (self._lulls == 0)
        self._ages = np.where(self._lulls < FLICKER, self._ages + is_ageing, 0)
        self._searches[1] += 1
        self._searches[::2] *= np.minimum(self._lulls, self._searches[1]) < 2 * FLICKER

    def arrival(self, *, again: bool) -> tuple[Mask, int] | None:
        """Of the regions that are due a search, the one that has waited longest, and how many it
        has had at about this size. It has come in front of the scene, or lies uncovered. Without
        `again`, only one that is new or has grown is due."""
        uncovered = filter(self.is_at_rest, _regions(self.changed & self._is_farther))
        due = []
        for cells in chain(_regions(self._parted(self.changed > self._is_farther)), uncovered):
            own = self._searches[:, self._places[cells]]
            size, (before, waited, attempt) = own.shape[1], own[:, own[1].argmin()].tolist()
            if cells[[0, -1]].any() or cells[:, [0, -1]].any():
                size = size // 2 + 1  # so that it grows when it has come wholly into sight
            if not before / 3 < size <= GROWTH * before:
                if waited > 1:
                    due.append((waited, cells, size, 0))
            elif again and (
                waited > 2 + 3 * attempt or (waited > PAUSE and not self.is_at_rest(cells))
            ):
                due.append((waited, cells, before, attempt + 1))
        for _, cells, size, attempt in sorted(due, key=lambda one: -one[0])[:3]:
            self._searches[:, self._kept(_grown(cells, 1))] = [[size], [0], [attempt]]
            # A flat thing that slides away changes only colours, as one that arrives does.
            if not self._is_nearer[cells].any():
                self.searched(self._bare(cells))
            if np.count_nonzero(cells := cells & self.changed) >= LEAST_CELLS:
                return cells, attempt
        return None

    def _parted(self, cells: Mask) -> Mask:
        """Less the rim of what is well in front of others, as an arm is of what it passes."""
        farthest = cv2.dilate(np.where(cells, self._depth, 0), _BLOCK, iterations=2)
        return cells & (farthest < self._depth + DEEPEST)

    def is_at_rest(self, cells: Mask, frames: int = REST) -> bool:
        """What moves has an edge of cells that have only just changed."""
        return bool(np.mean(self._ages.take(self._places[cells]) >= frames) > 0.95)

    def settled(self, is_calm: bool) -> Mask | None:
        """The largest region to search thoroughly. That slows some frames, so while anything moves
        it waits long."""
        is_calm = is_calm and bool(self.changed.any()) and self.is_at_rest(self.changed, CALM)
        if not is_calm and self._ages.max() < OVERDUE:
            return None
        ages = self._ages.take(self._places)
        due = (one for one in _regions(self.changed) if is_calm or np.median(ages[one]) > OVERDUE)
        return next(due, None)

    def pass_over_bare(self) -> None:
        """Takes what has been uncovered as searched, as far as it is bare."""
        for cells in islice(_regions(self.changed & self._is_farther), 3):
            self.searched(self._bare(cells))

    def _bare(self, cells: Mask) -> Mask:
        """Those that continue a plane around them, and its colour too if nothing else changed."""
        around = (_grown(cells, 3) > self.changed) & (self._depth < NOTHING)
        places = np.argwhere(cells | around)
        depths, is_own = self._depth[*places.T], cells[*places.T]
        # Over a plane, inverse depth is linear. Some triples of cells suggest planes.
        terms = np.column_stack([places, np.ones(len(places))])
        triples = np.random.default_rng(0).integers(len(places), size=(12, 3))
        planes = np.linalg.pinv(terms[triples]) @ (1 / depths[triples])[..., None]
        lie_on = np.abs(planes[..., 0] @ terms.T * depths - 1) < STEP / depths + RIPPLE * depths / 2
        is_on, bare = lie_on[lie_on.sum(axis=1).argmax()], np.zeros_like(cells)
        if np.count_nonzero(is_on > is_own) > 0.3 * np.count_nonzero(around):
            colors = self._now[*places.T, 1:]
            gaps = np.abs(colors - np.median(colors[is_on > is_own], axis=0)).max(axis=1)
            bare[*places.T] = is_on & is_own & (self._is_farther[*places.T] | (gaps < OTHER_COLOR))
        return bare

    def searched(self, cells: Mask) -> None:
        """The scene is from now on as this frame shows it there."""
        self.changed &= ~cells
        cells = cells & (self._places >= 0)
        self._ages[self._places[cells]] = 0
        self._scene.reshape(-1, 4)[self._places[cells]] = self._now[cells]
        self._bounds = _bounds(self._scene)

    def reopen(self, pixels: Indices) -> None:
        """Those flat pixels of the first frame count as changed."""
        mask = np.zeros(self._camera.shape, bool)
        mask.put(pixels, True)
        cells = _grown(mask[:: self.stride, :: self.stride].copy(), 1)
        self._scene[cells, 0] = NOTHING
        self._bounds = _bounds(self._scene)

    def pixels(self, cells: Mask, margin: float) -> tuple[Window, Mask, Mask]:
        """A window that goes so many metres beyond those cells, its pixels at or by them, and
        all its pixels that differ."""
        frame, stride, shape = self._posed.frame, self.stride, self._posed.frame.camera.shape
        more = margin * frame.camera.intrinsics.fx / float(np.median(self._depth[cells]))

        def around(own: Indices, size: int) -> slice:
            start, stop = int(stride * own.min() - more), int(stride * own.max() + more) + stride
            return slice(max(start, 0), min(stop, size))

        rows, columns = window = tuple(map(around, np.nonzero(cells), shape, strict=True))

        def enlarged(layer: NDArray[Any]) -> NDArray[Any]:
            for axis, span in enumerate(window):
                nearest = (np.arange(span.start, span.stop) + stride // 2) // stride
                layer = layer.take(nearest, axis, mode="clip")
            return layer

        near, depth = enlarged(_grown(cells, 2)), frame.depth[window]
        is_other = depth < enlarged(self._low[..., 0] + self._depth - self._now[..., 0])
        is_other |= enlarged(cells & self._is_farther)
        if frame.picture is not None:
            low, high = (
                enlarged(one[..., 1:].clip(0, 255).astype(np.uint8))
                for one in (self._low, self._high)
            )
            is_other |= cv2.inRange(frame.picture[window], low, high) == 0
        is_other &= depth < np.quantile(self._depth[cells], 0.8) * 1.02 + DEEPEST
        return (rows, columns), near & (depth > self._depth[cells].min() - DEEPEST / 2), is_other

    def _sampled(self, posed: PosedFrame) -> Floats:
        """(rows, columns, 4): depth and colour."""
        frame, every = posed.frame, np.s_[:: self.stride]
        depth = frame.depth[every, every]
        cells = np.zeros((*depth.shape, 4), np.float32)
        cells[..., 0] = np.where(depth > 0, depth, NOTHING)
        if frame.picture is not None:
            cells[..., 1:] = frame.picture[every, every]
        return cells

    def _looked_up(self, posed: PosedFrame, depth: Floats) -> Indices:
        """For each of the frame's cells a kept one, or −1. Its `depth` becomes that from there."""
        motion, camera = self._from_world @ posed.to_world, posed.frame.camera
        is_same = (camera.intrinsics, camera.shape) == (self._camera.intrinsics, self._camera.shape)
        if is_same and np.abs(motion - np.eye(4)).max() < 1e-4:
            return self._lookup
        x, y, z = self._points(motion, depth)
        np.copyto(depth, z := np.maximum(z, 1e-3), where=depth < NOTHING)
        lens, (height, width) = self._camera.intrinsics, self._lookup.shape
        columns = np.rint((lens.fx * x / z + lens.cx) / self.stride)
        rows = np.rint((lens.fy * y / z + lens.cy) / self.stride)
        is_inside = (columns >= 0) & (columns < width) & (rows >= 0) & (rows < height)
        return np.where(is_inside, rows * width + columns, -1).astype(int)

    def _points(self, motion: Poses, depth: Floats) -> list[Floats]:
        """The x, y and z of the frame's cells, after that motion."""
        camera = self._posed.frame.camera
        rights, downs = (one[:: self.stride] for one in camera.intrinsics.slopes(camera.shape))
        return [(a * rights + (b * downs + c)[:, None]) * depth + d for a, b, c, d in motion[:3]]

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


def _labelled(cells: Mask) -> tuple[Indices, Indices]:
    """Each cell's region or 0, and their sizes. Gaps are bridged, as a thin thing leaves many."""
    bridged = cv2.dilate(cells.view(np.uint8), _BLOCK[:2, :2])
    labels = cv2.connectedComponents(bridged)[1] * cells
    return labels, np.bincount(labels[cells], minlength=1)


def _solid(cells: Mask) -> Mask:
    """Without specks."""
    labels, sizes = _labelled(cells)
    return (sizes >= LEAST_CELLS).take(labels)


def _regions(cells: Mask) -> Iterable[Mask]:
    """Largest first."""
    if cells.any():
        labels, sizes = _labelled(cells)
        for label in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes >= LEAST_CELLS)]:
            yield labels == label
