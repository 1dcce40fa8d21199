"""Records what python-pcl does. test_foreign.py runs this under the Python that has it."""

from pathlib import Path

import numpy as np
import pcl

points = np.load("points.npy")
cloud, queries = pcl.PointCloud(points), pcl.PointCloud(np.load("queries.npy"))

grid = cloud.make_voxel_grid_filter()
grid.set_leaf_size(0.02, 0.02, 0.02)
tree = cloud.make_kdtree_flann()
np.savez(
    "geometry.npz",
    grid.filter().to_array(),
    *tree.nearest_k_search_for_cloud(queries, 100),
    *tree.radius_search_for_cloud(queries, 0.02, 100),
)

coloured = pcl.load_XYZRGB("ours.pcd")
for suffix in ("pcd", "ply"):
    pcl.save(coloured, f"ascii.{suffix}")
    pcl.save(coloured, f"binary.{suffix}", binary=True)

for name, one in {
    "plain": cloud,
    "rgb": coloured,
    "rgba": pcl.load_XYZRGBA("ours.pcd"),
    "from ply": pcl.load_XYZRGB("ours.ply"),
    "intensity": pcl.PointCloud_PointXYZI(np.column_stack([points, points[:, 2]])),
}.items():
    names = [key for key in ("is_dense", "height", "width", "sensor_origin") if hasattr(one, key)]
    attributes = {key: getattr(one, key) for key in names}
    np.savez(f"{name}.npz", kind=type(one).__name__, rows=one.to_array(), **attributes)
    one._to_pcd_file(bytes(Path(f"{name}.written")), binary=True)
