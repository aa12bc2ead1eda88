"""The preliminary fit on which the scores of incomplete rows are calibrated."""

from dataclasses import replace

import numpy as np

from ..fit import Fit
from .driver import Search
from .problem import Problem, Start


def make_reference_fit(problem: Problem, start: Start | None, is_preview: bool) -> Fit:
    """A preview from an earlier fit of these rows, a complete start, or a new preview.

    If `is_preview`, an earlier fit with k clusters is close enough, and saves a pass over the rows.
    """
    rng = np.random.default_rng(0)  # so that searches with different seeds share one objective
    if isinstance(start, Fit) and start.standardizer is problem.standardizer:
        if is_preview and start.k == problem.k and problem.is_complete_start(start):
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
