"""A file's cells, before its header, records and column types are known."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CellError

from .._utils.typing import Array

# By position, the columns that a format declares to hold categories, with any levels that it lists.
type Levels = Mapping[int, Sequence[str]]

_PADDING = " \t\r\n\0\x1a\u00a0\u202f\ufeff"


@dataclass(frozen=True)
class Grid:
    """Text columns of equal length, as typed. An empty cell is ""."""

    columns: list[pa.ChunkedArray]
    delimiter: str | None = None  # None for a sheet
    field_counts: Array | None = None  # for a text file, the number of cells on each line
    values: Sequence[Sequence[object]] | None = None  # for a sheet, the typed cells by column
    names: Sequence[str] | None = None  # if the format declares them; then every row is a record
    levels: Levels = field(default_factory=dict)
    line_offset: int = 0  # lines of the file that precede the first row

    def get_cells(self, rows: Sequence[int] | Array, column: int) -> pa.Array:
        """The trimmed cells of one column in ascending `rows`."""
        return trim(select_rows(self.columns[column], np.asarray(rows, int)).combine_chunks())

    def get_row(self, row: int) -> list[str]:
        return [column[row].as_py().strip(_PADDING) for column in self.columns]

    def format_location(self, row: int) -> str:
        """A row as the user's editor or spreadsheet numbers it."""
        return f"{'row' if self.delimiter is None else 'line'} {row + self.line_offset + 1:,}"


def select_rows(column: pa.ChunkedArray, rows: Array) -> pa.ChunkedArray:
    """The cells in ascending `rows`. Unlike `take`, this does not concatenate the chunks."""
    if not len(rows):
        return column[:0]
    span = column[rows[0] : rows[-1] + 1]
    if len(span) == len(rows):
        return span
    is_selected = np.zeros(len(span), bool)
    is_selected[rows - rows[0]] = True
    return span.filter(is_selected)


def get_offsets(cells: pa.Array) -> Array:
    """(n + 1,) positions at which the cells start in their buffer."""
    dtype = np.int64 if pa.types.is_large_string(cells.type) else np.int32
    return np.frombuffer(cells.buffers()[1], dtype, cells.offset + len(cells) + 1)[cells.offset :]


def get_bytes(cells: pa.Array) -> bytes:
    """The cells' concatenated text, which is much faster to search than the cells."""
    offsets, data = get_offsets(cells), cells.buffers()[2]
    return b"" if data is None else data[int(offsets[0]) : int(offsets[-1])].to_pybytes()


def get_first_bytes(cells: pa.Array) -> Array:
    """The first byte of each cell, and 0 for an empty one."""
    offsets, codes = get_offsets(cells), np.frombuffer(get_bytes(cells) + b" ", np.uint8)
    return codes[offsets[:-1] - offsets[0]] * (offsets[1:] > offsets[:-1])


def is_filled(column: pa.ChunkedArray) -> Array:
    return np.concatenate([np.diff(get_offsets(chunk)) > 0 for chunk in column.chunks])


def trim(cells: pa.Array) -> pa.Array:
    return pc.utf8_trim(cells, _PADDING)


def match_cells(cells: pa.Array | pa.ChunkedArray, pattern: str) -> Array:
    """Whether each cell contains the RE2 `pattern`."""
    return np.asarray(pc.match_substring_regex(cells, pattern).fill_null(False))


def format_cells(cells: Sequence[object]) -> pa.ChunkedArray:
    """Typed cells as text. Numbers are written so that they parse to the same value."""
    numbers = np.array([cell if type(cell) is float else np.nan for cell in cells])
    is_integer = (numbers == np.rint(numbers)) & (np.abs(numbers) < 2**53)
    others = [
        None if type(cell) is float else cell.value if type(cell) is CellError else str(cell)
        for cell in cells
    ]
    text = pc.coalesce(
        pa.array(others, pa.string()),
        pa.array(numbers, mask=~is_integer).cast(pa.int64()).cast(pa.string()),
        pa.array(numbers).cast(pa.string()),
    )
    return pa.chunked_array([text])


def format_excerpt(text: str, max_length: int = 40) -> str:
    """A cell or line, quoted for a message."""
    return repr(text if len(text) <= max_length else text[:max_length] + "…")
