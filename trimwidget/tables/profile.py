"""What a typical record of a grid looks like, from a sample of its rows."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from .._utils.typing import Array
from .grid import Grid, is_filled
from .numerals import NUMBER, WORD, parse_numerals

# Enough to locate the table. Column types depend on every cell.
_SAMPLE_ROWS, _CLOSING_ROWS, _SAMPLE_COLUMNS = 100, 25, 48


class NoTableError(ValueError):
    """The grid holds no rows of numbers."""


class ParsedCells(NamedTuple):
    """(rows, columns) matrices."""

    values: Array
    is_number: Array
    is_word: Array


class TableProfile:
    """The columns that are mostly numbers, and the usual number of cells in a record."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.filled_counts = np.zeros(len(grid.columns[0]) if grid.columns else 0, np.int16)
        used_columns = []
        for j, column in enumerate(grid.columns):
            self.filled_counts += (has_text := is_filled(column))
            used_columns += [j] * bool(has_text.any())
        if not used_columns:
            raise NoTableError("The file is empty. Choose one that holds a table.")
        step = 1 + len(used_columns) // _SAMPLE_COLUMNS
        self.sampled_columns = np.union1d(used_columns[:8], used_columns[::step])

        rows = np.arange(len(self.filled_counts), dtype=np.int32)[self.filled_counts > 0]
        evenly = np.linspace(0, len(rows) - 1, min(len(rows), _SAMPLE_ROWS), dtype=int)
        sample = np.union1d(rows[evenly], rows[-_CLOSING_ROWS:])
        cells = self.parse_cells(sample, self.sampled_columns)
        is_voter = cells.is_number.any(axis=1)
        if is_voter.any():  # pairs of names and values above the table may outnumber the records
            closing_width = np.median(self.filled_counts[sample[is_voter]][-_CLOSING_ROWS:])
            is_voter &= self.filled_counts[sample] >= min(3, closing_width)
        is_numeric = cells.is_number[is_voter].sum(axis=0) > cells.is_word[is_voter].sum(axis=0)
        if not is_numeric.any():
            raise NoTableError("The file has no column of numbers. Choose one with measurements.")
        self.numeric_columns = self.sampled_columns[is_numeric]
        self.records = sample[is_voter & cells.is_number[:, is_numeric].any(axis=1)]
        self.filled_count = np.median(self.filled_counts[self.records])
        # Cells on each line, filled or not. All rows of a sheet have the same number.
        self.field_counts = (
            np.zeros_like(self.filled_counts) if grid.field_counts is None else grid.field_counts
        )
        self.field_count = int(np.median(self.field_counts[self.records]))

    def parse_cells(self, rows: Array, columns: Array) -> ParsedCells:
        parsed = parse_numerals(pa.concat_arrays([self.grid.get_cells(rows, j) for j in columns]))
        values, flags = (array.reshape(len(columns), len(rows)).T for array in parsed)
        return ParsedCells(values, (flags & NUMBER) > 0, (flags & WORD) > 0)

    def count_numbers_and_words(self, rows: Array) -> tuple[Array, Array]:
        """For each row, its numbers and its words in the numeric columns."""
        cells = self.parse_cells(rows, self.numeric_columns)
        return cells.is_number.sum(axis=1), cells.is_word.sum(axis=1)
