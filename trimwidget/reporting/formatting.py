"""Statistics as text, with no more digits than their spread supports."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from .._utils.text import list_names
from .._utils.typing import Array
from ..preprocessing.schema import ORDINAL, ZERO_INFLATED
from .columns import MISSING, OTHER_LEVELS, Column
from .statistics import ZERO, Statistics

NO_VALUE = "–"
_MAX_LEVEL_LENGTH = 60
_MIN_MISSING_FRACTION = 0.05  # in some group, for a table to list the missing cells
_POSITIVE_LEVELS = ("1", "true", "yes")


def format_fraction(fraction: float) -> str:
    """A percentage, which is 0% or 100% only if that is exact."""
    if math.isnan(fraction):
        return NO_VALUE
    if 1e-12 < fraction <= 0.005:
        return "<1%"
    return ">99%" if 0.995 <= fraction < 1 - 1e-12 else f"{fraction:.0%}"


def format_decimal(value: float, decimals: int | None = None) -> str:
    """By default with the decimals that `value` has."""
    if math.isnan(value):
        return NO_VALUE
    if decimals is None:
        text = f"{value:z,.15g}"
    else:
        text = f"{value:z,.{max(0, decimals)}f}" if -12 < decimals < 9 else f"{value:z.4g}"
    return text.replace("-", "−")


def make_number_formatter(statistics: Statistics) -> Callable[[float], str]:
    """One format for a column's quartiles: two digits of a typical spread, and one of the least."""
    quartiles = np.array([statistics[name] for name in ("q1", "median", "q3")])
    known = np.abs(quartiles[~np.isnan(quartiles)])
    spreads = quartiles[2] - quartiles[0]
    spreads = spreads[spreads > 1e-12 * known.max(initial=0)]
    step = known.max(initial=0) / 1e4 or 1.0
    step = min(spreads.min(), np.median(spreads) / 10) if len(spreads) else step
    decimals = -math.floor(math.log10(step))
    while decimals > 0 and np.allclose(known, known.round(decimals - 1), rtol=1e-12, atol=0):
        decimals -= 1
    is_count = 2 * np.count_nonzero(known % 1) < len(known)  # interpolation gives a few fractions
    separator = "" if ((known >= 1800) & (known <= 2100)).all() else ","  # none in years

    def format_number(value: float) -> str:
        is_integer = value == 0 or (is_count and value % 1 == 0 and abs(value) < 1e12)
        return format_decimal(value, 0 if is_integer else decimals).replace(",", separator)

    return format_number


def format_quartiles(statistics: Statistics) -> list[tuple[str, str]]:
    """For each group the median, and the range between the quartiles unless they are equal."""
    format_number, cells = make_number_formatter(statistics), []
    for values in zip(*(statistics[name] for name in ("q1", "median", "q3")), strict=True):
        low, median, high = map(format_number, values)
        cells.append((median, "" if low == high else f"{low} to {high}"))
    return cells


def select_fractions(
    column: Column, statistics: Statistics, max_level_count: int
) -> list[tuple[str, Array]]:
    """The labels and fractions that a table lists: levels, zeros and missing cells."""
    levels = [] if column.is_quantity else list(column.levels)
    if len(levels) == 2 and OTHER_LEVELS not in levels:  # one implies the other
        levels = [next((one for one in levels if one.lower() in _POSITIVE_LEVELS), levels[1])]
    rows = [
        (label, np.sum([statistics[level] for level in part], axis=0))
        for label, part in _partition_levels(levels, column.type, statistics, max_level_count)
    ]
    if column.type == ZERO_INFLATED:
        rows.append((ZERO, statistics[ZERO]))
    if (statistics[MISSING] >= _MIN_MISSING_FRACTION).any():
        rows.append((MISSING, statistics[MISSING]))
    return rows


def _partition_levels(
    levels: list[str], column_type: str, statistics: Statistics, max_count: int
) -> list[tuple[str, list[str]]]:
    """Labelled sets of levels: ranges of ordered ones, or those that differ most and the rest."""
    parts, pooled = [[level] for level in levels], []
    if len(levels) > max_count + 1 and column_type == ORDINAL:
        pooled = [level for level in levels if level == OTHER_LEVELS]
        ordered = np.array([level for level in levels if level != OTHER_LEVELS], object)
        parts = [part.tolist() for part in np.array_split(ordered, max_count)]
    elif len(levels) > max_count + 1:
        differences = {one: np.ptp(np.nan_to_num(statistics[one])) for one in levels}
        pooled = sorted(levels, key=lambda one: (one == OTHER_LEVELS, -differences[one]))[
            max_count:
        ]
        parts = [[level] for level in levels if level not in pooled]
    labels = (" to ".join(map(shorten_level, dict.fromkeys([one[0], one[-1]]))) for one in parts)
    return [*zip(labels, parts, strict=True), *[(OTHER_LEVELS, pooled)] * bool(pooled)]


def shorten_level(level: str) -> str:
    level = " ".join(level.split()) or '""'
    return level if len(level) <= _MAX_LEVEL_LENGTH else f"{level[: _MAX_LEVEL_LENGTH - 1]}…"


def join_words(words: Sequence[str], conjunction: str = "and", max_count: int = 30) -> str:
    """Such as "a, b or c"."""
    if not 1 < len(words) <= max_count:
        return list_names(words, max_count)
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}"
