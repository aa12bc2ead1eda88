"""From a frame to the numbers that are fitted."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._utils.text import format_names, list_names
from .._utils.typing import Array
from ..data import Data, check_weights
from ..preprocessing.columns import can_cluster, column_names, locate_columns, name_keys, to_numbers
from ..preprocessing.preprocessor import (
    Preprocessor,
    encode_columns,
    find_usable_rows,
)
from ..preprocessing.scale_choice import Scale, choose_scaling, find_scale_argument
from ..preprocessing.scaling import Positions, Scaling
from ..preprocessing.schema import COLUMN_TYPES, CONTINUOUS, Schema, get_dtype_type
from .provenance import get_reading_notes
from .reading import as_frame
from .roles import (
    CATEGORIES,
    CLASS_LABELS,
    DATES,
    IDENTIFIER,
    MOSTLY_MISSING,
    YEARS,
    find_missing_codes,
    infer_column_defaults,
)

NOT_CHOSEN = "not chosen"
DEFAULT_MISSING = "keep"

type MissingCodes = Literal["auto"] | Mapping[Any, Sequence[float]]
type ColumnTypes = Mapping[Any, str] | Schema | None


@dataclass(frozen=True, eq=False, repr=False)
class Prepared:
    """The m usable rows and p chosen columns of a frame. Made by `prepare`."""

    frame: pd.DataFrame
    positions: tuple[int, ...]  # of the chosen columns in the frame
    names: tuple[str, ...]  # their distinct display names
    rows: Array  # (m,) positions in the frame
    schema: Schema
    original: Array  # (m, p) in the user's units, with levels as `schema` encodes them
    values: Array  # (m, p) scaled
    weight: str | None  # the weight column's display name
    weights: Array | None  # (m,)
    scaling: Scaling
    skipped: dict[str, str]  # display name: why the column is not clustered
    notes: tuple[str, ...]
    missing: str  # "keep" or "drop", for incomplete rows
    missing_codes: dict[str, list[float]]  # display name: values that count as missing

    @property
    def columns(self) -> tuple[Hashable, ...]:
        """The frame's own labels for the chosen columns."""
        return tuple(self.frame.columns[list(self.positions)])

    @property
    def scale(self) -> str:
        """The scaling in use, never "auto"."""
        return self.scaling.name

    @property
    def preprocessor(self) -> Preprocessor:
        """The selection and scaling alone, without the rows."""
        return Preprocessor(
            self.names, self.schema, self.scaling, self.weight, self.missing, self.missing_codes
        )

    @cached_property
    def estimator_parameters(self) -> dict[str, Any]:
        """With which an estimator fits these values of `frame`; `scale` by name if possible."""
        arguments = self.original, self.weights, self.names, self.schema
        types = {
            name: column_type
            for name, column_type, j in zip(
                self.names, self.schema.types, self.positions, strict=True
            )
            if {column_type, get_dtype_type(self.frame.iloc[:, j])} != {CONTINUOUS}
        }
        scale = find_scale_argument(self.scaling, *arguments)
        return self.preprocessor.estimator_parameters | {
            "scale": scale,
            "column_types": types or None,
        }

    def to_original(self, points: ArrayLike, columns: Positions = None) -> Array:
        """Scaled points in the user's units; `columns` are their positions in `names`."""
        return self.scaling.undo(points, columns)

    def to_scaled(self, points: ArrayLike, columns: Positions = None) -> Array:
        """The inverse of `to_original`."""
        return self.scaling.apply(points, columns)

    def transform(self, new_rows: Any) -> Array:
        """New rows as (rows, p) scaled values; missing cells stay NaN.

        A table is matched by column name. An array holds the chosen columns.
        """
        return self.preprocessor.transform(self.preprocessor.to_frame(new_rows))

    def to_data(self) -> Data:
        """The scaled rows with their weights, column names, index labels and preprocessor."""
        row_mask = None
        if len(self.rows) < len(self.frame):
            row_mask = np.bincount(self.rows, minlength=len(self.frame)) > 0
        return Data(
            *(self.values, self.weights, self.names),
            index=self.frame.index[self.rows],
            preprocessor=self.preprocessor,
            row_mask=row_mask,
        )

    def choose_scaling(self, scale: Scale) -> Scaling:
        """The scaling that `scale` gives for these rows and columns."""
        scale = name_keys(scale, self.frame)
        return choose_scaling(
            scale, self.original, self.weights, self.names, self.schema, self.rows
        )

    def rescale(self, scaling: Scaling) -> Prepared:
        """The same rows and columns under another scaling."""
        scaling.check_domain(self.original, self.rows, self.names)
        values = scaling.apply(self.original)
        values.flags.writeable = False
        notes = (*(note for note in self.notes if note != self.scaling.note), scaling.note)
        return replace(self, scaling=scaling, values=values, notes=tuple(filter(None, notes)))

    def describe_columns(self) -> str:
        """How many columns are in use, of which types, and why the others are not."""
        used_count, total_count = len(self.names), self.frame.shape[1]
        text = f"{used_count:,} of {total_count:,} columns in use"
        if used_count == total_count:
            text = "1 column in use" if used_count == 1 else f"All {used_count:,} columns in use"
        details = [
            f"{count:,} {column_type.replace('_', '-')}"
            for column_type in COLUMN_TYPES
            if column_type != CONTINUOUS and (count := self.schema.types.count(column_type))
        ]
        if details:
            text += f" ({', '.join(details)})"
        if used_count == total_count:
            return text
        groups = [
            f"{list_names((n for n in self.skipped if self.skipped[n] == reason), 3)} ({reason})"
            for reason in dict.fromkeys(self.skipped.values())
        ]
        return f"{text}, {total_count - used_count:,} not: {'; '.join(groups)}"


def _get_numeric_or_dtype_type(column: pd.Series) -> str:
    return CONTINUOUS if can_cluster(column) else get_dtype_type(column)


def prepare(
    frame: Any,
    columns: Iterable[Hashable] | None = None,
    scale: Scale = "auto",
    weight: Hashable | None = None,
    *,
    missing: str = "drop",
    missing_codes: MissingCodes | None = None,
    column_types: ColumnTypes = None,
    infer_types: bool = False,
    sample_weight: ArrayLike | None = None,
    get_default_type: Callable[[pd.Series], str] = _get_numeric_or_dtype_type,
) -> Prepared:
    """Choose the columns and rows to cluster, and scale.

    `frame` is anything that `as_frame` takes. `columns` and `weight` are names or positions; by
    default every measurement is used, and the categorical columns if they outnumber those.
    `scale` is "none", "robust" (median and MAD), "standard", "log", or "auto": robust when
    spreads differ more than tenfold, otherwise none. A dictionary gives columns a transform before
    robust scaling, and a `Scaling` is used as it is.
    `missing` is "keep" or "drop", for rows with some missing cells.
    `missing_codes` maps columns to values that count as missing; "auto" finds codes such as −999.
    `column_types` maps columns to types. With `infer_types`, the other columns' values decide their
    types; without it, `get_default_type` does, by which numbers are continuous. Exported scripts
    rely on the defaults of these options, for which `explore` has "keep", "auto" and True.

    >>> from trimwidget import datasets
    >>> prepare(datasets.wholesale()).skipped
    {'Region': 'categories', 'Channel': 'categories'}
    """
    if missing not in ("keep", "drop"):
        raise ValueError(f'missing={missing!r} is not known. Give "keep" or "drop".')
    if not isinstance(frame, pd.DataFrame):
        frame = as_frame(frame)
    if frame.empty:
        raise ValueError(f"The table is empty: {len(frame)} rows, {frame.shape[1]} columns.")
    all_names = column_names(frame)
    weight_position = None if weight is None else locate_columns(frame, [weight])[0]
    positions = _locate_chosen_columns(frame, columns)
    is_inferring = infer_types and not isinstance(column_types, Schema)
    needs_defaults = is_inferring or len(positions) < len(all_names)
    defaults = infer_column_defaults(frame) if needs_defaults else []
    reasons = {j: column.reason for j, column in enumerate(defaults)}
    if weight_position is not None:
        reasons[weight_position] = "the weights"
    positions = positions or _choose_default_columns(frame, reasons)
    skipped = {all_names[j]: reasons[j] or NOT_CHOSEN for j in sorted(reasons.keys() - positions)}
    names = tuple(all_names[j] for j in positions)

    chosen = {name: frame.iloc[:, j] for name, j in zip(names, positions, strict=True)}
    codes = _resolve_missing_codes(missing_codes or {}, frame, chosen)
    notes = [*get_reading_notes(frame), *_describe_missing_codes(codes)]
    if isinstance(column_types, Schema):
        schema = column_types
    else:
        given = name_keys(column_types or {}, frame)
        types = {
            name: defaults[j].type if infer_types else get_default_type(chosen[name])
            for name, j in zip(names, positions, strict=True)
            if name not in given
        }
        notes += _describe_types(types) if infer_types else []
        types |= given
        schema = Schema.from_columns(chosen, [types[name] for name in names], codes)
    original = encode_columns(chosen, schema, codes)
    weight_name, weights = None, None
    if weight_position is not None:
        weight_name, weights = (
            all_names[weight_position],
            to_numbers(frame.iloc[:, weight_position]),
        )
        weights = np.where(np.isinf(weights), np.nan, weights)
    if sample_weight is not None:
        weights = check_weights(sample_weight, len(frame))
    rows = find_usable_rows(original, weights, missing)
    notes += _describe_missing_cells(original, names, weights, weight_name, rows)
    if len(rows) < len(frame):
        original = original.T.take(rows, axis=1).T
    if weights is not None:
        weights = weights[rows]
        _check_weights(weights, rows, weight_name)

    scaling = choose_scaling(name_keys(scale, frame), original, weights, names, schema, rows)
    scaling.check_domain(original, rows, names)
    values = scaling.apply(original)
    for array in (rows, original, values):
        array.flags.writeable = False
    return Prepared(
        frame=frame,
        positions=tuple(positions),
        names=names,
        rows=rows,
        schema=schema,
        original=original,
        values=values,
        weight=weight_name,
        weights=weights,
        scaling=scaling,
        skipped=skipped,
        notes=(*notes, scaling.note) if scaling.note else tuple(notes),
        missing=missing,
        missing_codes=codes,
    )


def _locate_chosen_columns(frame: pd.DataFrame, keys: Iterable[Hashable] | None) -> list[int]:
    if keys is None:
        return []
    if not (positions := locate_columns(frame, [keys] if isinstance(keys, str) else keys)):
        raise ValueError("No column is chosen. Choose at least one.")
    return positions


def _choose_default_columns(frame: pd.DataFrame, reasons: Mapping[int, str | None]) -> list[int]:
    """The measurements, with the categorical columns if those outnumber them."""
    counts = Counter(reasons.values())
    roles = (None, CATEGORIES) if counts[CATEGORIES] > counts[None] else (None,)
    chosen = [j for j in reasons if reasons[j] in roles]
    # Without either, the numeric columns whose role is least certain are clustered.
    for role in (MOSTLY_MISSING, CLASS_LABELS, YEARS, DATES, IDENTIFIER):
        chosen = chosen or [
            j for j in reasons if reasons[j] == role and can_cluster(frame.iloc[:, j])
        ]
    if not chosen:
        names = column_names(frame)
        found = "; ".join(f"{names[j]!r}: {reason}" for j, reason in list(reasons.items())[:12])
        raise ValueError(
            f"No column holds measurements or categories to cluster ({found}). "
            "Give a table with a column of numbers that vary, or of categories that repeat."
        )
    return chosen


def _describe_types(types: Mapping[str, str]) -> list[str]:
    """A note on the inferred `types`, unless all are continuous."""
    groups = [
        f"{column_type.replace('_', '-')} for {list_names(map(repr, names), 3)}"
        for column_type in COLUMN_TYPES
        if column_type != CONTINUOUS and (names := [n for n in types if types[n] == column_type])
    ]
    advice = "Change a type in the Data tab, or pass column_types."
    return [f"The inferred type is {'; '.join(groups)}. {advice}"] if groups else []


def _resolve_missing_codes(
    missing_codes: MissingCodes, frame: pd.DataFrame, columns: Mapping[str, pd.Series]
) -> dict[str, list[float]]:
    if isinstance(missing_codes, Mapping):
        given = name_keys(missing_codes, frame)
        try:
            codes = {name: np.ravel(v).astype(float).tolist() for name, v in given.items()}
        except ValueError as error:
            message = f"missing_codes={missing_codes!r} takes numbers only. Replace text by NaN."
            raise ValueError(message) from error
    elif missing_codes == "auto":
        numbers = {name: to_numbers(c) for name, c in columns.items() if can_cluster(c)}
        codes = {
            name: find_missing_codes(np.where(np.isinf(x), np.nan, x))
            for name, x in numbers.items()
        }
    else:
        raise ValueError(
            f'missing_codes={missing_codes!r} is not valid. Give "auto", {{}} for none, or a '
            'dictionary such as {"age": [999]}.'
        )
    return {name: codes[name] for name in columns if codes.get(name)}


def _describe_missing_codes(codes: Mapping[str, Sequence[float]]) -> list[str]:
    return [
        f"{code:g} counts as missing in {format_names(n for n in codes if code in codes[n])}. "
        "To use it as a value, change that in the Data tab or pass missing_codes={}."
        for code in sorted(set().union(*codes.values()))
    ]


def _describe_missing_cells(
    original: Array,
    names: Sequence[str],
    weights: Array | None,
    weight_name: str | None,
    rows: Array,
) -> list[str]:
    """Notes on incomplete rows. Raises a ValueError if no row or some column is unusable."""
    is_missing = np.isnan(original)
    incomplete = list(compress(names, is_missing.any(axis=0)))
    if weights is not None and np.isnan(weights).any():
        incomplete.append(str(weight_name))
    if not incomplete:
        return []
    empty = list(compress(names, is_missing[rows].all(axis=0))) if rows.size else incomplete
    if empty:
        raise ValueError(
            f"Every row has a missing cell in {format_names(empty)}. Choose other columns."
        )
    notes = []
    cause = f"missing or infinite cells in {format_names(incomplete)}"
    if dropped_count := len(original) - len(rows):
        notes.append(f"Left out {dropped_count:,} of {len(original):,} rows with {cause}.")
    if kept_count := np.count_nonzero(is_missing.any(axis=1)[rows]):
        notes.append(
            f"{kept_count:,} of {len(original):,} rows have {cause}, and are fitted from their "
            "other cells."
        )
    return notes


def _check_weights(weights: Array, rows: Array, name: str | None) -> None:
    if weights.min() < 0:
        first = (weights < 0).argmax()
        raise ValueError(
            f"Weights cannot be negative, but {name!r} is {weights[first]:g} in data row "
            f"{rows[first] + 1:,}. Correct it or choose another weight column."
        )
    if not weights.any():
        raise ValueError(f"Every weight in {name!r} is zero. Choose another weight column.")
