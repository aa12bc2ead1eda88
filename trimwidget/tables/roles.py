"""Default column roles: which columns are measurements, and which values code a missing cell."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from .._utils.typing import Array
from ..preprocessing.columns import column_names, get_kind, to_numbers

CODES = "a few whole numbers, like category codes"
CLASS_LABELS = "class labels"
IDENTIFIER = "an identifier"
DATES = "dates or times"
MOSTLY_MISSING = "mostly missing"
YEARS = "calendar years"
_RESULT = "a result of an earlier clustering"

# Names are matched in lower case, with one space between words.
_IDENTIFIER_NAME = re.compile(
    r"\b(id|ident\w*|uid|key|code|c[oó]digo|codice|zip|plz|(tele)?phone|telefon\w*)$"
    r"|(post|zip|bar)code$|^id\b|^(unnamed \d+|index|)$"
)
_NUMBERING_NAME = re.compile(
    r"\b(no|nr|num|number|n[uú]m[eé]ro|record|case|subject|patient|participant|respondent|serial)$"
    r"|nummer$"
)
_LABEL_NAME = re.compile(
    r"\b(class[e]?|clase|klasse|label|target|group[e]?|grup+[eo]|cluster|type?|tipo|species"
    r"|[ck]at[eé]gor(y|ie|[ií]a)|cultivar|variety|region|site|batch|month|weekday)$"
)
_DATE_NAME = re.compile(r"\b(date|day|datum|fecha)\b")
_RESULT_NAME = re.compile(r"(cluster|trimmed(_columns)?|posterior_\d+|imputed: .*?)( \(\d+\))?")
_ALPHANUMERIC_CODE = re.compile(r"[A-Z]+\d+[A-Z]*|\d+[A-Z]+")
_NINES = re.compile(r"-?9+(\.9+)?")

_SPREADSHEET_DAYS = (20_000, 60_000)  # 1954 to 2064
_UNIX_SECONDS = (0.9e9, 2.2e9)  # 1998 to 2039
_MIN_RUN_LENGTH = 5  # fewer consecutive numbers may well be measurements
_MIN_PATTERN_ROWS = 20  # in fewer rows, measurements are distinct or sorted by chance
_MAX_CODE, _MAX_RATING, _MAX_CLASS_COUNT = 5, 10, 50
_MIN_ROWS_PER_CODE = 4


def find_exclusion_reasons(frame: pd.DataFrame, positions: Sequence[int]) -> dict[int, str | None]:
    """For each position, why that column is not clustered by default; None for a measurement."""
    names = column_names(frame)
    has_results = {"cluster", "trimmed"} <= set(names)
    reasons: dict[int, str | None] = {}
    small_ranges: dict[int, tuple[float, float]] = {}
    is_first = True
    for j in positions:
        column = frame.iloc[:, j]
        if has_results and _RESULT_NAME.fullmatch(names[j]):
            reasons[j] = _RESULT
        elif (kind := get_kind(column)) != "numbers":
            reasons[j] = kind if column.notna().any() else "empty"
        else:
            values = to_numbers(column)
            if not (is_finite := np.isfinite(values)).all():
                values = values[is_finite]
            reasons[j] = _find_reason(names[j], column, values, is_first)
            is_first = False
            if reasons[j] is None and _is_integer(values):
                values = values[~np.isin(values, find_missing_codes(values))]
                low, high = values.min(), values.max()
                if low >= 0 and high <= _MAX_RATING:
                    small_ranges[j] = low, high
                if low >= 0 and high <= _MAX_CODE and len(values) >= _MIN_ROWS_PER_CODE * _MAX_CODE:
                    reasons[j] = CODES
    measurement_count = sum(reason is None for reason in reasons.values())
    return reasons | dict.fromkeys(_find_rating_items(small_ranges, measurement_count))


def find_missing_codes(values: Array) -> list[float]:
    """Values such as −200 or 999 that stand for a missing cell.

    A code is a repeated extreme, either a negative integer or written with nines alone. It lies at
    least as far from the other values as their range, or is the only negative value, at most −9.
    """
    codes: list[float] = []
    for extreme in (np.fmin.reduce(values), np.fmax.reduce(values)):
        is_negative_integer = extreme < 0 and extreme.is_integer()
        if not is_negative_integer and not _NINES.fullmatch(f"{extreme:.15g}"):
            continue
        others = values[np.isfinite(values) & ~np.isin(values, [extreme, *codes])]
        if np.count_nonzero(values == extreme) < 2 or len(pd.unique(others)) < 3:
            continue
        low, high = others.min(), others.max()
        if max(low - extreme, extreme - high) >= high - low or (extreme <= -9 and low >= 0):
            codes.append(float(extreme))
    return codes


def _is_integer(values: Array) -> bool:
    return values[0].is_integer() and bool((values == np.rint(values)).all())


def _find_reason(name: str, column: pd.Series, values: Array, is_first: bool) -> str | None:
    """The reason that one numeric column gives alone. `values` are its finite cells."""
    if not values.size:
        return "empty"
    if values.size < len(column) / 2:
        return MOSTLY_MISSING
    low, high = values.min(), values.max()
    if low == high:
        return "constant"
    words = " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()
    is_integer = _is_integer(values)
    if _DATE_NAME.search(words) and _SPREADSHEET_DAYS[0] <= low <= high <= _SPREADSHEET_DAYS[1]:
        return DATES
    if (is_integer or "time" in words) and _is_timestamp(values, low, high):
        return DATES
    if not is_integer:
        return None
    if _IDENTIFIER_NAME.search(words):
        return IDENTIFIER
    if low >= (1000 if "year" in words else 1850) and high <= 2100:
        return YEARS
    if column.dtype == object:  # such as 2A and 2B among numbered districts
        texts = [cell for cell in column if isinstance(cell, str)]
        if len(texts) > 1 and all(map(_ALPHANUMERIC_CODE.fullmatch, texts)):
            return IDENTIFIER
    distinct_count = len(pd.unique(values))
    if high - low + 1 == distinct_count == values.size >= _MIN_RUN_LENGTH:
        return "a running number"
    if _LABEL_NAME.search(words) and distinct_count <= min(_MAX_CLASS_COUNT, values.size / 2):
        return CLASS_LABELS
    if low >= 1e14:  # beyond the precision of any instrument
        return IDENTIFIER
    if distinct_count >= 0.9 * values.size and low >= 0:
        if _NUMBERING_NAME.search(words):
            return IDENTIFIER
        # Amounts vary in length and are often rounded; keys have a fixed length or are sorted.
        has_fixed_length = len(f"{low:.0f}") == len(f"{high:.0f}") and (values % 10).any()
        is_long = low >= (1e5 if is_first else 1e8)
        is_sorted = is_first and (np.diff(values) > 0).all()
        if values.size >= _MIN_PATTERN_ROWS and (is_sorted or (has_fixed_length and is_long)):
            return IDENTIFIER
    return None


def _is_timestamp(values: Array, low: float, high: float) -> bool:
    """Whether the values are all dates written yyyymmdd, or Unix times in s, ms, µs or ns."""
    if low >= 1900_01_01 and high <= 2100_12_31:
        return bool(((values % 100 <= 31) & (values // 100 % 100 <= 12)).all())
    first, last = _UNIX_SECONDS
    return any(first * unit <= low and high <= last * unit for unit in (1, 1e3, 1e6, 1e9))


def _find_rating_items(
    ranges: Mapping[int, tuple[float, float]], measurement_count: int
) -> list[int]:
    """The columns of small integers that share a rating scale, and so are clustered together."""
    items = []
    for maximum, count in Counter(high for _, high in ranges.values()).items():
        # An item may lack the top of its scale. Binary columns beside ratings stay codes.
        members = [
            j
            for j, (low, high) in ranges.items()
            if high == maximum or (high < maximum and high - low >= 2 and maximum >= 4)
        ]
        # Category codes often end at 1, 2 or 3, so short scales must dominate the table.
        min_count = 3 if maximum >= 4 else max(5, 2 * measurement_count + 1)
        if count >= 2 and len(members) >= min_count:
            items += members
    return items
