"""Whole scenes: their segments and objects, and the poses and shapes of those."""
