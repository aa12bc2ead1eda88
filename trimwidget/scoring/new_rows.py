"""Labels rows that a model was not fitted to, and reports how they differ from the fitted ones."""

import os
import unicodedata
import warnings
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import bdtrc
from sklearn.utils.validation import check_is_fitted

from .._utils.cluster_names import ClusterNames, format_cluster
from .._utils.text import format_count, format_names
from .._utils.typing import Array
from ..data import Data
from ..estimators import FitWarning
from ..estimators.base import TrimmedClustering
from ..fit import TRIMMED
from ..preprocessing.columns import can_cluster, column_names, get_kind, to_numbers
from ..preprocessing.preprocessor import Preprocessor, find_usable_rows
from ..preprocessing.scaling import Scaling
from ..preprocessing.schema import CONTINUOUS, Schema
from ..tables import as_frame
from ..tables.provenance import get_unchanged_source
from ..tables.results import append_columns, make_result_columns
from ..tables.source_cells import SourceCells

_MIN_EXPECTED_FRACTION = 0.01  # even at alpha=0, some new rows score below every fitted row
_SIGNIFICANCE_LEVEL = 0.001
_MAX_LISTED_VALUES = 3
_PACKAGE_PREFIX = f"{Path(__file__).parents[1]}{os.sep}"


class LabelledRows(NamedTuple):
    table: pd.DataFrame
    summary: str  # the number of rows in each cluster
    notices: list[str]


def label_rows(model: Any, table: Any) -> pd.DataFrame:
    """New rows with the result columns of `Explorer.to_frame`, under a fitted estimator.

    `table` is a path, a frame whose columns are matched by name, or an array of the fitted columns.
    A `FitWarning` reports unknown levels, rows without a cluster and far more trimming than alpha.
    """
    result = compute_labelled_rows(model, table)
    for notice in result.notices:
        warnings.warn(notice, FitWarning, skip_file_prefixes=(_PACKAGE_PREFIX,))
    return result.table


def summarize_labels(labels: Array, k: int, cluster_names: ClusterNames) -> str:
    """Such as "12 rows labelled. Cluster 0: 7 · Large: 4 · Trimmed: 1"."""
    counts = np.bincount(labels - TRIMMED, minlength=k + 1)
    parts = [
        f"{format_cluster(label, cluster_names)}: {counts[label - TRIMMED]:,}"
        for label in (*range(k), TRIMMED)
    ]
    return f"{format_count(len(labels))} labelled. {' · '.join(parts)}"


def describe_name_conflict(frame: pd.DataFrame, result: pd.DataFrame) -> list[str]:
    """A notice if `frame` has a column "cluster", which a reader of `result` may take for ours."""
    name = column_names(result)[frame.shape[1]]
    notice = f"The input column 'cluster' is kept, and the new labels are in {name!r}."
    return [] if name == "cluster" else [notice]


def compute_labelled_rows(model: Any, table: Any) -> LabelledRows:
    """The result of `label_rows`, with the messages of its warnings."""
    if not isinstance(model, TrimmedClustering):
        raise TypeError(
            f"model has the type {type(model).__name__}, but must be a fitted estimator, such as "
            "explorer.model or the result of load_model(path)."
        )
    check_is_fitted(model, "fit_")
    fit, preprocessor = model.fit_, model.preprocessor_ or _make_identity_preprocessor(model)
    frame = (
        as_frame(table) if isinstance(table, str | os.PathLike) else preprocessor.to_frame(table)
    )
    columns = _select_columns(frame, preprocessor)
    columns |= _restore_levels(frame, columns, preprocessor.schema)
    original, notices = _encode_columns(columns, preprocessor)
    rows = find_usable_rows(original, None, preprocessor.missing)
    quantifier = "one" if preprocessor.missing == "keep" else "each"
    missing_rule = f"A row needs a value in {quantifier} of the model's columns."
    if not len(rows):
        raise ValueError(" ".join(["No row can be labelled.", missing_rule, *notices]))
    if len(rows) < len(frame):
        original = original[rows]
    is_outside_domain = preprocessor.scaling.find_invalid_cells(original)
    original[is_outside_domain] = np.nan
    weights = _get_weights(frame, preprocessor.weight, rows)
    data = Data(preprocessor.scaling.apply(original), weights)
    labels = fit.predict(data)
    labels[is_outside_domain.any(axis=1)] = TRIMMED
    cell_mask = fit.find_trimmed_cells(data) if fit.family.trims_cells else None
    added = make_result_columns(
        *(len(frame), rows, labels, fit.posteriors(data)),
        *(preprocessor.names, cell_mask, model.cluster_names_),
    )
    result = append_columns(frame, added)

    if is_outside_domain.any():
        names = format_names(compress(preprocessor.names, is_outside_domain.any(axis=0)))
        count = format_count(int(is_outside_domain.any(axis=1).sum()), "row")
        notices.append(f"Trimmed {count} with a value that has no logarithm in {names}.")
    if unlabelled_count := len(frame) - len(rows):
        notices.append(f"No cluster for {format_count(unlabelled_count)}. {missing_rule}")
    notices += describe_name_conflict(frame, result)
    notices[:0] = _check_trimming(labels, weights, fit.alpha)
    return LabelledRows(result, summarize_labels(labels, fit.k, model.cluster_names_), notices)


def _make_identity_preprocessor(model: Any) -> Preprocessor:
    """For an estimator that fitted every column of its input as it was."""
    p = model.n_features_in_
    names = tuple(getattr(model, "feature_names_in_", [f"x{j + 1}" for j in range(p)]))
    schema = Schema((CONTINUOUS,) * p, ((),) * p)
    return Preprocessor(names, schema, Scaling.make_identity(p), None, "keep", {})


def _select_columns(frame: pd.DataFrame, preprocessor: Preprocessor) -> dict[str, pd.Series]:
    """The fitted columns by name, or else by a unique match that ignores case and spacing."""
    names, columns = column_names(frame), {}
    other_keys = {j: _fold_name(n) for j, n in enumerate(names) if n not in preprocessor.names}
    keys = [*map(_fold_name, preprocessor.names)]
    for name, key in zip(preprocessor.names, keys, strict=True):
        matches = [j for j in other_keys if other_keys[j] == key]
        if name in names:
            columns[name] = frame.iloc[:, names.index(name)]
        elif len(matches) == keys.count(key) == 1:
            columns[name] = frame.iloc[:, matches[0]]
    if absent := [name for name in preprocessor.names if name not in columns]:
        raise ValueError(
            f"The table lacks {len(absent):,} of the model's {len(preprocessor.names):,} columns: "
            f"{format_names(absent)}. Its columns are {format_names(names)}."
        )
    if not len(frame):
        raise ValueError("The table has no rows to label.")
    return columns


def _fold_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _restore_levels(
    frame: pd.DataFrame, columns: dict[str, pd.Series], schema: Schema
) -> dict[str, pd.Series]:
    """The columns in which the reader may have converted a text level, with that level as typed.

    The reader infers a type from the whole column: "none" alone is missing, and "5%" a number.
    """
    levels_by_name = {
        name: text_levels
        for (name, column), levels in zip(columns.items(), schema.levels, strict=True)
        if (text_levels := [level for level in levels if isinstance(level, str)])
        and (column.dtype not in ("str", "category") or "NA" in levels)
    }
    if not levels_by_name or (source := get_unchanged_source(frame)) is None:
        return {}
    cells, restored = SourceCells(source), {}
    for name, levels in levels_by_name.items():
        column = columns[name]
        if match := cells.match_column(str(column.name), column, np.arange(len(frame))):
            typed = match.text.to_pandas().str.strip().set_axis(column.index)
            restored[name] = column.astype(object).mask(typed.isin(levels), typed)
    return restored


def _encode_columns(
    columns: dict[str, pd.Series], preprocessor: Preprocessor
) -> tuple[Array, list[str]]:
    """(m, p) values in the original units, and notices of the cells that the model cannot use."""
    schema, notices, empty_names = preprocessor.schema, [], []
    original = np.full((len(columns), len(next(iter(columns.values())))), np.nan).T
    for j, (name, column) in enumerate(columns.items()):
        if not column.count():
            empty_names.append(name)
            continue
        if not (schema.is_indexed(j) or can_cluster(column)):
            raise ValueError(
                f"Column {name!r} holds {get_kind(column)}, such as "
                f"{str(column.dropna().iloc[0])!r:.50}, but the model was fitted to numbers."
            )
        codes = preprocessor.missing_codes.get(name, ())
        original[:, j] = schema.encode(j, column, codes)
        unknown = column[np.isnan(original[:, j])].dropna()
        if len(unknown := unknown[~unknown.isin(codes)]):
            kind = "a level of the model" if schema.is_indexed(j) else "a finite number"
            examples = format_names(unknown.astype(str).unique()[:_MAX_LISTED_VALUES])
            notices.append(
                f"In {name!r}, a value that is not {kind} counts as missing: "
                f"{format_count(len(unknown), 'cell')}, such as {examples}."
            )
    if empty_names:
        notices.append(f"Every cell of {format_names(empty_names)} is missing.")
    return original, notices


def _get_weights(frame: pd.DataFrame, name: str | None, rows: Array) -> Array | None:
    """The frequencies of `rows` in column `name`; None unless it has a positive one."""
    names = column_names(frame)
    if name not in names or not can_cluster(column := frame.iloc[:, names.index(name)]):
        return None
    weights = np.nan_to_num(to_numbers(column)[rows], posinf=0).clip(min=0)
    return weights if weights.any() else None


def _check_trimming(labels: Array, weights: Array | None, alpha: float) -> list[str]:
    """A notice if the trimmed fraction is above twice alpha, and significantly above alpha."""
    is_trimmed, expected = labels == TRIMMED, max(alpha, _MIN_EXPECTED_FRACTION)
    fraction = float(np.average(is_trimmed, weights=weights))
    p_value = bdtrc(round(fraction * len(labels)) - 1, len(labels), expected)
    if fraction <= min(2 * expected, (1 + expected) / 2) or p_value > _SIGNIFICANCE_LEVEL:
        return []
    unit = "" if weights is None else " of the weight"
    return [
        f"{is_trimmed.sum():,} of {len(labels):,} rows are trimmed ({fraction:.0%}{unit}), far "
        f"more than alpha={alpha:g}. These rows differ from the fitted ones: check their units, "
        "or fit a new model."
    ]
