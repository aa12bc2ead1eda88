"""The cells of a table to be saved, as they were typed in the file that it derives from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.util import hash_pandas_object

from .._utils.typing import Array
from .dialect import NO_DELIMITER
from .provenance import Source
from .reading import parse_content


@dataclass(frozen=True)
class SourceColumn:
    """For each row of a saved column, the source's cell."""

    name: str  # as typed
    position: int  # in the grid
    rows: Array  # in the grid
    is_unchanged: Array  # whether the frame still holds that cell's value
    text: pa.ChunkedArray


class SourceCells:
    """A source file, parsed again with its cells kept."""

    def __init__(self, source: Source) -> None:
        self._table = parse_content(source.content, **source.options, keep_grid=True)
        self.grid, self.decimal = self._table.grid, self._table.decimal
        parsed = self._table.frame
        if source.records is not None and source.records.shape == parsed.shape:
            self._table.frame = source.records.set_axis(parsed.columns, axis=1)
        self._row_labels = parsed.index if source.row_labels is None else source.row_labels

    @property
    def delimiter(self) -> str:
        """The file's delimiter, or else the usual one for its decimal mark."""
        if self.grid is None or self.grid.delimiter in (None, NO_DELIMITER):
            return ";" if self.decimal == "," else ","
        return str(self.grid.delimiter)

    @property
    def header_rows(self) -> Sequence[int]:
        """The rows of the grid that hold the names, and then any units or declarations."""
        return self._table.layout.header_rows if self._table.layout else []

    def read_number_formats(self) -> Array | None:
        """For a workbook, the number format of each cell of the grid."""
        book, sheet = self._table.workbook, self._table.sheet
        if book is None or sheet is None or self.grid is None:
            return None
        return book.read_number_formats(sheet, (len(self.grid.columns[0]), len(self.grid.columns)))

    def match_records(self, index: pd.Index, columns: dict[str, pd.Series]) -> Array:
        """For each row, the position of its record: by index label, or else by equal values."""
        parsed, records = self._table.frame, np.zeros(len(index), int)
        if self.grid is None:
            return records
        if index.nlevels == self._row_labels.nlevels:
            records = self._row_labels.get_indexer(index).clip(0, len(parsed) - 1)
        shared = {
            name: column.array
            for name, column in columns.items()
            if name in parsed and column.dtype == parsed[name].dtype != object
        }
        current, original = pd.DataFrame(shared, copy=False), parsed[list(shared)]
        if shared and not current.equals(original.iloc[records].reset_index(drop=True)):
            keys, record_keys = (hash_pandas_object(f, index=False) for f in (current, original))
            distinct = record_keys.reset_index(drop=True).drop_duplicates()
            found = pd.Index(distinct).get_indexer(keys)
            is_moved = (found >= 0) & (keys.to_numpy() != record_keys.to_numpy()[records])
            records[is_moved] = distinct.index[found[is_moved]]
        return records

    def match_column(self, name: str, column: pd.Series, records: Array) -> SourceColumn | None:
        """Pair a column with the source's by name, and its rows with `records`.

        Cells are compared one by one, so filtered, sorted and edited frames are saved correctly.
        """
        layout, parsed = self._table.layout, self._table.frame
        if layout is None or self.grid is None or name not in layout.names:
            return None
        j = layout.names.index(name)
        original = parsed.iloc[records, j].reset_index(drop=True)
        current = column.reset_index(drop=True)
        is_missing = current.isna().to_numpy(), original.isna().to_numpy()
        if original.dtype != current.dtype or current.dtype == object:
            original, current = (
                series.astype(object).where(~mask, None)
                for series, mask in zip((original, current), is_missing[::-1], strict=True)
            )
        is_equal = (original == current).to_numpy(bool, na_value=False)
        is_unchanged = np.where(is_missing[0], is_missing[1], is_equal)
        rows, position = layout.rows[records], layout.columns[j]
        text = self.grid.columns[position].take(rows)
        return SourceColumn(layout.typed_names[j], position, rows, is_unchanged, text)
