"""What a typical record of a grid looks like, from a sample of its rows."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._utils.typing import Array
from .grid import Grid, get_first_bytes, is_filled
from .numerals import NUMBER, WORD, parse_numerals

# Enough to locate the table. Column types depend on every cell.
_SAMPLE_ROWS, _CLOSING_ROWS, _SAMPLE_COLUMNS = 100, 25, 48
# With more rows of text below them, the rows with numbers are the title of a table of text.
_MAX_TEXT_ROWS_PER_RECORD = 3
_STARTS_NUMBER = np.isin(np.arange(256), list(b"0123456789+-."))


class NoTableError(ValueError):
    """The grid holds no records."""


class ParsedCells(NamedTuple):
    """(rows, columns) matrices."""

    values: Array
    is_number: Array
    is_word: Array


class TableProfile:
    """The usual number of cells in a record, and the typed columns, whose cells identify one.

    A column is typed if it is mostly numbers or, in a table that is mostly text, recurring levels.
    A filled cell of such a column is regular if it is a number or a level, and else irregular.
    """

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
        self._levels = self._find_levels(sample, cells)
        is_regular, is_irregular = self._classify_cells(sample, self.sampled_columns)
        is_voter = is_regular.any(axis=1)
        if is_voter.any():  # pairs of names and values above the table may outnumber the records
            closing_width = np.median(self.filled_counts[sample[is_voter]][-_CLOSING_ROWS:])
            is_voter &= self.filled_counts[sample] >= min(3, closing_width)
            word_counts = cells.is_word[sample > sample[is_voter][-1]].sum(axis=1)
            text_row_count = np.count_nonzero(word_counts >= max(2, closing_width))
            is_voter &= text_row_count <= _MAX_TEXT_ROWS_PER_RECORD * is_voter.sum()
        is_typed = is_regular[is_voter].sum(axis=0) > is_irregular[is_voter].sum(axis=0)
        self.typed_columns = self.sampled_columns[is_typed]
        self.numeric_columns = np.setdiff1d(self.typed_columns, list(self._levels))
        self.records = sample[is_voter & is_regular[:, is_typed].any(axis=1)]
        if not self.records.size:
            counts = self.filled_counts[sample]
            self.records = sample[counts >= min(2, int(counts.max()))]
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

    def count_cells(self, rows: Array) -> tuple[Array, Array]:
        """For each row, its regular and its irregular cells."""
        if not self.typed_columns.size:
            return np.zeros(len(rows), int), np.zeros(len(rows), int)
        is_regular, is_irregular = self._classify_cells(rows, self.typed_columns)
        return is_regular.sum(axis=1), is_irregular.sum(axis=1)

    def screen_column(self, column: int) -> Array:
        """For every row, a fast estimate of whether its cell in a typed column is regular."""
        cells = self.grid.columns[column]
        if column in self._levels:
            return np.asarray(pc.is_in(cells, self._levels[column]))
        return _STARTS_NUMBER[np.concatenate(list(map(get_first_bytes, cells.chunks)))]

    def _classify_cells(self, rows: Array, columns: Array) -> tuple[Array, Array]:
        """(rows, columns) masks of the regular and of the irregular cells."""
        _, is_regular, is_irregular = self.parse_cells(rows, columns)
        for i in np.flatnonzero(np.isin(columns, list(self._levels))):
            is_level = pc.is_in(self.grid.get_cells(rows, columns[i]), self._levels[columns[i]])
            is_irregular[:, i] = (is_regular[:, i] | is_irregular[:, i]) & ~np.asarray(is_level)
            is_regular[:, i] = is_level
        return is_regular, is_irregular

    def _find_levels(self, rows: Array, cells: ParsedCells) -> dict[int, pa.Array]:
        """The recurring values of each text column, unless numeric columns are as many."""
        number_counts, word_counts = cells.is_number.sum(axis=0), cells.is_word.sum(axis=0)
        texts = (self.grid.get_cells(rows, j).to_pylist() for j in self.sampled_columns)
        # Equal rows count once, so that a repeated header adds no level.
        columns = zip(*set(zip(*texts, strict=True)), strict=True)
        found = {}
        for j, column, is_text in zip(
            self.sampled_columns, columns, word_counts > number_counts, strict=True
        ):
            counts = Counter(filter(None, column))
            levels = [text for text, count in counts.items() if count > 1]
            # A checkbox's column has one level, which may equal its name.
            if is_text and len(levels) > 1 and 4 * (len(counts) - len(levels)) < counts.total():
                found[j] = pa.array(levels, pa.string())
        return found if len(found) > np.count_nonzero(number_counts > word_counts) else {}
