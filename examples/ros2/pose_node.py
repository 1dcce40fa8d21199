"""A ROS 2 node that publishes the poses of a gallery's objects in the robot's frame.

Usage: python pose_node.py --ros-args -p gallery:=gallery.h5 -p base:=base_link \\
           -r points:=/camera/depth/color/points

Each object gets a TF frame, OBJECT_ID, and a PoseWithCovarianceStamped on objects/OBJECT_ID. The
camera's pose comes from TF, so the camera may ride on the arm.

Its messages are tested with rosbags' types. It has never been run against ROS or a real camera.
"""

import re

import rclpy
from geometry_msgs import msg
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.time import Time
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header
from tf2_ros import Buffer, TransformBroadcaster, TransformException, TransformListener

import pcl_ga


def name_of(seen: pcl_ga.Detection) -> str:
    """As ROS allows it: of ASCII letters, digits and single underscores, with a letter first."""
    name = "_".join(re.findall(r"[A-Za-z0-9]+", f"{seen.object} {seen.id}"))
    return name if name[0].isalpha() else f"object_{name}"


def filled(kind, values):
    return kind(**dict(zip("xyzw", values.tolist(), strict=False)))


def transform_of(seen: pcl_ga.Detection, header: Header) -> msg.TransformStamped:
    shift, turn = filled(msg.Vector3, seen.position), filled(msg.Quaternion, seen.quaternion)
    transform = msg.Transform(translation=shift, rotation=turn)
    return msg.TransformStamped(header=header, child_frame_id=name_of(seen), transform=transform)


def pose_of(seen: pcl_ga.Detection, header: Header) -> msg.PoseWithCovarianceStamped:
    place, turn = filled(msg.Point, seen.position), filled(msg.Quaternion, seen.quaternion)
    pose = msg.Pose(position=place, orientation=turn)
    uncertain = msg.PoseWithCovariance(pose=pose, covariance=seen.covariance.ravel())
    return msg.PoseWithCovarianceStamped(header=header, pose=uncertain)


class PoseNode(Node):
    def __init__(self) -> None:
        super().__init__("pcl_ga_poses")
        self.tracker = pcl_ga.Tracker(self.declare_parameter("gallery", "gallery.h5").value)
        self.base = self.declare_parameter("base", "base_link").value
        self.transforms, self.broadcaster, self.topics = Buffer(), TransformBroadcaster(self), {}
        self.listener = TransformListener(self.transforms, self)
        newest_only = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
        self.create_subscription(PointCloud2, "points", self.publish_poses, newest_only)

    def publish_poses(self, cloud: PointCloud2) -> None:
        stamp, camera = cloud.header.stamp, cloud.header.frame_id
        try:
            camera_pose = self.transforms.lookup_transform(self.base, camera, Time.from_msg(stamp))
            objects = self.tracker.update(cloud, camera_pose)
        except (TransformException, pcl_ga.InputError) as problem:
            self.get_logger().warning(f"skipped a frame: {problem}", throttle_duration_sec=5)
            return
        header = Header(stamp=stamp, frame_id=self.base)
        for seen in objects:
            self.broadcaster.sendTransform(transform_of(seen, header))
            if (topic := f"objects/{name_of(seen)}") not in self.topics:
                self.topics[topic] = self.create_publisher(msg.PoseWithCovarianceStamped, topic, 1)
            self.topics[topic].publish(pose_of(seen, header))


if __name__ == "__main__":
    rclpy.init()
    rclpy.spin(PoseNode())
