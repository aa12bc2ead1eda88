"""The preliminary fit on which the scores of incomplete rows are calibrated."""

from dataclasses import replace

import numpy as np

from ..fit import Fit
from .driver import Search
from .problem import Problem, Start


def make_reference_fit(problem: Problem, start: Start | None) -> Fit:
    """An earlier fit of these rows or a preview from it, a complete start, or a new preview."""
    rng = np.random.default_rng(0)  # so that searches with different seeds share one objective
    if isinstance(start, Fit) and start.standardizer is problem.standardizer:
        if problem.is_complete_start(start):
            return replace(start, alpha=problem.alpha)
        return Search(problem, rng).preview(start)
    if start is not None and problem.is_complete_start(start):
        params = problem.to_params(start)
        if len(params) == problem.k:
            result = problem.make_runner(problem.distinct).run(
                params[None], max_iter=0, project=True
            )
            return problem.make_fit(params, result[0])
    return Search(problem, rng).preview(None)
