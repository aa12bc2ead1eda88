"""Kernel density estimates, Silverman's test and the allocation check for one column."""
