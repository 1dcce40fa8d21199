"""Descriptors: recipes, the histogram engine and PCL's baselines."""
