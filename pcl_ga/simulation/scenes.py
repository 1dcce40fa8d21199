"""Cluttered frames, piles in a bin, and videos of moving objects."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pcl_ga.core.camera import Camera, Intrinsics
from pcl_ga.core.mesh import Mesh, merged
from pcl_ga.core.transforms import (
    Poses,
    inverse,
    norms,
    pose_from,
    rotations_from_vectors,
    transform_points,
)
from pcl_ga.simulation import solids
from pcl_ga.simulation.camera import VGA, looking_down, turned
from pcl_ga.simulation.conditions import Conditions, Rng
from pcl_ga.simulation.frames import Frames, SimulatedFrame, photograph
from pcl_ga.simulation.furniture import SUPPORTS, furnish, furnish_bin
from pcl_ga.simulation.piling import Pile, resting_pose
from pcl_ga.simulation.pouring import pour

SUPPORT_SHARES = (0.5, 0.1, 0.15, 0.15, 0.1)
PILE_FOCAL_LENGTH = 900.0  # pixels: a lens that is chosen for a bin
FRAME_RATE = 30
STORY = 10.0  # seconds, after which a video's comings and goings repeat


def cluttered_frame(
    meshes: Sequence[Mesh],
    number: int,
    seed: int = 0,
    *,
    counts: tuple[int, int] = (5, 12),
    support: str | None = None,
    stereo: bool | None = None,
) -> SimulatedFrame:
    """Frame `number` of an endless series, each with its own objects, furniture and camera.

    It has from `counts[0]` to `counts[1]` objects, with copies if there are too few meshes.
    """
    rng = np.random.default_rng([seed, 6, number])
    chosen = _some_of(meshes, int(rng.integers(counts[0], counts[1] + 1)), rng)
    chosen.sort(key=lambda mesh: -mesh.radius * rng.uniform(0.6, 1.4))  # the large lie below
    drawn = rng.choice(SUPPORTS, p=SUPPORT_SHARES)
    radii = np.array([mesh.radius for mesh in chosen])
    depth = max(float(norms(radii)) * rng.uniform(0.65, 1), radii.max())
    width = 1.4 * depth
    furniture = furnish(support or drawn, width, depth, rng)
    pile = Pile(furniture.supports, width, depth)
    for mesh in chosen:
        pile.put(mesh, rng)

    conditions = Conditions.random(rng, stereo)
    focal = conditions.focal_length * rng.choice([1, 1.6], p=[0.85, 0.15])
    distance = max(0.6, (width + radii.mean()) * focal / 300 * rng.uniform(1, 1.3))
    view = looking_down(rng.uniform(*furniture.elevations), distance, 0.03)
    view = turned(rng.normal(0, 4)) @ view @ turned(rng.uniform(-25, 25))
    lens = Intrinsics(focal, focal, *rng.normal((320, 240), 5))
    still = furniture.supports + furniture.surroundings
    return photograph(still, pile.placed, Camera(lens, VGA, inverse(view)), conditions, rng)


def pile_frame(
    meshes: Sequence[Mesh], number: int, seed: int = 0, *, count: int, stereo: bool | None = None
) -> SimulatedFrame:
    """Frame `number` of an endless series, each of `count` parts poured into a bin, from above.

    The bin is so small that they hide each other. With either sensor, the pile is the same.
    """
    rng = np.random.default_rng([seed, 9, number])
    bulk = np.mean([(np.ptp(mesh.bounds, axis=0) + mesh.radius / 5).prod() for mesh in meshes])
    size = 2 * max(mesh.radius for mesh in meshes)
    depth = max(0.34 * count**0.5 * bulk ** (1 / 3), 1.1 * size)
    width = 4 / 3 * depth
    chosen = _some_of(meshes, count, rng)
    placed = list(zip(chosen, pour(chosen, width, depth, rng), strict=True))
    tops = (transform_points(pose, mesh.extremes)[:, 2].max() for mesh, pose in placed)
    height = max([size, *tops]) + 0.1 * size
    furniture = furnish_bin(width, depth, height, rng)

    distance = max(0.55, height + 1.25 * depth * PILE_FOCAL_LENGTH / 240)
    view = looking_down(rng.uniform(78, 89), distance, height / 2) @ turned(rng.uniform(-8, 8))
    lens = Intrinsics(PILE_FOCAL_LENGTH, PILE_FOCAL_LENGTH, *rng.normal((320, 240), 5))
    camera = Camera(lens, VGA, inverse(view))
    conditions = Conditions.random(rng, stereo)
    gains = tuple(0.75 * gain for gain in conditions.light.gains)  # plain parts are white
    conditions = replace(conditions, light=replace(conditions.light, gains=gains))
    frame = photograph(furniture, placed, camera, conditions, rng, smooth=False)
    return replace(frame, box=np.array([[-width, -depth, 0], [width, depth, height]]))


def video(
    meshes: Sequence[Mesh],
    frames: int,
    seed: int = 0,
    *,
    count: int = 5,
    moving_camera: bool = False,
    speed: float = 1,
    stereo: bool | None = None,
    gripper: bool = False,
) -> Frames:
    """30 frames a second of `count` objects that circle, sway and turn on a table.

    They hide each other, and an arm sweeps past. One is lifted and tilted, the last arrives after
    a second or two, and the first leaves and returns. An object keeps its label throughout.
    At a `speed` of 1 they slide at about 0.1 m/s. A `gripper` holds the lifted one, and hides half
    of it.
    """
    rng = np.random.default_rng([seed, 7])
    chosen = _some_of(meshes, count, rng)
    rests = [resting_pose(mesh, rng) for mesh in chosen]
    sway = 0.015
    outlines = (transform_points(p, m.extremes) for m, p in zip(chosen, rests, strict=True))
    reaches = np.array([norms(outline[:, :2]).max() + 1.5 * sway for outline in outlines])
    bearings = 360 * (np.cumsum(reaches) - reaches / 2) / reaches.sum()
    half_turns = np.radians(np.abs(bearings[:, None] - bearings) + 180 * np.eye(count)) / 2
    ring = ((reaches[:, None] + reaches) / (2 * np.sin(half_turns))).max()
    extent = ring + reaches.max()
    furniture = furnish("table", extent, extent, rng)
    conditions = Conditions.random(rng, stereo)
    lens = Intrinsics(conditions.focal_length, conditions.focal_length, 320, 240)
    elevation, distance = rng.uniform(30, 45), max(0.65, 0.85 * extent * lens.fx / 270)
    spins, phases = rng.uniform(-40, 40, count), rng.uniform(0, 2 * np.pi, (count, 2))
    arm = solids.tinted(solids.superquadric((0.05, 0.25, 0.03), (0.8, 0.5)), (0.8, 0.6, 0.5))

    def place(which: int, time: float) -> Poses:
        x, y = sway * np.sin(np.array([2.1, 1.4]) * time + phases[which])
        lifted = _bump(time, 3, 5.5) if which == 1 else 0
        away = _bump(time, 5.5, 9) if which == 0 else 0
        away = _bump(time + 1.75, 0, 3.5) if which == count - 1 > 0 else away
        tilt = pose_from(rotations_from_vectors(np.array([0.7 * lifted, 0, 0])), 0)
        height = lifted * (reaches[which] + 0.03) + away * 0.7 * distance
        on_ring = turned(bearings[which] + np.degrees(0.08 / ring) * time) @ turned(0, ring)
        return on_ring @ turned(spins[which] * time, x, y, height) @ tilt @ rests[which]

    def render(number: int) -> SimulatedFrame:
        time = speed * number / FRAME_RATE
        wander = moving_camera * np.sin(np.array([0.5, 0.8, 0.6, 1.3]) * time) * [25, 8, 0.1, 4]
        view = looking_down(elevation + wander[1], distance * (1 + wander[2]), 0.04)
        pose = inverse(turned(wander[3]) @ view @ turned(wander[0]))
        sweep = turned(0, 0.6 * np.cos(2 * np.pi * time / STORY), 0.1, 0.55 * distance)
        still = [arm.transformed(pose @ sweep), *furniture.supports, *furniture.surroundings]
        placed = [(mesh, place(which, time)) for which, mesh in enumerate(chosen)]
        if gripper and (grip := min(3 * _bump(time, 1.5, 7), 1)):
            mesh, held = placed[min(1, count - 1)]
            still.append(_gripper(mesh, inverse(pose) @ held, grip).transformed(pose))
        flicker = 1 + 0.08 * np.sin(0.9 * time)
        light = replace(conditions.light, gains=tuple(flicker * np.array(conditions.light.gains)))
        noise = np.random.default_rng([seed, 8, number])
        return photograph(
            still, placed, Camera(lens, VGA, pose), replace(conditions, light=light), noise
        )

    return Frames(frames, render)


def _gripper(mesh: Mesh, pose: Poses, grip: float) -> Mesh:
    """In the camera's frame, from its left. At a `grip` of 1, a jaw covers half of the mesh."""
    points = transform_points(pose, mesh.vertices)
    (left, top, near), (_, bottom, far) = points.min(axis=0), points.max(axis=0)
    lens = Intrinsics(100, 100, 100, 100)
    edge = (np.median(np.nonzero(mesh.depth_image(pose, lens, (200, 200)))[1]) / 100 - 1) * near
    slopes = points[:, 1] / points[:, 2] * near
    top, bottom, left = slopes.min(), slopes.max(), min(left, left * near / far) - 0.02
    middle = (top + bottom) / 2

    def block(*corners: tuple[float, float, float]) -> Mesh:
        low, high = np.array(corners) - (0.4 * (1 - grip), 0, 0)
        return solids.moved(solids.box((high - low) / 2), (high + low) / 2)

    jaws = [block((left, top, z - 0.008), (edge, bottom, z)) for z in (near, far + 0.008)]
    palm = block((left - 0.02, middle - 0.02, near - 0.008), (left, middle + 0.02, far + 0.008))
    wrist = block((left - 0.25, middle - 0.015, near), (left, middle + 0.015, near + 0.03))
    return solids.tinted(merged([*jaws, palm, wrist]), (0.3, 0.32, 0.35))


def _some_of(meshes: Sequence[Mesh], count: int, rng: Rng) -> list[Mesh]:
    return [meshes[which] for which in np.resize(rng.permutation(len(meshes)), count).tolist()]


def _bump(time: float, start: float, end: float) -> float:
    """Rises smoothly from 0 to 1 and falls again, between these seconds of each story."""
    return float(np.sin(np.pi * np.clip((time % STORY - start) / (end - start), 0, 1)) ** 2)
