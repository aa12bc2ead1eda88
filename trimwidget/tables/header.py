"""The header of a grid: the fullest row of words above the first complete record."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from .._utils.typing import Array
from .dialect import SPACE
from .grid import Grid, Levels, match_cells
from .profile import TableProfile

_REMARK = r"^#$|^# |^//|:$"
_UNIT = re.compile(
    r"[(\[].*[)\]]|[%$€£]|°.?|([kcmµ]?(m|g|l|L|s|Hz|Pa|V|W)|min|h|USD|EUR)[²³]?(/\w+)?"
)
_MIN_RANGE_ROWS = 10  # fewer records say little about the range of a column
_MAX_TEXT_ROWS = 100
_ORANGE_TYPE = re.compile(r"c|continuous|d|discrete|s|string|text|t|time|.* .*|")
_ORANGE_FLAG = re.compile(r"class|meta|ignore|weight|[cmiw]")
_ORANGE_PREFIX = re.compile(r"^([cmi]?[CDST]|[CDST]?[cmi])#(?=[^\W\d])")  # as in cD#species


class Header(NamedTuple):
    rows: list[int]  # the names, then any units or declarations
    names: Sequence[str] | None  # as typed, for each column of the grid
    levels: Levels


def read_header(profile: TableProfile, position: int | bool | None) -> Header:
    """The header at `position`, which is the `header` argument of `read_table`."""
    grid, row_count = profile.grid, len(profile.filled_counts)
    if grid.names is not None or position is False:
        return Header([], grid.names, grid.levels)
    if (row := _find_names_row(profile) if position is None else position) is None:
        return Header([], None, {})
    if row >= row_count:
        raise ValueError(f"header={row} is past the end of the file, which has {row_count:,} rows.")
    names = [column[row].as_py() for column in grid.columns]
    if row + 2 < row_count and (levels := _read_orange_declarations(grid, row)) is not None:
        return Header([row, row + 1, row + 2], names, levels)
    if position is None and row + 1 < row_count:
        cells = grid.get_row(row + 1)
        units = [cell for cell in cells if cell not in ("", "-")]
        if units and all(map(_UNIT.fullmatch, units)):
            names = [f"{name} {unit}".strip() for name, unit in zip(names, cells, strict=True)]
            return Header([row, row + 1], names, {})
    prefixes = map(_ORANGE_PREFIX.match, names)
    levels = {j: () for j, match in enumerate(prefixes) if match and match[1] not in ("C", "T")}
    return Header([row], names, levels)


def remove_orange_prefix(name: str) -> str:
    return _ORANGE_PREFIX.sub("", name)


def _find_names_row(profile: TableProfile) -> int | None:
    grid, width = profile.grid, profile.filled_count
    rows = np.flatnonzero(profile.filled_counts >= (2 if width > 2 else 1))
    for window in (rows[:16], rows[:1024], rows):
        regular_counts, irregular_counts = profile.count_cells(window)
        filled_counts, first_cells = profile.filled_counts[window], grid.get_cells(window, 0)
        is_remark = match_cells(first_cells, _REMARK)
        is_complete = (regular_counts > irregular_counts) & (filled_counts >= width)
        if (is_complete & ~is_remark).any():
            is_complete &= ~is_remark
            break
    has_id = _has_record_id(profile, window)
    first = int((is_complete | has_id).argmax())

    # The first name is often absent, and a title has one cell.
    name_counts = filled_counts + np.asarray(pc.equal(first_cells, ""))
    is_candidate = name_counts >= min(width, max(2, width / 2))
    if grid.delimiter == SPACE:  # each word of a title is a cell; R omits the first name
        is_candidate &= np.isin(profile.field_count - profile.field_counts[window], (0, 1))
        is_candidate &= ~is_remark
    if not profile.typed_columns.size:
        return _find_text_header(profile, window[is_candidate & ~is_remark], int(window[0]))
    is_candidate &= irregular_counts > 0
    is_candidate &= (irregular_counts >= regular_counts) | (filled_counts >= width)
    is_candidate &= ~is_remark | (profile.field_counts[window] == profile.field_count)
    if not (candidates := window[:first][is_candidate[:first]]).size:
        first = min(first, int(((filled_counts >= width) & ~is_remark).argmax()))
        is_header = not has_id[first] and _has_numeric_names(profile, window[first])
        return int(window[first]) if is_header else None
    if (columns := profile.typed_columns[profile.typed_columns > 0]).size:
        cells = profile.parse_cells(candidates, columns)
        coverage = (cells.is_word | cells.is_number).sum(axis=1)
        candidates = candidates[coverage == coverage.max()]
    # In doubt, the rows after the first candidate are records.
    last = candidates[-1]
    return int(next((row for row in candidates[:-1] if not _is_title(profile, row, last)), last))


def _find_text_header(profile: TableProfile, candidates: Array, default: int) -> int:
    """The first candidate that fills every column, if it follows only titles; else the first.

    No cell of a title recurs below it, and a name does so only as a checkbox's one value.
    """
    rows = [profile.grid.get_row(row) for row in candidates[:_MAX_TEXT_ROWS]]
    counts = Counter(cell for row in rows for cell in enumerate(row) if cell[1])
    recurs = [any(counts[cell] > 1 for cell in enumerate(row)) for row in rows] + [False]
    for i, row in enumerate(rows):
        if is_complete := all(row[1:]):  # the first name is often absent
            is_checkboxes = all(
                cell in ("", name)
                for below in rows[i:]
                for cell, name in zip(below, row, strict=True)
            )
            if is_checkboxes or (recurs[i + 1] and not recurs[i]):
                return int(candidates[i])
        if is_complete or recurs[i]:
            break
    return int(candidates[0]) if candidates.size else default


def _has_record_id(profile: TableProfile, rows: Array) -> Array:
    """Whether each row's first cell differs from most records' IDs in its digits alone."""
    cells, record_cells = (
        pc.replace_substring_regex(profile.grid.get_cells(part, 0), r"\d+", "0")
        for part in (rows, profile.records)
    )
    pattern, count = Counter(record_cells.to_pylist()).most_common(1)[0]
    if 0 in profile.numeric_columns or "0" not in pattern or 2 * count <= len(record_cells):
        return np.zeros(len(rows), bool)
    return np.asarray(pc.equal(cells, pattern))


def _is_title(profile: TableProfile, row: int, last_candidate: int) -> bool:
    """Whether a row of words is prose, or is set apart from the last such row."""
    grid = profile.grid
    label = next(filter(None, grid.get_row(row)), "")
    if not profile.filled_counts[row:last_candidate].all() or re.search(r"^# |^//|:(\s|$)", label):
        return True
    if profile.filled_count == 1:  # every title has the table's width
        return " " in label
    # A comma in a sentence is followed by a space.
    second_cells = (grid.columns[1][i].as_py() for i in (row, profile.records[-1]))
    return [cell.startswith(" ") for cell in second_cells] == [True, False]


def _has_numeric_names(profile: TableProfile, row: int) -> bool:
    """Whether the first row with numbers is a header, such as: sample, 400, 402."""
    below = profile.records[profile.records > row]
    if not below.size or not profile.numeric_columns.size:
        return False
    texts, has_text = profile.grid.get_row(row), False
    is_word = profile.parse_cells(np.array([row]), profile.sampled_columns).is_word[0]
    for j in profile.sampled_columns[is_word | ((profile.sampled_columns == 0) & (not texts[0]))]:
        has_text = True
        is_above_ids = match_cells(profile.grid.get_cells(below, j), r"\d").all()
        is_key = j == 0 or j not in profile.numeric_columns
        if is_key and is_above_ids and not re.search(r"\d", texts[j]):
            return True
    values = profile.parse_cells(np.r_[row, below], profile.numeric_columns).values
    values = values[:, np.isfinite(values[0])]
    return _is_axis(values[0], values[1:], has_text)


def _is_axis(numbers: Array, records: Array, has_text: bool) -> bool:
    """Whether monotonic numbers are years, wavelengths or 0, 1, 2, unlike any of the records."""
    steps = np.diff(numbers)
    if not steps.size or not ((steps > 0).all() or (steps < 0).all()):
        return False
    if has_text and len(records) >= _MIN_RANGE_ROWS:
        low, high = np.fmin.reduce(records), np.fmax.reduce(records)
        if (np.maximum(low - numbers, numbers - high) > 3 * (high - low)).all():
            return True
    if (numbers % 1).any():
        return False
    if numbers.min() >= 1900 and numbers.max() <= 2100:
        return not ((records >= 1800) & (records <= 2200)).all(axis=1).any()
    is_integer = (records == np.rint(records)).all(axis=1)
    if steps[0] < 0 or (is_integer & (np.diff(records) > 0).all(axis=1)).any():
        return False
    if is_integer.all() and max(numbers[-1], records.max()) < 100:  # counts or ratings
        return False
    return bool(np.ptp(steps) == 0 and (len(steps) > 1 or numbers.tolist() == [0, 1]))


def _read_orange_declarations(grid: Grid, row: int) -> Levels | None:
    """The discrete and class columns, if Orange's types and flags follow the names in `row`."""
    types = grid.get_row(row + 1)
    flags = [[word for word in cell.split() if "=" not in word] for cell in grid.get_row(row + 2)]
    words = [flag for cell in flags for flag in cell]
    if not all([*map(_ORANGE_TYPE.fullmatch, types), *map(_ORANGE_FLAG.fullmatch, words)]):
        return None
    # Records of one-letter levels can match both patterns, but they fill every cell.
    has_keyword = {"continuous", "discrete", "class"} & {*types, *words}
    if not has_keyword and (all(flags) or not {"c", "d"} & set(types)):
        return None
    numeric_types = ("c", "continuous", "t", "time", "")
    return {j: () for j, kind in enumerate(types) if kind not in numeric_types or flags[j]}
