"""Rows with missing cells: exact marginal densities, conditional moments and fair trimming."""
