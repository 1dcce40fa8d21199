"""Clouds from files, images and other libraries, and back to files."""

from pcl_ga.io.files import files_of, is_cloud_file, read, read_fields

__all__ = ["files_of", "is_cloud_file", "read", "read_fields"]
