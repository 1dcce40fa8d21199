"""Reports and pictures. This imports Matplotlib, so import it only when one is wanted."""

from pcl_ga.report.clouds import plot_keypoints, plot_overlay, plot_scene
from pcl_ga.report.signature import plot_signature

__all__ = ["plot_keypoints", "plot_overlay", "plot_scene", "plot_signature"]
