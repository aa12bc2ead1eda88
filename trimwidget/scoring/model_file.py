"""Reads the parameters JSON file of any release as a fitted estimator."""

import json
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from .._utils.cluster_names import ClusterNames, check_cluster_names
from .._utils.validation import check_option
from ..estimators import (
    FitWarning,
    TClust,
    TrimmedGaussianMixture,
    TrimmedKMeans,
    TrimmedSkewNormalMixture,
)
from ..estimators.restoration import make_fitted_model
from ..preprocessing.preprocessor import Preprocessor
from ..preprocessing.scaling import Scaling
from ..preprocessing.schema import COLUMN_TYPES, CONTINUOUS, Schema
from ..tables import limits
from .frozen_fit import make_frozen_fit

MAX_FILE_BYTES = 50 * limits.MEGABYTE
STRUCTURE_ERRORS = (TypeError, LookupError, AttributeError)
DECODING_ERRORS = (ValueError, RecursionError, OverflowError, *STRUCTURE_ERRORS)
_ESTIMATOR_BY_NAME: dict[str, Any] = {
    estimator.__name__: estimator
    for estimator in (TrimmedKMeans, TClust, TrimmedGaussianMixture, TrimmedSkewNormalMixture)
}


def load_model(path: str | PathLike[str]) -> Any:
    """The fitted estimator of a parameters file (.json), with no training rows and no refit.

    Its methods take rows in the original units, and so does `label_rows`. Attributes with a value
    for each training row, such as `labels_`, are empty.

    >>> labels = load_model("model.json").predict(new_rows)  # doctest: +SKIP
    """
    file = Path(path).expanduser()
    if file.suffix.lower() == ".trimwidget":
        raise ValueError(
            f"{file.name} is an analysis file. Open it with load, and save its parameters as .json."
        )
    limits.check_size(file.name, file.stat().st_size, MAX_FILE_BYTES)
    with report_damage(file.name, DECODING_ERRORS):
        stored = json.loads(file.read_bytes())
        estimator = _ESTIMATOR_BY_NAME[stored["estimator"]](**stored["settings"])
        estimator.set_params(n_jobs=None).check_settings()
        preprocessor = read_preprocessor(stored)
        fit, data = make_frozen_fit(estimator, preprocessor, stored)
        model = make_fitted_model(estimator, fit, data, preprocessor.estimator_parameters)
        model.cluster_names_ = dict(read_cluster_names(stored, fit.k))
    if not stored.get("scoring"):
        warnings.warn(
            f"{file.name} has no trimming threshold, so the model trims the fraction "
            f"alpha={fit.alpha:g} of any rows that it labels. To store the threshold, run "
            f"load({file.name!r}, data=fitted_table).save({file.name!r}).",
            FitWarning,
            stacklevel=2,
        )
    return model


def read_preprocessor(description: Mapping[str, Any]) -> Preprocessor:
    """The columns and their scaling in any stored analysis. The defaults are for older files."""
    names, scaling = tuple(description["columns"]), Scaling(**description["scaling"])
    types = tuple(description.get("column_types", [CONTINUOUS] * len(names)))
    for column_type in types:
        check_option("column_types", column_type, COLUMN_TYPES)
    schema = Schema(types, tuple(map(tuple, description.get("levels", [()] * len(names)))))
    arrays = scaling.centres, scaling.spreads, scaling.log_offsets, scaling.asinh_cofactors
    if {*map(len, (types, schema.levels, *arrays))} != {len(names)}:
        raise TypeError(
            f"scaling, column_types and levels must each have {len(names)} items, one per column"
        )
    if not all(isinstance(name, str) for name in names):
        raise TypeError("columns must hold strings")
    if not (np.isfinite([scaling.centres, scaling.spreads]).all() and (scaling.spreads > 0).all()):
        raise TypeError("scaling must have finite centres and positive spreads")
    missing = check_option("missing", description.get("missing", "drop"), ("keep", "drop"))
    codes = description.get("missing_codes", {})
    return Preprocessor(names, schema, scaling, description["weight_column"], missing, dict(codes))


def read_cluster_names(description: Mapping[str, Any], k: int) -> ClusterNames:
    """The optional `cluster_names` of a JSON object, whose keys are text."""
    names = description.get("cluster_names", {})
    return check_cluster_names({int(key): name for key, name in names.items()}, k)


@contextmanager
def report_damage(name: str, error_types: tuple[type[Exception], ...]) -> Iterator[None]:
    """Convert `error_types` to a ValueError that cites the parameters file `name`."""
    try:
        yield
    except error_types as error:
        cause = f"missing or unknown: {error}" if isinstance(error, KeyError) else str(error)
        raise ValueError(
            f"{name} is damaged or is not a parameters file ({cause.rstrip('.'):.300})."
        ) from error
