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
from ..data import Data, fill_masked_cells
lazy from ..preprocessing.columns import column_names
lazy from ..preprocessing.preprocessor import Preprocessor, name_array_columns
lazy from ..tables import as_frame, prepare

# With these defaults, every column is fitted as it is.
COLUMN_DEFAULTS: dict[str, Any] = {
    "columns": None,
    "scale": "none",
    "weight": None,
    "missing": "keep",
    "missing_codes": None,
}


class FitWarning(UserWarning):
    """A property of the data or of the fit makes the result unreliable."""


def reads_table(estimator: Any) -> bool:
    """Whether any parameter in `COLUMN_DEFAULTS` has another value."""
    values = ((getattr(estimator, name), default) for name, default in COLUMN_DEFAULTS.items())
    return any(type(value) is not type(default) or value != default for value, default in values)


def has_column_names(X: Any, columns: Any) -> bool:
    """A frame with only integer labels is an array, unless `columns` are among them."""
    if isinstance(X, pd.DataFrame) and not any(isinstance(label, str | tuple) for label in X):
        return columns is not None and set(columns) <= {*X.columns, *column_names(X)}
    is_mapping = isinstance(X, Mapping) and not issparse(X)
    return (
        is_mapping
        or isinstance(X, str | PathLike)
        or hasattr(X, "columns")
        or hasattr(X, "to_frame")
    )


def prepare_training_rows(estimator: Any, X: Any, sample_weight: ArrayLike | None = None) -> Data:
    """The rows of a table, an array or a `Data` that the estimator's parameters select."""
    parameters = {name: getattr(estimator, name) for name in COLUMN_DEFAULTS}
    columns = parameters["columns"]
    columns = parameters["columns"] = [columns] if isinstance(columns, str) else columns
    if isinstance(X, Data):
        sample_weight = X.weights if sample_weight is None else sample_weight
        X = _to_original_rows(X)
    if has_column_names(X, columns):
        frame = as_frame(X)
    else:
        frame = as_frame(
            check_array(
                fill_masked_cells(X),
                dtype=float,
                ensure_all_finite="allow-nan" if columns is None else False,
                estimator=estimator,
            )
        )
        frame = frame.set_axis(X.index) if isinstance(X, pd.DataFrame) else frame
        if columns is not None:
            frame = _match_array(frame, parameters, sample_weight is not None)
    if parameters["columns"] is None:
        names = column_names(frame)
        parameters["columns"] = [name for name in names if name != parameters["weight"]]
    if sample_weight is not None:
        parameters["weight"] = None
    return prepare(frame, **parameters, sample_weight=sample_weight).to_data()


def _match_array(
    frame: pd.DataFrame, parameters: dict[str, Any], is_weighted: bool
) -> pd.DataFrame:
    """Name an array's columns, and reset the `parameters` that refer to columns which it lacks."""
    columns, weight = parameters["columns"], parameters["weight"]
    unused: dict[str, Any] = {}
    if (named := name_array_columns(frame, columns)) is None:
        unused = {"columns": None, "missing_codes": None, "weight": None}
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
        if X.scaling.key == preprocessor.scaling.key:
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


def _to_original_rows(data: Data) -> Any:
    values: np.ndarray = data.scaling.undo(data.values)
    return values if data.names is None else pd.DataFrame(values, data.index, data.names)
