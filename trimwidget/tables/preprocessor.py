"""The map from a user's rows to the fitted units, which a fitted estimator keeps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._utils.text import format_names
from .._utils.typing import Array
from ..data import Data
from ..preprocessing.columns import column_names, locate_columns, to_numbers
from ..preprocessing.scaling import Scaling
from .reading import as_frame


class ScaledArray(np.ndarray):
    """An array in the fitted units, which a preprocessor does not scale again.

    Slices, copies and arithmetic keep the type. `np.asarray` and `np.concatenate` drop it.
    """

    def __array_wrap__(
        self, array: Any, context: Any = None, return_scalar: bool = False, /
    ) -> Any:
        return array[()] if array.ndim == 0 else array.view(ScaledArray)


@dataclass(frozen=True, eq=False)
class TablePreprocessor:
    """Selects and scales the fitted columns. It implements `trimwidget.data.Preprocessor`."""

    names: tuple[str, ...]
    positions: tuple[int, ...]  # of those columns in the fitted frame
    frame_width: int
    scaling: Scaling
    weight: str | None
    missing: str
    missing_codes: Mapping[str, Sequence[float]]

    def transform(self, rows: Any) -> Array:
        """(m, p) scaled values; missing cells stay NaN.

        A table is matched by column name. An array holds the chosen columns, or all the frame's.
        """
        if isinstance(rows, ScaledArray):
            return rows.reshape(-1, len(self.names)) if rows.ndim == 1 else rows
        return self._scale(*self._locate(rows))

    def select_columns(self, rows: Any) -> Array:
        """(m, p) values in the original units, with NaN for missing cells."""
        if isinstance(rows, ScaledArray):
            return self.to_original(self.transform(rows))
        return self._select(*self._locate(rows))

    def to_original(self, values: ArrayLike) -> Array:
        """(..., p) scaled values in the original units."""
        return self.scaling.undo(values)

    def to_data(self, table: Any) -> Data:
        """The usable rows of a table, with its index and its weight column if it has one."""
        if isinstance(table, ScaledArray):
            return Data(self.transform(table), None, self.names, preprocessor=self)
        frame, positions = self._locate(table)
        values, weights = self._scale(frame, positions), None
        if self.weight in column_names(frame):
            weights = to_matrix(frame, locate_columns(frame, [self.weight]))[:, 0]
        rows = find_usable_rows(values, weights, self.missing)
        weights = None if weights is None else weights[rows]
        return Data(values[rows], weights, self.names, index=frame.index[rows], preprocessor=self)

    def _select(self, frame: pd.DataFrame, positions: Sequence[int]) -> Array:
        original = to_matrix(frame, positions)
        mask_missing_codes(original, self.names, self.missing_codes)
        return original

    def _scale(self, frame: pd.DataFrame, positions: Sequence[int]) -> Array:
        original = self._select(frame, positions)
        self.scaling.check_domain(original, np.arange(len(original)), self.names)
        return self.scaling.apply(original).view(ScaledArray)

    def _locate(self, rows: Any) -> tuple[pd.DataFrame, Sequence[int]]:
        """The rows as a frame, and the positions of the fitted columns in it."""
        p = len(self.names)
        if isinstance(rows, pd.Series) and p > 1:
            rows = rows.to_frame().T.infer_objects()
        if not isinstance(rows, np.ndarray | list | tuple | pd.Series):
            frame = as_frame(rows)
            return frame, locate_columns(frame, self.names)
        frame = as_frame(np.atleast_2d(rows) if p > 1 else rows)
        if frame.shape[1] not in (p, self.frame_width):
            raise ValueError(
                f"The new rows have {frame.shape[1]} columns. Give {p}: {format_names(self.names)}."
            )
        if frame.shape[1] == p:
            return frame.set_axis(list(self.names), axis="columns"), range(p)
        return frame, self.positions


def to_matrix(frame: pd.DataFrame, positions: Sequence[int]) -> Array:
    """The columns at `positions` as column-major floats. Infinite cells become NaN."""
    matrix = np.array([to_numbers(frame.iloc[:, j]) for j in positions]).T
    matrix[np.isinf(matrix)] = np.nan
    return matrix


def mask_missing_codes(
    matrix: Array, names: Sequence[str], missing_codes: Mapping[str, Sequence[float]]
) -> None:
    """Replace each column's missing-value codes with NaN, in place."""
    for name, column in zip(names, matrix.T, strict=True):
        if name in missing_codes:
            column[np.isin(column, missing_codes[name])] = np.nan


def find_usable_rows(values: Array, weights: Array | None, missing: str) -> Array:
    """Positions of the rows with a weight and all cells, or any cell if `missing` is "keep"."""
    is_missing = np.isnan(values)
    is_unusable = is_missing.all(axis=1) if missing == "keep" else is_missing.any(axis=1)
    if weights is not None:
        is_unusable |= np.isnan(weights)
    return np.flatnonzero(~is_unusable)
