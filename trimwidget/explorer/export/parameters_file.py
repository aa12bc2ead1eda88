"""Writes the parameters JSON file, and reads that of any release."""

import json
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...estimators.restoration import restore_fit
from ...tables import SCALES, Scaling, limits
from ..state.methods import METHODS
from ..state.picture import Picture
from ..state.scheduler import make_picture
from ..state.settings import make_estimator
from ..state.table import TableState
from .archive.analysis import Analysis
from .archive.container import MAX_MANIFEST_BYTES
from .archive.fits import normalize_settings
from .script import get_chosen_parameters

_METHOD_BY_ESTIMATOR = {method.estimator.__name__: name for name, method in METHODS.items()}
_OBJECTIVE_TOLERANCE = 1e-4  # relative


def describe_model(picture: Picture) -> dict[str, Any]:
    """The whole model. Its "parameters" are in scaled units, and serve as an estimator's `init`."""
    fit, prepared, scaling = picture.fit, picture.prepared, picture.prepared.scaling
    return {
        "estimator": type(picture.estimator).__name__,
        "settings": get_chosen_parameters(picture.estimator),
        "columns": prepared.names,
        "weight_column": prepared.weight,
        "scaling": scaling.to_dict(),
        "missing": prepared.missing,
        "missing_codes": prepared.missing_codes,
        "edits": prepared.frame.attrs.get("edits"),
        "objective": {"name": fit.objective_name, "value": fit.objective},
        "converged": fit.converged,
        "rows": {"fitted": len(prepared.rows), "trimmed": fit.n_trimmed, "by_cluster": fit.sizes},
        "centres_in_original_units": prepared.to_original(fit.centres),
        "parameters": fit.parameters,
    }


def encode_parameters(picture: Picture) -> bytes:
    def to_json_value(value: Any) -> Any:
        return value.__qualname__ if callable(value) else np.asarray(value).tolist()

    return json.dumps(
        describe_model(picture), indent=2, ensure_ascii=False, default=to_json_value
    ).encode()


def decode_parameters(name: str, content: bytes, frame: pd.DataFrame) -> Analysis:
    """Apply the stored scaling and parameters to `frame`."""
    limits.check_size(name, len(content), MAX_MANIFEST_BYTES)
    try:
        stored = json.loads(content)
        given, parameters = stored["settings"], dict(stored["parameters"])
        method = _METHOD_BY_ESTIMATOR[stored["estimator"]]
        settings = normalize_settings(given | {"method": method, "k": given["n_clusters"]})
        scaling = Scaling(**stored["scaling"])
        preparation: dict[str, Any] = {
            "columns": list(stored["columns"]),
            "weight": stored["weight_column"],
            # The first release dropped incomplete rows, and had no codes for missing cells.
            "missing": stored.get("missing", "drop"),
            "missing_codes": stored.get("missing_codes", {}),
        }
    except (ValueError, TypeError, LookupError, RecursionError) as error:
        cause = f"missing or unknown: {error}" if isinstance(error, KeyError) else str(error)
        raise ValueError(
            f"{name} is damaged or is not a parameters file ({cause.rstrip('.'):.300})."
        ) from error
    table = TableState.from_frame(frame, scale=scaling, **preparation)
    if scaling.name in SCALES:
        table = replace(table, scale=scaling.name)
    estimator = make_estimator(settings).set_params(init=parameters)
    # A parameters file does not record whether c binds, which only EM can tell.
    converged_fit = estimator.solve(table.data)
    fit = restore_fit(estimator, table.data, parameters, binds=converged_fit.binds)
    if not np.isclose(fit.objective, converged_fit.objective, _OBJECTIVE_TOLERANCE):
        fit = converged_fit  # `frame` has other rows than those that were fitted
    return Analysis(table, make_picture(table, settings, fit))
