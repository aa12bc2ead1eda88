"""Formatting of values as plain text."""

import math
from numbers import Integral, Real
from typing import Any

import pandas as pd


def format_number(value: float, format_spec: str) -> str:
    """`format(value, format_spec)` with a typographic minus sign."""
    return format(value, format_spec).replace("-", "−")


def format_value(value: Any, digits: int = 6) -> str:
    """A table cell as text; floats get `digits` significant digits, and missing values none."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, Real) and not isinstance(value, Integral):
        number = float(value)
        # Scientific notation would hide the digits in which large values differ.
        is_large = 10**digits <= abs(number) < 1e15
        return format_number(number, ".15g" if is_large else f".{digits}g")
    return str(value)


def format_estimate(value: Any, digits: int) -> str:
    """`format_value` for a fitted value, which needs no decimals if it is large."""
    is_large = isinstance(value, float) and 10**digits <= abs(value) < math.inf
    return format_value(round(value, 0) if is_large else value, digits)


def format_compact(value: float) -> str:
    """A number in about four characters."""
    if abs(value) >= 10_000:
        return f"{value / 1000:.0f}k" if abs(value) < 1e6 else f"{value:.0e}".replace("e+0", "e")
    return format_number(value, ".0f" if abs(value) >= 10 else ".2g")


def format_p_value(p_value: float) -> str:
    return "" if math.isnan(p_value) else f"{p_value:.3f}" if p_value >= 0.001 else "< 0.001"


def format_error(error: BaseException) -> str:
    """An exception's message, prefixed with its type unless it is a `ValueError`."""
    return str(error) if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"
