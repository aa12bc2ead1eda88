"""Cluster stability under bootstrap resampling."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._utils.parallel import get_task_n_jobs, map_tasks, spawn_seeds
from .._utils.typing import Array
from .._utils.validation import check_integer
from ..data import Data
from ..estimators.base import FitCallback
from ..fit import NO_CLUSTER
from ..inputs import (
    ProgressCallback,
    check_fitted_estimator,
    clone_with,
    get_warm_start_effort,
    make_fit_callback,
    make_search_estimator,
)
from .partitions import compute_contingency_matrix

RECOVERED_JACCARD, DISSOLVED_JACCARD = 0.75, 0.5  # Hennig's (2007) thresholds


def bootstrap_stability(
    model: Any,
    X: Any,
    *,
    replicates: int = 100,
    sample_weight: ArrayLike | None = None,
    random_state: Any = 0,
    progress_callback: ProgressCallback = None,
) -> pd.DataFrame:
    """Refit a fitted estimator to resampled rows, and match each cluster (Hennig 2007).

    Indexed by cluster, with the trimmed rows as −1: `rows`; `jaccard`, the mean similarity to the
    most similar cluster of a refit; the fractions of refits in which it was above 0.75
    (`recovered`) or at most 0.5 (`dissolved`); and `replicates`, how many resamples contained any
    of the cluster's rows.

    >>> from trimwidget import TClust, datasets
    >>> X = datasets.geyser2()
    >>> stability = bootstrap_stability(TClust(3, random_state=0).fit(X), X, replicates=20)
    >>> bool((stability.loc[[0, 1, 2], "jaccard"] > 0.9).all())
    True
    """
    fit, data = check_fitted_estimator(model, X, sample_weight)
    check_integer("replicates", replicates, 1, 100_000)
    effort = get_warm_start_effort(model)
    estimator = make_search_estimator(model, effort=effort, n_jobs=get_task_n_jobs())
    sizes = np.bincount(fit.labels[fit.labels != NO_CLUSTER] + 1)
    groups = np.flatnonzero(sizes)
    totals, progress = np.zeros((4, len(groups))), 0.0

    def build_table() -> pd.DataFrame:
        with np.errstate(invalid="ignore"):
            jaccard, recovered, dissolved = totals[:3] / totals[3]
        columns = {
            "rows": sizes[groups],
            "jaccard": jaccard,
            "recovered": recovered,
            "dissolved": dissolved,
            "replicates": totals[3].astype(int),
        }
        return pd.DataFrame(columns, pd.Index(groups - 1, name="cluster"))

    fit_callback = make_fit_callback(progress_callback, lambda: progress)
    shared = estimator, data, fit.parameters, fit.labels, fit_callback
    for result in map_tasks(_run_replicate, spawn_seeds(random_state, replicates), *shared):
        similarities = result[groups]
        totals += [
            np.nan_to_num(similarities),
            similarities > RECOVERED_JACCARD,
            similarities <= DISSOLVED_JACCARD,
            similarities >= 0,
        ]
        progress += 1 / replicates
        if progress_callback is not None:
            progress_callback(progress, build_table())
    return build_table()


def _run_replicate(
    seed: int,
    model: Any,
    data: Data,
    warm_start: dict[str, Array],
    labels: Array,
    fit_callback: FitCallback,
) -> Array:
    """The best Jaccard similarity of the trimmed rows and of each cluster; NaN if not sampled."""
    rng, size = np.random.default_rng(seed), round(data.sample_size)
    if data.weights is None:
        counts = np.bincount(rng.integers(size, size=size), minlength=size)
    else:
        counts = rng.multinomial(size, data.weights / data.total_weight)
    rows = np.flatnonzero(counts)
    similarities = np.full(labels.max() + 2, np.nan)
    resample = data.replace_values(data.values[rows], counts[rows])
    has_empty_column = resample.has_missing_numbers and np.isnan(resample.numbers).all(axis=0).any()
    if has_empty_column or resample.standardize().distinct.n < model.n_clusters:
        return similarities
    refit = clone_with(model, random_state=seed).solve(resample, [warm_start], fit_callback)
    contingency = compute_contingency_matrix(labels[rows], refit.labels, counts[rows])
    sizes = contingency.sum(axis=1)
    jaccard = contingency / np.maximum(sizes[:, None] + contingency.sum(axis=0) - contingency, 1)
    best = np.append(jaccard[0, 0], jaccard[1:, 1:].max(axis=1))
    similarities[: len(best)] = np.where(sizes > 0, best, np.nan)
    return similarities
