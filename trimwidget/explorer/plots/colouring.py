"""The rows' colours for the state's choice: by cluster, by posterior or by a column."""

from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from ...plotting.colouring import (
    RAMP_STEPS,
    Colouring,
    colour_by_cluster,
    colour_by_posterior,
    colour_uniformly,
    interpolate_colours,
    mark_trimmed_rows,
    quantize_values,
)
from ...preprocessing.columns import get_kind, locate_columns, to_numbers, to_text
from ...tables import Prepared
from ..formatting import format_value
from ..palette import PALETTE, TRIMMED_COLOUR
from ..state.picture import Picture

_RAMP = ("#5e4fa2", "#3288bd", "#35b779", "#e6b800")  # increasing lightness; visible in both themes
# Ordered to differ from the first clusters' colours, which the centres and the legend keep.
_CATEGORY_COLOURS = tuple(PALETTE[index] for index in (6, 7, 4, 5, 8, 9, 3, 2, 1, 0))
_LAST_COLUMN_COLOURINGS: WeakKeyDictionary[Prepared, Colouring] = WeakKeyDictionary()


def colour_rows(
    prepared: Prepared, picture: Picture | None, column: str | None, colour_index: int | None
) -> Colouring:
    """By `column`, else by the posterior of the cluster with `colour_index`, else by cluster."""
    if column is not None:
        colouring = _LAST_COLUMN_COLOURINGS.get(prepared)
        if colouring is None or colouring.title != column:
            colouring = _LAST_COLUMN_COLOURINGS[prepared] = colour_by_column(prepared, column)
        return mark_trimmed_rows(colouring, picture) if picture else colouring
    if picture is None:
        return colour_uniformly(len(prepared.rows))
    if colour_index is not None and colour_index in picture.colour_indices:
        return colour_by_posterior(picture, picture.colour_indices.index(colour_index))
    return colour_by_cluster(picture)


def colour_by_column(prepared: Prepared, name: str) -> Colouring:
    """A ramp for measurements and dates, and a colour each for the commonest other values."""
    column = prepared.frame.iloc[prepared.rows, locate_columns(prepared.frame, [name])[0]]
    is_time = pd.api.types.is_datetime64_any_dtype(column)
    if (is_time or get_kind(column) == "numbers") and column.nunique() > len(PALETTE):
        return _colour_by_rank(column if is_time else pd.Series(to_numbers(column)), name)
    codes, labels = encode_categories(column, len(PALETTE))
    palette = [*_CATEGORY_COLOURS[: len(labels) - 1], TRIMMED_COLOUR + "80"]
    used = np.unique(codes)
    return Colouring(codes, palette, name, tuple((palette[j], labels[j]) for j in used))


def encode_categories(column: pd.Series, max_count: int) -> tuple[np.ndarray, list[str]]:
    """Codes and labels of the `max_count` most frequent values; the last label is for the rest."""
    if get_kind(column) == "text":  # object columns may hold unsortable values
        column = to_text(column)
    codes, values = pd.factorize(column, sort=True)
    counts = np.bincount(codes[codes >= 0], minlength=len(values))
    most_frequent = np.sort(np.argsort(-counts, kind="stable")[:max_count])
    code_map = np.full(len(values) + 1, len(most_frequent), np.uint8)
    code_map[most_frequent] = np.arange(len(most_frequent))
    remainder_label = "missing" if len(values) <= max_count else "other"
    return code_map[codes], [*(format_value(values[j]) for j in most_frequent), remainder_label]


def _colour_by_rank(column: pd.Series, name: str) -> Colouring:
    """Colour by rank, because one outlier would compress a ramp of values."""
    ranks = column.rank(pct=True).to_numpy(float, na_value=np.nan)
    codes = quantize_values(np.nan_to_num(ranks), 0.0, 1.0, RAMP_STEPS)
    codes[np.isnan(ranks)] = RAMP_STEPS
    palette = [
        *interpolate_colours(tuple(colour + "eb" for colour in _RAMP)),
        TRIMMED_COLOUR + "80",
    ]
    legend = [
        (
            palette[round(fraction * (RAMP_STEPS - 1))],
            format_value(column.quantile(fraction, "nearest"), 4),
        )
        for fraction in (0, 0.25, 0.5, 0.75, 1)
    ]
    if np.isnan(ranks).any():
        legend.append((palette[-1], "missing"))
    return Colouring(codes, palette, name, tuple(legend))
