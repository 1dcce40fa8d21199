"""Follows objects through a camera's frames, which are simulated here.

For a real camera, let `frames` yield its images and use its calibration. That has not been tried
against one.
"""

import pcl_ga
from pcl_ga.simulation.random_objects import random_object
from pcl_ga.simulation.scenes import video

meshes = [random_object(number) for number in range(4)]
tracker = pcl_ga.Tracker(pcl_ga.Gallery.build(meshes))  # or Tracker("gallery.h5")


def frames():
    """Colour, depth in millimetres that is aligned to it, and (fx, fy, cx, cy)."""
    for frame in video(meshes, frames=20, count=4):
        lens = frame.camera.intrinsics
        yield frame.color, frame.depth, (lens.fx, lens.fy, lens.cx, lens.cy)


for number, (color, depth, intrinsics) in enumerate(frames()):
    try:
        cloud = pcl_ga.read_rgbd(color, depth, intrinsics=intrinsics, depth_scale=0.001)
    except pcl_ga.EmptyCloud:  # the lens is covered
        cloud = None
    for seen in tracker.update(cloud):
        x, y, z = seen.transform[:3, 3]
        print(f"frame {number}: #{seen.id} {seen.object} at {x:.3f} {y:.3f} {z:.3f} m")
