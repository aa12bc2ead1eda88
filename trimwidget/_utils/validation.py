"""Validation of parameter values. Each error names the parameter, its value and the valid range."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

MAX_CLUSTERS = 200


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def check_integer(name: str, value: Any, low: int, high: int) -> int:
    if not (_is_number(value) and isinstance(value, Integral) and low <= int(value) <= high):
        raise ValueError(f"{name}={value!r} is not valid: use an integer from {low} to {high}.")
    return int(value)


def check_fraction(name: str, value: Any) -> float:
    if not (_is_number(value) and 0 <= value < 1):
        is_percentage = _is_number(value) and 1 < value < 100
        advice = f" For {value:g}%, use {value / 100:g}." if is_percentage else ""
        raise ValueError(
            f"{name}={value!r} is not valid: it is a fraction, with 0 <= {name} < 1.{advice}"
        )
    return float(value)


def check_ratio(name: str, value: Any) -> float:
    if not (_is_number(value) and 1 <= value < math.inf):
        raise ValueError(f"{name}={value!r} is not valid: it is a finite ratio, with {name} >= 1.")
    return float(value)


def check_positive(name: str, value: Any) -> float:
    if not (_is_number(value) and 0 < value < math.inf):
        raise ValueError(f"{name}={value!r} is not valid: use a finite number, with {name} > 0.")
    return float(value)


def check_option(name: str, value: Any, options: Collection[Any]) -> Any:
    if not isinstance(value, str | bool | np.bool_) or value not in options:
        raise ValueError(f"{name}={value!r} is not valid: use {' or '.join(map(repr, options))}.")
    return value


def make_generator(random_state: Any) -> np.random.Generator:
    """Accepts scikit-learn's `random_state` values and NumPy generators."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31))
    try:
        return np.random.default_rng(
            np.random.randint(2**31) if random_state is None else random_state
        )
    except TypeError, ValueError:
        raise ValueError(
            f"random_state={random_state!r} is not valid: use None, a non-negative integer, or "
            "a NumPy generator."
        ) from None
