"""The likelihood of a normal mixture on one column, by its number of components."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from .._utils.parallel import spawn_seeds
from .._utils.validation import check_ratio
from ..data import Data
from ..diagnostics import Solution
from ..estimators import TrimmedGaussianMixture
from ..fit import Fit
from ..inputs import ProgressCallback, check_cluster_counts
from ..models.likelihood import compute_aic, compute_bic
from ..univariate.allocation import find_allocation_intervals
from ..univariate.column import check_one_column

FREE_VARIANCE_C = 128.0  # sufficient for the unrestricted fits of Basford and McLachlan (1992)


def likelihood_by_k(
    x: Any,
    *,
    ks: Iterable[int] = range(1, 9),
    alpha: float = 0.0,
    c: float = FREE_VARIANCE_C,
    sample_weight: ArrayLike | None = None,
    random_state: Any = None,
    progress_callback: ProgressCallback = None,
) -> pd.DataFrame:
    """Normal mixtures with "equal" and with "free" `variances` (ratio at most `c`), for each `k`.

    These are `covariance_type` "tied" and "full". Missing values are ignored.

    Further columns: `log_likelihood`; `parameters`, in which a bounded variance counts
    fractionally; `tukey`, the first minus the second; `aic` and `bic`, lower being better;
    `disconnected`, from `allocation_check`; Wolfe's test of k against k + 1 as `wolfe_statistic`,
    `wolfe_df` and `wolfe_p_approximate`; and `solution`. The chi-squared approximation is
    unreliable, and is omitted with trimming: see `bootstrap_test`. A k that cannot be fitted is
    omitted, and `attrs["skipped"]` gives the reason. `progress_callback(fraction, partial_table)`
    may raise to cancel.

    >>> from trimwidget import datasets
    >>> table = likelihood_by_k(datasets.hidalgo_stamps(), ks=[1, 2, 3], random_state=0)
    >>> table.query("variances == 'equal'")["log_likelihood"].round(1).tolist()
    [1350.3, 1442.6, 1475.7]
    """
    data, ks = check_one_column(x, sample_weight), check_cluster_counts(ks)
    covariance_types, c = {"equal": "tied", "free": "full"}, check_ratio("c", c)
    order = data.values[:, 0].argsort()
    latest_fits: dict[str, Fit] = {}
    records: list[dict[str, Any]] = []
    partial_table, skipped = pd.DataFrame(), []

    def report_progress(fraction: float) -> None:
        if progress_callback is not None:
            progress_callback((len(records) + fraction) / (2 * len(ks)), partial_table)

    for k, seed in zip(ks, spawn_seeds(random_state, len(ks)), strict=True):
        for variances, covariance_type in covariance_types.items():
            # Warm starts from the nested models keep the likelihood monotonic.
            starts = [fit for name, fit in latest_fits.items() if name in ("equal", variances)]
            model = TrimmedGaussianMixture(
                k, alpha=alpha, c=c, covariance_type=covariance_type, random_state=seed
            )
            try:
                fit = latest_fits[variances] = model.solve(data, starts, report_progress)
            except ValueError as error:
                if not records:
                    raise
                skipped.append(str(error))
                break
            labels = np.where(fit.kept > 0, fit.labels, -1)[order]
            intervals = find_allocation_intervals(order, order, labels)
            records.append(
                {"variances": variances, **_compute_criteria(fit, data)}
                | {"disconnected": intervals["disconnected"].any()}
                | {"solution": Solution.from_fit(model, fit, data)}
            )
        if progress_callback is not None:
            partial_table = _build_table(records, alpha)
    table = _build_table(records, alpha)
    table.attrs["skipped"] = skipped
    return table


def _compute_criteria(fit: Fit, data: Data) -> dict[str, Any]:
    parameter_count, rows_per_weight = fit.n_parameters or 0.0, data.rows_per_weight
    return {
        "k": fit.k,
        "log_likelihood": rows_per_weight * fit.objective,
        "parameters": parameter_count,
        "tukey": rows_per_weight * fit.objective - parameter_count,
        "aic": compute_aic(fit.objective, parameter_count, rows_per_weight),
        "bic": compute_bic(fit.objective, parameter_count, fit.kept_weight, rows_per_weight),
    }


def _build_table(records: list[dict[str, Any]], alpha: float) -> pd.DataFrame:
    """The records with Wolfe's test added."""
    table = pd.DataFrame(records).sort_values(["variances", "k"], ignore_index=True)
    gains = -table.groupby("variances")[["k", "log_likelihood", "parameters"]].diff(-1)
    gains = gains.where(gains["k"] == 1)
    statistic = 2 * gains["log_likelihood"].clip(lower=0)
    # Twice the number of added parameters, excluding the mixing proportion (Wolfe 1971).
    df = 2 * np.ceil((gains["parameters"] - 1).round(9))
    p_value = np.nan if alpha else chdtrc(df, statistic)
    solutions = table.pop("solution")
    return table.assign(
        wolfe_statistic=statistic, wolfe_df=df, wolfe_p_approximate=p_value, solution=solutions
    )
