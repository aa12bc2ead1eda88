"""Panels that describe the clusters and their rows."""
