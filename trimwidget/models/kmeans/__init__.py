"""Trimmed k-means under any penalty."""
