"""What a settled picture reports in the user's units: its description and its trimmed cells."""

from collections.abc import Hashable
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from ..._utils.text import format_count
from ...fit import Fit
from ...preprocessing.schema import ZERO_INFLATED
from ...reporting.columns import Column, read_columns
from ...reporting.description import Description
from ...reporting.groups import Groups
from ...reporting.method import MethodParagraph, write_method
from ...reporting.statistics import tabulate_statistics
from ...reporting.summary import FitSummary, summarize_fit
from ...tables import Prepared
from ...tables.provenance import get_origin
from .picture import Picture
from .state import State
from .table import TableState


class Check(NamedTuple):
    html: str
    cluster_labels: list[str]  # by cluster, the HTML of its colour and name when `html` was drawn


# What the panels contribute to a report: the column that was chosen in Profiles, of which the
# trimmed rows' share is given, and the checks of each fit, by title.
SHARE_COLUMNS: WeakKeyDictionary[State, str | None] = WeakKeyDictionary()
CHECKS: WeakKeyDictionary[Fit, dict[str, Check]] = WeakKeyDictionary()
_COLUMNS: WeakKeyDictionary[Prepared, list[Column]] = WeakKeyDictionary()


class TrimmedCells(NamedTuple):
    """Parallel arrays with an entry for each trimmed cell, the most deviant first."""

    rows: np.ndarray  # indices into the fit's arrays
    columns: np.ndarray  # indices into `prepared.names`
    expected: np.ndarray  # in the original units
    residuals: np.ndarray  # in standard deviations, given all other columns of the row's cluster


def get_columns(picture: Picture, table: TableState) -> list[Column]:
    """Every column of the picture's rows. `table` gives the user's types and missing codes."""
    if (prepared := picture.prepared) not in _COLUMNS:
        options = (table.column_types, table.missing_codes)
        _COLUMNS[prepared] = read_columns(prepared.frame, *options, prepared)
    return _COLUMNS[prepared]


def describe_picture(picture: Picture, table: TableState, **options: Any) -> Description:
    """`options` are those of `Description`."""
    groups = Groups(picture.fit.labels, picture.prepared.weights)
    return Description(get_columns(picture, table), groups, picture.cluster_names, **options)


def tabulate_picture(picture: Picture, table: TableState) -> pd.DataFrame:
    """The frame of `describe_clusters`."""
    groups = Groups(picture.fit.labels, picture.prepared.weights)
    return tabulate_statistics(get_columns(picture, table), groups)


def get_share_column(
    state: State, description: Description, share_of: Hashable | None = None
) -> Hashable | None:
    """`share_of`, or else the column of `SHARE_COLUMNS` if `description` has it."""
    if share_of is not None:
        return share_of
    name = SHARE_COLUMNS.get(state)
    return name if any(column.name == name for column in description.columns) else None


def describe_table(picture: Picture) -> str:
    row_count, column_count = picture.prepared.frame.shape
    origin = get_origin(picture.prepared.frame)
    shape = f"{format_count(row_count)} × {format_count(column_count, 'column')}"
    return f"{origin.name}, {shape}" if origin else shape


def summarize_picture(
    picture: Picture, description: Description, share_of: Hashable | None
) -> FitSummary:
    prepared = picture.prepared
    return summarize_fit(
        *(picture.estimator, picture.fit, prepared.names, prepared.preprocessor, description),
        share_of=share_of,
        facts={"Table": describe_table(picture)},
        skipped=prepared.skipped,
        notes=[note for note in prepared.notes if note != prepared.scaling.note],
    )


def describe_method(state: State) -> MethodParagraph:
    picture = state.wait()
    suggested_k = state.suggestion.proposals[0].estimator.n_clusters if state.suggestion else None
    return write_method(
        picture.estimator, picture.fit, picture.prepared, suggested_k, state.proposal_rank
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
