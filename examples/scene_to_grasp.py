"""From a camera frame to where a gripper goes: a grasp is planned once, in the object's frame.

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


def plan_grasp(points: np.ndarray) -> tuple[np.ndarray, float]:
    """The gripper's pose in the object's frame, whose x closes on the thinnest side; its width."""
    grasp, centre = np.eye(4), points.mean(axis=0)
    thinnest, middle, _ = np.linalg.eigh(np.cov(points.T))[1].T
    grasp[:3] = np.column_stack([thinnest, middle, np.cross(thinnest, middle), centre])
    return grasp, float(np.ptp(points @ thinnest))


np.set_printoptions(precision=3, suppress=True)
for one in pcl_ga.locate_objects(gallery, frame, picture="runs/poses.png"):
    if not one.found:
        print(f"{one.object} is there, but no pose of it fits; look again before grasping")
        continue
    grasp, width = plan_grasp(gallery.model(one.object).points)
    print(f"{one.object}, {one.confidence:.0%} sure: open to {1000 * width:.0f} mm, and go to")
    print(one.transform @ grasp)
    if one.ambiguous:
        print(f"By symmetry, {len(one.alternatives)} other poses would do as well")
print("Picture: runs/poses.png")
