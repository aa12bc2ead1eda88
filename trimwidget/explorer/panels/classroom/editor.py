"""Moving, adding and deleting rows, on copies of the explorer's table."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from ....preprocessing.columns import locate_columns, to_numbers
from ....preprocessing.schema import CATEGORICAL, CONTINUOUS, ORDINAL, ZERO_INFLATED
from ....preprocessing.spreads import compute_median_and_mad, drop_missing
from ....tables import Prepared
from ...plots.scatter import PointerEvent
from ...state import State
from ...state.picture import to_fit_indices
from ...state.table import ADDED

_RESOLUTION = 1e-4  # of an edited value, in MADs of its column; well below a pixel


class Editor:
    """The mouse tools that edit rows. The edit history is in `state.table`."""

    def __init__(self, state: State) -> None:
        self.state = state
        self.tools = {
            "move": ("Move", self.move_row),
            "add": ("Add", self.add_row),
            "delete": ("Delete", self.delete_row),
        }
        self._is_dragging = False

    def move_row(self, pointer: PointerEvent) -> None:
        """A complete drag is one edit."""
        if pointer.phase == "down":
            self._is_dragging = False
        elif pointer.row is not None and (pointer.phase == "drag" or self._is_dragging):
            prepared = self.state.prepared
            for row in to_fit_indices(prepared, [pointer.row]):
                values = self._move_to_pointer(pointer, prepared.values[row])
                self.state.edit(replace_row(prepared, row, values), amend=self._is_dragging)
                self._is_dragging = True

    def add_row(self, pointer: PointerEvent) -> None:
        """In the directions that are not plotted, the new row takes the median or modal level."""
        if pointer.phase == "up":
            prepared = self.state.prepared
            values = self._project_to_pointer(pointer, _compute_typical_row(prepared))
            self.state.edit(
                replace_row(_append_empty_row(prepared), len(prepared.rows), values),
                np.append(self.state.table.revision.row_changes, np.int8(ADDED)),
            )

    def delete_row(self, pointer: PointerEvent) -> None:
        if pointer.phase == "up" and pointer.row is not None:
            prepared = self.state.prepared
            if len(prepared.rows) <= self.state.k + 1:
                raise ValueError(f"Too few rows would be left for k={self.state.k}. Lower k first.")
            row_changes = np.delete(self.state.table.revision.row_changes, pointer.row)
            self.state.edit(drop_row(prepared, pointer.row), row_changes)

    def undo(self) -> None:
        if self.state.table.undo_stack:
            self.state.set_table(self.state.table.undo_edit())

    def restore(self) -> None:
        """Return to the table as it was loaded. This can also be undone."""
        if self.state.table.is_edited:
            self.state.set_table(self.state.table.revert_edits())

    def _move_to_pointer(self, pointer: PointerEvent, values: np.ndarray) -> np.ndarray:
        """Like `_project_to_pointer` for a row whose missing cells are drawn at their means."""
        is_missing = np.isnan(values)
        if not is_missing.any():
            return self._project_to_pointer(pointer, values)
        assert self.state.plane is not None and self.state.picture is not None
        moved = self._project_to_pointer(pointer, self.state.picture.fit.impute([values])[0])
        # A missing cell stays missing if it does not affect the row's position.
        return np.where(is_missing & ~self.state.plane.basis.any(axis=1), np.nan, moved)

    def _project_to_pointer(self, pointer: PointerEvent, values: np.ndarray) -> np.ndarray:
        """The nearest point to `values` that is drawn at the pointer."""
        plane, data = self.state.plane, self.state.data
        assert plane is not None
        if plane.columns is not None and any(plane.level_axes):
            moved = values.copy()
            for j, axis, position in zip(
                plane.columns, plane.level_axes, pointer.point, strict=True
            ):
                moved[j] = position if axis is None else axis.to_values(np.array([position]))[0]
            return moved
        # A row jumps in a projection when a level or a zero changes, so those cells are kept.
        basis = plane.basis * self.state.prepared.schema.has_type(CONTINUOUS, ORDINAL)[:, None]
        if not basis.any():
            raise ValueError(
                'This projection has no continuous or ordinal column. Choose the view "Two '
                'columns" to move a row to another level, or to add one.'
            )
        position = plane.linear_map.apply(values[None], data.encoding)[0]
        return values + (pointer.point - position) @ np.linalg.pinv(basis)


def _compute_typical_row(prepared: Prepared) -> np.ndarray:
    """Scaled values: each column's median, or its most frequent level if it is categorical."""
    values = np.nanmedian(prepared.values, axis=0)
    for j in np.flatnonzero(prepared.schema.has_type(CATEGORICAL)):
        levels, counts = np.unique(drop_missing(prepared.values[:, j])[0], return_counts=True)
        values[j] = levels[counts.argmax()]
    return values


def replace_row(prepared: Prepared, row: int, values: np.ndarray) -> Prepared:
    """A copy in which a fitted row has other scaled values, rounded to what its types allow."""
    frame = prepared.frame.copy(deep=False)
    scaled, original = prepared.values.copy(), prepared.original.copy()
    for j in np.flatnonzero((values != scaled[row]) & ~np.isnan(values)).tolist():
        value = _to_valid_cell(prepared, j, values)
        if value == original[row, j]:
            continue
        original[row, j] = value
        if prepared.schema.is_indexed(j):
            _set_level(frame, prepared, row, j, value)
        else:
            _set_cell(frame, prepared.rows[row], prepared.positions[j], value)
    scaled[row] = prepared.to_scaled(original[row])
    return replace(prepared, frame=frame, values=scaled, original=original)


def drop_row(prepared: Prepared, position: int) -> Prepared:
    """A copy without the row at this position in the frame."""
    is_kept = prepared.rows != position
    return replace(
        prepared,
        frame=prepared.frame.iloc[np.arange(len(prepared.frame)) != position],
        rows=(prepared.rows - (prepared.rows > position))[is_kept],
        original=prepared.original[is_kept],
        values=prepared.values[is_kept],
        weights=None if prepared.weights is None else prepared.weights[is_kept],
    )


def _append_empty_row(prepared: Prepared) -> Prepared:
    """A copy with one more row, of weight 1, whose other cells are missing."""
    index, n = prepared.frame.index, len(prepared.frame)
    frame = prepared.frame.reset_index(drop=True).reindex(range(n + 1))
    if isinstance(index, pd.MultiIndex):
        frame.index = index.insert(n, ("added",) * index.nlevels)
    else:
        frame.index = index.insert(n, index.max() + 1 if index.dtype.kind in "iu" else "added")
    if prepared.weight is not None:
        _set_cell(frame, n, locate_columns(frame, [prepared.weight])[0], 1.0)
    empty_row = np.full((1, len(prepared.names)), np.nan)
    return replace(
        prepared,
        frame=frame,
        rows=np.append(prepared.rows, n),
        original=np.vstack([prepared.original, empty_row]),
        values=np.vstack([prepared.values, empty_row]),
        weights=None if prepared.weights is None else np.append(prepared.weights, 1.0),
    )


def _to_valid_cell(prepared: Prepared, j: int, values: np.ndarray) -> float:
    """The cell of `Prepared.original` nearest to scaled `values[j]` that column j can hold."""
    schema, value = prepared.schema, float(prepared.to_original(values)[j])
    if schema.levels[j]:
        known = schema.get_level_values(j)
        return float(known[np.abs(known - value).argmin()])
    if schema.types[j] == ZERO_INFLATED and values[j] <= prepared.to_scaled(0.0, j):
        return 0.0
    # Rounding removes the floating-point error of undoing the scaling, and digits below a pixel.
    step = _RESOLUTION * compute_median_and_mad(drop_missing(prepared.values[:, j])[0])[1]
    resolution = abs(float(prepared.to_original(values + step)[j]) - value)
    decimals = -math.floor(math.log10(resolution)) if 0 < resolution < math.inf else 12
    return round(value, decimals) + 0.0  # never −0.0


def _set_level(frame: pd.DataFrame, prepared: Prepared, row: int, j: int, code: float) -> None:
    """Copy the cell of another row with that level, which keeps the column's dtype and spelling."""
    cells = frame.iloc[:, prepared.positions[j]].copy()
    if len(source_rows := prepared.rows[prepared.original[:, j] == code]):
        cells.iloc[prepared.rows[row]] = cells.iloc[source_rows[0]]
    else:  # every row with that level was deleted
        cells.iloc[prepared.rows[row]] = prepared.schema.levels[j][int(code)]
    frame.isetitem(prepared.positions[j], cells.array)


def _set_cell(frame: pd.DataFrame, row: int, column: int, value: float) -> None:
    """Copy the column before writing, so that frames that share it are unchanged."""
    cells = to_numbers(frame.iloc[:, column]).copy()
    cells[row] = value
    frame.isetitem(column, cells)
