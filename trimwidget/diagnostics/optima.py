"""The local optima of a model's objective, from repeated searches."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._utils.parallel import get_task_n_jobs, map_tasks, spawn_seeds
from .._utils.validation import check_integer
from ..data import Data
from ..estimators.base import FitCallback
from ..inputs import (
    ProgressCallback,
    check_fitted_estimator,
    clone_with,
    make_fit_callback,
    make_search_estimator,
)
from .partitions import find_changed_rows
from .solution import Solution

# Two fits are one optimum if their partitions are equal and their objectives differ by at most the
# loose relative tolerance. Within the tight tolerance, a small fraction of the rows may differ.
_TIGHT_TOLERANCE, _LOOSE_TOLERANCE = 1e-6, 1e-3
_MAX_CHANGED_FRACTION = 1e-3


def local_optima(
    model: Any,
    X: Any,
    *,
    searches: int = 10,
    sample_weight: ArrayLike | None = None,
    random_state: Any = 0,
    progress_callback: ProgressCallback = None,
) -> pd.DataFrame:
    """A fitted estimator's fit and the other local optima, best first.

    The other optima are those that its search found, and the results of `searches` more searches
    with other seeds. One row per optimum: `objective`; `gap`, by how much it is worse than the
    model's fit (negative if better); `rows_differ`; `searches`, how many of the new searches
    converged to it; `own`, True for the model's fit; `starts_reached` of `starts_run`, the
    independent starts of that fit's search that converged to it; and `solution`.

    >>> from trimwidget import TClust, datasets
    >>> X = datasets.geyser2()
    >>> best = local_optima(TClust(3, c=4, random_state=0).fit(X), X).iloc[0]
    >>> bool(best["own"]), int(best["searches"])
    (True, 10)
    """
    fit, data = check_fitted_estimator(model, X, sample_weight)
    check_integer("searches", searches, 0, 10_000)
    estimator = make_search_estimator(model, n_jobs=get_task_n_jobs())
    reference = Solution.from_fit(estimator, fit, data)
    tasks: list[tuple[int, Any]] = [(seed, None) for seed in spawn_seeds(random_state, searches)]
    tasks += [(0, init) for init in fit.rivals]
    changed_row_counts, search_counts, progress = {reference: 0}, Counter[Solution](), 0.0

    def build_table() -> pd.DataFrame:
        table = pd.DataFrame(
            {
                "objective": optimum.objective,
                "gap": reference.signed_objective - optimum.signed_objective,
                "rows_differ": changed_row_counts[optimum],
                "searches": search_counts[optimum],
                "own": optimum is reference,
                "starts_reached": fit.agreement[0] if optimum is reference else None,
                "starts_run": fit.agreement[1] if optimum is reference else None,
                "solution": optimum,
            }
            for optimum in sorted(changed_row_counts, key=lambda optimum: -optimum.signed_objective)
        )
        return table.astype({"starts_reached": "Int64", "starts_run": "Int64"})

    fit_callback = make_fit_callback(progress_callback, lambda: progress)
    solutions = map_tasks(_find_optimum, tasks, estimator, data, fit_callback)
    for (_, init), solution in zip(tasks, solutions, strict=True):
        matches = (known for known in changed_row_counts if is_same_optimum(known, solution))
        optimum = next(matches, solution)
        if optimum is solution:
            is_changed = find_changed_rows(reference.labels, solution.labels)
            changed_row_counts[solution] = int(np.count_nonzero(is_changed))
        search_counts[optimum] += init is None
        progress += 1 / len(tasks)
        if progress_callback is not None:
            progress_callback(progress, build_table())
    return build_table()


def _find_optimum(
    task: tuple[int, Any], model: Any, data: Data, fit_callback: FitCallback
) -> Solution:
    seed, init = task
    estimator = clone_with(model, random_state=seed, init=init)
    return Solution.from_fit(model, estimator.solve(data, progress_callback=fit_callback), data)


def is_same_optimum(first: Solution, second: Solution) -> bool:
    """Whether two fits have the same partition, up to their convergence tolerance."""
    relative_gap = abs(first.signed_objective - second.signed_objective) / (
        abs(first.signed_objective) or 1.0
    )
    if relative_gap > _LOOSE_TOLERANCE:
        return False
    changed_fraction = find_changed_rows(first.labels, second.labels).mean()
    return bool(changed_fraction <= _MAX_CHANGED_FRACTION * (relative_gap <= _TIGHT_TOLERANCE))
