"""Writes the parameters JSON file, and reads that of any release."""

import json
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...estimators.restoration import restore_fit
from ...reporting.profiles import compute_profiles, to_user_values
from ...scoring.frozen_fit import describe_scoring
from ...scoring.model_file import (
    DECODING_ERRORS,
    MAX_FILE_BYTES,
    STRUCTURE_ERRORS,
    read_cluster_names,
    report_damage,
)
from ...tables import limits
from ..state.analysis import Analysis
from ..state.methods import METHODS
from ..state.naming import NameMatcher
from ..state.picture import Picture
from ..state.scheduler import make_picture
from ..state.settings import make_estimator
from ..state.table import Revision
from .archive.schema import describe_preparation, read_preparation, read_settings
from .script import get_chosen_parameters

_METHOD_BY_ESTIMATOR = {method.estimator.__name__: name for name, method in METHODS.items()}
_OBJECTIVE_TOLERANCE = 1e-4  # relative


def describe_model(picture: Picture) -> dict[str, Any]:
    """The whole model. Its "parameters" are in scaled units, and serve as an estimator's `init`."""
    fit, prepared, scaling = picture.fit, picture.prepared, picture.prepared.scaling
    scale = prepared.estimator_parameters["scale"]
    return {
        "estimator": type(picture.estimator).__name__,
        "settings": get_chosen_parameters(picture.estimator),
        **describe_preparation(prepared, scale, prepared.missing_codes),
        "transforms": scaling.format_transforms(prepared.names),
        "edits": prepared.frame.attrs.get("edits"),
        "objective": {"name": fit.objective_name, "value": fit.objective},
        "converged": fit.converged,
        "binds": fit.binds,
        "rows": {"fitted": len(prepared.rows), "trimmed": fit.n_trimmed, "by_cluster": fit.sizes},
        "cluster_names": dict(picture.cluster_names),
        "centres_in_original_units": _describe_centres(picture),
        "level_probabilities": _describe_levels(picture),
        "parameters": fit.parameters,
        "scoring": describe_scoring(fit, picture.data),
    }


def _describe_centres(picture: Picture) -> list[list[Any]]:
    """(k, p): None for a categorical column, and the nearest level for ordered categories."""
    fit, preprocessor = picture.fit, picture.prepared.preprocessor
    columns: list[list[Any]] = [[None] * fit.k] * fit.p
    for j in picture.data.numeric_columns.tolist():
        columns[j] = to_user_values(preprocessor, j, fit.centres[:, j])
    return [*map(list, zip(*columns, strict=True))]


def _describe_levels(picture: Picture) -> dict[str, dict[str, list[float | None]]]:
    """By column and level, the probability in each of the k clusters; None in an empty one."""

    def expand_clusters(probabilities: np.ndarray) -> list[float | None]:
        by_cluster = dict(zip(picture.clusters, probabilities.tolist(), strict=True))
        return [by_cluster.get(cluster) for cluster in range(picture.fit.k)]

    return {
        picture.names[profile.column]: {
            str(level): expand_clusters(probabilities)
            for level, probabilities in zip(profile.levels, profile.probabilities.T, strict=True)
        }
        for profile in compute_profiles(picture.fit, picture.prepared.preprocessor)[1]
    }


def encode_parameters(picture: Picture) -> bytes:
    def to_json_value(value: Any) -> Any:
        return value.__qualname__ if callable(value) else np.asarray(value).tolist()

    return json.dumps(
        describe_model(picture), indent=2, ensure_ascii=False, default=to_json_value
    ).encode()


def decode_parameters(name: str, content: bytes, frame: pd.DataFrame) -> Analysis:
    """Apply the stored scaling and parameters to `frame`."""
    limits.check_size(name, len(content), MAX_FILE_BYTES)
    with report_damage(name, DECODING_ERRORS):
        stored = json.loads(content)
        given, parameters = stored["settings"], dict(stored["parameters"])
        method = _METHOD_BY_ESTIMATOR[stored["estimator"]]
        settings = read_settings(given | {"method": method, "k": given["n_clusters"]})
        cluster_names = read_cluster_names(stored, settings["k"])
    with report_damage(name, STRUCTURE_ERRORS):  # a ValueError here is about `frame`
        table = read_preparation(stored, Revision.from_frame(frame))
    estimator = make_estimator(settings).set_params(init=parameters)
    # An older parameters file does not record whether c binds, which only EM can tell.
    converged_fit = estimator.solve(table.data)
    fit = restore_fit(estimator, table.data, parameters, binds=converged_fit.binds)
    picture = replace(make_picture(table, settings, fit), cluster_names=cluster_names)
    if not np.isclose(fit.objective, converged_fit.objective, _OBJECTIVE_TOLERANCE):
        # `frame` has other rows than those that were fitted, and EM may reorder the clusters.
        picture = NameMatcher(picture).assign_names(make_picture(table, settings, converged_fit))
    return Analysis(table, settings, picture)
