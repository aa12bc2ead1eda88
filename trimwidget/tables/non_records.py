"""Rows below the header that are blank, repeat it, or are comments. A row in doubt is a record."""

from collections import Counter
from itertools import product
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._utils.typing import Array
from .dialect import SPACE
from .grid import format_excerpt, match_cells
from .profile import TableProfile

BLANK, COMMENT, REPEATED_HEADER = "blank", "a comment or footnote", "the header again"

_COMMENT = r"^(#|%|//)"
_PROSE = r"^[*†]|:(\s|$)|(\S+\s+){3}\S+\.$|(\S+\s+){6}\S"
_MAX_FOOTER_ROWS = 50


class _Labels(NamedTuple):
    """For each of some rows, properties of its first filled cell."""

    is_comment: Array
    is_prose: Array
    is_usual: Array  # it has the shape of the records' cells in that column


def find_non_records(profile: TableProfile, header_rows: list[int]) -> dict[str, Array]:
    """The rows to leave out, by reason. Raises a ValueError at a second table."""
    grid, start = profile.grid, max(header_rows, default=-1) + 1
    headers = [grid.get_row(row) for row in header_rows]
    footer_start = _find_footer_start(profile, start)
    rows = _find_suspects(profile, start, footer_start, headers)
    if not rows.size:
        return {BLANK: rows}
    columns = [grid.get_cells(rows, j) for j in range(len(grid.columns))]
    filled_counts = np.sum([pc.not_equal(cells, "") for cells in columns], axis=0)
    is_repeat = np.zeros(len(rows), bool)
    # Without typed columns, a record may equal the header, as when every checkbox is selected.
    for header in filter(any, headers if profile.typed_columns.size else ()):
        is_repeat |= np.all(list(map(pc.equal, columns, header, strict=True)), axis=0)
    labels = _describe_labels(profile, columns, profile.records[profile.records >= start])
    regular_counts, irregular_counts = profile.count_cells(rows)

    excess = profile.field_counts[rows] - profile.field_count
    is_lone = (filled_counts == 1) & (regular_counts == 0)
    is_wordy = (irregular_counts > 0) & (irregular_counts >= regular_counts)
    is_outside = rows >= footer_start
    if not header_rows:  # a title above the first record
        is_outside |= (rows < profile.records[0]) & (filled_counts < profile.filled_count)
    # A spreadsheet pads its footnotes to the table's width.
    is_outside |= is_lone & labels.is_prose & (rows > profile.records[-1])
    # A note lacks the table's width or lies outside it, and reads as text.
    is_text = labels.is_comment | (is_lone & ((excess != 0) | (profile.filled_count > 1)))
    is_text |= labels.is_prose & (is_wordy | is_outside)
    is_note = (is_outside | (excess != 0)) & is_text & ~labels.is_usual
    if grid.delimiter == SPACE:  # each word of a sentence is a cell
        is_before = rows < profile.records[0]
        is_note |= is_wordy & (excess != 0) & (is_outside | is_before | (regular_counts == 0))

    is_heading = (irregular_counts > 1) & (irregular_counts == len(profile.typed_columns))
    _check_for_second_table(profile, rows[is_heading & ~is_note & ~is_repeat & ~labels.is_usual])
    return {
        BLANK: rows[filled_counts == 0],
        REPEATED_HEADER: rows[is_repeat],
        COMMENT: rows[is_note & ~is_repeat & (filled_counts > 0)],
    }


def _find_footer_start(profile: TableProfile, start: int) -> int:
    """The first row after a blank one that no complete record follows."""
    end = len(profile.filled_counts) - int((profile.filled_counts[::-1] > 0).argmax())
    rows = np.arange(max(start, end - _MAX_FOOTER_ROWS), end)
    if (is_blank := profile.filled_counts[rows] == 0).any():
        regular_counts, irregular_counts = profile.count_cells(rows)
        last_record = rows[regular_counts > irregular_counts].max(initial=-1)
        return int(rows[is_blank & (rows > last_record)].min(initial=end))
    return end


def _find_suspects(
    profile: TableProfile, start: int, footer_start: int, headers: list[list[str]]
) -> Array:
    """The non-blank rows that are not plainly records. Only these are examined cell by cell."""
    columns = profile.typed_columns[:3]
    is_suspect = np.ones(len(profile.filled_counts), bool)
    for j in columns:
        if is_suspect[start:].any():
            is_suspect &= ~profile.screen_column(j)
    is_suspect |= profile.field_counts != profile.field_count
    is_suspect |= (profile.filled_counts == 1) & (profile.filled_count > 1)
    for header, j in product(headers, columns):
        if header[j][:1].isdigit():
            is_suspect |= np.asarray(pc.equal(profile.grid.columns[j], header[j]))
    is_suspect[:start], is_suspect[footer_start:] = False, True
    return np.flatnonzero(is_suspect & (profile.filled_counts > 0))


def _describe_labels(profile: TableProfile, columns: list[pa.Array], records: Array) -> _Labels:
    labels = _Labels(*np.zeros((3, len(columns[0])), bool))
    is_pending = np.ones(len(columns[0]), bool)
    for j, column in enumerate(columns):
        if not (is_label := is_pending & np.asarray(pc.not_equal(column, ""))).any():
            continue
        is_pending &= ~is_label
        cells, record_cells = column.filter(is_label), profile.grid.get_cells(records, j)
        shape_counts = Counter(_get_shapes(record_cells).to_pylist())
        usual = pa.array([shape for shape, n in shape_counts.items() if n > 1], pa.string())
        labels.is_comment[is_label] = match_cells(cells, _COMMENT)
        labels.is_prose[is_label] = match_cells(cells, _PROSE)
        labels.is_usual[is_label] = pc.is_in(_get_shapes(cells), usual)
        if not profile.numeric_columns.size:  # an exclusive answer is its rows' only cell
            repeated = [text for text, n in Counter(cells.to_pylist()).items() if n > 1]
            is_repeated = np.asarray(pc.is_in(cells, pa.array(repeated, cells.type)))
            labels.is_usual[is_label] |= is_repeated & ~labels.is_comment[is_label]
        if 5 * match_cells(record_cells, _PROSE).sum() > len(records):  # a column of free text
            labels.is_usual[is_label] |= labels.is_prose[is_label]
    return labels


def _get_shapes(cells: pa.Array) -> pa.Array:
    """Each cell with a run of letters reduced to "a" and a run of digits to "0"."""
    cells = pc.replace_substring_regex(cells, r"[\pL\pM]+", "a")
    return pc.replace_substring_regex(cells, r"\d+", "0")


def _check_for_second_table(profile: TableProfile, rows: Array) -> None:
    """Raise a ValueError if one of these rows of words has distinct names after a blank row."""
    grid = profile.grid
    for row in rows[(rows > profile.records[0]) & (rows < profile.records[-1])]:
        if profile.filled_counts[max(row - 2, 0) : row].all():
            continue
        texts = list(filter(None, grid.get_row(row)))
        if len(set(texts)) == len(texts):
            raise ValueError(
                f"A second table seems to start in {grid.format_location(row)}, "
                f"{format_excerpt(' '.join(texts))}. Keep one table in a file or sheet."
            )
