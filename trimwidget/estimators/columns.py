"""An estimator's reading of a table: its columns, their scaling, weights and missing cells."""

import warnings
from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.utils import check_array
lazy import pandas as pd

from .._utils.text import format_names
from .._utils.typing import Array
from ..data import Data, fill_masked_cells
from ..fit import Fit
lazy from ..preprocessing.columns import column_names, locate_columns
lazy from ..preprocessing.preprocessor import Preprocessor, name_array_columns
lazy from ..preprocessing.schema import get_dtype_type
lazy from ..tables import Prepared, as_frame, prepare

# With these defaults, every column is fitted as it is.
COLUMN_DEFAULTS: dict[str, Any] = {
    "columns": None,
    "column_types": None,
    "scale": "none",
    "weight": None,
    "missing": "keep",
    "missing_codes": None,
}


class FitWarning(UserWarning):
    """A property of the data or of the fit makes the result unreliable."""


def _has_words(objects: Array) -> bool:
    try:
        objects.astype(float)
    except ValueError, TypeError:
        return any(isinstance(cell, str) for cell in objects.flat)
    return False


def _has_levels(X: Any) -> bool:
    """Whether `X` is an array with text, or a pandas or polars frame that is not all numbers."""
    if isinstance(X, np.ndarray):
        return X.dtype.kind in "UT" or (X.dtype == object and _has_words(X))
    if not hasattr(X, "columns"):
        return False
    dtypes = getattr(X, "dtypes", ())
    return not all(d.kind in "iufc" if hasattr(d, "kind") else d.is_numeric() for d in dtypes)


def reads_table(estimator: Any, X: Any = None) -> bool:
    """Whether `X` has levels, or any parameter in `COLUMN_DEFAULTS` has another value."""
    values = ((getattr(estimator, name), default) for name, default in COLUMN_DEFAULTS.items())
    is_changed = (type(value) is not type(default) or value != default for value, default in values)
    return any(is_changed) or _has_levels(X)


def has_column_names(X: Any, columns: Any) -> bool:
    """A vector or a frame with integer labels is an array, unless `columns` name its columns."""
    if isinstance(X, pd.DataFrame) and not any(isinstance(label, str | tuple) for label in X):
        is_selected = columns is not None and set(columns) <= {*X.columns, *column_names(X)}
        return is_selected or _has_levels(X)
    if isinstance(X, np.ndarray) and X.ndim == 1 and columns is not None:
        return list(columns) == list(column_names(as_frame(X[:1])))
    is_mapping = isinstance(X, Mapping) and not issparse(X)
    return (
        is_mapping
        or isinstance(X, str | PathLike)
        or hasattr(X, "columns")
        or hasattr(X, "to_frame")
    )


def prepare_training_rows(estimator: Any, X: Any, sample_weight: ArrayLike | None = None) -> Data:
    """The rows of a table, an array or a `Data` that the estimator's parameters select."""
    return prepare_training_table(estimator, X, sample_weight).to_data()


def prepare_training_table(estimator: Any, X: Any, sample_weight: ArrayLike | None) -> Prepared:
    parameters = {name: getattr(estimator, name) for name in COLUMN_DEFAULTS}
    columns = parameters["columns"]
    columns = parameters["columns"] = [columns] if isinstance(columns, str) else columns
    if isinstance(X, Data):
        sample_weight = X.weights if sample_weight is None else sample_weight
        if X.encoding is not None and parameters["column_types"] is None:
            parameters["column_types"] = X.preprocessor and X.preprocessor.schema
        X = _to_original_rows(X)
    if has_column_names(X, columns):
        frame = as_frame(X)
    else:
        frame = as_frame(
            check_array(
                fill_masked_cells(X),
                dtype=None if parameters["column_types"] or _has_levels(X) else float,
                ensure_all_finite="allow-nan" if columns is None else False,
                estimator=estimator,
            )
        )
        if isinstance(X, pd.DataFrame):
            frame = frame.set_axis(X.index)
            frame.columns = X.columns if columns is None else frame.columns
        if columns is not None:
            frame = _match_array(frame, parameters, sample_weight is not None)
    if parameters["columns"] is None:
        names = parameters["columns"] = list(column_names(frame))
        if parameters["weight"] is not None:
            del names[locate_columns(frame, [parameters["weight"]])[0]]
    if sample_weight is not None:
        parameters["weight"] = None
    return prepare(
        frame, **parameters, sample_weight=sample_weight, get_default_type=get_dtype_type
    )


def _match_array(
    frame: pd.DataFrame, parameters: dict[str, Any], is_weighted: bool
) -> pd.DataFrame:
    """Name an array's columns, and reset the `parameters` that refer to columns which it lacks."""
    columns, weight = parameters["columns"], parameters["weight"]
    unused: dict[str, Any] = {}
    if (named := name_array_columns(frame, columns)) is None:
        unused = {"columns": None, "column_types": None, "missing_codes": None, "weight": None}
        unused |= {} if isinstance(parameters["scale"], str) else {"scale": "robust"}
    elif weight not in (None, *named.columns) and not is_weighted:
        columns, unused = [weight], {"weight": None}
    if unused:
        message = (
            f"X has {frame.shape[1]} unnamed columns, so it does not hold {format_names(columns)}, "
            f"and is fitted with {', '.join(f'{k}={v!r}' for k, v in unused.items())}. "
            "Pass a data frame to select columns by name."
        )
        warnings.warn(message, FitWarning, stacklevel=5)
    parameters |= unused
    return frame if named is None else named


def prepare_new_rows(
    preprocessor: Preprocessor, X: Any, sample_weight: ArrayLike | None, keeps_all_rows: bool
) -> Data:
    """Rows in a fitted model's units: all of them, or those that a fit would use, with weights."""
    if isinstance(X, Data):
        has_same_types = (
            X.preprocessor.schema == preprocessor.schema
            if X.preprocessor
            else preprocessor.encoding is None
        )
        if has_same_types and X.scaling.key == preprocessor.scaling.key:
            return X.replace_weights(sample_weight)
        sample_weight = X.weights if sample_weight is None else sample_weight
        X = _to_original_rows(X)
    frame = preprocessor.to_frame(as_frame(X) if isinstance(X, str | PathLike) else X)
    if keeps_all_rows:
        values = preprocessor.transform(frame)
        return Data(values, None, preprocessor.names, index=frame.index, preprocessor=preprocessor)
    parameters = preprocessor.estimator_parameters
    if sample_weight is not None or preprocessor.weight not in column_names(frame):
        parameters["weight"] = None
    return prepare(frame, **parameters, sample_weight=sample_weight).to_data()


def to_user_rows(
    preprocessor: Preprocessor, values: Array, index: Any, is_frame: bool, source: Any = None
) -> Any:
    """Values in the original units, with their levels. Plain numbers may stay an array.

    A cell of the frame `source` that is none of its column's levels keeps its value.
    """
    if (encoding := preprocessor.encoding) is None:
        return values
    schema, zeros = preprocessor.schema, preprocessor.scaling.undo(encoding.zeros)
    # A zero must not keep the rounding error of its scaling.
    values = np.where(np.isclose(values, zeros, atol=0), 0.0, values)
    frame = schema.to_frame(values, preprocessor.names, index)
    for j, name in enumerate(preprocessor.names):
        if source is not None and schema.levels[j]:
            cells = source.iloc[:, locate_columns(source, [name])[0]].set_axis(frame.index)
            codes = preprocessor.missing_codes.get(name, ())
            is_known = np.isin(schema.encode(j, cells), schema.get_level_values(j))
            is_kept = ~is_known & cells.notna() & ~cells.isin([*codes, np.inf, -np.inf])
            if is_kept.any():
                frame[name] = frame[name].astype(object).mask(is_kept, cells).infer_objects()
    is_frame = is_frame or any(map(schema.is_indexed, range(frame.shape[1])))
    return frame if is_frame else frame.to_numpy()


def tabulate_levels(fit: Fit, preprocessor: Any) -> dict[str, pd.DataFrame]:
    """For each coded column, the clusters' probabilities of its levels."""
    tables = {}
    for j, probabilities in fit.level_probabilities.items():
        levels = preprocessor.schema.levels[j] or ("zero", "not zero")
        table = pd.DataFrame(probabilities, columns=list(levels))
        tables[preprocessor.names[j]] = table.rename_axis(index="cluster")
    return tables


def _to_original_rows(data: Data) -> Any:
    values = data.scaling.undo(data.values)
    if data.preprocessor and data.encoding:
        return to_user_rows(data.preprocessor, values, data.index, True)
    return values if data.names is None else pd.DataFrame(values, data.index, data.names)
