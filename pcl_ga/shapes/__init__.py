"""Superquadrics, and fitting them to views."""
