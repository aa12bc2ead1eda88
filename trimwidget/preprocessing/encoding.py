"""The split of scaled rows into the numbers and the level codes that a model fits."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._utils.typing import Array

_BLOCK_ROWS = 1024  # temporaries stay in cache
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
            numbers[_is_zero(numbers[:, a], self.zeros[self.numeric_columns[a]]), a] = np.nan
        return numbers

    def get_codes(self, values: Array) -> Array:
        """(n, m) indices among all levels. A missing cell has the index after the last."""
        codes = np.empty((len(values), len(self.coded_columns)), np.int32)
        ends, zeros = self.level_counts.cumsum(), self.zeros[self.coded_columns]
        for start in range(0, len(values), _BLOCK_ROWS):
            cells = values[start : start + _BLOCK_ROWS, self.coded_columns]
            is_amount = ~_is_zero(cells, zeros)
            indices = np.where(np.isnan(zeros) | np.isnan(cells), np.rint(cells), is_amount)
            is_level = (indices >= 0) & (indices < self.level_counts)
            indices += ends - self.level_counts
            codes[start : start + _BLOCK_ROWS] = np.where(is_level, indices, ends[-1:])
        return codes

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


def _is_zero(cells: Array, zeros: Array) -> Array:
    return np.abs(cells - zeros) <= _ZERO_TOLERANCE * np.abs(zeros)
