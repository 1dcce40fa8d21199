"""Recognise objects in coloured point clouds."""
