"""Clouds, cameras, meshes and the geometry that every other layer builds on."""
