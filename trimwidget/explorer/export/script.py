"""A short script that reproduces the explorer's fit. Users' text enters it only through `repr`."""

import keyword
import math
import sys
from typing import Any

import numpy as np
import pandas as pd

from ... import datasets
from ...preprocessing.columns import locate_columns, to_numbers
from ...preprocessing.schema import ORDINAL, Schema
from ...tables import Prepared, Scaling, as_frame
from ...tables.provenance import get_unchanged_source
from ..state.picture import Picture
from .levels import redact_removed_levels

_MAIN_PARAMETERS = ("n_clusters", "alpha", "c", "random_state")
_MAX_INLINE_CELLS = 5_000
_MAX_LINE_LENGTH = 72
_INLINE_TABLE_START = "table = {"


def to_code(picture: Picture, data: str | None = None) -> str:
    """The script for a settled picture. `data` is a Python expression for the table."""
    prepared, estimator = picture.prepared, picture.estimator
    table_lines, table = ([f"table = {data}"], "table") if data else _format_table(prepared)
    settings = get_chosen_parameters(picture.to_model())
    cluster_names = dict(picture.cluster_names)
    has_scaling = isinstance(settings.get("scale"), Scaling)
    schema = redact_removed_levels(prepared)
    if needs_schema := not _has_inferable_levels(prepared, schema):
        settings["column_types"] = schema
    needs_pandas = table_lines[:1] == [_INLINE_TABLE_START] and any(
        map(schema.is_indexed, range(len(prepared.names)))
    )
    lines = [
        *["import pandas as pd"] * needs_pandas,
        "import trimwidget as tw",
        *["from trimwidget.preprocessing.schema import Schema"] * needs_schema,
        f"from trimwidget.tables import {'Scaling, ' * has_scaling}label_table",
        "",
        *([f"# {edits}"] if (edits := _get_edits_note(prepared)) else []),
        *table_lines,
        *(
            f"# Define {_get_function_name(value, name)} first: it is your own {name} function."
            for name, value in settings.items()
            if callable(value)
        ),
        _format_call(
            f"model = tw.{type(estimator).__name__}",
            [f"{name}={_format_setting(name, value)}" for name, value in settings.items()],
        ),
        f"model.fit({table})",
        *[f"model.cluster_names_ = {_format_literal(cluster_names)}"] * bool(cluster_names),
        f"result = label_table(model, {table})",
    ]
    return "\n".join(lines) + "\n"


def get_chosen_parameters(estimator: Any) -> dict[str, Any]:
    """The estimator's main parameters, and the others where they differ from the defaults."""
    given, defaults = estimator.get_params(), type(estimator)(1).get_params()
    main = {name: given.pop(name) for name in _MAIN_PARAMETERS if name in given}
    return main | {name: v for name, v in given.items() if repr(v) != repr(defaults[name])}


def _has_inferable_levels(prepared: Prepared, schema: Schema) -> bool:
    """Whether an estimator finds the levels of `schema` in the frame, given only the types."""
    cells = (prepared.frame.iloc[:, j] for j in prepared.positions)
    columns = dict(zip(prepared.names, cells, strict=True))
    try:
        return schema == Schema.from_columns(columns, schema.types, prepared.missing_codes)
    except ValueError:  # a parameters file gave an order to text
        return False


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
    used = [name for name in (*prepared.names, prepared.weight) if name is not None]
    if len(frame) * len(used) > _MAX_INLINE_CELLS:
        return ["# Set `data` to the table that you explored."], "data"
    columns = [
        f"    {_format_literal(name)}: {_format_column(prepared, name)},"
        for name in dict.fromkeys(used)
    ]
    return [_INLINE_TABLE_START, *columns, "}"], "table"


def _format_column(prepared: Prepared, name: str) -> str:
    """An expression for a column. Categories keep the order of their levels."""
    frame, schema = prepared.frame, prepared.schema
    column = frame.iloc[:, locate_columns(frame, [name])[0]]
    if name not in prepared.names or not schema.is_indexed(j := prepared.names.index(name)):
        return _format_literal(to_numbers(column))
    categorical = schema.decode(j, schema.encode(j, column)).remove_unused_categories()
    levels = categorical.categories.tolist()
    cells = [levels[code] if code >= 0 else None for code in categorical.codes]
    order = ", ordered=True" * (schema.types[j] == ORDINAL)
    return f"pd.Categorical({_format_literal(cells)}, {_format_literal(levels)}{order})"


def _find_variable(frame: pd.DataFrame) -> str | None:
    """The name of a variable of the notebook or script that equals the frame."""
    for name, value in list(vars(sys.modules["__main__"]).items()):
        is_table = type(value).__name__ in ("DataFrame", "Series", "ndarray")
        if not is_table or name.startswith("_") or value.shape[:1] != (len(frame),):
            continue
        if len(value.shape) <= 2 and as_frame(value).equals(frame):
            return name
    return None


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
    if isinstance(value, Scaling):
        arguments = (f"{name}={_format_literal(item)}" for name, item in value.to_dict().items())
        return f"Scaling({', '.join(arguments)})"
    if isinstance(value, Schema):
        return f"Schema({value.types!r}, {value.levels!r})"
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
