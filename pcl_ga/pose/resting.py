"""Rough poses of flat things that rest on a plane, from their outlines in the picture."""

from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

import cv2
import numpy as np
from numpy.typing import NDArray

from pcl_ga._native import pose as native
from pcl_ga.core.cloud import Floats, Mask
from pcl_ga.core.mesh import looking_at, sphere_directions
from pcl_ga.core.planes import Plane
from pcl_ga.core.transforms import (
    Poses,
    Vectors,
    pose_from,
    rigid_transforms,
    rotations_from_vectors,
    transform_points,
    unit,
)
from pcl_ga.pose.frame import Frame
from pcl_ga.pose.model import ObjectModel
from pcl_ga.scene.cutouts import tones_of

CELLS_ACROSS, MAX_CELLS = 32, 320  # over a model, and along a plane
BORDER = CELLS_ACROSS * 5 // 4  # blank cells, as far as an outline can reach
TURNS, POINTS = 60, 48
STRONGEST = 255 // POINTS  # an edge's response, so that a template's sum is a byte
FAINTEST_EDGE = 0.035  # in tones a half cell
LEAST_SUM = int(0.8 * POINTS * STRONGEST) + 1


class Rest(NamedTuple):
    """One way in which a model lies on z = 0, with its centre over the origin."""

    pose: Poses
    outline: Vectors
    """(POINTS, 3): x, y and the angle of the normal"""


_rests: WeakKeyDictionary[ObjectModel, list[Rest]] = WeakKeyDictionary()


def rests_of(model: ObjectModel) -> list[Rest]:
    """On the side that puts its centre lowest, and turned over. None if it is not flat."""
    if model not in _rests:
        first = _lowest(model, sphere_directions(300))
        sides = [first, _lowest(model, unit(0.3 * sphere_directions(50) - first))]
        is_flat = np.ptp(model.points @ first) < model.diameter / 3 and not model.is_poor
        _rests[model] = [_rest(model, up) for up in sides if is_flat]
    return _rests[model]


def thickness(model: ObjectModel) -> float:
    """Of a flat one, as it rests."""
    return float(np.ptp(model.extremes @ rests_of(model)[0].pose[2, :3]))


def _lowest(model: ObjectModel, ups: Vectors) -> Vectors:
    for reach in (0.15, 0.04, 0.01, 0):
        best = ups[((model.points - model.centre) @ ups.T).min(axis=0).argmax()]
        ups = unit(best + reach * sphere_directions(60))
    return best


def _rest(model: ObjectModel, up: Vectors) -> Rest:
    pose = np.diag([1.0, -1, -1, 1]) @ looking_at(model.centre, up, 0)
    points = transform_points(pose, model.points)
    pose[2, 3] -= points[:, 2].min()
    cell, middle = model.spacing / 2, int(2 * model.diameter / model.spacing) + 8
    mask = np.zeros((2 * middle + 1,) * 2, np.uint8)
    mask[*(np.rint(points[:, 1::-1] / cell).astype(int) + middle).T] = 1
    mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((5, 5)))
    rim = np.concatenate(cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0])
    scattered = 19 * np.arange(POINTS) % POINTS  # so that the first few can refuse a place
    x, y = rim.reshape(-1, 2)[scattered * len(rim) // POINTS].T
    down, right = np.gradient(cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 2))
    outline = [cell * (x - middle), cell * (y - middle), np.arctan2(down[y, x], right[y, x])]
    return Rest(pose, np.column_stack(outline))


def cell_for(model: ObjectModel) -> float:
    """A power of √2, so that models of like size share a plane's maps."""
    return 2 ** (round(2 * np.log2(model.diameter / CELLS_ACROSS)) / 2)


@dataclass(frozen=True, eq=False)
class EdgeMaps:
    """The edges of picture and depth, as seen from right above a plane."""

    responses: NDArray[np.uint8]
    """(orientations, rows, columns), with a blank border"""
    cell: float
    to_scene: Poses
    """From the middle of its first cell, with z up"""
    plane: Plane

    @classmethod
    def of(cls, frame: Frame, plane: Plane, cell: float, ignored: Mask) -> EdgeMaps:
        assert plane.outline is not None and frame.picture is not None
        right, front, left, back = plane.outline.reach[:: len(plane.outline.reach) // 4] + 8 * cell
        low, high = np.array([[-left, -back], [right, front]]).clip(
            *cell * MAX_CELLS / 2 * np.array([-1, 1])
        )
        axes = plane.axes.T.astype(float)
        if np.linalg.det(axes) < 0:
            axes, low, high = axes[:, [1, 0, 2]], low[::-1], high[::-1]
        to_scene = rigid_transforms(np.r_[-low, 0], plane.origin, axes)

        # Edges are found in half cells, at about half a flat part's height.
        lens, size = frame.camera.intrinsics, (2 * ((high - low) / cell + 2).astype(int)).tolist()
        pitch = [[cell / 2, 0, 0], [0, cell / 2, 0], [0, 0, 2 * cell], [0, 0, 1]]
        rays = (frame.from_cloud @ to_scene)[:3] @ pitch
        warp = lens.matrix @ rays

        def warped(layer: np.ndarray, method: int, border: int = cv2.BORDER_CONSTANT) -> np.ndarray:
            flags = method | cv2.WARP_INVERSE_MAP
            return cv2.warpPerspective(layer, warp, size, flags=flags, borderMode=border)

        depth = warped(np.where(ignored, 0, frame.depth + 1e-9), cv2.INTER_NEAREST)
        tones = tones_of(warped(frame.picture, cv2.INTER_LINEAR, cv2.BORDER_REPLICATE))
        responses = _responses(tones, depth, cell)
        border = ((0, 0), (BORDER, BORDER + 4), (BORDER, 0))  # a row's end borders on the next
        return cls(np.pad(responses, border), cell, to_scene, plane)

    def match(self, model: ObjectModel) -> tuple[Poses, Floats]:
        """Where it may rest, in the scene's frame, and the share of its outline that is there."""
        rests, angles = rests_of(model), np.arange(TURNS) * 2 * np.pi / TURNS
        orientations, height, width = self.responses.shape
        x, y, normals = np.array([rest.outline for rest in rests]).transpose(2, 0, 1)[:, :, None]
        places = np.round((x + 1j * y) * np.exp(1j * angles[:, None]) / self.cell)
        layers = np.rint((normals + angles[:, None]) * orientations / np.pi) % orientations
        offsets = (layers * height + places.imag + BORDER) * width + places.real + BORDER
        count = (height - 2 * BORDER - 4) * width
        sums, winners = native.match_templates(
            self.responses.ravel(), offsets.reshape(-1, POINTS).astype(np.int32), count, LEAST_SUM
        )
        sums = sums.reshape(-1, width)
        is_peak = sums == cv2.dilate(sums, np.ones((7, 7)))
        peaks = np.flatnonzero(is_peak & (sums > 0))
        (rows, columns), (sides, turns) = np.divmod(peaks, width), np.divmod(winners[peaks], TURNS)
        middles = self.cell * np.column_stack([columns + 0.25, rows + 0.25, 0 * rows])
        middles[:, 2] = -self.plane.heights(transform_points(self.to_scene, middles))
        turned = pose_from(rotations_from_vectors(angles[turns, None] * [0, 0, 1]), middles)
        poses = self.to_scene @ turned @ np.array([rest.pose for rest in rests])[sides]
        return poses, sums.take(peaks) / np.float32(POINTS * STRONGEST)


def _responses(tones: Floats, depth: Floats, cell: float) -> NDArray[np.uint8]:
    """For each orientation, the gradient across it less that along it, spread over a cell or so."""
    orders, is_read = ((1, 0), (0, 1)), cv2.erode(depth, np.ones((3, 3))) > 1e-6
    slopes = [cv2.Sobel(tones, -1, *order, scale=1 / 8) for order in orders]
    steps = [cv2.Sobel(depth, -1, *order, scale=0.004 / cell) * is_read for order in orders]

    def structure_tensor(a: int, b: int) -> Floats:
        of_tones = cv2.transform(slopes[a] * slopes[b], np.ones((1, 3)))
        return cv2.blur(of_tones + steps[a] * steps[b], (2, 2))

    tensors = np.array([structure_tensor(0, 0), structure_tensor(0, 1), structure_tensor(1, 1)])
    squares = np.abs(tensors[::2, ::5, ::5].sum(axis=0))
    full = max(3 * float(np.sqrt(np.median(squares))), FAINTEST_EDGE)
    layers = native.orient_edges(tensors, np.sign(depth), full, STRONGEST)
    return np.array([cv2.dilate(one, np.ones((4, 4)))[1::2, 1::2] for one in layers])
