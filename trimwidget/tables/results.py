"""A fit's results as tables."""

from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from .._utils.typing import Array
from ..preprocessing.columns import column_names, make_unique_names
from ..preprocessing.preprocessor import find_usable_rows
from .preparation import Prepared, prepare


def labelled(
    prepared: Prepared,
    labels: Array,
    posteriors: Array,
    *,
    cell_mask: Array | None = None,
    imputed: Array | None = None,
) -> pd.DataFrame:
    """The input frame with `cluster` (−1 if trimmed), `trimmed` and `posterior_0`, `posterior_1`…

    `labels` (m,) and `posteriors` (m, k) describe `prepared.rows`. Rows that were left out have no
    cluster and are not trimmed. `cell_mask` (m, p) adds `trimmed_columns`, the names of each row's
    trimmed cells. `imputed` (m, p), in scaled units, adds "imputed: <name>" for each column with a
    missing or trimmed cell. A name that the frame has is kept, and ours becomes "cluster (2)".
    """
    frame, rows = prepared.frame, prepared.rows

    def expand(values: Any, fill_value: Any = np.nan) -> Array:
        column = np.full(len(frame), fill_value)
        column[rows] = values
        return column

    cluster = _expand_labels(len(frame), rows, labels)
    added: dict[str, Any] = {"cluster": cluster, "trimmed": expand(labels == -1, False)}
    added |= {f"posterior_{j}": expand(column) for j, column in enumerate(posteriors.T)}
    is_replaced = np.isnan(prepared.original)
    if cell_mask is not None:
        is_replaced |= cell_mask
        texts = np.full(len(rows), None)
        for i in np.flatnonzero(cell_mask.any(axis=1)):
            texts[i] = "; ".join(compress(prepared.names, cell_mask[i]))
        added["trimmed_columns"] = pd.array(expand(texts, None), dtype="str")
    if imputed is not None:
        values = prepared.to_original(imputed)
        if (encoding := prepared.preprocessor.encoding) is not None:
            # An amount is not negative, and a zero must not keep the rounding error of its scaling.
            values = np.where(imputed <= encoding.zeros, 0.0, values)
        values = np.where(is_replaced, values, prepared.original)
        for j in np.flatnonzero(is_replaced.any(axis=0)).tolist():
            added[f"imputed: {prepared.names[j]}"] = prepared.schema.decode(j, expand(values[:, j]))
    taken = [*column_names(frame), *map(str, frame.columns.get_level_values(0))]
    names = make_unique_names([*dict.fromkeys(taken), *added])[-len(added) :]
    table = frame.copy()
    lower_levels = [""] * (frame.columns.nlevels - 1)
    for name, column in zip(names, added.values(), strict=True):
        table[(name, *lower_levels) if lower_levels else name] = column
    return table


def tabulate_fit(prepared: Prepared, fit: Any, *, imputed: bool = False) -> pd.DataFrame:
    """`labelled` for a `Fit` of the prepared rows."""
    data = prepared.to_data()
    return labelled(
        prepared,
        fit.labels,
        fit.posteriors(data),
        cell_mask=fit.cell_mask if fit.family.trims_cells else None,
        imputed=fit.impute(data) if imputed else None,
    )


def label_table(model: Any, table: Any) -> pd.DataFrame:
    """`labelled` for the table that an estimator was fitted to with `columns` or `scale`."""
    return tabulate_fit(prepare(table, **model.preprocessor_.estimator_parameters), model.fit_)


def predict_clusters(model: Any, new_rows: Any) -> pd.Series:
    """`model.predict` with the rows' index. A row that a fit would leave out gets no cluster."""
    data = model.to_data(new_rows)
    rows = find_usable_rows(data.values, None, model.missing)
    index = new_rows.index if isinstance(new_rows, pd.DataFrame) else None
    return pd.Series(_expand_labels(data.n, rows, model.predict(data)[rows]), index, name="cluster")


def _expand_labels(row_count: int, rows: Array, labels: Array) -> pd.arrays.IntegerArray:
    values, is_missing = np.zeros(row_count, np.int64), np.ones(row_count, bool)
    values[rows], is_missing[rows] = labels, False
    return pd.arrays.IntegerArray(values, is_missing)
