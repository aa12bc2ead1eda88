"""Descriptions of a fit, for a report."""
