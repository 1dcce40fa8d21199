"""A ROS 2 node that publishes a TF frame for each object that it sees, named OBJECT_ID.

Usage: python pose_node.py --ros-args -p gallery:=gallery.h5 -r points:=/camera/depth/color/points

It has been run only against stand-ins for rclpy and tf2_ros, never against ROS or a real camera.
"""

import re

import rclpy
from geometry_msgs.msg import TransformStamped
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import PointCloud2
from tf2_ros import TransformBroadcaster

import pcl_ga


class PoseNode(Node):
    def __init__(self) -> None:
        super().__init__("pcl_ga_poses")
        self.tracker = pcl_ga.Tracker(self.declare_parameter("gallery", "gallery.h5").value)
        self.broadcaster = TransformBroadcaster(self)
        newest_only = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
        self.create_subscription(PointCloud2, "points", self.publish_poses, newest_only)

    def publish_poses(self, cloud: PointCloud2) -> None:
        for seen in self.tracker.update(cloud):
            message = TransformStamped()
            message.header = cloud.header
            message.child_frame_id = re.sub(r"\W", "_", f"{seen.object}_{seen.id}")
            shift, turn = message.transform.translation, message.transform.rotation
            shift.x, shift.y, shift.z = seen.transform[:3, 3].tolist()
            quaternion = Rotation.from_matrix(seen.transform[:3, :3]).as_quat()
            turn.x, turn.y, turn.z, turn.w = quaternion.tolist()
            self.broadcaster.sendTransform(message)


if __name__ == "__main__":
    rclpy.init()
    rclpy.spin(PoseNode())
