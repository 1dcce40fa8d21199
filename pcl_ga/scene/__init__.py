"""What a frame alone tells: segments, graph methods and correspondences."""
