"""Descriptions of clusters and of the fit that gave them."""
