"""Selection of k, alpha and c: grids, criteria, curves, suggestions and tests of k."""

from ..diagnostics import Solution
from .criteria import criterion_map, distinct_solutions
from .curves import first_trimmed, likelihood_curves, monitor_alpha
from .suggestion import Proposal, Suggestion, find_proposals, select_model, suggest

__all__ = [
    "Proposal",
    "Solution",
    "Suggestion",
    "criterion_map",
    "distinct_solutions",
    "find_proposals",
    "first_trimmed",
    "likelihood_curves",
    "monitor_alpha",
    "select_model",
    "suggest",
]
