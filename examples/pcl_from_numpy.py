"""PCL's filters, searches and descriptors on plain NumPy arrays.

Usage: python pcl_from_numpy.py [DATASET]. Without a folder, the cloud is simulated.
"""

import sys

import pcl_ga

data = pcl_ga.load_dataset(sys.argv[1]) if sys.argv[1:] else pcl_ga.simulate_dataset(1, frames=1)
cloud = data[0].load()
points, colors = cloud.points, cloud.colors

thinned = pcl_ga.voxel_grid(points, leaf=0.005)
normals, curvatures = pcl_ga.estimate_normals(points, radius=0.01, at=thinned)
rows, squared_distances = pcl_ga.KdTree(points).nearest(thinned, k=5)
print(f"{len(points)} points, {len(normals)} voxels with normals, neighbours {rows.shape}")

for name in ("fpfh", "shotcolor", "pfhrgb"):
    features = pcl_ga.local_features((points, colors), name)
    signature = pcl_ga.describe((points, colors), name)
    print(f"{name}: rows {features.rows.shape}, pooled to {signature.shape}")
