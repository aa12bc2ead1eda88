"""Diagnostics of a fitted model: rows, partitions, stability, local optima and reweighting."""

from .optima import local_optima
from .partitions import compare_fits
from .reweighting import reweight
from .rows import discriminant_factors, explain_row, standout_columns
from .solution import Solution
from .stability import bootstrap_stability

__all__ = [
    "Solution",
    "bootstrap_stability",
    "compare_fits",
    "discriminant_factors",
    "explain_row",
    "local_optima",
    "reweight",
    "standout_columns",
]
