"""Column-wise choices that need no model: transforms, wrong cells and relevant columns."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import chdtri
from scipy.stats import rankdata

from ..._utils.typing import Array
from ...preprocessing.schema import CONTINUOUS, ZERO_INFLATED
from ...tables import Prepared

MIN_CLUSTER_ROWS = 5
# A column's bulk lies between these quantiles, which a few percent of errors hardly move.
_BULK_QUANTILES = (0.05, 0.95)
# A smaller quantile skewness is not worth a change of units.
_MIN_SKEWNESS = 0.1
# A positive column whose bulk spans more than this factor takes the logarithm, skewed or not.
_MAX_LINEAR_RATIO = 100.0
# A column whose bulk reaches further below 0, relative to its top, is not a size with some noise.
_MAX_NEGATIVE_RATIO = 0.1
# The fraction of a column's variance that its best split explains: 0.64 if normal, 0.75 if uniform.
_MIN_SPLIT_FRACTION = 0.8
_BIN_COUNT, _SIGNIFICANCE = 4, 0.01
_BATCH_COLUMNS = 64  # bounds the memory, and the time between checks for cancellation


def get_observed(column: Array) -> Array:
    return column[~np.isnan(column)]


def standardize(values: Array) -> Array:
    """Columns with mean 0 and variance 1, or all 0 if constant. Missing cells stay NaN."""
    counts = (~np.isnan(values)).sum(axis=0).clip(min=1)
    residuals = values - np.nansum(values, axis=0) / counts
    spreads = np.sqrt(np.nansum(residuals**2, axis=0) / counts)
    return residuals / np.where(spreads > 1e-9, spreads, np.inf)


def _compute_quantiles(values: Array, levels: Sequence[float]) -> Array:
    """(levels, p), which are 0 for a column with no observed cell."""
    # `np.nanquantile` loops over the columns in Python.
    cells = np.nan_to_num(np.sort(values, axis=0))
    positions = np.outer(levels, ((~np.isnan(values)).sum(axis=0) - 1).clip(min=0))
    low, high = (
        np.take_along_axis(cells, indices.astype(int), axis=0)
        for indices in (np.floor(positions), np.ceil(positions))
    )
    return low + positions % 1 * (high - low)


def _compute_skewness(values: Array) -> Array:
    """(p,), from −1 to 1: how much further the bulk extends above its median than below it."""
    low, high, median = _compute_quantiles(values, [*_BULK_QUANTILES, 0.5])
    return (high + low - 2 * median) / np.where(high > low, high - low, np.inf)


def choose_transforms(prepared: Prepared, rows: Array) -> dict[str, str]:
    """The logarithm, or asinh if a cell is not positive, where it makes `rows` less skewed."""
    is_amount = prepared.schema.has_type(ZERO_INFLATED)
    is_eligible = is_amount | prepared.schema.has_type(CONTINUOUS)
    original = prepared.original[rows]
    original = np.where(is_amount & (original == 0), np.nan, original)
    is_positive = is_amount | (np.nanmin(prepared.original, axis=0) > 0)
    skewness = _compute_skewness(original)
    low, high = _compute_quantiles(original, _BULK_QUANTILES)
    is_wide = is_positive & (high > _MAX_LINEAR_RATIO * low)
    # Between two equal groups the median is arbitrary, so the third moment must agree.
    scores = standardize((original.clip(low, high) - low) / np.where(high > low, high - low, 1.0))
    is_skewed = (skewness > _MIN_SKEWNESS) & (
        np.mean(np.nan_to_num(scores) ** 3, axis=0) > _MIN_SKEWNESS
    )
    is_eligible &= low >= -_MAX_NEGATIVE_RATIO * high
    transforms = {
        prepared.names[j]: "log" if is_positive[j] else "asinh"
        for j in np.flatnonzero(is_eligible & (is_skewed | is_wide))
    }
    transformed = _compute_skewness(prepared.choose_scaling(transforms).apply(original))
    is_kept = dict(zip(prepared.names, is_wide | (np.abs(transformed) < skewness), strict=True))
    return {name: transform for name, transform in transforms.items() if is_kept[name]}


def find_nearly_constant_columns(values: Array) -> Array:
    """(p,): the columns whose bulk has a single value."""
    low, high = _compute_quantiles(values, _BULK_QUANTILES)
    return low == high


def _find_distant_cells(values: Array, margin: float) -> Array:
    low, high = _compute_quantiles(values, _BULK_QUANTILES)
    width = np.where(high > low, high - low, np.inf)
    return (values < low - margin * width) | (values > high + margin * width)


def find_extreme_cells(values: Array, original: Array, margin: float) -> Array:
    """(n, p): cells that lie outside their column's bulk by more than `margin` times its width.

    A column's extreme cells are a group, and not marked, if they are as close together in the
    `original` units as the bulk is.
    """
    is_extreme = _find_distant_cells(values, margin)
    for j in np.flatnonzero(is_extreme.sum(axis=0) >= MIN_CLUSTER_ROWS):
        extreme_width, bulk_width = (
            np.ptp(np.nanquantile(cells, _BULK_QUANTILES))
            for cells in (original[is_extreme[:, j], j], original[:, j])
        )
        is_extreme[:, j] &= extreme_width > 2 * bulk_width
    return is_extreme


def _compute_split_fraction(column: Array) -> float:
    cells = np.sort(column - column.mean())
    counts = np.arange(1, len(cells))
    between = cells.cumsum()[:-1] ** 2 * len(cells) / (counts * counts[::-1])
    return float(between.max(initial=0.0) / max(cells @ cells, 1e-300))


def find_dependent_columns(
    values: Array, is_discrete: Array, check_cancelled: Callable[[], None]
) -> Array:
    """(p,), by a chi-squared test of each pair's quartiles or levels, with Bonferroni's bound."""
    p = values.shape[1]
    values = np.where(np.isnan(values).all(axis=0), 0.0, values)
    ranks = (rankdata(values, axis=0, nan_policy="omit") - 0.5) / (~np.isnan(values)).sum(axis=0)
    bins = np.where(is_discrete, values, np.floor(_BIN_COUNT * ranks))
    blocks = []
    for column in bins.T:
        indicators = column[:, None] == np.unique(get_observed(column))
        fractions = indicators.sum(axis=0) / indicators.sum()
        residuals = (indicators - fractions) / np.sqrt(fractions)
        blocks.append(residuals * ~np.isnan(column)[:, None])
    sizes = np.array([block.shape[1] for block in blocks])
    starts, residuals = sizes.cumsum() - sizes, np.hstack(blocks)
    is_observed, is_dependent = (~np.isnan(values)).astype(float), np.zeros(p, bool)
    degrees, inverse = np.unique(sizes - 1, return_inverse=True)
    quantiles = chdtri(np.outer(degrees, degrees).clip(min=1), _SIGNIFICANCE / p)
    for batch in np.split(np.arange(p), range(_BATCH_COLUMNS, p, _BATCH_COLUMNS)):
        check_cancelled()
        products = np.hstack([blocks[j] for j in batch]).T @ residuals
        squares = np.add.reduceat(products**2, starts, axis=1)
        squares = np.add.reduceat(squares, starts[batch] - starts[batch[0]])
        limits = quantiles[inverse[batch]][:, inverse] * (is_observed[:, batch].T @ is_observed)
        is_dependent[batch] = np.any((squares > limits) & (batch[:, None] != np.arange(p)), axis=1)
    return is_dependent


def find_relevant_columns(
    values: Array, is_discrete: Array, check_cancelled: Callable[[], None]
) -> Array:
    """(p,): the columns that depend on another or have two modes; all of them if none does."""
    is_relevant = find_dependent_columns(values, is_discrete, check_cancelled)
    # Outliers have been removed, so the cells far from a column's bulk are a small group.
    is_relevant |= (_find_distant_cells(values, 1.0).sum(axis=0) >= MIN_CLUSTER_ROWS) & ~is_discrete
    for j in np.flatnonzero(~is_relevant & ~is_discrete):
        is_relevant[j] = _compute_split_fraction(get_observed(values[:, j])) > _MIN_SPLIT_FRACTION
    return is_relevant if is_relevant.any() else ~is_relevant
