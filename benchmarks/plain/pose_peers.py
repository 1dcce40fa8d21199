"""OpenCV's surface matching and Open3D's FPFH with RANSAC, for benchmarks/pose.py.

Usage: python pose_peers.py TRIAL.npz PEER STEP COPIES. Prints that many poses, and their
processor time.
"""

import json
import sys
import time

import cv2
import numpy as np
import open3d as o3d

registration = o3d.pipelines.registration


def thinned(rows: np.ndarray, leaf: float) -> o3d.geometry.PointCloud:
    cloud = o3d.geometry.PointCloud(o3d.utility.Vector3dVector(rows[:, :3]))
    cloud.normals = o3d.utility.Vector3dVector(rows[:, 3:6])
    return cloud.voxel_down_sample(leaf).normalize_normals()


def opencv(model: np.ndarray, scene: np.ndarray, diameter: float, step: float, copies: int):
    def rows(cloud: np.ndarray, leaf: float) -> np.ndarray:
        cloud = thinned(cloud, leaf)
        return np.hstack([cloud.points, cloud.normals]).astype(np.float32)

    detector, model = cv2.ppf_match_3d_PPF3DDetector(step, 0.05), rows(model, diameter / 50)
    detector.trainModel(model)
    yield
    scene = rows(scene, diameter / 50)
    # It samples a scene in shares of the scene's own box, so that share must suit the model.
    share = step * diameter / np.ptp(scene[:, :3], axis=0).mean()
    poses = detector.match(scene, 1 / 5, share)[: 7 + 3 * copies]
    _, poses = cv2.ppf_match_3d_ICP(50, 0.005, 2.5, 4).registerModelToScene(model, scene, poses)
    tree = o3d.geometry.PointCloud(o3d.utility.Vector3dVector(scene[:, :3].astype(float)))
    ours = thinned(model.astype(float), diameter / 50)
    fitness = registration.evaluate_registration
    poses = [one.pose for one in poses]
    poses.sort(key=lambda pose: -fitness(ours, tree, diameter / 50, pose).fitness)
    kept, centre = [], np.r_[ours.get_center(), 1]
    for pose in poses:
        if all(np.linalg.norm((pose - other) @ centre) > 0.15 * diameter for other in kept):
            kept.append(pose)
    yield kept[:copies]


def open3d(model: np.ndarray, scene: np.ndarray, diameter: float, step: float, copies: int):
    leaf = step * diameter

    def described(rows: np.ndarray):
        cloud, near = thinned(rows, leaf), o3d.geometry.KDTreeSearchParamHybrid(5 * leaf, 100)
        return cloud, registration.compute_fpfh_feature(cloud, near)

    ours, wanted = described(model)
    yield
    theirs, seen = described(scene)
    o3d.utility.random.seed(0)
    checks = [
        registration.CorrespondenceCheckerBasedOnEdgeLength(0.9),
        registration.CorrespondenceCheckerBasedOnDistance(1.5 * leaf),
    ]
    to_planes, poses = registration.TransformationEstimationPointToPlane(), []
    while len(poses) < copies and len(theirs.points) > 50:
        rough = registration.registration_ransac_based_on_feature_matching(
            ours, theirs, wanted, seen, False, 1.5 * leaf,
            registration.TransformationEstimationPointToPoint(), 3, checks,
            registration.RANSACConvergenceCriteria(1_000_000 // min(copies, 5), 0.999),
        )  # fmt: skip
        fine = registration.registration_icp(ours, theirs, leaf, rough.transformation, to_planes)
        poses.append(fine.transformation)
        placed = o3d.geometry.PointCloud(ours).transform(poses[-1])
        left = np.flatnonzero(np.asarray(theirs.compute_point_cloud_distance(placed)) > leaf)
        theirs, seen.data = theirs.select_by_index(left), seen.data[:, left]
    yield poses


if __name__ == "__main__":
    trial, peer = np.load(sys.argv[1]), {"OpenCV": opencv, "Open3D": open3d}[sys.argv[2]]
    size, step, copies = float(trial["diameter"]), float(sys.argv[3]), int(sys.argv[4])
    stages = peer(trial["model"], trial["scene"], size, step, copies)
    next(stages)  # preparing the model is not timed
    started = time.process_time()
    poses = next(stages)
    print(json.dumps([np.asarray(poses).tolist(), time.process_time() - started]))
