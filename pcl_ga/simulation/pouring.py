"""Parts poured into a bin, by MuJoCo's physics. z is up, and the bin's floor is at z = 0."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from pcl_ga.core.mesh import Mesh
from pcl_ga.core.transforms import Poses, Vectors, principal_axes, quaternion_pose, unit
from pcl_ga.errors import InputError
from pcl_ga.simulation.conditions import Rng

MAX_PARTS = 200
MAX_HULLS = 16  # convex hulls of one part, which is all that MuJoCo can collide
# Lengths are in diameters of the largest part, so that screws and engine blocks settle alike.
TIME_STEP, MAX_SPEED, AT_REST = 0.008, 2.5, 0.03
THINNEST = 0.015
SETTLING = 5.0  # seconds after the last part is down; a round one may roll for ever


def require_physics() -> None:
    try:
        import mujoco  # noqa: F401
        import vhacdx  # noqa: F401
    except ImportError:
        raise InputError('a pile needs MuJoCo and V-HACD: pip install ".[piles]"') from None


def pour(parts: Sequence[Mesh], width: float, depth: float, rng: Rng) -> list[Poses]:
    """Where the `parts` come to rest, between walls at ±width along x and ±depth along y."""
    require_physics()
    import mujoco

    if not parts:
        return []
    size = 2 * max(part.radius for part in parts)
    reach = np.array([width, depth]) / size
    model = _model(parts, size, reach)
    state = mujoco.MjData(model)
    places, speeds = state.qpos.reshape(-1, 7), state.qvel.reshape(-1, 6)
    places[:, :3] = _starts(len(parts), reach, rng)
    places[:, 3:] = unit(rng.normal(size=(len(parts), 4)))
    speeds[:, :2] = rng.normal(size=(len(parts), 2))  # or they would land in columns
    limits = MAX_SPEED * np.repeat([1, 4], 3)  # faster, a part would jump through a thin one
    falling = places[:, 2].max() / MAX_SPEED + 1
    for step in range(int((falling + SETTLING) / TIME_STEP)):
        mujoco.mj_step(model, state)
        speeds.clip(-limits, limits, out=speeds)
        if step * TIME_STEP > falling and np.abs(speeds[:, :3]).max() < AT_REST:
            break
    if not np.abs(places).max() < 10 * MAX_PARTS:
        raise InputError("the pile's physics became unstable; try another `seed=`")
    poses = [quaternion_pose(np.roll(place[3:], -1), size * place[:3]) for place in places]
    for pose, part in zip(poses, parts, strict=True):
        pose[:3, 3] -= pose[:3, :3] @ part.centre
    return poses


@lru_cache(maxsize=64)
def convex_hulls(part: Mesh) -> list[Vectors]:
    """The corners of convex hulls that make it up, about its centre and in its diameters."""
    import vhacdx

    hulls = vhacdx.compute_vhacd(
        (part.vertices - part.centre) / (2 * part.radius),
        np.insert(part.faces, 0, 3, axis=1).ravel(),
        maxConvexHulls=MAX_HULLS,
        resolution=100_000,
        maxRecursionDepth=6,
        maxNumVerticesPerCH=64,
        asyncACD=False,
    )
    return [_thickened(corners) for corners, _ in hulls]


def _thickened(corners: Vectors) -> Vectors:
    """A sheet has no volume, and would slip through its like."""
    for axis in principal_axes(corners):
        if (lack := THINNEST - np.ptp(corners @ axis)) > 0:
            corners = np.vstack([corners + axis * lack / 2, corners - axis * lack / 2])
    return corners


def _starts(count: int, reach: Vectors, rng: Rng) -> Vectors:
    """Random cells of a stack of grids, in which no two parts touch."""
    cells = np.maximum((2 * reach).astype(int), 1)
    layers = -(-count // cells.prod())
    chosen = np.column_stack(
        np.unravel_index(rng.permutation(layers * cells.prod()), (*cells, layers))
    )
    pitch = np.r_[2 * reach / cells, 1]
    slack = rng.uniform(-0.5, 0.5, (count, 3)) * (pitch - 1)
    return (chosen[:count] + 0.5) * pitch + slack - np.r_[reach, 0]


def _model(parts: Sequence[Mesh], size: float, reach: Vectors) -> Any:
    import mujoco

    spec = mujoco.MjSpec()
    spec.option.timestep, spec.option.iterations = TIME_STEP, 20
    spec.option.solver = mujoco.mjtSolver.mjSOL_CG
    spec.option.disableflags = mujoco.mjtDisableBit.mjDSBL_AUTORESET  # it puts all in one place
    spec.compiler.boundmass, spec.compiler.boundinertia = 40, 2  # or a pin spins without bound
    spec.memory = (16 + 2 * len(parts)) * 2**20
    spec.default.geom.solref, spec.default.geom.friction[0] = [2 * TIME_STEP, 1], 0.5
    for inward in ([0, 0, 1], [1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]):
        wall = spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1])
        wall.pos = -np.r_[reach, 0] * inward
        wall.alt.type, wall.alt.zaxis = mujoco.mjtOrientation.mjORIENTATION_ZAXIS, inward
    names: dict[Mesh, list[str]] = {part: [] for part in parts}
    for part, own in names.items():
        for corners in convex_hulls(part):
            own.append(str(len(spec.meshes)))
            spec.add_mesh(name=own[-1], uservert=(corners * 2 * part.radius / size).ravel())
    for part in parts:
        body = spec.worldbody.add_body()
        body.add_freejoint()
        for name in names[part]:
            body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=name)
    return spec.compile()
