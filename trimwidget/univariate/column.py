"""Validation of a single column, its distinct values and its rounding step."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._utils.typing import Array
from ..data import Data
from ..inputs import as_data
from ..reporting.profiles import has_named_levels

# A rounding step below this fraction of the interquartile range is negligible.
_MIN_RELATIVE_STEP = 1e-4


def check_one_column(
    x: Any, sample_weight: ArrayLike | None = None, *, allows_levels: bool = False
) -> Data:
    data = as_data(x, sample_weight)
    if data.p != 1:
        raise ValueError(f"x must be one column of numbers, but has {data.p}. Select one.")
    if not allows_levels and has_named_levels(data.preprocessor, 0):
        raise ValueError(f"x must be one column of numbers, but {data.format_name(0)} has levels.")
    if not data.total_weight:
        raise ValueError("x has no observed value with a positive weight.")
    return data


def check_integer_weights(data: Data) -> None:
    if not data.has_integer_weights:
        raise ValueError(
            "sample_weight is not integer, so there is no sample size to simulate. Pass row "
            "counts as weights, or no weights."
        )


def count_distinct_values(values: Array, weights: Array | None = None) -> tuple[Array, Array]:
    """The sorted distinct observed values with positive weight, and the total weight of each."""
    is_counted = ~np.isnan(values)
    if weights is None:
        return np.unique(values[is_counted], return_counts=True)
    is_counted &= weights > 0
    distinct, inverse = np.unique(values[is_counted], return_inverse=True)
    return distinct, np.bincount(inverse, weights[is_counted])


def count_original_values(data: Data) -> tuple[Array, Array]:
    """`count_distinct_values` of a single column in its original units."""
    return count_distinct_values(data.scaling.undo(data.values)[:, 0], data.weights)


def find_rounding_step(distinct: Array) -> float:
    """The step of the lattice that sorted, distinct values lie on, or 0 if there is none.

    Up to a tenth of the values may lie off the lattice, such as outliers.

    >>> find_rounding_step(np.array([1.0, 1.5, 2.0, 3.5]))
    0.5
    """
    gaps = np.diff(distinct)
    if len(gaps) < 2:
        return 0.0
    interquartile_range = distinct[3 * len(distinct) // 4] - distinct[len(distinct) // 4]
    for step in np.quantile(gaps, [0.5, 0.1, 0], method="lower"):
        if step > _MIN_RELATIVE_STEP * interquartile_range:
            multiples = np.minimum(gaps, 1e9 * step) / step
            rounded = np.round(multiples)
            is_multiple = (np.abs(multiples - rounded) < 0.02) & (rounded > 0) & (rounded < 1e4)
            if is_multiple.mean() >= 0.8 and is_multiple.sum() > 1:
                return float(gaps[is_multiple].sum() / rounded[is_multiple].sum())
    return 0.0
