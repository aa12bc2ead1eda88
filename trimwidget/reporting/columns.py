"""Every column of a table, clustered or not, as numbers or as levels."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd

from .._utils.typing import Array
from .._utils.validation import check_option
from ..preprocessing.columns import (
    can_cluster,
    column_names,
    get_kind,
    make_unique_names,
    name_keys,
    split_words,
    to_numbers,
    to_text,
)
from ..preprocessing.schema import CATEGORICAL, COLUMN_TYPES, CONTINUOUS, MAX_LEVELS, ORDINAL
from ..tables import Prepared, roles
from ..tables.preparation import MissingCodes

MISSING, OTHER_LEVELS = "missing", "other levels"
_MAX_NUMBER_LEVELS = 12  # beyond this, ordinal numbers are described as numbers only
# A column that is not clustered for another reason than these says nothing about a cluster.
_INFORMATIVE_REASONS = (
    None,
    roles.CATEGORIES,
    roles.CLASS_LABELS,
    roles.YEARS,
    roles.MOSTLY_MISSING,
)
_PERSONAL_NAME = re.compile(
    r"\b((first|last|sur|user)?name|e?mail|address|street|comments?|notes?|remarks?)\b"
)


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    type: str
    values: Array  # (n,) numbers or, without `has_numbers`, level indices; NaN if missing
    has_numbers: bool = True
    levels: tuple[str, ...] = ()
    level_values: Array = field(default_factory=lambda: np.zeros(0))  # ascending
    is_clustered: bool = False
    omission_reason: str | None = None  # why summaries and views leave the column out

    @property
    def is_quantity(self) -> bool:
        """Whether the values are numbers whose order has a meaning."""
        return self.has_numbers and self.type != CATEGORICAL

    @cached_property
    def codes(self) -> Array:
        """(n,) indices into `levels`, and `len(levels)` for a missing cell."""
        return np.searchsorted(self.level_values, self.values).astype(np.int16)

    def take(self, rows: Array) -> Column:
        return replace(self, values=self.values[rows])


def read_columns(
    frame: pd.DataFrame,
    column_types: Mapping[str, str] | None = None,
    missing_codes: MissingCodes | None = None,
    prepared: Prepared | None = None,
) -> list[Column]:
    """The columns of `frame`. With `prepared`, its rows only, and its columns as they were fitted.

    The types of the other columns are inferred, unless `column_types` has them.
    """
    names = column_names(frame)
    types, codes = name_keys(column_types or {}, frame), name_keys(missing_codes or {}, frame)
    for name in types:
        check_option(f"column_types[{name!r}]", types[name], COLUMN_TYPES)
    if not isinstance(codes, Mapping):
        check_option("missing_codes", codes, ("auto",))
    columns = {} if prepared is None else _read_clustered_columns(prepared)
    positions = [j for j, name in enumerate(names) if name not in columns]
    others = frame.iloc[:, positions].set_axis([names[j] for j in positions], axis="columns")
    for name, defaults in zip(others.columns, roles.infer_column_defaults(others), strict=True):
        cells = others[name] if prepared is None else others[name].iloc[prepared.rows]
        column_codes = codes.get(name, ()) if isinstance(codes, Mapping) else None
        column = _read_column(name, cells, types.get(name), defaults.type, column_codes)
        reason = defaults.reason
        if prepared is not None and name == prepared.weight:
            reason = "the weights"
        elif reason in _INFORMATIVE_REASONS or (reason == roles.DATES and column.levels):
            reason = None
        columns[name] = replace(column, omission_reason=reason)
    return [columns[name] for name in names]


def hide_identifying_values(column: Column, rows: Array, min_row_count: int) -> Column:
    """`column` without the levels that could identify one of `rows`."""
    if column.is_quantity or not column.levels or column.omission_reason:
        return column
    if not column.is_clustered and _PERSONAL_NAME.search(split_words(column.name)):
        return replace(column, omission_reason="may be personal")
    is_listed = np.bincount(column.codes[rows], None, len(column.levels) + 1)[:-1] >= min_row_count
    if is_listed.all():
        return column
    if not is_listed.any():
        return replace(column, omission_reason=roles.MANY_LEVELS)
    return _pool_levels(column, column.codes, column.levels, is_listed)


def _read_clustered_columns(prepared: Prepared) -> dict[str, Column]:
    columns, schema = {}, prepared.schema
    for j, name in enumerate(prepared.names):
        column = Column(name, schema.types[j], prepared.original[:, j], is_clustered=True)
        if schema.is_indexed(j):
            codes = np.nan_to_num(column.values, nan=-1).astype(np.intp)
            columns[name] = _set_levels(column, codes, [*map(str, schema.levels[j])])
        else:
            columns[name] = _add_number_levels(column)
    return columns


def _read_column(
    name: str,
    cells: pd.Series,
    given_type: str | None,
    inferred_type: str,
    missing_codes: Sequence[float] | None,
) -> Column:
    """With `missing_codes=None`, the codes are detected."""
    kind, column_type = get_kind(cells), given_type or inferred_type
    is_number = kind == "numbers" or (given_type not in (None, CATEGORICAL) and can_cluster(cells))
    if is_number:
        values = np.where(np.isinf(values := to_numbers(cells)), np.nan, values)
        if missing_codes is None:
            missing_codes = roles.find_missing_codes(values)
        values[np.isin(values, missing_codes)] = np.nan
        column = Column(name, column_type, values)
        if given_type != CATEGORICAL:
            return _add_number_levels(column)
        codes, numbers = pd.factorize(values, sort=True)
        return _set_levels(column, codes, [*map(_format_level, numbers)])
    if given_type not in (None, CATEGORICAL, ORDINAL):
        raise ValueError(f"Column {name!r} holds {kind}, so its type cannot be {given_type!r}.")
    if cells.dtype == object and pd.api.types.infer_dtype(cells) in ("date", "datetime"):
        cells = pd.to_datetime(cells, errors="coerce", utc=True)
    if cells.dtype.kind == "M" or isinstance(cells.dtype, pd.PeriodDtype):
        cells = cells.dt.strftime("%Y" if cells.dt.year.nunique() > 2 else "%Y-%m")
    elif kind == roles.DATES:
        return Column(name, CONTINUOUS, np.where(cells.isna(), np.nan, 0.0), has_numbers=False)
    elif kind != "categories":  # an object column may hold unsortable values
        cells = to_text(cells)
    codes, levels = pd.factorize(cells, sort=True)
    column = Column(name, ORDINAL if column_type == ORDINAL else CATEGORICAL, np.zeros(0))
    return _set_levels(column, codes, [*map(str, levels.tolist())])


def _format_level(number: float) -> str:
    return str(int(number)) if number.is_integer() else f"{number:.15g}"


def _add_number_levels(column: Column) -> Column:
    """Codes and ratings have levels besides their numbers. So has any column of 0 and 1."""
    values = column.values
    if column.type not in (CATEGORICAL, ORDINAL):
        if not all(np.isin(part[~np.isnan(part)], (0, 1)).all() for part in (values[:99], values)):
            return column
        column = replace(column, type=CATEGORICAL)
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) > (_MAX_NUMBER_LEVELS if column.is_quantity else MAX_LEVELS[CATEGORICAL]):
        return replace(column, type=ORDINAL)
    levels = make_unique_names(map(_format_level, distinct))
    return replace(column, levels=tuple(levels), level_values=distinct)


def _set_levels(column: Column, codes: Array, levels: Sequence[str]) -> Column:
    """`codes` index `levels`, with −1 for a missing cell. Unused levels are dropped."""
    counts = np.bincount(codes + 1, minlength=len(levels) + 1)[1:]
    min_count = 1
    if np.count_nonzero(counts) > (max_count := MAX_LEVELS[CATEGORICAL]):
        min_count = np.sort(counts)[-max_count - 1] + 1
    return _pool_levels(column, codes, levels, counts >= min_count)


def _pool_levels(column: Column, codes: Array, levels: Sequence[str], is_listed: Array) -> Column:
    """The levels that are not listed become `OTHER_LEVELS`."""
    listed = list(compress(levels, is_listed))
    values = np.append(np.where(is_listed, np.cumsum(is_listed) - 1, len(listed)), np.nan)[codes]
    has_others = bool((values == len(listed)).any())
    reserved = [MISSING, *[OTHER_LEVELS] * has_others]
    labels = (*make_unique_names([*reserved, *listed])[len(reserved) :], *reserved[1:])
    level_values = np.arange(len(labels), dtype=float)
    return replace(
        column, values=values, has_numbers=False, levels=labels, level_values=level_values
    )
