"""Validates and converts the arguments of the diagnostic and model selection functions."""

from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import fields
from functools import lru_cache
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from ._utils.parallel import is_parallel
from ._utils.typing import Array
from ._utils.validation import MAX_CLUSTERS, check_integer
from .data import Data
from .estimators import TClust
from .estimators.base import FitCallback, TrimmedClustering
from .estimators.columns import COLUMN_DEFAULTS, prepare_training_rows, reads_table
from .fit import NO_CLUSTER, Fit
from .models import Family
from .models.gaussian.family import Gaussian
from .tables import as_frame

# Receives the completed fraction and the partial result (None if unchanged). May raise to cancel.
type ProgressCallback = Callable[[float, Any], None] | None

MAX_REPLICATES = 1_000_000
_MAX_AXIS_LENGTH = 200
_COMPARED_ROW_COUNT = 64
# Fields of a family that depend on the starts and the effort of one search.
_SEARCH_FIELDS = ("max_floor", "search_budget_factor")


def as_data(X: Any, sample_weight: ArrayLike | None = None, model: Any = None) -> Data:
    """Convert an (n,) or (n, p) array or a numeric table, keeping its index and column names.

    If the estimator `model` selects or scales columns, the rows are those that it would fit.
    """
    if isinstance(model, TrimmedClustering) and reads_table(model, X):
        return prepare_training_rows(model, X, sample_weight)
    if isinstance(X, Data):
        return X.replace_weights(sample_weight)
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "fiu":
        return Data(X, sample_weight)
    frame = as_frame(X).infer_objects()
    for name, dtype in frame.dtypes.items():
        if not pd.api.types.is_numeric_dtype(dtype):
            raise ValueError(f"Column {name!r} is not numeric. Pass only the columns to cluster.")
    values = frame.to_numpy(float, na_value=np.nan)
    return Data(values, sample_weight, list(frame.columns), index=frame.index)


def get_row_index(data: Data) -> pd.Index:
    """The user's row labels, or positions if there are none."""
    return pd.RangeIndex(data.n) if data.index is None else pd.Index(data.index)


def select_row_index(fitted_index: Any, X: Any, row_count: int) -> pd.Index:
    """The index of `X` if it has one label per fitted row, else the index that was fitted."""
    index = X.index if isinstance(X, pd.DataFrame | pd.Series | Data) else None
    if index is not None and len(index) == row_count:
        return pd.Index(index)
    if index is not None and (fitted_index is None or not pd.Index(fitted_index).isin(index).all()):
        raise ValueError(f"X has {len(index):,} rows, but {row_count:,} were fitted. Omit X.")
    return pd.RangeIndex(row_count) if fitted_index is None else pd.Index(fitted_index)


@lru_cache(maxsize=4)
def sample_rows(row_count: int, max_rows: int) -> Array | slice:
    """An indexer for all rows, or for a fixed pseudorandom sample of `max_rows` of them."""
    if row_count <= max_rows:
        return slice(None)
    return np.random.default_rng(0).choice(row_count, max_rows, replace=False, shuffle=False)


def clone_with(model: Any, **parameters: Any) -> Any:
    """An unfitted copy of `model` with the given parameters."""
    # scikit-learn's clone and set_params inspect the signature three times, which a grid notices.
    return type(model)(**deepcopy(model.get_params(deep=False)) | parameters)


def make_search_estimator(model: Any, **parameters: Any) -> Any:
    """A copy of `model` (default TCLUST) with each parameter that is not None.

    It has no `init`, and fits a `Data` as it is: see `as_data`.
    """
    model = TClust(random_state=0) if model is None else model
    if not isinstance(model, TrimmedClustering):
        raise ValueError(f"model={model!r} is not valid: use an estimator, such as TClust().")
    overrides = {name: value for name, value in parameters.items() if value is not None}
    if unknown := overrides.keys() - model.get_params().keys():
        raise ValueError(f"{type(model).__name__} has no parameter {unknown.pop()}. Omit it.")
    return clone_with(model, init=None, **COLUMN_DEFAULTS, **overrides)


def get_warm_start_effort(model: Any, hard_assignment_effort: str = "normal") -> str:
    """The `effort` for a fit with good warm starts. Hard assignment has more local optima."""
    if model.effort != "normal":
        return model.effort
    return "quick" if model.check_settings().has_soft_assignment else hard_assignment_effort


def check_axis(name: str, values: Any, check: Callable[[str, Any], Any]) -> list[Any]:
    """Validate one value or an iterable of values, and return them sorted and unique."""
    is_iterable = isinstance(values, Iterable) and not isinstance(values, str)
    items = list(islice(values, _MAX_AXIS_LENGTH + 1)) if is_iterable else [values]
    if not 0 < len(items) <= _MAX_AXIS_LENGTH:
        raise ValueError(f"{name} must contain from 1 to {_MAX_AXIS_LENGTH} values.")
    return sorted({check(name[:-1], value) for value in items})


def check_cluster_counts(ks: Any) -> list[int]:
    return check_axis("ks", ks, lambda name, k: check_integer(name, k, 1, MAX_CLUSTERS))


def make_fit_callback(
    progress_callback: ProgressCallback, get_progress: Callable[[], float]
) -> FitCallback:
    """Let `progress_callback` cancel a running fit. Fits on other workers cannot call back."""
    if progress_callback is None or is_parallel():
        return None
    return lambda _: progress_callback(get_progress(), None)


def get_fit(model: Any) -> Fit:
    """The `Fit` of a fitted estimator, or the `Fit` itself."""
    if isinstance(model, Fit):
        return model
    check_is_fitted(model, "fit_")
    return model.fit_


def get_covariance_code(family: Family) -> str:
    """The covariance structure, as mclust's code. It is "VVV" for a model with no such setting."""
    return family.structure.code if isinstance(family, Gaussian) else "VVV"


def is_same_family(first: Family, second: Family) -> bool:
    """Whether two families are one model with equal hyperparameters."""

    def get_key(family: Family) -> list[Any]:
        names = [field.name for field in fields(family) if field.name not in _SEARCH_FIELDS]
        # The pickling protocol gives value equality to a penalty that wraps a user's function.
        return [type(family), *(getattr(family, name).__reduce_ex__(2) for name in names)]

    return first == second or get_key(first) == get_key(second)


def check_fitted_estimator(model: Any, X: Any, sample_weight: ArrayLike | None) -> tuple[Fit, Data]:
    """As `check_training_data`, for an estimator whose parameters must still match its fit."""
    if not isinstance(model, TrimmedClustering):
        raise ValueError("model must be a fitted estimator, such as TClust().fit(X).")
    fit, data = check_training_data(model, X, sample_weight)
    has_same_family = is_same_family(model.check_data(data), fit.family)
    if not has_same_family or (model.n_clusters, model.alpha) != (fit.k, fit.alpha):
        raise ValueError("The model's parameters have changed since it was fitted. Fit it again.")
    return fit, data


def to_fitted_units(model: Any, X: Any, sample_weight: ArrayLike | None = None) -> Data:
    """The rows of `X` that the fitted `model` would use, in its scaled units."""
    if get_fit(model) is model or model.preprocessor_ is None:
        return as_data(X, sample_weight)
    return model.to_data(X, sample_weight, keeps_all_rows=False)


def check_training_rows(
    model: Any, X: Any, sample_weight: ArrayLike | None = None
) -> tuple[Fit, Data]:
    """The fit and its training rows. Raises if `X` holds other rows, or another order or scale."""
    fit, data = get_fit(model), to_fitted_units(model, X, sample_weight)
    if not len(fit.labels):
        raise ValueError(
            "This needs the training rows, which a model from load_model lacks. "
            "Use load(path, data=fitted_table).model instead."
        )
    rows = slice(None, None, 1 + len(fit.labels) // _COMPARED_ROW_COUNT)
    expected = np.where(fit.labels[rows] == NO_CLUSTER, np.nan, fit.scores[rows])
    if (data.n, data.p) != (len(fit.labels), fit.p) or not np.allclose(
        fit.score(data.values[rows]), expected, rtol=1e-6, atol=0, equal_nan=True
    ):
        raise ValueError(
            f"X does not hold the {len(fit.labels):,} rows and {fit.p} columns that the model was "
            "fitted to. Pass the same values in the same order, in their original units."
        )
    return fit, data


def check_training_data(model: Any, X: Any, sample_weight: ArrayLike | None) -> tuple[Fit, Data]:
    """As `check_training_rows`, and also raises if the weights are not those of the fit."""
    fit, data = check_training_rows(model, X, sample_weight)
    is_partly_kept = ~np.isclose(fit.kept, data.row_weights, rtol=1e-9, atol=0) & (fit.kept > 0)
    trimmed_weight = data.total_weight - fit.kept_weight
    expected = [data.get_trimmed_weight(fit.alpha, fractional) for fractional in (False, True)]
    is_expected = np.isclose(trimmed_weight, expected, atol=1e-9 * data.total_weight).any()
    if is_partly_kept.sum() > 1 or not is_expected:
        raise ValueError("The model was fitted with other weights. Pass the same sample_weight.")
    return fit, data
