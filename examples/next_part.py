"""From an STL and a frame of a bin to the pose of the next part, in the robot's frame.

Usage: python next_part.py [PART.stl FRAME HAND_EYE.yaml X0,Y0,Z0,X1,Y1,Z1]
The last is the bin's inside. Without arguments, all is simulated, which needs the extra `piles`.
"""

import sys

import numpy as np

import pcl_ga
from pcl_ga.simulation import solids

if sys.argv[1:]:
    part, frame, camera_pose, corners = sys.argv[1:]
    box = [float(number) for number in corners.split(",")]
else:
    part = solids.lathe(
        np.array([(5, 0), (25, 0), (25, 8), (12, 8), (12, 30), (5, 30), (5, 0)]) / 1000
    )
    (pile,) = pcl_ga.simulate(part, scenes=1, objects=12, support="bin", stereo=False)
    frame, camera_pose, box = pile.cloud, pile.camera.pose, pile.box

model = pcl_ga.load_model(part)  # once, not for each frame
found = pcl_ga.locate_all(model, frame, camera_pose=camera_pose, box=box, picture="runs/bin.png")
if not found:
    sys.exit("No part was found: the bin is empty, or needs a shake")

first = min(found, key=lambda one: one.pick_order)
np.set_printoptions(precision=4, suppress=True)
print(f"Take part {first.pick_order} of {len(found)}, {first.visible:.0%} in sight")
print(f"position {first.position} m, quaternion {first.quaternion}")
print("Picture: runs/bin.png")
