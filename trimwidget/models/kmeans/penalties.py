"""The penalties Φ of trimmed k-means: functions of a row's distance to the nearest centre."""

import ctypes
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from numbers import Real
from typing import Any

import numpy as np

from ..._native.abi import Struct
from ..._native.em import Steps, make_steps
from ..._utils.typing import Array
from . import irls, k_center, squared

# Higher powers overflow on ordinary data, and are practically equal to "max".
MAX_POWER = 64
_CALLBACK_TYPE = ctypes.CFUNCTYPE(
    None, ctypes.c_double, ctypes.POINTER(ctypes.c_double), ctypes.c_int64
)


class _NoHyperparameters(Struct):
    pass


_make_steps = partial(
    make_steps,
    project_parameters=squared.project_parameters,
    precompute_factors=squared.precompute_factors,
    e_step=squared.e_step,
    to_log_likelihood=squared.to_log_likelihood,
    accumulate_statistics=squared.accumulate_statistics,
    m_step=squared.m_step,
)


class Penalty(ABC):
    """`unit` is the distance in the data's units that is 1 in standardized units."""

    uses_irls = True
    is_convex = True
    is_additive = True

    @property
    @abstractmethod
    def objective_name(self) -> str: ...

    @property
    def steps(self) -> Steps:
        if not self.uses_irls:
            return _make_steps()
        return _make_steps(
            reduce_objective=irls.reduce_objective,
            accumulate_statistics=irls.accumulate_statistics,
            m_step=irls.m_step,
        )

    @abstractmethod
    def __call__(self, distances: Array) -> Array: ...

    def make_hyperparameters(self, unit: float) -> Struct:
        return _NoHyperparameters()

    @abstractmethod
    def to_objective(self, objective: float, kept_weight: float, unit: float) -> float: ...

    def raise_callback_error(self) -> None:  # noqa: B027
        """Raise the exception, if any, that a user's function raised while a kernel ran."""


@dataclass(frozen=True)
class PowerPenalty(Penalty):
    exponent: float

    @property
    def objective_name(self) -> str:
        names = {1.0: "mean distance", 2.0: "mean squared distance"}
        return names.get(self.exponent, f"mean distance^{self.exponent:g}")

    def __call__(self, distances: Array) -> Array:
        with np.errstate(over="ignore"):
            return distances**self.exponent

    def make_hyperparameters(self, unit: float) -> Struct:
        return irls.PenaltyHyperparameters(
            evaluate=irls.evaluate_power,
            parameter=self.exponent,
            is_smooth_at_zero=False,
            is_median=self.exponent == 1,
        )

    def to_objective(self, objective: float, kept_weight: float, unit: float) -> float:
        return float(abs(objective) / kept_weight * self(np.array(unit)))


@dataclass(frozen=True)
class SquaredPenalty(PowerPenalty):
    exponent: float = 2.0
    uses_irls = False

    def make_hyperparameters(self, unit: float) -> Struct:
        return _NoHyperparameters()


@dataclass(frozen=True)
class HuberPenalty(Penalty):
    """d²/2 up to `scale`, and linear above it."""

    scale: float
    objective_name = "mean Huber loss"

    def __call__(self, distances: Array) -> Array:
        clipped = np.minimum(distances, self.scale)
        return clipped * (distances - clipped / 2)

    def make_hyperparameters(self, unit: float) -> Struct:
        return irls.PenaltyHyperparameters(
            evaluate=irls.evaluate_huber,
            parameter=self.scale / unit,
            is_smooth_at_zero=True,
            is_median=False,
        )

    def to_objective(self, objective: float, kept_weight: float, unit: float) -> float:
        return abs(objective) / kept_weight * unit * unit


@dataclass(frozen=True)
class MaxPenalty(Penalty):
    objective_name = "radius"
    uses_irls = False
    is_additive = False

    @property
    def steps(self) -> Steps:
        return _make_steps(
            reduce_objective=k_center.reduce_objective,
            to_log_likelihood=k_center.to_log_likelihood,
            m_step=k_center.m_step,
        )

    def __call__(self, distances: Array) -> Array:
        return distances

    def to_objective(self, objective: float, kept_weight: float, unit: float) -> float:
        return math.sqrt(abs(objective)) * unit


class CustomPenalty(Penalty):
    """A Python function, which the kernels call back with batches of distances."""

    objective_name = "mean penalty"
    is_convex = False

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function
        self._error: BaseException | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return CustomPenalty, (self.function,)

    @cached_property
    def _vectorized(self) -> Callable[[Array], Any]:
        try:
            if np.shape(self.function(np.array([0.0, 1.0]))) == (2,):
                return self.function
        except TypeError, ValueError:  # the function takes scalars only
            pass
        return np.vectorize(self.function, otypes=[float])

    def __call__(self, distances: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.asarray(self._vectorized(np.asarray(distances)), dtype=float)

    @cached_property
    def _value_at_zero(self) -> float:
        return float(self(np.zeros(1))[0])

    def _check_non_decreasing(self, distances: Array) -> None:
        values = self(distances)
        if np.isnan(values).any() or not np.isfinite(self._value_at_zero):
            distance = distances[np.isnan(values).argmax()]
            raise ValueError(f"The penalty is not a finite number at distance {distance:g}.")
        running_max = np.maximum.accumulate(values)
        has_decreased = values < running_max * (1 - 1e-9 * np.sign(running_max))
        if has_decreased.any():
            after = has_decreased.argmax()
            before = values[:after].argmax()
            raise ValueError(
                f"The penalty must be non-decreasing, but it falls from {values[before]:g} at "
                f"distance {distances[before]:g} to {values[after]:g} at {distances[after]:g}."
            )

    def make_hyperparameters(self, unit: float) -> Struct:
        self._check_non_decreasing(np.append(0.0, np.geomspace(1e-3 * unit, 16 * unit, 400)))
        return irls.PenaltyHyperparameters(
            evaluate=self._callback, parameter=unit, is_smooth_at_zero=False, is_median=False
        )

    @cached_property
    def _callback(self) -> Any:
        callback: Any = _CALLBACK_TYPE(self._evaluate)
        callback.address = ctypes.cast(callback, ctypes.c_void_p).value
        return callback

    def _evaluate(self, unit: float, address: Any, count: int) -> None:
        """`PenaltyHyperparameters.evaluate`, by central differences."""
        buffer = np.ctypeslib.as_array(address, (3, count))
        try:
            distances, step = np.sqrt(buffer[0]), 1e-4
            stencil = np.outer([1 - step, 1, 1 + step], distances * unit)
            below, centre, above = self(stencil.ravel()).reshape(3, -1) - self._value_at_zero
            if np.isnan(centre).any() or (above < below - 1e-9 * np.abs(below)).any():
                self._check_non_decreasing(np.sort(stencil, axis=None))
            distances_sq = np.maximum(distances, 1e-150) ** 2
            with np.errstate(invalid="ignore", over="ignore"):
                buffer[0] = centre
                buffer[1] = np.maximum(above - below, 0) / (2 * step) / distances_sq
                buffer[2] = (above - 2 * centre + below) / step**2 / distances_sq
        except BaseException as error:  # an exception cannot propagate through a kernel
            self._error = error
            buffer[:] = 0.0

    def raise_callback_error(self) -> None:
        error, self._error = self._error, None
        if error is not None:
            raise error

    def to_objective(self, objective: float, kept_weight: float, unit: float) -> float:
        return self._value_at_zero - objective / kept_weight


def make_penalty(penalty: Any, huber_scale: float) -> Penalty:
    """From the estimator's parameters."""
    if callable(penalty):
        return CustomPenalty(penalty)
    penalties_by_name = {
        "squared": SquaredPenalty(),
        "absolute": PowerPenalty(1.0),
        "huber": HuberPenalty(huber_scale),
        "max": MaxPenalty(),
    }
    if isinstance(penalty, str) and penalty in penalties_by_name:
        return penalties_by_name[penalty]
    if isinstance(penalty, Real) and 1 <= float(penalty) <= MAX_POWER:
        return SquaredPenalty() if penalty == 2 else PowerPenalty(float(penalty))
    raise ValueError(
        f"penalty={penalty!r} is not valid. Use 'squared', 'absolute', 'huber', 'max', a power "
        f"from 1 to {MAX_POWER}, or a non-decreasing function of distance."
    )
