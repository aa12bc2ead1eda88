"""The trimmed rows' share of a column: of its total and its highest values, or of its levels."""

from collections.abc import Sequence

import numpy as np

from .._utils.text import format_count
from .._utils.typing import Array
from ..fit import TRIMMED
from .columns import Column
from .formatting import format_fraction, join_words, shorten_level
from .groups import Groups

_MAX_TOP_COUNT, _MAX_TOP_FRACTION = 100, 0.1
_MAX_LISTED_LEVELS = 4


def choose_share_column(columns: Sequence[Column], groups: Groups) -> Column | None:
    """The column of numbers whose highest values are trimmed most often."""

    def compute_top_fraction(column: Column) -> float:
        is_trimmed = _find_top_rows(column, groups)
        return float(is_trimmed.mean()) if len(is_trimmed) else 0.0

    quantities = [column for column in columns if column.is_quantity]
    return max(quantities, key=compute_top_fraction, default=None)


def describe_trimmed_share(column: Column, groups: Groups) -> str:
    """A sentence. `groups` must have trimmed rows."""
    rows = _find_observed_rows(column, groups)
    weights, is_trimmed = groups.weights[rows], groups.row_labels[rows] == TRIMMED
    if not is_trimmed.any():
        return f"No trimmed row has a value of {column.name}."
    fraction = format_fraction(groups.total_weights[-1] / groups.total_weights.sum())
    start = (
        f"The trimmed rows are {fraction} of {'the weight' if groups.is_weighted else 'all rows'}"
    )
    if not column.is_quantity:
        totals = np.bincount(column.codes[rows], weights)
        used = np.flatnonzero(totals)
        fractions = np.bincount(column.codes[rows], weights * is_trimmed)[used] / totals[used]
        parts = [
            f"{format_fraction(fractions[i])} of {shorten_level(column.levels[used[i]])}"
            for i in np.argsort(-fractions, kind="stable")[:_MAX_LISTED_LEVELS]
        ]
        return f"{start}. By {column.name}, they are {join_words(parts)}."
    is_top_trimmed = _find_top_rows(column, groups)
    top = f"{is_top_trimmed.sum():,} of the {format_count(len(is_top_trimmed))} with the highest"
    amounts = weights * column.values[rows]
    if amounts.min() < 0 or not amounts.any():  # a share of the total has no meaning
        return f"{start}, and {top} {column.name}."
    total = format_fraction(amounts[is_trimmed].sum() / amounts.sum())
    return f"{start}, {total} of the total {column.name}, and {top} {column.name}."


def _find_observed_rows(column: Column, groups: Groups) -> Array:
    return groups.all_rows[~np.isnan(column.values[groups.all_rows])]


def _find_top_rows(column: Column, groups: Groups) -> Array:
    """For each of the rows with the highest values, ties included, whether it is trimmed."""
    if not len(rows := _find_observed_rows(column, groups)):
        return np.zeros(0, bool)
    values = column.values[rows]
    count = min(_MAX_TOP_COUNT, int(np.ceil(_MAX_TOP_FRACTION * len(rows))))
    threshold = np.partition(values, -count)[-count]
    is_top = values > threshold if threshold == values.min() < values.max() else values >= threshold
    return groups.row_labels[rows[is_top]] == TRIMMED
