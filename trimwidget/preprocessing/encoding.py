"""The split of scaled rows into the numbers and the level codes that a model fits."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._utils.typing import Array

_ZERO_TOLERANCE = 1e-12  # relative; the scaled value of 0 can differ in its last digit


@dataclass(frozen=True, eq=False)
class Encoding:
    """For p columns that are not all continuous.

    A zero-inflated column gives both a number, which is missing at 0, and a code, which is 0 there.
    """

    numeric_columns: Array  # indices of the columns that give a number
    coded_columns: Array  # (m,) indices of those that give a code
    level_counts: Array  # (m,)
    zeros: Array  # (p,): the scaled value of 0 in a zero-inflated column, and otherwise NaN
    rounding_steps: Array  # (p,): scaled, in an ordinal column, and otherwise 0

    @cached_property
    def level_slices(self) -> list[slice]:
        """Where each coded column's levels lie among all levels."""
        ends = self.level_counts.cumsum().tolist()
        return [slice(end - count, end) for end, count in zip(ends, self.level_counts, strict=True)]

    def get_numbers(self, values: Array) -> Array:
        numbers = values[:, self.numeric_columns]
        for a in np.flatnonzero(~np.isnan(self.zeros[self.numeric_columns])):
            numbers[self._is_zero(values, self.numeric_columns[a]), a] = np.nan
        return numbers

    def get_codes(self, values: Array) -> Array:
        """(n, m) indices among all levels. A missing cell has the index after the last."""
        codes = np.empty((len(self.coded_columns), len(values)), np.int32)
        missing_code = self.level_counts.sum()
        for out, j, levels in zip(codes, self.coded_columns, self.level_slices, strict=True):
            column = np.rint(values[:, j])
            if not np.isnan(self.zeros[j]):
                column = np.where(np.isnan(column), np.nan, ~self._is_zero(values, j))
            column += levels.start
            out[:] = np.where(
                (column >= levels.start) & (column < levels.stop), column, missing_code
            )
        return codes.T

    def merge(self, numbers: Array, codes: Array) -> Array:
        """The inverse of `get_numbers` and `get_codes`, for rows with no missing code."""
        values = np.empty((len(codes), len(self.zeros)))
        values[:, self.numeric_columns] = numbers
        for column, j, levels in zip(codes.T, self.coded_columns, self.level_slices, strict=True):
            if np.isnan(self.zeros[j]):
                values[:, j] = column - levels.start
            else:
                values[column == levels.start, j] = self.zeros[j]
        return values

    def _is_zero(self, values: Array, j: int) -> Array:
        return np.abs(values[:, j] - self.zeros[j]) <= _ZERO_TOLERANCE * abs(self.zeros[j])
