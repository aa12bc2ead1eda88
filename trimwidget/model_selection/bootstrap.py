"""The parametric bootstrap likelihood-ratio test of k against k + 1 (McLachlan 1987)."""

import math
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from itertools import batched, pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._utils.parallel import get_task_n_jobs, map_tasks, share_workers, spawn_seeds
from .._utils.validation import check_integer
from ..data import Data
from ..estimators import TrimmedGaussianMixture
from ..inputs import (
    MAX_REPLICATES,
    ProgressCallback,
    as_data,
    check_cluster_counts,
    clone_with,
    make_search_estimator,
)
from ..univariate.column import check_integer_weights
from .likelihood_ratio import LikelihoodRatio
from .null_model import NullModel

MAX_ALPHA = 0.25
# Small replicates share a task, which amortizes the cloning and the dispatch.
_ROWS_PER_TASK, _MAX_REPLICATES_PER_TASK = 5000, 10
# Sampling stops once the P-value is known to exceed this, and at least this many replicates have
# reached the observed statistic (Besag and Clifford 1991).
_STOPPING_P_VALUE, _MIN_EXCEEDANCE_COUNT = 0.1, 10
# Pilot replicates are both screened and searched, to bound the error of screening. The first count
# suffices if the observed statistic is far above theirs.
_PILOT_COUNTS = (5, 15)
# The bound is this multiple of their largest error, plus a constant for errors that are mostly 0.
_ERROR_FACTOR, _ERROR_OFFSET = 2.0, 5.0
_COLUMNS = ["k", "statistic", "p_value", "replicates"]


@share_workers()
def bootstrap_test(
    X: Any,
    *,
    ks: int | Iterable[int] = range(1, 5),
    alpha: float | None = None,
    c: float | None = None,
    model: Any = None,
    replicates: int = 199,
    sample_weight: ArrayLike | None = None,
    random_state: Any = None,
    progress_callback: ProgressCallback = None,
) -> pd.DataFrame:
    """Test k components against k + 1: columns `k`, `statistic`, `p_value` and `replicates`.

    `statistic` is twice the gain in log-likelihood, and a small `p_value` rejects k. Sampling stops
    early once `p_value` is known to exceed 0.1; the `replicates` column counts those drawn. `model`
    is a mixture estimator, by default the Gaussian one with alpha=0 and c=12; `alpha` and `c`
    override its values. A k that cannot be tested is omitted, and `attrs["skipped"]` gives the
    reason. `progress_callback(fraction, partial_table)` may raise to cancel.

    >>> from trimwidget import datasets
    >>> bootstrap_test(datasets.faithful(), ks=1, replicates=99, random_state=0)["p_value"].item()
    0.01
    """
    data, ks = as_data(X, sample_weight, model), check_cluster_counts(ks)
    model = TrimmedGaussianMixture(alpha=0.0) if model is None else model
    model = make_search_estimator(model, alpha=alpha, c=c, n_jobs=get_task_n_jobs())
    _check_test_is_valid(model, data)
    check_integer("replicates", replicates, 1, MAX_REPLICATES)
    table, skipped = pd.DataFrame(columns=_COLUMNS), []
    records: list[tuple[int, float, float, int]] = []

    def report_progress(fraction: float) -> None:
        if progress_callback is not None:
            progress_callback((len(records) + fraction) / len(ks), table)

    for k, seed in zip(ks, spawn_seeds(random_state, len(ks)), strict=True):
        estimator = clone_with(model, n_clusters=k, random_state=seed)
        try:
            records.append((k, *_run_test(estimator, data, replicates, report_progress)))
        except ValueError as error:
            if not records:
                raise
            skipped.append(str(error))
        table = pd.DataFrame(records, columns=_COLUMNS)
    table.attrs["skipped"] = skipped
    return table


def _check_test_is_valid(model: Any, data: Data) -> None:
    if not model.check_settings().is_mixture:
        raise ValueError(
            f"{type(model).__name__} does not estimate a mixture density, so samples from its "
            "fit differ from the data and the test would not hold its level. Use a mixture, such "
            "as TrimmedGaussianMixture."
        )
    if model.alpha > MAX_ALPHA:
        raise ValueError(
            f"alpha={model.alpha:g} trims too much for the bootstrap test: the kept rows do not "
            f"determine the clusters' scatter, and it rejects too often. Use alpha <= {MAX_ALPHA}."
        )
    if data.encoding is not None:
        raise ValueError(
            "The bootstrap test simulates continuous columns only, but this table has categorical, "
            "ordinal or zero-inflated ones. Compare values of k with criterion_map instead."
        )
    check_integer_weights(data)


def _run_test(
    estimator: Any, data: Data, replicates: int, report_progress: Callable[[float], None]
) -> tuple[float, float, int]:
    """The observed statistic, its P-value and the number of replicates drawn."""
    rng = np.random.default_rng(estimator.random_state)
    fit = estimator.solve(data, progress_callback=lambda _: report_progress(0.0))
    observed = LikelihoodRatio(estimator, fit, rng).compute_statistic(data)
    null_model = NullModel(estimator, data, fit, rng)
    batch_size = max(1, min(_MAX_REPLICATES_PER_TASK, _ROWS_PER_TASK // data.n))
    seeds = spawn_seeds(rng, replicates)
    max_exceedances = max(_MIN_EXCEEDANCE_COUNT, math.ceil(_STOPPING_P_VALUE * replicates))
    exceedance_count = 0
    with closing(_generate_statistics(estimator, null_model, observed, seeds, batch_size)) as draws:
        for count, statistic in enumerate(draws, 1):
            exceedance_count += statistic >= observed
            if exceedance_count == max_exceedances:
                return observed, exceedance_count / count, count
            report_progress(count / replicates)
    return observed, (1 + exceedance_count) / (1 + replicates), replicates


def _generate_statistics(
    estimator: Any, null_model: NullModel, observed: float, seeds: list[int], batch_size: int
) -> Generator[float]:
    """Yield each replicate's statistic, or its screening value if that settles the comparison."""

    def map_batches(task: Callable[..., list[Any]], seeds: list[int], *shared: Any) -> Iterator:
        batches = batched(seeds, batch_size, strict=False)
        for results in map_tasks(task, batches, estimator, null_model, observed, *shared):
            yield from results

    max_statistic = max_error = 0.0
    for start, stop in pairwise((0, *_PILOT_COUNTS)):
        for statistic, error in map_batches(_run_pilot_replicates, seeds[start:stop]):
            max_statistic, max_error = max(max_statistic, statistic), max(max_error, error)
            yield statistic
        # Far below the observed statistic, it is enough to search the unusual replicates.
        threshold = _ERROR_FACTOR * max_statistic + _ERROR_OFFSET
        if is_brief := threshold < observed / 2:
            break
    else:
        threshold = observed - _ERROR_FACTOR * max_error - min(_ERROR_OFFSET, observed / 2)
    yield from map_batches(_run_replicates, seeds[stop:], threshold, is_brief)


def _run_pilot_replicates(
    seeds: tuple[int, ...], estimator: Any, null_model: NullModel, observed: float
) -> list[tuple[float, float]]:
    """Each replicate's statistic, and by how much screening fell short of it."""
    rng = np.random.default_rng(seeds)
    ratio, results = LikelihoodRatio(estimator, null_model.fit, rng), []
    for replicate in null_model.draw_replicates(len(seeds), rng):
        statistic = screened = ratio.screen_statistic(replicate, 0.0)
        if screened < observed:
            statistic = ratio.compute_statistic(replicate)
        results.append((statistic, statistic - screened))
    return results


def _run_replicates(
    seeds: tuple[int, ...],
    estimator: Any,
    null_model: NullModel,
    observed: float,
    search_threshold: float,
    is_brief: bool,
) -> list[float]:
    """A replicate is searched if its screening value is from `search_threshold` to `observed`."""
    rng = np.random.default_rng(seeds)
    ratio, statistics = LikelihoodRatio(estimator, null_model.fit, rng), []
    for replicate in null_model.draw_replicates(len(seeds), rng):
        statistic = ratio.screen_statistic(replicate, search_threshold, is_brief)
        if search_threshold <= statistic < observed:
            statistic = ratio.compute_statistic(replicate)
        statistics.append(statistic)
    return statistics
