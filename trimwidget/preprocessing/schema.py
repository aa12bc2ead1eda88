"""The types of the fitted columns, and the numbers that stand for their levels."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from .._utils.typing import Array
from .._utils.validation import check_option
from .columns import can_cluster, get_kind, to_numbers

COLUMN_TYPES = CONTINUOUS, ORDINAL, CATEGORICAL, ZERO_INFLATED = (
    "continuous",
    "ordinal",
    "categorical",
    "zero_inflated",
)
MAX_LEVELS = {CATEGORICAL: 100, ORDINAL: 1000}

type Level = str | float | bool


@dataclass(frozen=True)
class Schema:
    """Each column's type and, if it is categorical or ordinal, its levels in order.

    A level is stored as its index in `levels`, unless it is a number in an ordinal column.
    """

    types: tuple[str, ...]
    levels: tuple[tuple[Level, ...], ...]

    @classmethod
    def from_columns(
        cls,
        columns: Mapping[str, pd.Series],
        types: Sequence[str],
        missing_codes: Mapping[str, Sequence[float]],
    ) -> Schema:
        levels = []
        for (name, column), column_type in zip(columns.items(), types, strict=True):
            check_option(f"column_types[{name!r}]", column_type, COLUMN_TYPES)
            codes = missing_codes.get(name, ())
            has_levels = column_type in MAX_LEVELS
            levels.append(_find_levels(name, column, column_type, codes) if has_levels else ())
        return cls(tuple(types), tuple(levels))

    def has_type(self, *types: str) -> Array:
        """(p,) whether each column has one of these types."""
        return np.array([column_type in types for column_type in self.types])

    def is_indexed(self, j: int) -> bool:
        """Whether column j holds indices into its `levels`."""
        return self.types[j] == CATEGORICAL or not all(map(_is_number, self.levels[j]))

    def get_level_values(self, j: int) -> Array:
        """The numbers that stand for the levels of column j, in ascending order."""
        return np.array(range(len(self.levels[j])) if self.is_indexed(j) else self.levels[j], float)

    @property
    def rounding_steps(self) -> Array:
        """(p,): the smallest distance between two levels of an ordinal column, and otherwise 0."""
        steps = np.zeros(len(self.types))
        for j in np.flatnonzero(self.has_type(ORDINAL)).tolist():
            gaps = np.diff(self.get_level_values(j))
            steps[j] = gaps.min() if len(gaps) else 1.0
        return steps

    def encode(self, j: int, column: pd.Series, missing_codes: Sequence[float] = ()) -> Array:
        """Column j as floats, with NaN for a missing or infinite cell and for an unknown level."""
        if not self.is_indexed(j):
            numbers = to_numbers(column)
            return np.where(np.isinf(numbers) | np.isin(numbers, missing_codes), np.nan, numbers)
        # Levels are matched as text, and otherwise as numbers.
        levels = [*enumerate(self.levels[j])]
        index_by_key = {key(level): i for key in (_normalize_level, str) for i, level in levels}
        indices, cells = _factorize(column)
        found = [
            index_by_key[text]
            if (text := str(level)) in index_by_key
            else index_by_key.get(_normalize_level(level), np.nan)
            for level in map(_to_level, cells)
        ]
        return np.array([*found, np.nan]).take(indices)

    def decode(self, j: int, values: Array) -> Any:
        """The inverse of `encode`. A value between two levels gives the nearer one."""
        if not self.levels[j]:
            return values
        known = self.get_level_values(j)
        indices = np.searchsorted((known[1:] + known[:-1]) / 2, values)
        if not self.is_indexed(j):
            return np.where(np.isnan(values), np.nan, known[indices])
        indices = np.where(np.isnan(values), -1, indices)
        return pd.Categorical.from_codes(indices, self.levels[j], self.types[j] == ORDINAL)

    def to_frame(self, values: Array, names: Sequence[Any], index: Any = None) -> pd.DataFrame:
        """(n, p) values in the original units, with their levels."""
        columns = {name: self.decode(j, values[:, j]) for j, name in enumerate(names)}
        return pd.DataFrame(columns, index)


def get_dtype_type(column: pd.Series) -> str:
    """The type that a column's dtype gives. Dates count as continuous, which refuses them."""
    if isinstance(dtype := column.dtype, pd.CategoricalDtype):
        return ORDINAL if dtype.ordered else CATEGORICAL
    return CONTINUOUS if get_kind(column) in ("numbers", "dates or times") else CATEGORICAL


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _to_level(cell: Any) -> Level:
    """A cell as a JSON value."""
    value = cell.item() if isinstance(cell, np.number | np.bool_) else cell
    if isinstance(value, float):
        return int(value) if value.is_integer() else value
    return value if isinstance(value, int) else str(value)


def _normalize_level(level: Level) -> float | str:
    """One key for 1, "1.0", True and "true", which other files give for the same answer."""
    try:
        return float({"true": 1, "false": 0}.get(str(level).lower(), level))
    except ValueError, OverflowError:
        return unicodedata.normalize("NFC", str(level))


def _factorize(column: pd.Series) -> tuple[Array, list[Any]]:
    """Each cell's index into a list of distinct values, or −1 if it is missing."""
    if isinstance(array := column.array, pd.Categorical):
        return array.codes, array.categories.tolist()
    indices, cells = array.factorize()
    return indices, cells.tolist()


def _find_levels(
    name: str, column: pd.Series, column_type: str, missing_codes: Sequence[float]
) -> tuple[Level, ...]:
    is_categories = isinstance(column.dtype, pd.CategoricalDtype)
    if column_type == ORDINAL and (can_cluster(column) or not is_categories):
        if not can_cluster(column):
            raise ValueError(
                f"Column {name!r} holds {get_kind(column)} with no order, so it cannot be ordinal. "
                'Make it "categorical", or convert it to ordered categories.'
            )
        column, is_categories = pd.Series(to_numbers(column)), False
    try:
        indices, cells = _factorize(column)
    except TypeError as error:
        raise ValueError(f"Column {name!r} holds lists or other objects. Leave it out.") from error
    if is_categories and column_type != ORDINAL:  # an unused step of a scale keeps its position
        cells = [*compress(cells, np.bincount(indices + np.intp(1), minlength=1)[1:])]
    if len(cells) > (limit := MAX_LEVELS[column_type]):
        raise ValueError(
            f"Column {name!r} has {len(cells):,} levels, and the limit for a column of type "
            f"{column_type!r} is {limit:,}. Merge its rare levels, or leave it out."
        )
    levels = [*map(_to_level, cells)]
    if not is_categories:
        levels.sort(key=lambda level: (isinstance(level, str), level))
    missing = {*missing_codes, np.inf, -np.inf}
    return tuple({str(level): level for level in levels if level not in missing}.values())
