"""Where the names and the records of a grid's table are."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from .._utils.typing import Array
from ..preprocessing.columns import make_unique_names
from .grid import Grid, Levels, is_filled, match_cells
from .header import read_header, remove_orange_prefix
from .non_records import BLANK, find_non_records
from .numerals import parse_numerals
from .profile import NoTableError, TableProfile

ABOVE, TOTALS = "above the table", "totals of the records"


@dataclass(frozen=True)
class Layout:
    names: list[str]  # distinct
    typed_names: list[str]  # as in the header
    columns: list[int]  # positions in the grid
    rows: Array
    header_rows: Sequence[int] = ()
    levels: Levels = field(default_factory=dict)
    skipped: dict[str, Array] = field(default_factory=dict)  # reason: rows
    notes: Sequence[str] = ()


def find_table(grid: Grid, header_position: int | bool | None, totals: Array) -> Layout:
    """Locate the table. `totals` are rows to leave out."""
    profile = TableProfile(grid)
    header = read_header(profile, header_position)
    skipped = {
        ABOVE: np.flatnonzero(profile.filled_counts[: min(header.rows, default=0)]),
        **find_non_records(profile, header.rows),
        TOTALS: totals,
    }
    is_record = profile.filled_counts > 0
    blank = np.union1d(np.flatnonzero(~is_record), skipped[BLANK])
    is_record[np.concatenate([np.array(header.rows, int), *skipped.values()])] = False
    if not (rows := np.arange(len(is_record), dtype=np.int32)[is_record]).size:
        raise NoTableError("The file has a header but no rows. Choose one that holds a table.")
    skipped[BLANK] = blank[(blank > rows[0]) & (blank < rows[-1])]

    is_used = [_has_content(column, is_record) for column in grid.columns]
    notes = []
    if header.names is None:
        notes.append("No header was found, so the columns are named x1, x2 and so on.")
        columns = np.flatnonzero(is_used).tolist()
        names = typed_names = [f"x{i + 1}" for i in range(len(columns))]
    else:
        all_names = [*header.names, *[""] * (len(grid.columns) - len(header.names))]
        if grid.field_counts is not None:
            name_count = grid.field_counts[header.rows[0]] if header.rows else len(header.names)
            all_names = _align_names(grid, all_names, name_count, rows, is_used)
        columns = [j for j, name in enumerate(all_names) if name.strip() or is_used[j]]
        typed_names = [all_names[j] for j in columns]
        names = [" ".join(name.split()) or f"Unnamed: {i}" for i, name in enumerate(typed_names)]
    if grid.field_counts is not None:
        short_rows = np.flatnonzero(is_record & (grid.field_counts <= columns[-1]))
        if short_rows.size:
            notes.append(
                f"Lines with too few cells end in missing ones: {short_rows.size:,}, "
                f"the first being {grid.format_location(short_rows[0])}."
            )
    names = make_unique_names(map(remove_orange_prefix, names))
    return Layout(names, typed_names, columns, rows, header.rows, header.levels, skipped, notes)


def _has_content(column: pa.ChunkedArray, is_record: Array) -> bool:
    if column[int(is_record.argmax())].as_py().strip(" \t\0\x1a"):
        return True
    cells = column.filter(is_filled(column) & is_record)
    return any(match_cells(chunk, r"[^\s\x00\x1a]").any() for chunk in cells.chunks)


def _align_names(
    grid: Grid, names: list[str], name_count: int, rows: Array, is_used: list[bool]
) -> list[str]:
    """The names over their own columns, when records have more cells than the header."""
    assert grid.field_counts is not None
    if not any(is_used[name_count:]):
        return names
    if grid.names is None and (grid.field_counts[rows] == name_count + 1).all():
        # R writes no name above its row names, which are distinct and never fractions.
        first = grid.get_cells(rows, 0)
        values = parse_numerals(first).values
        # Between commas, a decimal comma also adds a cell.
        is_key = np.isnan(values).any() or (np.diff(values) > 0).all() or grid.delimiter != ","
        if is_key and len(first.unique()) == len(first) and not (values % 1 > 0).any():
            return ["", *names[:-1]]
    is_long = np.any([match_cells(column, r"\S") for column in grid.columns[name_count:]], axis=0)
    row = rows[is_long[rows].argmax()]
    raise ValueError(
        f"There are {grid.field_counts[row]} cells in {grid.format_location(row)}, but the header "
        f"has {name_count}. If a cell contains {grid.delimiter!r}, put it in double quotes, or "
        "save the table as xlsx."
    )
