"""From a camera frame to named, placed objects."""
