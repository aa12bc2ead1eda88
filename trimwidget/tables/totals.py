"""Totals rows: those whose numbers are the aggregates of the records."""

import re
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from .._utils.typing import Array
from ..preprocessing.columns import to_numbers
from .grid import get_bytes, match_cells

type Aggregate = Callable[[Array], float]

_SUM_LABEL = r"(?i)\b((sub|grand)?tota+l[ei]?s?|(zwischen)?sum(m?[ae])?|somm[ea]|(ins)?gesamt\w*)\b"
_SUM_STEMS = (b"tota", b"sum", b"somm", b"gesamt")  # one is part of every such label
_AGGREGATES: dict[str, Sequence[Aggregate]] = {
    _SUM_LABEL: (np.sum, np.mean),
    r"(?i)\b(overall|mean|average|avg|media|mittelwert|durchschnitt|moyenne|promedio)\b": (
        np.mean,
        np.sum,
    ),
    r"(?i)\b(sd|std|stdev|standard deviation)\b": (np.std, partial(np.std, ddof=1)),
    r"(?i)\bmedian\b": (np.median,),
    r"(?i)\bmin(imum)?\b": (np.min,),
    r"(?i)\bmax(imum)?\b": (np.max,),
    r"(?i)\bcount\b": (len,),
}
_MAX_TRAILING_ROWS = 8
_MAX_COLUMNS = 8  # that many equal sums are evidence enough
_MIN_ADDENDS = 5  # without a label, the sum of fewer values may be a coincidence


def find_totals_rows(frame: pd.DataFrame) -> list[int]:
    """Positions of the subtotals, and of the aggregates that close the table."""
    leading = [column for _, column in frame.iloc[:, : 4 * _MAX_COLUMNS].items()]
    # An object column holds numbers and some words. It is slow to convert, so it is tested last.
    numeric = [column for column in leading if column.dtype.kind in "if"]
    numeric = [*numeric, *(column for column in leading if column.dtype == object)][:_MAX_COLUMNS]
    if not numeric or len(frame) < 3:
        return []
    labels = [cells for cells in map(_extract_text, leading[:2]) if cells is not None]
    subtotals = _find_subtotals(numeric, _find_sum_labels(labels))
    tail = np.setdiff1d(np.arange(max(2, len(frame) - _MAX_TRAILING_ROWS), len(frame)), subtotals)
    texts = {row: " ".join(cells[row].as_py() or "" for cells in labels).strip() for row in tail}
    for i, start in enumerate(tail):
        if not _get_aggregates(texts[start]) and len(tail) - i > 2:
            continue
        is_total = partial(_is_aggregate, numeric, subtotals, start)
        if is_total(start, texts[start]):
            return sorted([*subtotals, *(row for row in tail[i:] if is_total(row, texts[row]))])
    return subtotals


def _extract_text(column: pd.Series) -> pa.ChunkedArray | None:
    if column.dtype == object:
        cells = (cell if type(cell) is str else None for cell in column.to_numpy())
        return pa.chunked_array([pa.array(cells, pa.string(), size=len(column))])
    return pa.chunked_array(pa.array(column)) if column.dtype == "str" else None


def _find_sum_labels(labels: list[pa.ChunkedArray]) -> Array:
    """Positions of the rows with a label such as "Total"."""
    rows = [np.array([], int)]
    for cells in labels:
        texts = (get_bytes(chunk).lower() for chunk in cells.chunks)
        if any(stem in text for text in texts for stem in _SUM_STEMS):
            rows.append(np.flatnonzero(match_cells(cells, _SUM_LABEL)))
    return np.unique(np.concatenate(rows))


def _get_aggregates(label: str) -> Sequence[Aggregate]:
    return next((found for name, found in _AGGREGATES.items() if re.search(name, label)), ())


def _find_subtotals(columns: list[pd.Series], labelled_rows: Array) -> list[int]:
    """Labelled rows that sum the records since the previous subtotal, or all the records."""
    if not labelled_rows.size:
        return []
    cells, cumulative = np.zeros((len(labelled_rows), len(columns))), []
    for j, values in enumerate(map(to_numbers, columns)):
        cells[:, j] = np.nan_to_num(values[labelled_rows])
        cumulative.append(np.nancumsum(values)[[*labelled_rows, -1]])
    # Sums of the records above each labelled row, and then of all records.
    sums = np.transpose(cumulative) - np.cumsum(np.vstack([cells, np.zeros(len(columns))]), axis=0)
    is_subtotal = np.zeros(len(cells), bool)
    for expected in (np.diff(sums[:-1], axis=0, prepend=0), sums[:-1], sums[-1]):
        is_equal = np.isclose(cells, expected, rtol=1e-6, atol=0) & (cells != 0)
        is_subtotal |= 2 * is_equal.sum(axis=1) > (cells != 0).sum(axis=1)
    # Among many rows with such a label, as "Total" in a product name, a few match by chance.
    is_chance = 4 * is_subtotal.sum() < len(cells) and len(cells) > _MAX_TRAILING_ROWS
    return [] if is_chance else labelled_rows[is_subtotal].tolist()


def _is_aggregate(
    columns: list[pd.Series], subtotals: list[int], end: int, row: int, label: str
) -> bool:
    """Whether most numbers in `row` aggregate the records above `end`, and not by chance."""
    aggregates = _get_aggregates(label)
    columns = [column for column in columns if types.is_number(column.iloc[row])]
    columns = [column for column in columns if np.isfinite(column.iloc[row])]
    # A word is evidence that the row is no record. An identifier such as s12 is not.
    has_label = bool(aggregates or re.fullmatch(r"\D+", label))
    evidence_count, mismatch_count = int(has_label), 0
    for values in map(to_numbers, columns):
        is_record = np.isfinite(values[:end])
        is_record[[i for i in subtotals if i < end]] = False
        value, records = values[row], values[:end] if is_record.all() else values[:end][is_record]
        tolerance = 0.51 * 10.0 ** -len(f"{value:.12g}".partition(".")[2])  # it may be rounded
        if len(records) < 2 or not any(
            abs(value - aggregate(records)) <= tolerance + 1e-9 * abs(value)
            for aggregate in aggregates or (np.sum, np.mean)
        ):
            if 2 * (mismatch_count := mismatch_count + 1) >= len(columns):
                return False
        elif aggregates:  # a record named Max may well hold the top rating
            evidence_count += int(np.count_nonzero(records == value) <= 1 + len(records) // 50)
        elif np.count_nonzero(records) >= _MIN_ADDENDS:
            is_precise = has_label and len(columns) > 1 and tolerance < 1e-2 * records.std()
            evidence_count += abs(value) - tolerance > np.abs(records).max() or is_precise
    return evidence_count >= 2
