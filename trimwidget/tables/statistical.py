"""SPSS, Stata and SAS files with their value labels and missing values, through pyreadstat."""

import codecs
import io
from collections import Counter
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types
lazy from pyreadstat import PyreadstatError, ReadstatError

# Unlike read_por and read_xport, the function behind them takes `user_missing`.
lazy from pyreadstat.pyreadstat import parser_entry_point

from .._utils.text import format_names
from ..preprocessing.columns import make_unique_names
from . import limits
from .grid import Grid, format_cells

# The pattern at the start of a file, by pyreadstat's name for its format.
SIGNATURES = {
    "sav/zsav": rb"\$FL[23]@\(#\)",
    "por": rb"(?s).{200,300}0123456789ABCDEF.{100,220}SPSSPORT",
    "dta": rb"<stata_dta>|[h-s][\x01\x02]\x01",
    "sas7bdat": rb"\x00{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
}
_BATCH_BYTES = limits.UNPACKED_BYTES // 2


def read_statistical(
    content: bytes, file_format: str, encoding: str | None, keep_grid: bool
) -> tuple[pd.DataFrame, Grid | None, list[str]]:
    """The frame, its cells including the user-defined missing ones if `keep_grid`, and notes."""
    try:
        stored, metadata = _read_within_limits(content, file_format, encoding)
    except (PyreadstatError, ReadstatError, UnicodeError, OverflowError) as error:
        raise ValueError(
            f"The SPSS, Stata or SAS file cannot be read ({error}). Save it again or, if its text "
            "is the cause, pass encoding= to read_table."
        ) from error
    columns, cells, with_missing, partly_labelled = {}, [], [], []
    for name in metadata.column_names:
        codes, labels = stored.pop(name), metadata.variable_value_labels.get(name, {})
        is_user_missing = _find_user_missing(codes, name, metadata)
        column = _convert_values(
            codes.mask(is_user_missing), metadata.readstat_variable_types[name]
        )
        labelled_codes = pd.Series([code for code in labels if labels[code].strip()], dtype=object)
        levels = sorted(labelled_codes[~_find_user_missing(labelled_codes, name, metadata)])
        if is_categorical := bool(levels) and column.dropna().isin(levels).all():
            column = pd.Series(
                pd.Categorical.from_codes(
                    pd.Index(levels, dtype=object).get_indexer(column.astype(object)),
                    _name_levels(levels, labels),
                    ordered=metadata.variable_measure[name] == "ordinal",
                )
            )
        elif levels:
            partly_labelled.append(name)
        if is_user_missing.any():
            with_missing.append(name)
        columns[name] = column
        if keep_grid:
            is_date = column.dtype.kind == "M" and column.equals(column.dt.normalize())
            values = (column.dt.date if is_date else column).to_numpy(object, True, "")
            values[is_user_missing] = [
                (is_categorical and labels.get(code))
                or (f".{code}" if code in metadata.missing_user_values.get(name, ()) else code)
                for code in codes[is_user_missing]
            ]
            cells.append(values)
    notes = [
        f"{text}: {format_names(names)}."
        for text, names in (
            ("Values that the file defines as missing count as missing in", with_missing),
            ("Some values have no label, so these columns keep their codes", partly_labelled),
        )
        if names
    ]
    grid = Grid(list(map(format_cells, cells)), values=cells) if keep_grid else None
    return pd.DataFrame(columns, copy=False), grid, notes


def _read_within_limits(
    content: bytes, file_format: str, encoding: str | None
) -> tuple[pd.DataFrame, Any]:
    """The stored values and their metadata. No batch of rows can exceed the limits."""
    parse = partial(parser_entry_point, encoding=encoding and codecs.lookup(encoding).name)
    _, metadata = parse(io.BytesIO(content), file_format, metadataonly=True, user_missing=True)
    column_count = metadata.number_columns
    limits.check_shape(metadata.number_rows or 0, column_count)  # por and xport have no row count
    # Stata stores a long string once, however many cells refer to it.
    shared_strings = content.partition(b"<strls>")[2]
    max_row_bytes = sum(metadata.variable_storage_width.values())
    max_row_bytes += column_count * max(map(len, shared_strings.split(b"\0")))
    batch_rows = 1 + min(
        limits.ROWS, limits.CELLS // (column_count or 1), _BATCH_BYTES // (max_row_bytes or 1)
    )
    batches: list[pd.DataFrame] = []
    row_count = size = 0
    while row_count == len(batches) * batch_rows:
        batch, batch_metadata = parse(
            io.BytesIO(content),
            file_format,
            user_missing=True,
            row_offset=row_count,
            row_limit=batch_rows,
        )
        batches.append(batch)
        row_count += len(batch)
        size += int(batch.memory_usage(deep=True).sum())
        limits.check_shape(row_count, column_count)
        limits.check_size("The part unpacked so far", size, limits.UNPACKED_BYTES)
        for name, tags in batch_metadata.missing_user_values.items():
            metadata.missing_user_values.setdefault(name, []).extend(tags)
    if not row_count:
        raise ValueError("The file has variables but no rows. Choose one that holds a table.")
    return pd.concat(filter(len, batches), ignore_index=True), metadata


def _find_user_missing(codes: pd.Series, name: str, metadata: Any) -> np.ndarray:
    """Whether each code is in one of SPSS's missing ranges, or is a tag such as Stata's .a."""
    is_missing = np.zeros(len(codes), bool)
    if metadata.readstat_variable_types[name] != "string" and codes.dtype.kind == "O":
        is_missing |= np.array([type(code) is str for code in codes.to_numpy()], bool)
    for bounds in metadata.missing_ranges.get(name, ()):
        is_missing |= codes.between(bounds["lo"], bounds["hi"]).to_numpy()
    return is_missing


def _convert_values(values: pd.Series, storage_type: str) -> pd.Series:
    """The column in the dtype that it would have in a text file."""
    if storage_type == "string":
        return values.astype("str").mask(values == "")
    kind = types.infer_dtype(values.dropna())
    if kind in ("date", "datetime", "datetime64"):
        return values.astype("datetime64[us]")
    if kind == "time":
        return values
    values = values.astype(float)
    if storage_type == "float":  # the shortest decimal, so 1.1 and not 1.100000023841858
        text = pa.array(values.to_numpy(np.float32)).cast(pa.string())
        values = text.cast(pa.float64()).to_pandas()
    present = values.dropna()
    if present.empty or not ((present % 1 == 0) & (present.abs() < 2**53)).all():
        return values
    return values.astype("int64" if len(present) == len(values) else "Int64")


def _name_levels(codes: list[Any], labels: dict[Any, str]) -> list[str]:
    """Each code's label, followed by the code if another has the same label."""
    counts = Counter(labels[code] for code in codes)
    return make_unique_names(
        labels[code] + f" ({str(code).removesuffix('.0')})" * (counts[labels[code]] > 1)
        for code in codes
    )
