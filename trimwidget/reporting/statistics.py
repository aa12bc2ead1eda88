"""Observed, weighted statistics of every column, by cluster."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._utils.typing import Array
from ..data import check_weights
from ..fit import NO_CLUSTER, TRIMMED
from ..preprocessing.columns import column_names, locate_columns, to_numbers
from ..preprocessing.schema import ZERO_INFLATED
from ..tables import as_frame
from ..tables.preparation import MissingCodes
from .columns import MISSING, Column, read_columns
from .groups import Groups

NUMBER_STATISTICS = ("median", "q1", "q3", "mean", "sd")
ZERO = "zero"
_QUANTILES = (0.5, 0.25, 0.75)

# By statistic, a value for each group and a last one for all rows.
type Statistics = dict[str, Array]


def describe_clusters(
    table: Any,
    labels: ArrayLike | str,
    *,
    weight: Hashable | None = None,
    sample_weight: ArrayLike | None = None,
    column_types: Mapping[Any, str] | None = None,
    missing_codes: MissingCodes | None = None,
) -> pd.DataFrame:
    """Observed statistics of every column of `table`, by cluster.

    `labels` has an integer for each row, or names a column: a cluster, −1 for a trimmed row, and −2
    or a missing value for a row to ignore. `weight` names a column of weights, and `sample_weight`
    gives them. Integer weights give the statistics of the repeated rows. `column_types` and
    `missing_codes` are as in `explore`, but by default no value is a missing-value code.

    The result's rows are (column, statistic): `median`, `q1`, `q3`, `mean` and `sd` of numbers,
    each level's fraction of the observed cells, and the fraction of cells that are `missing`. Its
    columns are the cluster numbers, "trimmed" and "all".

    >>> table = pd.DataFrame({"spend": [10, 30, 200, 400, 9000], "plan": list("aabbb")})
    >>> describe_clusters(table, [0, 0, 1, 1, -1]).loc["spend", "median"].tolist()
    [20.0, 300.0, 9000.0, 200.0]
    """
    frame = table if isinstance(table, pd.DataFrame) else as_frame(table)
    names, excluded_names = column_names(frame), []
    if isinstance(labels, str):
        [j] = locate_columns(frame, [labels])
        labels, excluded_names = frame.iloc[:, j], [names[j]]
    row_labels = _check_labels(_align_rows("labels", labels, frame))
    if weight is not None and sample_weight is not None:
        raise ValueError("Both weight and sample_weight are given. Pass only one of them.")
    if weight is not None:
        sample_weight = to_numbers(frame.iloc[:, locate_columns(frame, [weight])[0]])
        sample_weight = np.where(np.isfinite(sample_weight), sample_weight, 0.0)
    elif sample_weight is not None:
        sample_weight = _align_rows("sample_weight", sample_weight, frame)
    weights = None if sample_weight is None else check_weights(sample_weight, len(frame))
    groups = Groups(row_labels, weights)
    if not groups.labels:
        raise ValueError("No row has both a label of −1 or more and a positive weight.")
    columns = read_columns(frame, column_types, missing_codes)
    return tabulate_statistics([c for c in columns if c.name not in excluded_names], groups)


def tabulate_statistics(columns: Sequence[Column], groups: Groups) -> pd.DataFrame:
    """The frame of `describe_clusters`."""
    rows = {
        (column.name, name): values
        for column in columns
        for name, values in compute_statistics(column, groups).items()
    }
    index = pd.MultiIndex.from_tuples(list(rows), names=["column", "statistic"])
    values = np.reshape(list(rows.values()), (len(rows), len(groups.labels) + 1))
    if not groups.has_trimmed_rows:
        values = np.insert(values, -1, np.nan, axis=1)
    return pd.DataFrame(values, index, [*groups.labels[: groups.cluster_count], "trimmed", "all"])


def compute_statistics(column: Column, groups: Groups, min_row_count: int = 1) -> Statistics:
    """A statistic of fewer than `min_row_count` rows is NaN."""
    names = [*NUMBER_STATISTICS * column.has_numbers, *column.levels]
    names += [ZERO] * (column.type == ZERO_INFLATED)
    table = np.full((len(groups.rows) + 1, len(names) + 1), np.nan)
    for result, rows in zip(table, [*groups.rows, groups.all_rows], strict=True):
        if len(rows) < min_row_count:
            continue
        is_missing = np.isnan(column.values[rows])
        result[-1] = np.average(is_missing, weights=groups.weights[rows])
        if len(rows := rows[~is_missing]) < min_row_count:
            continue
        values, weights, entries = column.values[rows], groups.weights[rows], []
        if not groups.has_frequencies:
            weights = weights / weights.mean()
        if column.has_numbers:
            entries += _describe_numbers(values, weights, groups.is_weighted)
        if column.levels:
            counts = np.bincount(column.codes[rows], weights, len(column.levels))
            entries += [*counts / weights.sum()]
        if column.type == ZERO_INFLATED:
            entries.append(np.average(values == 0, weights=weights))
        result[:-1] = entries
    return dict(zip([*names, MISSING], table.T, strict=True))


def compute_quantiles(values: Array, levels: Sequence[float]) -> Array:
    """`np.quantile`, whose overhead would take a third of the time of a preview in Profiles."""
    return np.interp(np.multiply(levels, len(values) - 1), np.arange(len(values)), np.sort(values))


def _describe_numbers(values: Array, weights: Array, is_weighted: bool) -> list[float]:
    total_weight = weights.sum()
    if is_weighted:
        # The mean of the step quantile function over one unit of weight. For integer weights it
        # equals linear interpolation between the repeated values.
        order = np.argsort(values)
        bounds, ordered = np.append(0, weights[order].cumsum()), values[order]
        starts = np.multiply(_QUANTILES, total_weight - 1)
        quantiles = [np.diff((bounds - start).clip(0, 1)) @ ordered for start in starts]
    else:
        quantiles = list(compute_quantiles(values, _QUANTILES))
    deviations = values - quantiles[0]  # centred first, which keeps precision at a large offset
    offset = weights @ deviations / total_weight
    unit = np.abs(deviations).max() or 1.0  # keeps the squares from overflowing
    squares = weights @ ((deviations - offset) / unit) ** 2
    sd = unit * np.sqrt(squares / (total_weight - 1)) if total_weight > 1 else np.nan
    return [*quantiles, quantiles[0] + offset, sd]


def _align_rows(name: str, values: Any, frame: pd.DataFrame) -> Any:
    """One value for each row of `frame`. A Series is matched by its index."""
    if np.shape(values) != (len(frame),):
        raise ValueError(
            f"{name} has shape {np.shape(values)}, but the table has {len(frame):,} rows. "
            "Give one value for each row."
        )
    if not isinstance(values, pd.Series) or values.index.equals(frame.index):
        return values
    if not (values.index.is_unique and frame.index.isin(values.index).all()):
        raise ValueError(
            f"The index of {name} differs from the table's. "
            f"To match rows by position, pass {name}.to_numpy()."
        )
    return values.reindex(frame.index)


def _check_labels(labels: Any) -> Array:
    cells = pd.Series(labels).reset_index(drop=True)
    numbers = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
    is_valid = cells.isna() | (np.isfinite(numbers) & (numbers == numbers.round()))
    if not (is_valid := is_valid & ~(numbers < NO_CLUSTER)).all():
        raise ValueError(
            f"labels holds {cells[~is_valid].tolist()[0]!r}. Give cluster numbers from 0, "
            f"{TRIMMED} for a trimmed row, and {NO_CLUSTER} or a missing value for a row to ignore."
        )
    return np.nan_to_num(numbers, nan=NO_CLUSTER).astype(np.intp)
