"""Comparing signatures: metrics, evaluation and galleries."""
