"""Silverman's (1981) test of the number of modes."""

import math
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._utils.parallel import map_tasks, spawn_seeds
from .._utils.typing import Array
from .._utils.validation import check_integer
from ..inputs import MAX_REPLICATES, ProgressCallback
from .column import check_integer_weights, check_one_column, count_original_values
from .smoothing import LinearBinning, count_modes, critical_bandwidths, smooth_bins

_BINS_PER_BANDWIDTH = 6
_BATCH_SIZE = 250  # replicates


def silverman_test(
    x: Any,
    *,
    max_modes: int = 9,
    replicates: int = 500,
    sample_weight: ArrayLike | None = None,
    random_state: Any = None,
    progress_callback: ProgressCallback = None,
) -> pd.DataFrame:
    """Test "at most this many modes" for 1 to `max_modes`: columns `modes`, `bandwidth`, `p_value`.

    `bandwidth` is the critical one. `p_value` is the fraction of smoothed bootstrap samples with
    more modes at that bandwidth. The test is conservative, so Izenman and Sommer (1988) reject
    while `p_value` is below 0.40. `progress_callback(fraction, partial_table)` may raise to cancel.

    >>> from trimwidget import datasets
    >>> table = silverman_test(datasets.hidalgo_stamps(), max_modes=7, random_state=0)
    >>> table.query("p_value > 0.2")["modes"].tolist()
    [2, 7]
    """
    data = check_one_column(x, sample_weight)
    check_integer_weights(data)
    check_integer("replicates", replicates, 1, MAX_REPLICATES)
    values, counts = count_original_values(data)
    table = critical_bandwidths(values, max_modes=max_modes, sample_weight=counts)
    seeds = spawn_seeds(random_state, len(table))
    tests = zip(table["modes"], table["bandwidth"], seeds, strict=True)
    p_values: list[float] = []
    for p_value in map_tasks(_compute_p_value, tests, values, counts, replicates):
        p_values.append(p_value)
        if progress_callback is not None:
            partial_table = table[: len(p_values)].assign(p_value=p_values)
            progress_callback(len(p_values) / len(table), partial_table)
    return table.assign(p_value=p_values)


def _compute_p_value(
    test: tuple[int, float, int], values: Array, counts: Array, replicates: int
) -> float:
    mode_count, bandwidth, seed = test
    value_range = values[-1] - values[0]
    normalized = (values - values[0]) / value_range
    deviations = normalized - np.average(normalized, weights=counts)
    variance = np.average(deviations**2, weights=counts)
    # Rescaling a replicate to the data's variance is equivalent to widening the kernel.
    inflation = math.sqrt(1 + (bandwidth / value_range) ** 2 / variance)
    binning = LinearBinning(values, counts, bandwidth, _BINS_PER_BANDWIDTH)
    # Linear binning adds a variance of 1/6 of a squared bin width on average.
    smoothed = smooth_bins(binning.weights, math.sqrt(_BINS_PER_BANDWIDTH**2 - 1 / 6))
    rng, exceedance_count = np.random.default_rng(seed), 0
    for offset in range(0, replicates, _BATCH_SIZE):
        # The cost of drawing bin counts does not depend on the number of rows.
        size = min(_BATCH_SIZE, replicates - offset)
        samples = rng.multinomial(int(counts.sum()), smoothed / smoothed.sum(), size)
        mode_counts = count_modes(samples, _BINS_PER_BANDWIDTH * inflation)
        exceedance_count += int((mode_counts > mode_count).sum())
    return exceedance_count / replicates
