"""Tick values and labels that the page and the figures share."""

import math

import numpy as np

from .._utils.typing import Array
from ..tables import Scaling

_TICK_COUNT = 8
_MANTISSAS = ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,))
_MAX_LINEAR_RATIO = 4.0  # over a narrower range, a logarithmic axis gets evenly spaced values


def compute_linear_ticks(low: float, high: float, count: int = _TICK_COUNT) -> Array:
    """At most about `count` multiples of 1, 2 or 5 times a power of ten in [low, high]."""
    min_step = (high - low) / count or 1.0
    exponent = math.floor(math.log10(min_step))
    step = next(m * 10.0**exponent for m in (1, 2, 5, 10) if m * 10.0**exponent >= min_step)
    multiples = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    return np.array([round(multiple * step, -exponent) for multiple in multiples])


def compute_log_ticks(low: float, high: float, offset: float = 0.0) -> Array:
    """Round values x in [low, high], for an axis that is linear in log(x + `offset`)."""
    if high + offset <= _MAX_LINEAR_RATIO * (low + offset) or high <= 0:
        return compute_linear_ticks(low, high)
    first = min(max(low, offset, 0.0) or high * 1e-6, high / _MAX_LINEAR_RATIO)
    exponents = range(math.floor(math.log10(first)), math.floor(math.log10(high)) + 1)
    max_count = _TICK_COUNT + (1 if first >= 1e-2 and high < 1e5 else -1)  # by the labels' length
    for mantissas in _MANTISSAS:
        ticks = np.array([float(f"{m}e{exponent}") for exponent in exponents for m in mantissas])
        ticks = ticks[(ticks >= first) & (ticks <= high)]
        if len(ticks) <= max_count:
            break
    ticks = ticks[:: 1 + len(ticks) // (max_count + 1)]
    return np.append(0.0, ticks) if low <= 0 else ticks


def to_log_axis(values: Array, scaling: Scaling, column: int) -> Array:
    """Original values as coordinates of a logarithmic axis: x plus the column's offset."""
    if scaling.name == "log":
        return values
    return np.exp(scaling.apply(values, column) * scaling.spreads[column] + scaling.centres[column])


def format_tick(value: float) -> str:
    return f"{value + 0.0:.12g}".replace("-", "−")
