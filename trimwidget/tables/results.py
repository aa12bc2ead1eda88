"""A fit's results as tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .._utils.cluster_names import ClusterNames, check_cluster_names, format_cluster
from .._utils.typing import Array
from ..preprocessing.columns import column_names, make_unique_names
from ..preprocessing.preprocessor import find_usable_rows
from .preparation import Prepared, prepare


def make_result_columns(
    row_count: int,
    rows: Array,
    labels: Array,
    posteriors: Array,
    fitted_names: Sequence[str],
    cell_mask: Array | None,
    cluster_names: ClusterNames,
) -> dict[str, Any]:
    """The result columns by name, for a table of `row_count` rows of which `rows` are labelled.

    `labels` is (m,), `posteriors` (m, k) and `cell_mask` (m, p). The other rows have no cluster and
    are not trimmed. `trimmed_columns` is always present, and `cluster_name` if there are names.
    """
    columns: dict[str, Any] = {"cluster": _expand_labels(row_count, rows, labels)}
    if cluster_names:
        k = posteriors.shape[1]
        names = check_cluster_names(cluster_names, k)
        texts = pd.array([format_cluster(label, names) for label in range(-1, k)], dtype="str")
        indices = _expand_values(row_count, rows, labels + 1, -1)
        columns["cluster_name"] = texts.take(indices, allow_fill=True)
    columns["trimmed"] = _expand_values(row_count, rows, labels == -1, False)
    for j, column in enumerate(posteriors.T):
        columns[f"posterior_{j}"] = _expand_values(row_count, rows, column)
    columns["trimmed_columns"] = _list_trimmed_columns(row_count, rows, fitted_names, cell_mask)
    return columns


def append_columns(frame: pd.DataFrame, columns: dict[str, Any]) -> pd.DataFrame:
    """A copy of `frame` with `columns`. If it has "cluster" already, ours is "cluster (2)"."""
    taken = [*column_names(frame), *map(str, frame.columns.get_level_values(0))]
    names = make_unique_names([*dict.fromkeys(taken), *columns])[-len(columns) :]
    table = frame.copy()
    lower_levels = [""] * (frame.columns.nlevels - 1)
    for name, column in zip(names, columns.values(), strict=True):
        table[(name, *lower_levels) if lower_levels else name] = column
    return table


def labelled(
    prepared: Prepared,
    labels: Array,
    posteriors: Array,
    *,
    cell_mask: Array | None = None,
    imputed: Array | None = None,
    cluster_names: ClusterNames = frozendict(),
) -> pd.DataFrame:
    """The input frame with the columns of `make_result_columns` for `prepared.rows`.

    `imputed` (m, p), in scaled units, adds "imputed: <name>" for each column with a missing or
    trimmed cell.
    """
    frame, rows = prepared.frame, prepared.rows
    added = make_result_columns(
        len(frame), rows, labels, posteriors, prepared.names, cell_mask, cluster_names
    )
    if imputed is not None:
        is_replaced = np.isnan(prepared.original) | (False if cell_mask is None else cell_mask)
        values = prepared.to_original(imputed)
        if (encoding := prepared.preprocessor.encoding) is not None:
            # An amount is not negative, and a zero must not keep the rounding error of its scaling.
            values = np.where(imputed <= encoding.zeros, 0.0, values)
        values = np.where(is_replaced, values, prepared.original)
        for j in np.flatnonzero(is_replaced.any(axis=0)).tolist():
            column = _expand_values(len(frame), rows, values[:, j])
            added[f"imputed: {prepared.names[j]}"] = prepared.schema.decode(j, column)
    return append_columns(frame, added)


def tabulate_fit(
    prepared: Prepared, fit: Any, cluster_names: ClusterNames, *, imputed: bool = False
) -> pd.DataFrame:
    """`labelled` for a `Fit` of the prepared rows."""
    data = prepared.to_data()
    return labelled(
        prepared,
        fit.labels,
        fit.posteriors(data),
        cell_mask=fit.cell_mask if fit.family.trims_cells else None,
        imputed=fit.impute(data) if imputed else None,
        cluster_names=cluster_names,
    )


def label_table(model: Any, table: Any) -> pd.DataFrame:
    """`labelled` for the table that an estimator was fitted to with `columns` or `scale`."""
    prepared = prepare(table, **model.preprocessor_.estimator_parameters)
    if len(prepared.rows) != len(model.fit_.labels):
        raise ValueError(
            f"The table has {len(prepared.rows):,} usable rows, but the model holds the labels of "
            f"{len(model.fit_.labels):,}. For new rows or a loaded model, call label_rows."
        )
    return tabulate_fit(prepared, model.fit_, model.cluster_names_)


def predict_clusters(model: Any, new_rows: Any) -> pd.Series:
    """`model.predict` with the rows' index. A row that a fit would leave out gets no cluster."""
    data = model.to_data(new_rows)
    rows = find_usable_rows(data.values, None, model.missing)
    index = new_rows.index if isinstance(new_rows, pd.DataFrame) else None
    return pd.Series(_expand_labels(data.n, rows, model.predict(data)[rows]), index, name="cluster")


def _list_trimmed_columns(
    row_count: int, rows: Array, names: Sequence[str], cell_mask: Array | None
) -> Any:
    """For each row, the `names` of its trimmed cells joined by "; ".

    A row without any has empty text, so that `dropna` on the labelled table keeps it.
    """
    if cell_mask is None:
        return pd.array(pa.repeat("", row_count), dtype="str")
    counts = _expand_values(row_count, rows, cell_mask.sum(axis=1), 0)
    cells = pa.array(names).take(np.nonzero(cell_mask)[1])
    lists = pa.ListArray.from_arrays(np.append(0, counts.cumsum()), cells)
    return pd.array(pc.binary_join(lists, "; "), dtype="str")


def _expand_values(row_count: int, rows: Array, values: Any, fill_value: Any = np.nan) -> Array:
    column = np.full(row_count, fill_value)
    column[rows] = values
    return column


def _expand_labels(row_count: int, rows: Array, labels: Array) -> pd.arrays.IntegerArray:
    is_missing = _expand_values(row_count, rows, False, True)
    return pd.arrays.IntegerArray(_expand_values(row_count, rows, labels, 0), is_missing)
