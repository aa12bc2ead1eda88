"""The centre and spread of a column. A MAD is scaled to estimate a normal standard deviation."""

import numpy as np

from .._utils.typing import Array

MAD_TO_SD = 1.482602218505602  # 1 / Φ⁻¹(3/4)
DECILE_RANGE_TO_SD = 1 / 2.563
_MIN_TIED_FRACTION = 0.25  # smaller ties shrink the MAD by less than a factor of two
_MODE_SAMPLE_SIZE = 4096


def drop_missing(values: Array, weights: Array | None = None) -> tuple[Array, Array | None]:
    is_missing = np.isnan(values)
    if not is_missing.any():
        return values, weights
    return values[~is_missing], None if weights is None else weights[~is_missing]


def compute_median(values: Array, weights: Array | None = None) -> float:
    """The median of finite (n,) values. Integer weights give the median of the repeated values."""
    if weights is None:
        # NumPy vectorizes a partition with one pivot; np.median uses several.
        middle = len(values) // 2
        partitioned = np.partition(values, middle)
        lower, upper = partitioned[: len(values) - middle].max(), partitioned[middle]
    else:
        lower, upper = (
            sign * np.quantile(sign * values, 0.5, weights=weights, method="inverted_cdf")
            for sign in (1.0, -1.0)
        )
    return float(lower / 2 + upper / 2)


def compute_median_and_mad(
    values: Array, weights: Array | None = None, *, excludes_mode: bool = False
) -> tuple[float, float]:
    """The median of finite (n,) values, and their median absolute deviation (MAD).

    If most values are tied, the MAD is that of the others, so it is 0 only for a constant. With
    `excludes_mode` this applies from a quarter of the values, where ties begin to shrink the MAD.
    """
    median = compute_median(values, weights)
    deviations = np.abs(values - median)
    mad = compute_median(deviations, weights)
    if mad == 0 or excludes_mode:
        is_untied = values != (median if mad == 0 else _find_mode(values, weights))
        if 0 < np.average(is_untied, weights=weights) <= 1 - _MIN_TIED_FRACTION:
            untied_weights = None if weights is None else weights[is_untied]
            mad = max(mad, compute_median(deviations[is_untied], untied_weights))
    return median, MAD_TO_SD * mad


def compute_median_and_decile_range(values: Array) -> tuple[float, float]:
    """Unlike the MAD, this range does not shrink to the width of one dominant cluster."""
    low, median, high = np.quantile(values, [0.1, 0.5, 0.9])
    return median, high - low


def compute_mean_and_sd(values: Array, weights: Array | None) -> tuple[float, float]:
    mean = np.average(values, weights=weights)
    deviations = values - mean
    unit = np.abs(deviations).max() or 1.0  # keeps the squares from overflowing
    return mean, unit * np.sqrt(np.average((deviations / unit) ** 2, weights=weights))


def _find_mode(values: Array, weights: Array | None) -> float:
    step = 1 + len(values) // _MODE_SAMPLE_SIZE
    distinct, inverse = np.unique(values[::step], return_inverse=True)
    return distinct[np.bincount(inverse, None if weights is None else weights[::step]).argmax()]
