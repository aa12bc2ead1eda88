"""Each column's default type and role, and the values that code a missing cell."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._utils.typing import Array
from ..preprocessing.columns import column_names, get_kind, split_words, to_numbers, to_text
from ..preprocessing.schema import (
    CATEGORICAL,
    CONTINUOUS,
    MAX_LEVELS,
    ORDINAL,
    ZERO_INFLATED,
    get_dtype_type,
)
from .default_types import (
    MAX_CODE,
    MIN_PATTERN_ROWS,
    find_clipped_columns,
    find_rating_items,
    infer_numeric_type,
)

CATEGORIES, CLASS_LABELS, IDENTIFIER = "categories", "class labels", "an identifier"
DATES, YEARS, MOSTLY_MISSING = "dates or times", "calendar years", "mostly missing"
MANY_LEVELS = "too many different values"

# Names are matched after `split_words`. "visits per site" and "days in class" match none of them.
_RATE_NAME = re.compile(r"\b(per|by|to date|last year)\b|^\w+s (on|in|of) ")
_ID_NAME = re.compile(
    r"\b(id|ident|identifier|uid|key|zip|plz|(tele)?phone|telefon\w*)$|(post|zip|bar)code$|^id\b"
    r"|^(unnamed \d+|index|record|subject|patient|participant|respondent|serial|)$"
)
_NUMBERING_NAME = re.compile(r"(\b(no|nr|num|number|n[uú]m[eé]ro|case)|nummer|^(x1|0))$")
_CODE_NAME = re.compile(r"(\b(code|c[oó]digo|codice)|^(rank|district))$")
_CLASS_NAME = re.compile(
    r"(\b(cla(ss|sse|se)|klasse|label|target|cluster|species|cultivar|variety)|^gr(ou|u)p+[eo]?)$"
)
_CATEGORY_NAME = re.compile(
    r"(\b(type?|tipo|group|[ck]at[eé]gor(y|ie|[ií]a)|region|site|batch|weekday)|^month)$"
)
_DATE_NAME = re.compile(
    r"\b((date|fecha)\b|(time(stamp)?|(created|updated)( at)?)$)|datum$|^(day|tag)$"
)
_YEAR_NAME = re.compile(r"\b(year|yr|ann[eé]e|a[nñ]n?o|vintage)\b|jahr$")
_RATING_NAME = re.compile(r"\b(rating|score|stars|satisfaction)\b")
_RESULT_NAME = re.compile(
    r"(cluster(_name)?|trimmed(_columns)?|posterior_\d+|imputed: .*?)( \(\d+\))?"
)

_MIN_CODE_RATIO = 4  # of a code of nines to the largest other value
_MIN_DATE = 20_000  # 1954 as a spreadsheet's day number; yyyymmdd and Unix times are larger


@dataclass
class ColumnDefaults:
    type: str
    reason: str | None = None  # why it is not a measurement; CATEGORIES may still be clustered
    levels: Array | None = None  # sorted; None for a continuous column


def infer_column_defaults(frame: pd.DataFrame) -> list[ColumnDefaults]:
    """The defaults of every column. They depend on the whole frame, never on a selection."""
    names = column_names(frame)
    columns = [_infer_defaults(name, frame.iloc[:, j]) for j, name in enumerate(names)]
    if {"cluster", "trimmed"} <= set(names):
        for name, column in zip(names, columns, strict=True):
            if _RESULT_NAME.fullmatch(name):
                column.reason = "a result of an earlier clustering"
    candidates = {j: c for j, c in enumerate(columns) if c.reason in (None, CATEGORIES)}
    levels = {j: c.levels for j, c in candidates.items() if c.levels is not None}
    ratings = find_rating_items(levels)
    amounts = {j: levels[j] for j in levels if columns[j].type == ZERO_INFLATED}
    for j in find_clipped_columns(amounts):
        columns[j].type = CONTINUOUS
    battery_sizes = Counter(map(tuple, levels.values()))
    cell_counts = frame.count().to_numpy()
    min_cell_count = np.median(cell_counts[list(candidates)]) / 2 if candidates else 0
    for j, column in candidates.items():
        is_item = battery_sizes[tuple(levels.get(j, ()))] >= 3
        if j in ratings:
            column.type, column.reason = ORDINAL, None
        elif not is_item and cell_counts[j] < min_cell_count:
            column.reason = MOSTLY_MISSING
    return columns


def find_missing_codes(values: Array) -> list[float]:
    """Repeated extremes that cannot be values, such as −200 among amounts or 999 among ages."""
    codes: list[float] = []
    for extreme in (np.fmin.reduce(values), np.fmax.reduce(values)):
        is_nines = bool(re.fullmatch(r"-?9+(\.9+)?", f"{extreme:.15g}"))
        if not is_nines and not (extreme < 0 and extreme.is_integer()):
            continue
        distinct = np.setdiff1d(pd.unique(values[np.isfinite(values)]), codes)
        # Surveys number their reasons for a missing answer: 8 and 9, 97 to 99, or −9 to −7.
        offsets = np.arange((2 if extreme == 9 else 3) if is_nines else 1)
        is_in_run = np.isin(distinct, extreme - np.sign(extreme) * offsets)
        run, others = distinct[is_in_run], distinct[~is_in_run]
        is_coded = bool(np.isin(others, range(MAX_CODE + 1)).all())
        is_repeated = np.isin(values, run).sum() > len(run)
        if not is_repeated or len(others) < (2 if is_nines and is_coded else 3):
            continue
        low, high = others[0], others[-1]
        if extreme < 0:
            is_far_below = low - run[-1] > high - low
            is_code = is_far_below or (extreme <= -9 and low >= 0)
        else:
            is_price = np.mean([f"{value:.15g}".endswith("9") for value in others[:100]]) > 0.5
            is_code = is_coded or (extreme >= _MIN_CODE_RATIO * max(high, -low) and not is_price)
        if is_code:
            codes += run.tolist()
    return codes


def _infer_defaults(name: str, column: pd.Series) -> ColumnDefaults:
    """The defaults that one column gives alone."""
    kind, column_type = get_kind(column), get_dtype_type(column)
    words = "rate" if _RATE_NAME.search(words := split_words(name)) else words
    if kind == DATES:
        return ColumnDefaults(column_type, DATES if column.count() else "empty")
    if kind == "numbers":
        values = (values := to_numbers(column))[np.isfinite(values)]
        values = values[~np.isin(values, find_missing_codes(values))] if values.size else values
        levels, counts = np.unique(values, return_counts=True)
    else:
        frequencies = to_text(column).value_counts().sort_index()
        levels, counts = frequencies.index.to_numpy(), frequencies.to_numpy()
    if len(levels) < 2:
        return ColumnDefaults(column_type, "constant" if len(levels) else "empty")
    has_few_levels = len(levels) <= min(MAX_LEVELS[CATEGORICAL], max(2, counts.sum() / 2))
    if kind == "numbers":
        if levels[0] >= (1e9 if words.endswith("time") else _MIN_DATE) and _DATE_NAME.search(words):
            return ColumnDefaults(column_type, DATES)
        column_type = infer_numeric_type(levels, counts)
        if (levels % 1).any():
            words = ""  # fractions are never codes, whatever their name
        elif reason := _find_reason(words, values, levels, counts):
            return ColumnDefaults(column_type, reason)
        elif has_few_levels and any(p.search(words) for p in (_CATEGORY_NAME, _CLASS_NAME)):
            column_type = CATEGORICAL
        elif _CODE_NAME.search(words):
            if not has_few_levels:
                return ColumnDefaults(column_type, IDENTIFIER)
            column_type = CATEGORICAL
        elif column_type == CATEGORICAL and len(levels) > 2 and _RATING_NAME.search(words):
            column_type = ORDINAL
        if column_type != CATEGORICAL:
            return ColumnDefaults(column_type, None, None if column_type == CONTINUOUS else levels)
    elif not has_few_levels or _ID_NAME.search(words):
        return ColumnDefaults(column_type, IDENTIFIER if has_few_levels else MANY_LEVELS)
    if _CLASS_NAME.search(words):
        return ColumnDefaults(column_type, CLASS_LABELS)
    return ColumnDefaults(column_type, CATEGORIES if column_type == CATEGORICAL else None, levels)


def _find_reason(words: str, values: Array, levels: Array, counts: Array) -> str | None:
    """The proof, if there is one, that whole numbers are not measurements."""
    is_distinct = len(levels) >= max(0.9 * len(values), MIN_PATTERN_ROWS)
    if _ID_NAME.search(words) or (is_distinct and _NUMBERING_NAME.search(words)):
        return IDENTIFIER
    if _YEAR_NAME.search(words) and 1000 <= levels[0] <= levels[-1] <= 2100:
        return YEARS
    is_ascending = np.mean(np.diff(values) == 1) >= 0.8  # with gaps or restarts
    is_ranking = (np.diff(levels) == counts[:-1]).all()  # in any order, with or without ties
    is_repeated = levels[0] in (0, 1) and levels[-1] - levels[0] + 1 == len(levels) > 11
    is_running = is_ascending or is_ranking or (is_repeated and np.ptp(counts[:-1]) == 0)
    return "a running number" if is_running and len(levels) >= 5 else None
