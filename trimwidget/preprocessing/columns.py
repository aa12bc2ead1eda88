"""Column names, and the numeric view of a column."""

import re
from collections.abc import Hashable, Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from .._utils.text import format_names

_NUMBER_KINDS = {"floating", "integer", "mixed-integer-float", "decimal"}
_TIME_KINDS = {"datetime64", "datetime", "date", "time", "timedelta64", "timedelta", "period"}


def make_unique_names(names: Iterable[str]) -> list[str]:
    """The names, with repeats numbered: x, x (2), x (3)."""
    names = list(names)
    taken = set(names)
    counts: dict[str, int] = {}
    unique = []
    for name in names:
        counts[name] = counts.get(name, 0) + 1
        while counts[name] > 1 and f"{name} ({counts[name]})" in taken:
            counts[name] += 1
        unique.append(name if counts[name] == 1 else f"{name} ({counts[name]})")
    return unique


def column_names(frame: pd.DataFrame) -> list[str]:
    """A distinct display name for each column of the frame."""
    return make_unique_names(
        " ".join(map(str, label)).strip() if isinstance(label, tuple) else str(label)
        for label in frame.columns.tolist()
    )


def split_words(name: str) -> str:
    """A name in lower case, with one space between words: "unitPrice_EUR" is "unit price eur"."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def locate_columns(frame: pd.DataFrame, keys: Iterable[Hashable]) -> list[int]:
    """The positions of columns given by display name, label or position."""
    names = column_names(frame)
    by_key: dict[Hashable, int] = {position: position for position in range(len(names))}
    by_key |= {
        label: position for position, label in reversed([*enumerate(frame.columns.tolist())])
    }
    by_key |= {name: position for position, name in enumerate(names)}
    positions = []
    for key in keys:
        if key not in by_key:
            raise ValueError(f"There is no column {key!r}. Choose among {format_names(names)}.")
        positions.append(by_key[key])
    return list(dict.fromkeys(positions))


def name_keys(option: Any, frame: pd.DataFrame) -> Any:
    """A dictionary by column with display names as its keys. Other values are unchanged."""
    if not isinstance(option, Mapping):
        return option
    names = column_names(frame)
    is_named = option.keys() <= set(names)
    return {
        key if is_named else names[locate_columns(frame, [key])[0]]: option[key] for key in option
    }


def get_kind(column: pd.Series) -> str:
    """One of "numbers", "categories", "true or false", "dates or times" and "text"."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "categories"
    inferred = types.infer_dtype(column, skipna=True)
    if inferred in _NUMBER_KINDS or (inferred.startswith("mixed") and _is_mostly_numbers(column)):
        return "numbers"
    if inferred in _TIME_KINDS:
        return "dates or times"
    return "true or false" if inferred == "boolean" else "text"


def _is_number(column: pd.Series) -> np.ndarray:
    indices, classes = pd.factorize(np.fromiter(map(type, column.to_numpy()), object, len(column)))
    return np.array([issubclass(cls, Real) and cls is not bool for cls in classes], bool)[indices]


def _is_mostly_numbers(column: pd.Series) -> bool:
    """A spreadsheet's column of numbers often has a few cells such as "<0.5" or "lost"."""
    return bool(np.mean(_is_number(column)[column.notna().to_numpy()]) > 0.5)


def can_cluster(column: pd.Series) -> bool:
    """Whether a column has a numeric reading, should the user ask for it."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.dtype.categories.to_series()
    return get_kind(column) in ("numbers", "true or false")


def to_text(column: pd.Series) -> pd.Series:
    """The column as text, with its missing cells. `astype` alone would fail on binary cells."""
    return (column.map(str, "ignore") if column.dtype == object else column).astype(str)


def to_numbers(column: pd.Series) -> np.ndarray:
    """The column as floats, NaN where a cell is missing or is a word."""
    if not can_cluster(column):
        raise ValueError(
            f"Column {column.name!r} holds {get_kind(column)}, not numbers. Choose another column."
        )
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    if types.infer_dtype(column, skipna=True) in ("mixed", "mixed-integer"):
        column = column.where(_is_number(column))
    return column.to_numpy(dtype=float, na_value=np.nan)
