"""The weighted median and the median absolute deviation (MAD)."""

import numpy as np

from .._utils.typing import Array

MAD_TO_SD = 1.482602218505602  # 1 / Φ⁻¹(3/4): makes the MAD consistent for a normal distribution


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


def compute_median_and_mad(values: Array, weights: Array | None = None) -> tuple[float, float]:
    """The median of finite (n,) values, and their MAD scaled to a normal standard deviation.

    If most values equal the median, the MAD is that of the others. It is 0 only for a constant.
    """
    median = compute_median(values, weights)
    deviations = np.abs(values - median)
    mad = compute_median(deviations, weights)
    if mad == 0:
        is_untied = deviations > 0 if weights is None else (deviations > 0) & (weights > 0)
        if is_untied.any():
            untied_weights = None if weights is None else weights[is_untied]
            mad = compute_median(deviations[is_untied], untied_weights)
    return median, MAD_TO_SD * mad
