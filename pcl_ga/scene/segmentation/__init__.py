"""Splitting a frame into its support, other background and objects."""
