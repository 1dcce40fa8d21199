"""Detections against frames with true poses, and the measures of the BOP benchmark."""
