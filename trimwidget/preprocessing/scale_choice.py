"""The `Scaling` that a value of the parameter `scale` gives for some rows."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from .._utils.typing import Array
from .._utils.validation import check_option
from .scaling import Scaling
from .schema import CATEGORICAL, CONTINUOUS, ORDINAL, ZERO_INFLATED, Schema
from .spreads import compute_mean_and_sd, compute_median, compute_median_and_mad, drop_missing

SCALES = ("auto", "none", "robust", "standard", "log")
TRANSFORMS = ("none", "log", "asinh")
_MAX_UNSCALED_SPREAD_RATIO = 10
# This multiple of the negative readings' median size is twice the SD of normal noise around 0.
# A cofactor below that SD would split the noise into two modes.
_COFACTOR_PER_MEDIAN_NEGATIVE = 3.0

type Scale = str | Mapping[Any, str] | Scaling


def check_scale(scale: Any) -> None:
    if isinstance(scale, Mapping):
        for name, transform in scale.items():
            check_option(f"scale[{name!r}]", transform, TRANSFORMS)
    elif not isinstance(scale, Scaling) and not (isinstance(scale, str) and scale in SCALES):
        raise ValueError(
            f"scale={scale!r} is not known. Choose among {', '.join(SCALES)}, or give a dictionary "
            f"from column name to one of {', '.join(TRANSFORMS)}."
        )


def choose_scaling(
    scale: Scale,
    values: Array,
    weights: Array | None,
    names: Sequence[str],
    schema: Schema,
    rows: Array | None = None,
) -> Scaling:
    """The scaling of (n, p) values, with "auto" resolved. `rows` number them in an error.

    A categorical column is left as it is, and a zero-inflated one is scaled by its other values.
    """
    check_scale(scale)
    if isinstance(scale, Scaling):
        if len(scale.centres) != len(names):
            raise ValueError(
                f"The scaling has {len(scale.centres)} columns, but {len(names)} are chosen. "
                'Give the columns that it was made for, or scale="auto".'
            )
        return scale
    identity, is_categorical = Scaling.make_identity(len(names)), schema.has_type(CATEGORICAL)
    if scale == "none" or is_categorical.all():
        return identity
    if (is_zero_inflated := schema.has_type(ZERO_INFLATED)).any():
        values = np.where((values == 0) & is_zero_inflated, np.nan, values)
        for name in compress(names, np.isnan(values).all(axis=0)):
            raise ValueError(f"Column {name!r} has no value other than 0. Leave it out.")
    if scale == "log" or isinstance(scale, Mapping):
        identity = _choose_transforms(scale, values, weights, names, schema)
        if scale == "log":
            return identity
        identity.check_domain(values, rows, names)
        values = identity.apply(values)
    centres, spreads = _estimate_spreads(scale, values, weights, schema)
    name = "standard" if scale == "standard" else "robust"
    scaling = replace(identity, name=name, centres=centres, spreads=np.where(spreads, spreads, 1.0))
    if scale != "auto" or is_categorical.any():  # distances between levels have a variance of 1
        return scaling
    if (varying := np.flatnonzero(spreads)).size:
        narrowest, widest = varying[spreads[varying].argmin()], int(spreads.argmax())
        if (ratio := spreads[widest] / spreads[narrowest]) > _MAX_UNSCALED_SPREAD_RATIO:
            note = (
                f"Columns are scaled robustly, as {names[widest]!r} spreads {ratio:,.0f} times as "
                f"widely as {names[narrowest]!r}."
            )
            return replace(scaling, note=note)
    return identity


def find_scale_argument(
    scaling: Scaling, values: Array, weights: Array | None, names: Sequence[str], schema: Schema
) -> Scale:
    """A name or dictionary that gives `scaling` for these rows, or else `scaling` itself."""
    candidates: list[Scale] = [scaling.name, "auto"] if scaling.name in SCALES else []
    if scaling.name == "robust":
        transforms = np.select([scaling.is_log, scaling.is_asinh], ["log", "asinh"], "none")
        by_name = {name: str(t) for name, t in zip(names, transforms, strict=True) if t != "none"}
        candidates = [by_name] if by_name else [*candidates, by_name]
    for candidate in candidates:
        with suppress(ValueError):  # an edited cell may have no logarithm
            if choose_scaling(candidate, values, weights, names, schema).key == scaling.key:
                return candidate
    return scaling


def _choose_transforms(
    scale: Any, values: Array, weights: Array | None, names: Sequence[str], schema: Schema
) -> Scaling:
    """Columns with levels take none. In `values`, the zeros of a zero-inflated column are NaN."""
    offsets, cofactors = np.full((2, len(names)), np.nan)
    for j in np.flatnonzero(schema.has_type(CONTINUOUS, ZERO_INFLATED)).tolist():
        transform = "log" if scale == "log" else scale.get(names[j])
        column, column_weights = drop_missing(values[:, j], weights)
        if transform == "asinh":
            cofactors[j] = _choose_cofactor(column, column_weights)
        elif transform == "log":  # the offset gives 0 a position beside the smallest amount
            offsets[j] = np.abs(column).min() if schema.types[j] == ZERO_INFLATED else 0.0
    return Scaling("log", np.zeros(len(names)), np.ones(len(names)), None, offsets, cofactors)


def _estimate_spreads(
    scale: Scale, values: Array, weights: Array | None, schema: Schema
) -> tuple[Array, Array]:
    """Centres and spreads. Ordinal columns with one rounding step share their pooled SD."""
    centres, spreads = np.zeros((2, values.shape[1]))
    for j in np.flatnonzero(~schema.has_type(CATEGORICAL)).tolist():
        column = drop_missing(values[:, j], weights)
        if scale == "standard" or schema.types[j] == ORDINAL:
            centres[j], spreads[j] = compute_mean_and_sd(*column)
        else:
            centres[j], spreads[j] = compute_median_and_mad(
                *column, excludes_mode=scale != "robust"
            )
    steps = schema.rounding_steps
    for step in np.unique(steps[steps > 0]):
        spreads[steps == step] = np.sqrt(np.mean(spreads[steps == step] ** 2))
    return centres, spreads


def _choose_cofactor(column: Array, weights: Array | None) -> float:
    """The size up to which asinh is nearly linear: the noise, and at least a tenth of the cells."""
    weights = np.ones(len(column)) if weights is None else weights
    is_nonzero, is_negative = (column != 0) & (weights > 0), (column < 0) & (weights > 0)
    if not is_nonzero.any():
        return 1.0
    sizes = np.abs(column[is_nonzero])
    decile = np.quantile(sizes, 0.1, weights=weights[is_nonzero], method="inverted_cdf")
    noise = compute_median(-column[is_negative], weights[is_negative]) if is_negative.any() else 0
    return float(max(decile, _COFACTOR_PER_MEDIAN_NEGATIVE * noise))
