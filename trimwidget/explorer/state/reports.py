"""What a settled picture reports in the user's units: its summary and its trimmed cells."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ...preprocessing.schema import ZERO_INFLATED
from ...reporting.summary import FitSummary, summarize_fit
from ...tables.provenance import get_origin
from .picture import Picture


class TrimmedCells(NamedTuple):
    """Parallel arrays with an entry for each trimmed cell, the most deviant first."""

    rows: np.ndarray  # indices into the fit's arrays
    columns: np.ndarray  # indices into `prepared.names`
    expected: np.ndarray  # in the original units
    residuals: np.ndarray  # in standard deviations, given all other columns of the row's cluster


def summarize_picture(picture: Picture) -> FitSummary:
    prepared = picture.prepared
    row_count, column_count = prepared.frame.shape
    origin = get_origin(prepared.frame)
    shape = f"{row_count:,} rows × {column_count:,} columns"
    facts = {"Table": f"{origin.name}, {shape}" if origin else shape}
    notes = [note for note in prepared.notes if note != prepared.scaling.note]
    return summarize_fit(
        *(picture.estimator, picture.fit, prepared.names, prepared.preprocessor),
        facts=facts,
        skipped=prepared.skipped,
        notes=notes,
    )


def find_trimmed_cells(picture: Picture) -> TrimmedCells:
    fit = picture.fit
    affected_rows = np.flatnonzero(fit.cell_mask.any(axis=1))
    if not len(affected_rows):
        return TrimmedCells(affected_rows, affected_rows, np.zeros(0), np.zeros(0))
    mask, values = fit.cell_mask[affected_rows], picture.data.values[affected_rows]
    imputed = fit.impute(np.where(mask, np.nan, values))
    if (is_zero_inflated := picture.prepared.schema.has_type(ZERO_INFLATED)).any():
        # A trimmed amount is known not to be zero, whereas a missing one may be.
        imputed = np.where(is_zero_inflated, fit.impute(values), imputed)
    precisions = np.diagonal(np.linalg.pinv(fit.covariances, hermitian=True), axis1=1, axis2=2)
    residuals = ((values - imputed) * np.sqrt(precisions[fit.get_nearest(affected_rows)]))[mask]
    rows, columns = np.nonzero(mask)
    expected = picture.prepared.to_original(imputed)[mask]
    order = np.argsort(-np.abs(residuals), kind="stable")
    return TrimmedCells(
        affected_rows[rows[order]], columns[order], expected[order], residuals[order]
    )


def tabulate_trimmed_cells(picture: Picture) -> pd.DataFrame:
    """`column`, `observed`, `expected` and `cluster` of each trimmed cell, by the frame's index."""
    prepared, cells = picture.prepared, find_trimmed_cells(picture)
    return pd.DataFrame(
        {
            "column": np.array(prepared.names)[cells.columns],
            "observed": prepared.original[cells.rows, cells.columns],
            "expected": cells.expected,
            "cluster": picture.fit.labels[cells.rows],
        },
        index=prepared.frame.index[prepared.rows[cells.rows]],
    )
