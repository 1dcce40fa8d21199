"""Methods on the weighted graph of a frame's voxels."""
