"""A table's preparation and the settings as JSON values, for every stored form of an analysis."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ....preprocessing.scale_choice import SCALES, Scale
from ....scoring.model_file import read_preprocessor
from ....tables import Prepared, Scaling
from ...state.methods import METHODS
from ...state.settings import (
    DEFAULT_SETTINGS,
    OPTION_DEFAULTS,
    check_setting,
    get_estimator_parameters,
)
from ...state.table import Revision, TableState, normalize_scale
from ..levels import redact_removed_levels
from .values import decode_value, encode_value

# `k` stands for n_clusters. The thread count belongs to a machine, and does not affect the fit.
_UNSTORED_SETTINGS = ("n_clusters", "init", "n_jobs")


def describe_preparation(prepared: Prepared, scale: Scale, missing_codes: Any) -> dict[str, Any]:
    """The resolved choices, so that a later release's heuristics give the same values.

    `scale` and `missing_codes` are as requested, and apply again when the columns change.
    """
    scale = dict(scale) if isinstance(scale, Mapping) else scale
    return {
        "columns": list(prepared.names),
        "column_types": list(prepared.schema.types),
        "levels": [*map(list, redact_removed_levels(prepared).levels)],
        "weight_column": prepared.weight,
        "requested_scale": None if isinstance(scale, Scaling) else scale,
        "scaling": prepared.scaling.to_dict() | {"note": prepared.scaling.note},
        "missing": prepared.missing,
        "missing_codes": prepared.missing_codes,
        "detects_missing_codes": missing_codes == "auto",
    }


def read_preparation(description: dict[str, Any], revision: Revision) -> TableState:
    """The table that is loaded as `revision`."""
    stored = read_preprocessor(description)
    scaling, types = stored.scaling, stored.schema.types
    scale = description.get("requested_scale", scaling.name if scaling.name in SCALES else None)
    table = TableState.from_frame(
        *(revision.frame, stored.names, scaling, stored.weight),
        *(stored.missing, stored.missing_codes, stored.schema),
    )
    return replace(
        table,
        scale=scaling if scale is None else normalize_scale(scale, revision.frame),
        missing_codes="auto" if description.get("detects_missing_codes") else table.missing_codes,
        column_types=frozendict(zip(table.prepared.names, types, strict=True)),
        revision=revision,
        loaded_revision=revision,
    )


def describe_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Every option of the estimator is included, as a later release may have other defaults."""
    if functions := [name for name, value in settings.items() if callable(value)]:
        raise ValueError(
            f"{functions[0]} is a Python function, and an analysis file holds no code. "
            f"Choose a built-in {functions[0]}, or keep the script from to_code()."
        )
    return {
        name: encode_value(value)
        for name, value in (get_estimator_parameters(settings) | settings).items()
        if name in DEFAULT_SETTINGS | OPTION_DEFAULTS and name not in _UNSTORED_SETTINGS
    }


def read_settings(description: dict[str, Any]) -> dict[str, Any]:
    """Validated settings, without the options that have their default values."""
    given = DEFAULT_SETTINGS | {
        name: decode_value(value)
        for name, value in description.items()
        if name not in _UNSTORED_SETTINGS
    }
    settings = {name: check_setting(name, given.pop(name)) for name in DEFAULT_SETTINGS}
    defaults = METHODS[settings["method"]].defaults
    options = dict(item for item in given.items() if item not in defaults.items())
    return settings | check_setting("options", options)
