"""The best fit as a function of alpha: its objective, its partition and its trimmed rows."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._utils.validation import check_fraction
from ..diagnostics import Solution
from ..diagnostics.partitions import compute_adjusted_rand_index, compute_contingency_matrix
from ..fit import TRIMMED
from ..inputs import (
    ProgressCallback,
    as_data,
    check_axis,
    check_cluster_counts,
    clone_with,
    make_search_estimator,
    select_row_index,
)
from .grid import GridIndex, GridSolver

CURVE_ALPHAS = tuple(step / 40 for step in range(9))
MONITORED_ALPHAS = tuple(step / 100 for step in range(31))


def likelihood_curves(
    X: Any,
    *,
    ks: Iterable[int] = range(1, 6),
    alphas: Iterable[float] = CURVE_ALPHAS,
    c: float | None = None,
    model: Any = None,
    sample_weight: ArrayLike | None = None,
    random_state: Any = None,
    known: Sequence[Solution] = (),
    progress_callback: ProgressCallback = None,
) -> pd.DataFrame:
    """The best objective for each k and alpha (García-Escudero et al. 2011).

    Choose the smallest k whose curve the next one hardly improves on, at the alpha where the two
    meet. `X` is (n, p). `model` is an estimator that supplies the other parameters, by default
    `TClust(random_state=0)`; `c` and `random_state` override its values. `known` solutions are warm
    starts for the cells with their parameters. `progress_callback(fraction, table or None)` may
    raise to cancel.

    One row per cell: `k`, `alpha`, `objective`, `gain` (the improvement on the next smaller k),
    `binds`, `smallest_weight` and `solution`. A cell that cannot be fitted, such as one with more
    clusters than kept rows, is omitted, and `attrs["skipped"]` gives the reason.

    >>> from trimwidget import datasets
    >>> curves = likelihood_curves(datasets.geyser2(), ks=[2, 3, 4], alphas=[0.05], c=4)
    >>> curves["objective"].round(1).tolist()
    [-550.7, -412.3, -406.6]
    """
    base = make_search_estimator(model, c=c, random_state=random_state)
    ks, alphas = check_cluster_counts(ks), check_axis("alphas", alphas, check_fraction)
    models: dict[GridIndex, Any] = {
        (i, j): clone_with(base, n_clusters=k, alpha=alpha)
        for i, k in enumerate(ks)
        for j, alpha in enumerate(alphas)
    }
    solver = GridSolver(models, as_data(X, sample_weight, model or base), progress_callback, known)
    return solver.solve_to_table(_build_curves)


def _build_curves(solutions: dict[GridIndex, Solution]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "k": solution.model.n_clusters,
            "alpha": solution.model.alpha,
            "objective": solution.objective,
            "gain": solution.log_likelihood - solutions[i - 1, j].log_likelihood
            if (i - 1, j) in solutions
            else np.nan,
            "binds": solution.binds,
            "smallest_weight": solution.weights.min(),
            "solution": solution,
        }
        for (i, j), solution in sorted(solutions.items())
    )


def monitor_alpha(
    X: Any,
    *,
    k: int | None = None,
    alphas: Iterable[float] = MONITORED_ALPHAS,
    c: float | None = None,
    model: Any = None,
    sample_weight: ArrayLike | None = None,
    random_state: Any = None,
    known: Sequence[Solution] = (),
    progress_callback: ProgressCallback = None,
) -> pd.DataFrame:
    """Compare the fit at each alpha with the previous one, to detect a jump in the solution.

    The arguments are those of `likelihood_curves`. One row per alpha: `alpha`, `objective`,
    `trimmed` (rows), `agreement` (the adjusted Rand index with the previous fit, over the rows
    that both keep), `restored` (rows that the previous fit trimmed and this one keeps), `solution`.

    >>> from trimwidget import datasets
    >>> path = monitor_alpha(datasets.geyser2(), k=3, alphas=[0.04, 0.05, 0.06])
    >>> path["agreement"].round(2).tolist()
    [nan, 0.99, 1.0]
    """
    base = make_search_estimator(model, n_clusters=k, c=c, random_state=random_state)
    models: dict[GridIndex, Any] = {
        (j,): clone_with(base, alpha=alpha)
        for j, alpha in enumerate(check_axis("alphas", alphas, check_fraction))
    }
    data = as_data(X, sample_weight, model or base)
    counts = None if data.weights is None else data.weights * data.rows_per_weight

    @cache
    def build_record(solution: Solution, previous: Solution | None) -> dict[str, Any]:
        agreement, restored = np.nan, 0
        if previous is not None:
            contingency = compute_contingency_matrix(previous.labels, solution.labels, counts)
            agreement = compute_adjusted_rand_index(contingency[1:, 1:])
            restored = int(np.count_nonzero((previous.labels == TRIMMED) & (solution.labels >= 0)))
        return {
            "alpha": solution.model.alpha,
            "objective": solution.objective,
            "trimmed": np.count_nonzero(solution.labels == TRIMMED),
            "agreement": agreement,
            "restored": restored,
            "solution": solution,
        }

    def build_table(solutions: dict[GridIndex, Solution]) -> pd.DataFrame:
        return pd.DataFrame(
            build_record(solution, solutions.get((j - 1,))) for (j,), solution in solutions.items()
        )

    return GridSolver(models, data, progress_callback, known).solve_to_table(build_table)


def first_trimmed(path: pd.DataFrame, X: Any = None) -> pd.DataFrame:
    """For each row, the smallest alpha of a `monitor_alpha` table at which it is trimmed.

    `alpha` is missing for rows that are never trimmed. `stays_trimmed` is true if every larger
    alpha trims the row too. The index is that of the monitored data, or of `X` if it is given.

    >>> from trimwidget import datasets
    >>> path = monitor_alpha(datasets.geyser2(), k=3, alphas=[0.0, 0.05])
    >>> int((first_trimmed(path)["alpha"] == 0.05).sum())
    14
    """
    first_solution = path["solution"].iloc[0]
    index = select_row_index(first_solution.index, X, len(first_solution.labels))
    first_alphas, stays_trimmed = np.full(len(index), np.nan), np.ones(len(index), dtype=bool)
    for solution in path.sort_values("alpha")["solution"]:
        is_trimmed, was_never_trimmed = solution.labels == TRIMMED, np.isnan(first_alphas)
        stays_trimmed &= is_trimmed | was_never_trimmed
        first_alphas[is_trimmed & was_never_trimmed] = solution.model.alpha
    stays_trimmed &= ~np.isnan(first_alphas)
    return pd.DataFrame({"alpha": first_alphas, "stays_trimmed": stays_trimmed}, index)
