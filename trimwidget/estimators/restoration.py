"""Rebuilds a fit from stored parameters, with no search and no EM iteration."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from .._native.em import EMResult
from .._utils.typing import Array
from ..data import Data
from ..fit import Fit
from ..models.family import Parameters
from ..models.missing.calibration import Calibration
from .base import Optimum, TrimmedClustering

_CALIBRATION_FIELDS = ("covariance", "variances", "threshold", "code_offsets")


def restore_fit(
    estimator: TrimmedClustering,
    data: Data,
    parameters: Parameters,
    *,
    kernel_params: Array | None = None,
    calibration: Parameters | None = None,
    converged: bool = True,
    n_iter: int = 0,
    binds: bool | None = None,
    agreement: tuple[int, int] = (0, 0),
    rivals: Sequence[Parameters] = (),
) -> Fit:
    """Trim and label `data` with `parameters`.

    `kernel_params`, the fit's `params`, undo the rounding of a conversion of units; they are
    ignored if they differ by more. `calibration` is from `get_calibration_values`; without it,
    incomplete rows are calibrated on the restored fit. The other keywords are recorded in the `Fit`
    as given.
    """
    problem = estimator._make_problem(data, [parameters], None)
    params, *rival_params = (
        problem.to_params(start, allow_other_k=False) for start in (parameters, *rivals)
    )
    if (
        kernel_params is not None
        and kernel_params.shape == params.shape
        and np.allclose(kernel_params, params, 1e-9, 1e-9)
    ):
        params = np.array(kernel_params, float, order="C")
    result = EMResult(0.0, 0.0, n_iter, converged, bool(binds))
    if data.is_incomplete:
        # The rows that a fit keeps depend on its calibration in turn, hence two passes.
        for _ in range(2):
            fit = problem.make_fit(params.copy(), result)
            restored = replace_calibration(fit.calibrate(data), calibration or {})
            problem = estimator._make_problem(data, [parameters], restored)
    return problem.make_fit(params, result, agreement=agreement, rivals=tuple(rival_params))


def make_fitted_model(estimator: Any, fit: Fit, data: Data, parameters: dict[str, Any]) -> Any:
    """A fitted copy of the `estimator` that gave `fit`, with the `parameters` that gave `data`.

    A clone of it reproduces the fit on the same table, and searches anew on any other.
    """
    init = estimator.init and Optimum(estimator.init, fit.objective)
    return clone(estimator).set_params(init=init, **deepcopy(parameters)).adopt(fit, data)


def get_calibration_values(calibration: Calibration | None) -> Parameters:
    """The numbers that offset the scores of incomplete rows; empty if there were none."""
    values = vars(calibration) if calibration else {}
    return {
        name: np.asarray(values[name])
        for name in _CALIBRATION_FIELDS
        if np.size(values.get(name, ()))
    }


def replace_calibration(calibration: Any, values: Parameters) -> Calibration:
    """`calibration` with the stored `values`, each of which must have the size of its field."""
    fields = {
        name: np.reshape(value, np.shape(getattr(calibration, name))).astype(float)[()]
        for name, value in values.items()
    }
    return replace(calibration, **fields)
