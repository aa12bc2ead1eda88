"""A short script that reproduces the explorer's fit. Users' text enters it only through `repr`."""

import keyword
import math
import sys
from typing import Any

import numpy as np
import pandas as pd

from ... import datasets
from ...preprocessing.columns import locate_columns, to_numbers
from ...preprocessing.scale_choice import choose_scaling
from ...tables import SCALES, Prepared, as_frame
from ...tables.provenance import get_unchanged_source
from ...tables.roles import find_missing_codes
from ..state.picture import Picture

_MAIN_PARAMETERS = ("n_clusters", "alpha", "c", "random_state")
_MAX_INLINE_CELLS = 5_000
_MAX_LINE_LENGTH = 72


def to_code(picture: Picture, data: str | None = None) -> str:
    """The script for a settled picture. `data` is a Python expression for the table."""
    prepared, estimator = picture.prepared, picture.estimator
    table_lines, table = ([], data) if data else _format_table(prepared)
    choices = {"columns": _format_literal(list(prepared.names)), "scale": _format_scale(prepared)}
    if prepared.weight is not None:
        choices["weight"] = _format_literal(prepared.weight)
    if len(prepared.rows) < len(prepared.frame) or np.isnan(prepared.original).any():
        choices["missing"] = _format_literal(prepared.missing)
    if prepared.missing_codes or any(map(find_missing_codes, prepared.original.T)):
        choices["missing_codes"] = _format_literal(prepared.missing_codes)
    settings = get_chosen_parameters(estimator)
    weights = "" if prepared.weight is None else ", sample_weight=prepared.weights"
    cell_mask = ", cell_mask=model.cell_mask_" if picture.fit.family.trims_cells else ""
    imports = ("Scaling, " if choices["scale"].startswith("Scaling") else "") + "labelled, prepare"
    lines = [
        "import trimwidget as tw",
        f"from trimwidget.tables import {imports}",
        "",
        *([f"# {edits}"] if (edits := _get_edits_note(prepared)) else []),
        *table_lines,
        _format_call(
            "prepared = prepare", [table, *(f"{key}={text}" for key, text in choices.items())]
        ),
        *(
            f"# Define {_get_function_name(value, name)} first: it is your own {name} function."
            for name, value in settings.items()
            if callable(value)
        ),
        _format_call(
            f"model = tw.{type(estimator).__name__}",
            [f"{name}={_format_setting(name, value)}" for name, value in settings.items()],
        ),
        f"model.fit(prepared.values{weights})",
        "posteriors = model.predict_proba(prepared.values)",
        f"result = labelled(prepared, model.labels_, posteriors{cell_mask})",
    ]
    return "\n".join(lines) + "\n"


def get_chosen_parameters(estimator: Any) -> dict[str, Any]:
    """The estimator's main parameters, and the others where they differ from the defaults."""
    given, defaults = estimator.get_params(), type(estimator)(1).get_params()
    main = {name: given.pop(name) for name in _MAIN_PARAMETERS if name in given}
    return main | {name: v for name, v in given.items() if repr(v) != repr(defaults[name])}


def _get_edits_note(prepared: Prepared) -> str:
    """One line. `attrs` can come from a file, so a line break must not end the comment."""
    return " ".join(str(prepared.frame.attrs.get("edits", "")).split())


def _format_table(prepared: Prepared) -> tuple[list[str], str]:
    """Lines that fetch the table, and an expression for it."""
    frame = prepared.frame
    if source := get_unchanged_source(frame):
        arguments = [_format_literal(source.path or source.name)]
        arguments += [f"{key}={_format_literal(value)}" for key, value in source.options.items()]
        return [_format_call("table = tw.read_table", arguments)], "table"
    if title := datasets.find_bundled_title(frame):
        return [f"table = tw.datasets.{datasets.BUNDLED[title].__name__}()"], "table"
    if name := _find_variable(frame):
        return [], name
    used = {
        name: to_numbers(frame.iloc[:, locate_columns(frame, [name])[0]])
        for name in (*prepared.names, prepared.weight)
        if name is not None
    }
    if len(frame) * len(used) > _MAX_INLINE_CELLS:
        return ["# Set `data` to the table that you explored."], "data"
    columns = [
        f"    {_format_literal(name)}: {_format_literal(values)}," for name, values in used.items()
    ]
    return ["table = {", *columns, "}"], "table"


def _find_variable(frame: pd.DataFrame) -> str | None:
    """The name of a variable of the notebook or script that equals the frame."""
    for name, value in list(vars(sys.modules["__main__"]).items()):
        is_table = type(value).__name__ in ("DataFrame", "Series", "ndarray")
        if not is_table or name.startswith("_") or value.shape[:1] != (len(frame),):
            continue
        if len(value.shape) <= 2 and as_frame(value).equals(frame):
            return name
    return None


def _format_scale(prepared: Prepared) -> str:
    """A name that gives the same scaling of these rows, or else the scaling's numbers."""
    used = prepared.scaling
    for name in (used.name, "auto") if used.name in SCALES else ():
        fresh = choose_scaling(name, prepared.original, prepared.weights, prepared.names)
        if np.array_equal(
            [fresh.centres, fresh.spreads, fresh.log_offsets],
            [used.centres, used.spreads, used.log_offsets],
            equal_nan=True,
        ):
            return _format_literal(name)
    arguments = [_format_literal(value) for value in (used.name, used.centres, used.spreads)]
    if used.is_log.any():
        arguments.append(f"log_offsets={_format_literal(used.to_dict()['log_offsets'])}")
    return f"Scaling({', '.join(arguments)})"


def _format_setting(name: str, value: Any) -> str:
    return _get_function_name(value, name) if callable(value) else _format_literal(value)


def _get_function_name(function: Any, parameter: str) -> str:
    name = getattr(function, "__name__", "")
    return name if name.isidentifier() and not keyword.iskeyword(name) else parameter


def _format_call(callee: str, arguments: list[str]) -> str:
    if len(line := f"{callee}({', '.join(arguments)})") <= _MAX_LINE_LENGTH:
        return line
    return "\n".join([f"{callee}(", *(f"    {argument}," for argument in arguments), ")"])


def _format_literal(value: Any) -> str:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return (
            "{"
            + ", ".join(f"{_format_literal(k)}: {_format_literal(v)}" for k, v in value.items())
            + "}"
        )
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_format_literal, value)) + "]"
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    return repr(value)
