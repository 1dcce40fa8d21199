"""Reports and pictures. This imports Matplotlib, so import it only when one is wanted."""

from pcl_ga.report.clouds import plot_keypoints, plot_overlay, plot_scene
from pcl_ga.report.pages import write_comparison, write_evolution_report
from pcl_ga.report.signature import plot_signature

__all__ = [
    "plot_keypoints",
    "plot_overlay",
    "plot_scene",
    "plot_signature",
    "write_comparison",
    "write_evolution_report",
]
