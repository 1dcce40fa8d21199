"""Simulated objects, scenes and sensors."""
