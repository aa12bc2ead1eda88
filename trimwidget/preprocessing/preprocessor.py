"""The map from a user's rows to the fitted units, which a fitted estimator keeps."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .._utils.text import format_names
from .._utils.typing import Array
from .columns import locate_columns
from .encoding import Encoding
from .frames import convert_to_frame
from .scaling import Scaling
from .schema import CATEGORICAL, CONTINUOUS, ZERO_INFLATED, Schema

_MIN_CHECKED_CELLS = 5


@dataclass(frozen=True, eq=False)
class Preprocessor:
    """Selects and scales the fitted columns. It holds no rows."""

    names: tuple[str, ...]
    schema: Schema
    scaling: Scaling
    weight: str | None
    missing: str
    missing_codes: Mapping[str, Sequence[float]]

    @property
    def estimator_parameters(self) -> dict[str, Any]:
        """The parameters with which an estimator reads a table in the same way."""
        return {
            "columns": list(self.names),
            "column_types": self.schema,
            "scale": self.scaling,
            "weight": self.weight,
            "missing": self.missing,
            "missing_codes": dict(self.missing_codes) or None,
        }

    @cached_property
    def encoding(self) -> Encoding | None:
        """None if every column is continuous."""
        schema, scaling = self.schema, self.scaling
        if schema.has_type(CONTINUOUS).all():
            return None
        coded = np.flatnonzero(schema.has_type(CATEGORICAL, ZERO_INFLATED))
        is_zero_inflated = schema.has_type(ZERO_INFLATED)
        level_counts = np.where(is_zero_inflated, 2, [*map(len, schema.levels)])
        return Encoding(
            numeric_columns=np.flatnonzero(~schema.has_type(CATEGORICAL)),
            coded_columns=coded,
            level_counts=level_counts[coded],
            zeros=scaling.apply(np.where(is_zero_inflated, 0.0, np.nan)),
            rounding_steps=schema.rounding_steps / scaling.spreads,
        )

    def to_frame(self, rows: Any) -> pd.DataFrame:
        """New rows as a frame that has the fitted columns. A vector is a row, unless p is 1."""
        if len(self.names) > 1 and isinstance(rows, pd.Series):
            rows = rows.to_frame().T.infer_objects()
        if isinstance(rows, np.ndarray | list | tuple | pd.Series):
            if not isinstance(rows, np.ndarray | pd.Series):  # a list may mix text and numbers
                rows = np.array(rows, object)
            frame = convert_to_frame(np.atleast_2d(rows) if len(self.names) > 1 else rows)
            if (named := name_array_columns(frame, self.names)) is None:
                raise ValueError(
                    f"The new rows have {frame.shape[1]} columns. Give a data frame, or an array "
                    f"of these {len(self.names)}: {format_names(self.names)}."
                )
            return named
        return convert_to_frame(rows)

    def select_columns(self, frame: pd.DataFrame) -> Array:
        """(m, p) values in the original units, with NaN for missing cells."""
        columns = (frame.iloc[:, j] for j in locate_columns(frame, self.names))
        return encode_columns(
            dict(zip(self.names, columns, strict=True)), self.schema, self.missing_codes
        )

    def transform(self, frame: pd.DataFrame) -> Array:
        """(m, p) scaled values, with NaN for missing cells."""
        original = self.select_columns(frame)
        self.scaling.check_domain(original, None, self.names)
        return self.scaling.apply(original)


def name_array_columns(frame: pd.DataFrame, names: Sequence[Any]) -> pd.DataFrame | None:
    """An array's frame with the columns `names`, or None if the array cannot hold them.

    `names` select its columns (by position, or as x1, x2, …), or else name all of them in order.
    """
    if set(names) <= {*frame.columns, *range(frame.shape[1])}:
        return frame
    return frame.set_axis(list(names), axis="columns") if frame.shape[1] == len(names) else None


def encode_columns(
    columns: Mapping[str, pd.Series], schema: Schema, missing_codes: Mapping[str, Sequence[float]]
) -> Array:
    """Column-major floats; see `Schema.encode`."""
    if len(schema.types) != len(columns):
        raise ValueError(
            f"The Schema has {len(schema.types)} columns, but {len(columns)} are chosen."
        )
    values = []
    for j, (name, column) in enumerate(columns.items()):
        values.append(schema.encode(j, column, missing_codes.get(name, ())))
        if schema.levels[j] and np.isnan(values[j]).all() and column.count() >= _MIN_CHECKED_CELLS:
            message = f"No cell of column {name!r} is one of its levels, so all count as missing."
            warnings.warn(message, stacklevel=2)
    return np.array(values).T


def find_usable_rows(values: Array, weights: Array | None, missing: str) -> Array:
    """Positions of the rows with a weight and all cells, or any cell if `missing` is "keep"."""
    is_missing = np.isnan(values)
    is_unusable = is_missing.all(axis=1) if missing == "keep" else is_missing.any(axis=1)
    if weights is not None:
        is_unusable |= np.isnan(weights)
    return np.flatnonzero(~is_unusable)
