"""A frame as a Parquet member, and a description of what Parquet would not preserve."""

import json
from contextlib import suppress
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pandas.api import types

from ....preprocessing.columns import column_names, make_unique_names
from ....tables import limits
from ....tables.reading import read_parquet_table
from .container import ArchiveReader, ArchiveWriter
from .values import decode_value, encode_value

_ARROW_DTYPE = "arrow"  # pandas cannot parse the names of all Arrow dtypes
_STORED_ATTRS = ("credit", "scene", "edits")  # user-defined attrs may describe removed rows

type Description = dict[str, Any]


def write_frame(writer: ArchiveWriter, stem: str, frame: pd.DataFrame) -> Description:
    """Write the columns, and then the levels of the index unless it is a range."""
    index = frame.index
    levels = [] if isinstance(index, pd.RangeIndex) else _get_levels(index)
    names = make_unique_names([*column_names(frame), *(["index"] * len(levels))])
    limits.check_shape(len(frame), len(names))
    columns = [*(column for _, column in frame.items()), *levels]
    arrays, fields = zip(*map(_encode_column, columns), strict=True)
    table = pa.table(list(arrays), names=names)
    limits.check_size("The table", table.nbytes, limits.UNPACKED_BYTES)
    writer.reserve_bytes(table.nbytes)
    buffer = pa.BufferOutputStream()
    pq.write_table(table, buffer)
    return {
        "member": writer.write_bytes(f"{stem}.parquet", buffer.getvalue().to_pybytes()),
        "fields": fields,
        "columns": _encode_labels(frame.columns),
        "index": _describe_index(index),
        "attrs": {key: str(frame.attrs[key]) for key in _STORED_ATTRS if key in frame.attrs},
    }


def read_frame(reader: ArchiveReader, description: Description) -> pd.DataFrame:
    """The inverse of `write_frame`."""
    table = read_parquet_table(reader.read_bytes(description["member"]))
    reader.reserve_bytes(table.nbytes)
    columns = [
        _decode_column(column, field)
        for column, field in zip(table.columns, description["fields"], strict=True)
    ]
    labels = _decode_labels(description["columns"])
    frame = pd.DataFrame(dict(enumerate(columns[: len(labels)])))
    frame.columns, frame.index = labels, _make_index(description["index"], columns[len(labels) :])
    frame.attrs = {key: str(value) for key, value in description["attrs"].items()}
    return frame


def _encode_column(values: pd.Series | pd.Index) -> tuple[pa.Array, Description]:
    dtype, field = values.dtype, {"dtype": str(values.dtype)}
    if isinstance(dtype, pd.CategoricalDtype):
        codes = pd.Categorical(values).remove_unused_categories().codes
        return pa.array(codes), field | _describe_categories(values)
    if isinstance(dtype, pd.ArrowDtype):
        return _remove_unused_entries(pa.array(values.array)), {"dtype": _ARROW_DTYPE}
    is_sparse = isinstance(dtype, pd.SparseDtype)
    if isinstance(dtype, pd.StringDtype) or (dtype.kind in "biufmM" and not is_sparse):
        return pa.array(values), field
    cells = [json.dumps(encode_value(cell)) for cell in values]
    return pa.array(cells, pa.large_string()), field | {"is_json": True}


def _remove_unused_entries(array: pa.Array) -> pa.Array:
    """Parquet stores a whole dictionary, even a nested one, with the values of removed rows."""
    if pa.types.is_dictionary(array.type):
        return pa.array(array.to_pandas().cat.remove_unused_categories()).cast(array.type)
    return pa.array(array.to_pylist(), array.type) if "dictionary<" in str(array.type) else array


def _decode_column(column: pa.ChunkedArray, field: Description) -> pd.Series:
    if field["dtype"] == _ARROW_DTYPE:
        return pd.Series(pd.arrays.ArrowExtensionArray(column))
    dtype = _get_dtype(field)
    if "categories" in field:
        return pd.Series(pd.Categorical.from_codes(column.to_numpy(), dtype=dtype))
    if field.get("is_json"):
        cells = [decode_value(json.loads(cell)) for cell in column.to_pylist()]
        return pd.Series(cells, dtype=object).astype(dtype)
    is_extension = types.is_extension_array_dtype(dtype)
    return column.to_pandas(types_mapper=lambda _: dtype if is_extension else None).astype(dtype)


def _get_dtype(field: Description) -> Any:
    if "categories" in field:
        return pd.CategoricalDtype(_decode_labels(field["categories"]), field["ordered"])
    dtype = types.pandas_dtype(field["dtype"])
    # The width in a name such as "S1000000" would set the size of an allocation.
    return object if dtype.kind in "SUV" and not types.is_extension_array_dtype(dtype) else dtype


def _describe_categories(values: pd.Series | pd.Index) -> Description:
    if not isinstance(values.dtype, pd.CategoricalDtype):
        return {}
    used = pd.Categorical(values).remove_unused_categories()  # others may be of removed rows
    return {"categories": _encode_labels(used.categories), "ordered": bool(used.ordered)}


def _get_levels(index: pd.Index) -> list[pd.Index]:
    return [index.get_level_values(level) for level in range(index.nlevels)]


def _describe_index(index: pd.Index) -> Description:
    description = {"names": encode_value(list(index.names))}
    if isinstance(index, pd.RangeIndex):
        description["range"] = [index.start, index.stop, index.step]
    if frequency := getattr(index, "freqstr", None):
        description["frequency"] = frequency
    return description


def _make_index(description: Description, levels: list[pd.Series]) -> pd.Index:
    names = decode_value(description["names"])
    if "range" in description:
        return pd.RangeIndex(*description["range"]).set_names(names)
    if len(levels) > 1:
        return pd.MultiIndex.from_arrays(levels, names=names)
    index = pd.Index(levels[0], dtype=levels[0].dtype).set_names(names)
    if "frequency" in description and not isinstance(index, pd.PeriodIndex):
        with suppress(ValueError):  # the name of a custom frequency omits its holidays
            index.freq = description["frequency"]
    return index


def _encode_labels(labels: pd.Index) -> Description:
    """Column labels or categories, which are few enough for the manifest."""
    levels = [
        {
            "dtype": "object" if isinstance(level.dtype, pd.ArrowDtype) else str(level.dtype),
            **_describe_categories(level),
            "values": encode_value(level.tolist()),
        }
        for level in ([] if isinstance(labels, pd.RangeIndex) else _get_levels(labels))
    ]
    return _describe_index(labels) | {"levels": levels}


def _decode_labels(description: Description) -> pd.Index:
    levels = [
        pd.Series(decode_value(level["values"]), dtype=_get_dtype(level))
        for level in description["levels"]
    ]
    labels = _make_index(description, levels)
    limits.check_shape(len(labels), 1)
    return labels
