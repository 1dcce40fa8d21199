"""Views from a renderer other than ours: trimesh's ray caster. It needs: pip install embreex"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from pcl_ga import Cloud, Dataset, View

SIDE, VIEWS = 90, 12  # pixels across an object, and views in each of three recordings


def ray_cast_scans(data: Path) -> Dataset:
    files = sorted(data.glob("ycb/scans/*.glb"))
    return Dataset(view for seed, file in enumerate(files) for view in _views(file, seed))


def _views(file: Path, seed: int) -> Iterator[View]:
    """Each recording has its own range, lamp, gains and noise."""
    mesh, random = trimesh.load_mesh(file), np.random.default_rng(seed)
    mesh.apply_translation(-mesh.bounds.mean(axis=0))
    radius, texture = np.linalg.norm(mesh.vertices, axis=1).max(), mesh.visual.material
    for recording in "123":
        distance, noise = random.uniform(0.6, 1.1), random.uniform(0.0005, 0.002)
        lamp = trimesh.unitize(random.normal((0, -0.5, -1), 0.3))
        gains = np.exp(random.normal(0.1, 0.15) + random.normal(0, 0.04, 3))
        reach = radius / distance
        slopes = np.mgrid[-reach : reach : SIDE * 1j, -reach : reach : SIDE * 1j].reshape(2, -1).T
        rays = trimesh.unitize(np.column_stack([slopes, np.ones(len(slopes))]))
        for turn in Rotation.random(VIEWS, rng=random).as_matrix():
            origins = np.tile(turn @ (0, 0, -distance), (len(rays), 1))
            hits, _, faces = mesh.ray.intersects_location(
                origins, rays @ turn.T, multiple_hits=False
            )
            weights = trimesh.triangles.points_to_barycentric(mesh.triangles[faces], hits)
            uv = np.einsum("ij,ijk->ik", weights, mesh.visual.uv[mesh.faces[faces]])
            shading = 0.6 + 0.4 * (mesh.face_normals[faces] @ turn @ lamp).clip(0)
            colors = texture.to_color(uv)[:, :3] * shading[:, None] * gains
            colors = (colors + random.normal(0, 3, colors.shape)).clip(0, 255).astype(np.uint8)
            points = (hits - origins[0]) @ turn
            points *= 1 + random.normal(0, noise / distance, (len(points), 1))
            yield View(Cloud.from_arrays(points, colors), file.stem, recording=recording)
