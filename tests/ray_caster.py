"""A plain ray caster in double precision, to check the rasteriser by."""

import numpy as np


def cast_rays(mesh, pose, lens, shape):
    """Each pixel's depth, or 0: solves ray · depth = a + u (b − a) + v (c − a) for every face."""
    rows, columns = np.indices(shape).reshape(2, -1)
    rays = np.column_stack(
        [(columns - lens.cx) / lens.fx, (rows - lens.cy) / lens.fy, 1 + 0 * rows]
    )
    corners = (mesh.vertices.astype(float) @ pose[:3, :3].T + pose[:3, 3])[mesh.faces]
    nearest = np.full(len(rays), np.inf)
    with np.errstate(divide="ignore", invalid="ignore"):
        for a, b, c in corners:
            scale = 1 / (rays @ np.cross(c - a, b - a))
            u, v = rays @ np.cross(a, c - a) * scale, rays @ np.cross(b - a, a) * scale
            depths = a @ np.cross(c - a, b - a) * scale
            hits = (u >= 0) & (v >= 0) & (u + v <= 1) & (depths >= 1e-3) & (depths < nearest)
            nearest[hits] = depths[hits]
    return np.where(np.isinf(nearest), 0, nearest).reshape(shape)
