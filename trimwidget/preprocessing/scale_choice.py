"""The `Scaling` that a value of the parameter `scale` gives for some rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._utils.typing import Array
from .._utils.validation import check_option
from .scaling import Scaling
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
    rows: Array | None = None,
) -> Scaling:
    """The scaling of (n, p) values, with "auto" resolved. `rows` number them in an error."""
    check_scale(scale)
    identity = Scaling.make_identity(len(names))
    estimate: Callable[..., tuple[float, float]] = partial(
        compute_median_and_mad, excludes_mode=scale != "robust"
    )
    if isinstance(scale, Scaling):
        if len(scale.centres) != len(names):
            raise ValueError(
                f"The scaling has {len(scale.centres)} columns, but {len(names)} are chosen. "
                'Give the columns that it was made for, or scale="auto".'
            )
        return scale
    if scale in ("none", "log"):
        return Scaling(str(scale), identity.centres, identity.spreads)
    if isinstance(scale, Mapping):
        transforms = np.array([scale.get(name, "none") for name in names])
        cofactors = np.full(len(names), np.nan)
        for j in np.flatnonzero(transforms == "asinh"):
            cofactors[j] = _choose_cofactor(*drop_missing(values[:, j], weights))
        offsets = np.where(transforms == "log", 0.0, np.nan)
        identity = replace(identity, name="log", log_offsets=offsets, asinh_cofactors=cofactors)
        identity.check_domain(values, rows, names)
        values = identity.apply(values)
    elif scale == "standard":
        estimate = compute_mean_and_sd
    centres, spreads = np.array([estimate(*drop_missing(c, weights)) for c in values.T]).T
    name = "standard" if scale == "standard" else "robust"
    scaling = replace(identity, name=name, centres=centres, spreads=np.where(spreads, spreads, 1.0))
    if scale != "auto":
        return scaling
    if (varying := np.flatnonzero(spreads)).size:
        narrowest, widest = varying[spreads[varying].argmin()], spreads.argmax()
        if (ratio := spreads[widest] / spreads[narrowest]) > _MAX_UNSCALED_SPREAD_RATIO:
            note = (
                f"Columns are scaled robustly, as {names[widest]!r} spreads {ratio:,.0f} times as "
                f"widely as {names[narrowest]!r}."
            )
            return replace(scaling, note=note)
    return identity


def find_scale_argument(
    scaling: Scaling, values: Array, weights: Array | None, names: Sequence[str]
) -> Scale:
    """A name or dictionary that gives `scaling` for these rows, or else `scaling` itself."""
    candidates: list[Scale] = [scaling.name, "auto"] if scaling.name in SCALES else []
    if scaling.name == "robust" and not (values <= 0)[:, scaling.is_log].any():
        transforms = np.select([scaling.is_log, scaling.is_asinh], ["log", "asinh"], "none")
        by_name = {name: str(t) for name, t in zip(names, transforms, strict=True) if t != "none"}
        candidates = [by_name] if by_name else [*candidates, by_name]
    matches = (
        c for c in candidates if choose_scaling(c, values, weights, names).key == scaling.key
    )
    return next(matches, scaling)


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
