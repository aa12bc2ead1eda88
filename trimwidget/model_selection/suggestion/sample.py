"""The rows on which candidates are compared: a sample without its outliers and wrong cells."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.stats import rankdata

from ..._utils.typing import Array
from ...data import Data
from ...inputs import sample_rows
from ...preprocessing.schema import CATEGORICAL, CONTINUOUS, ZERO_INFLATED, Schema
from ...tables import Prepared
from .columns import (
    MIN_CLUSTER_ROWS,
    find_dependent_columns,
    find_extreme_cells,
    find_relevant_columns,
    standardize,
)

# Seeds every random step of the search, so that `random_state` changes no choice.
SEARCH_SEED = 0
# Distances between all pairs of rows take a tenth of a second. A group of 1% has ten rows.
_MAX_ROWS, _MAX_SORTED_ROWS = 1000, 50_000
_MAX_DIMENSIONS = 20
# Extreme cells are errors from this fraction up. Fewer are left to the trimming of rows.
_MIN_WRONG_FRACTION = 0.004
# A row is isolated if its five neighbours take this many times the radius in which three rows in
# four have this fraction of all rows. A small group that is as wide as the others is not.
_ISOLATION_RATIO, _NEIGHBOURHOOD_FRACTION = 2.0, 0.05
_IMPUTATION_STEPS = 5
# For a normal column, 4.9 standard deviations show that there are errors, and 3.3 then mark them.
_FENCE_MARGINS = (1.0, 0.5)


@dataclass(frozen=True, eq=False)
class Sample:
    data: Data  # unweighted, in scaled units, with NaN for wrong cells
    is_relevant: Array  # (p,)
    points: Array  # (n, at most 20): standardized coordinates of the relevant columns
    isolated_fraction: float  # of the rows that were drawn
    wrong_fraction: float  # of the cells of the worst column
    seed: int  # of the evidence and of the candidates' starts


def draw_rows(prepared: Prepared) -> Array:
    """Row indices, repeated in proportion to their weights.

    The sample is systematic in the sorted rows, so that their order does not matter. It follows
    the leaves of a k-d tree, so that a small, distant group gets its share of the rows.
    """
    data = prepared.to_data()
    count = int(min(data.sample_size, _MAX_ROWS))
    rows = np.flatnonzero(data.row_weights)
    if data.weights is None:
        rows = rows[sample_rows(len(rows), _MAX_SORTED_ROWS)]
    order = np.arange(len(rows))
    if len(rows) <= _MAX_SORTED_ROWS:
        rows = rows[np.lexsort(prepared.original[rows].T[::-1])]
        if len(rows) > count:
            points = np.nan_to_num(_standardize_originals(prepared.original[rows]))
            order = KDTree(points, balanced_tree=False).indices
    ends = data.row_weights[rows[order]].cumsum()
    return rows[np.sort(order[ends.searchsorted((np.arange(count) + 0.5) * (ends[-1] / count))])]


def _standardize_originals(values: Array) -> Array:
    """`standardize` for values of any magnitude, whose squares could overflow."""
    return standardize(values / np.nan_to_num(np.abs(values)).max(axis=0).clip(min=1e-300))


def drop_isolated_rows(prepared: Prepared, rows: Array) -> Array:
    """Without the `rows` that are isolated before any transform, and could mimic skewness."""
    values = prepared.original[rows][:, prepared.schema.has_type(CONTINUOUS)]
    if not values.size:
        return rows
    return rows[~_find_isolated_rows(embed(_standardize_originals(values)))]


def make_sample(prepared: Prepared, rows: Array, check_cancelled: Callable[[], None]) -> Sample:
    schema, values = prepared.schema, prepared.values[rows]
    is_outlier, is_wrong = np.zeros(len(rows), bool), np.zeros(values.shape, bool)
    if (is_continuous := schema.has_type(CONTINUOUS)).any():
        is_outlier, is_wrong[:, is_continuous] = _find_outliers(
            values[:, is_continuous], prepared.original[rows][:, is_continuous]
        )
    check_cancelled()
    values[is_wrong] = np.nan
    if len(rows) - is_outlier.sum() < MIN_CLUSTER_ROWS:
        is_outlier[:] = False
    values = values[~is_outlier]
    values = values[_limit_repetitions(values)]
    # Every column needs an observed cell, which a sample of a sparse one may lack.
    for j in np.flatnonzero(np.isnan(values).all(axis=0)):
        values[0, j] = np.nanmin(prepared.values[:, j])
    data = prepared.to_data().replace_values(values)
    is_relevant = find_relevant_columns(values, schema.has_type(CATEGORICAL), check_cancelled)
    coordinates = _mask_random_zeros(data, schema, check_cancelled)
    blocks = [
        _encode_column(coordinates[:, [j]], schema.types[j]) for j in np.flatnonzero(is_relevant)
    ]
    return Sample(
        data=data,
        is_relevant=is_relevant,
        points=embed(np.hstack(blocks)),
        isolated_fraction=float(is_outlier.mean()),
        wrong_fraction=float(is_wrong.mean(axis=0).max()),
        seed=SEARCH_SEED,
    )


def embed(standardized: Array) -> Array:
    """The leading principal components, with missing cells imputed from the correlations."""
    is_missing, points = np.isnan(standardized), np.nan_to_num(standardized)
    for step in range(1 + _IMPUTATION_STEPS * is_missing.any(), 0, -1):
        left, roots, right = np.linalg.svd(points, full_matrices=False)
        if step > 1:
            shrunk_roots = roots**3 / (roots**2 + len(points))
            points = np.where(is_missing, left * shrunk_roots @ right, points)
    return points if points.shape[1] <= _MAX_DIMENSIONS else points @ right[:_MAX_DIMENSIONS].T


def find_distinct_rows(values: Array) -> Array:
    """The index of one row for each distinct value."""
    return np.unique(_make_row_keys(values), return_index=True)[1]


def _make_row_keys(values: Array) -> Array:
    """(n,) byte strings, which are equal for equal rows."""
    rows = np.ascontiguousarray(np.nan_to_num(values, nan=np.inf).round(9) + 0.0)
    return rows.view(f"V{rows.strides[0]}").ravel()


def compute_neighbour_radii(distances: Array, count: int) -> Array:
    """From (n, m) distances to the distinct rows, the distance to the `count`-th other one."""
    count = min(count, distances.shape[1] - 1)
    return np.partition(distances, count, axis=1)[:, count]


def _find_outliers(values: Array, original: Array) -> tuple[Array, Array]:
    """(n,) outlying rows, and (n, p) wrong cells: extreme ones in otherwise ordinary rows."""
    for margin in _FENCE_MARGINS:
        is_extreme = find_extreme_cells(values, original, margin)
        points = embed(standardize(np.where(is_extreme, np.nan, values)))
        is_outlier = _find_isolated_rows(points) | (2 * is_extreme.sum(axis=1) >= values.shape[1])
        is_wrong = is_extreme & ~is_outlier[:, None]
        min_count = max(_MIN_WRONG_FRACTION * values.size, MIN_CLUSTER_ROWS, is_extreme.sum() / 2)
        if is_wrong.sum() < min_count:
            return is_outlier | is_extreme.any(axis=1), np.zeros_like(is_wrong)
    return is_outlier, is_wrong


def _find_isolated_rows(points: Array) -> Array:
    distances = cdist(points, points[find_distinct_rows(points)])
    count = max(MIN_CLUSTER_ROWS, round(_NEIGHBOURHOOD_FRACTION * distances.shape[1]))
    width = np.quantile(compute_neighbour_radii(distances, count), 0.75)
    return compute_neighbour_radii(distances, MIN_CLUSTER_ROWS) > _ISOLATION_RATIO * width + 1e-9


def _mask_random_zeros(data: Data, schema: Schema, check_cancelled: Callable[[], None]) -> Array:
    """The values, with NaN for a zero-inflated column's zeros if no other column predicts them."""
    values, columns = data.values.copy(), np.flatnonzero(schema.has_type(ZERO_INFLATED))
    if len(columns):
        values[:, data.numeric_columns] = data.numbers
        is_zero = np.where(np.isnan(data.values), np.nan, np.isnan(values))[:, columns]
        is_discrete = np.append(schema.has_type(CATEGORICAL), np.ones(len(columns), bool))
        is_dependent = find_dependent_columns(
            np.hstack([values, is_zero]), is_discrete, check_cancelled
        )
        columns = columns[is_dependent[data.p :]]
        values[:, columns] = data.values[:, columns]
    return values


def _encode_column(column: Array, column_type: str) -> Array:
    """(n, m) coordinates with a total variance of 1."""
    if column_type != CATEGORICAL:
        return standardize(column)
    indicators = np.where(np.isnan(column), np.nan, column == np.unique(column[~np.isnan(column)]))
    indicators -= np.nanmean(indicators, axis=0)
    return indicators / (np.sqrt(np.nanvar(indicators, axis=0).sum()) or 1.0)


def _limit_repetitions(values: Array) -> Array:
    """(n,): the rows to keep, so that they repeat no more than with each column shuffled.

    The most frequent rows lose their copies first, because one row with a large weight would
    otherwise look like a tight group.
    """
    shuffled = np.random.default_rng(SEARCH_SEED).permuted(values, axis=0)
    size = round(len(values) * len(find_distinct_rows(values)) / len(find_distinct_rows(shuffled)))
    if size >= len(values):
        return np.ones(len(values), bool)
    codes = np.unique(_make_row_keys(values), return_inverse=True)[1]
    copy_indices = rankdata(codes, "ordinal") - rankdata(codes, "min")
    return copy_indices < np.sort(copy_indices)[size]
