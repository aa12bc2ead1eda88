"""Whatever a user holds, as a pandas frame."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa


def convert_to_frame(data: Any) -> pd.DataFrame:
    """A pandas copy of an (n,) or (n, p) array, or of a pandas or polars frame or Series.

    >>> list(convert_to_frame([[1.0, 2.0], [3.0, 4.0]]).columns)
    ['x1', 'x2']
    """
    if hasattr(data, "to_arrow") and hasattr(data, "to_pandas"):  # polars
        data = _convert_polars(data.to_frame() if hasattr(data, "to_frame") else data)
        data = data.rename(columns={"": "x1"}) if data.shape[1] == 1 else data
    elif isinstance(data, pa.Table):
        data = convert_arrow_table(data)
    elif hasattr(data, "to_pandas"):
        data = data.to_pandas()
    if isinstance(data, pd.Series):
        data = data.to_frame("x1" if data.name is None or data.name == "" else data.name)
    if isinstance(data, pd.DataFrame):
        return data.copy()
    if isinstance(data, dict):
        return pd.DataFrame(data)
    array = np.asanyarray(data)
    if array.ndim not in (1, 2):
        raise ValueError(
            f"The data is a {type(data).__name__} with {array.ndim} dimensions. Give a data frame, "
            "the path of a file, or an array of shape (rows,) or (rows, columns)."
        )
    if array.dtype.names:
        return pd.DataFrame(array, copy=True)
    table = array if array.ndim == 2 else array[:, None]
    return pd.DataFrame(table, columns=[f"x{j + 1}" for j in range(table.shape[1])], copy=True)


def _convert_polars(data: Any) -> pd.DataFrame:
    """Arrow has no 128-bit integers and no Python objects, so those columns go through lists."""
    names = [name for name in data.columns if re.search("Int128|Object", str(data[name].dtype))]
    frame = convert_arrow_table(data.drop(names).to_arrow())
    for name in names:
        frame[name] = pd.Series(data[name].to_list(), dtype=object).convert_dtypes()
    return frame[data.columns]


def convert_arrow_table(table: pa.Table) -> pd.DataFrame:
    """The table as a frame in which integer columns with nulls stay integers."""
    frame = table.to_pandas()
    for j, name in enumerate(frame.columns):
        if len(indices := table.schema.get_all_field_indices(str(name))) == 1:
            column = table.column(indices[0])
            if pa.types.is_integer(column.type) and column.null_count:
                values = column.fill_null(0).to_numpy()
                frame.isetitem(j, pd.arrays.IntegerArray(values, np.asarray(column.is_null())))
    return frame
