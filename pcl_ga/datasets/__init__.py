"""Labelled views: from folders, from the simulated sensor, or downloaded."""
