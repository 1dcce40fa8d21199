"""From a camera frame to what a gripper needs: segments, names, poses and sizes.

Usage: python scene_to_grasp.py [DATASET FRAME]. Without them, both are simulated.
"""

import sys

import numpy as np

import pcl_ga

if sys.argv[1:]:
    data, frame = pcl_ga.load_dataset(sys.argv[1]), pcl_ga.read(sys.argv[2])
else:
    data, frame = pcl_ga.simulate_dataset(9, frames=8), pcl_ga.simulate_frame([0, 3, 6]).cloud
gallery = pcl_ga.Gallery.build(data)

np.set_printoptions(precision=3, suppress=True)
for seen, _, location in pcl_ga.locate_objects(gallery, frame, picture="runs/poses.png"):
    solid = pcl_ga.fit(seen.cloud)
    print(
        f"{seen.answer.object}: {solid.shape} of {2 * solid.half_axes} m at {seen.cloud.centroid}"
    )
    print(f"From its stored view to the frame ({location.share:.0%} fits):\n{location.transform}")
print("Picture: runs/poses.png")
