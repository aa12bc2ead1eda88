"""Axis coordinates and round ticks. js/scatter-axes.js has the same rules, for pan and zoom."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._utils.typing import Array
from ..tables import Scaling
from .levels import LevelAxis, shorten_label

_MANTISSAS = (1, 5, 2, 3, 1.5, 7)  # in order of priority
_MAX_DECADES = 12  # of the candidates, if the range includes 0
_MAX_LINEAR_SLOPE_RATIO = 3.0  # up to this, a transformed axis gets evenly spaced values
_MIN_GAP_FRACTION = 0.7  # of the axis length per tick
_MAX_LEVEL_TICKS = 30


def compute_linear_ticks(low: float, high: float, count: int = 8) -> Array:
    """At most about `count` multiples of 1, 2 or 5 times a power of ten in [low, high]."""
    min_step = (high - low) / count or 1.0
    exponent = math.floor(math.log10(min_step))
    step = next(m * 10.0**exponent for m in (1, 2, 5, 10) if m * 10.0**exponent >= min_step)
    multiples = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    return np.array([round(multiple * step, -exponent) for multiple in multiples])


@dataclass(frozen=True)
class ColumnAxis:
    """An axis whose coordinate is a column's x, log(x + offset) or asinh(x / cofactor)."""

    scaling: Scaling
    column: int = 0
    levels: LevelAxis | None = None

    @property
    def is_linear(self) -> bool:
        return bool(self.scaling.is_linear[self.column])

    def to_coordinates(self, values: Array) -> Array:
        scaling, j = self.scaling, self.column
        if self.is_linear:
            return values
        return scaling.apply(values, j) * scaling.spreads[j] + scaling.centres[j]

    def to_values(self, coordinates: Array) -> Array:
        scaling, j = self.scaling, self.column
        if self.is_linear:
            return coordinates
        return scaling.undo((coordinates - scaling.centres[j]) / scaling.spreads[j], j)

    def from_scaled(self, scaled: Array) -> Array:
        """The coordinates of scaled values."""
        return scaled * self.scaling.spreads[self.column] + self.scaling.centres[self.column]

    def encode_transform(self) -> dict[str, Any]:
        """The argument of `makeTransform` and `computeAxisTicks` in js/scatter-axes.js."""
        fields = {"logOffset": self.scaling.log_offsets, "cofactor": self.scaling.asinh_cofactors}
        encoded: dict[str, Any] = {
            k: float(v[self.column]) for k, v in fields.items() if not np.isnan(v[self.column])
        }
        if (levels := self.levels) and levels.has_ticks:
            coordinates = self.from_scaled(levels.positions).tolist()
            encoded["levels"] = [*zip(coordinates, map(shorten_label, levels.labels), strict=True)]
            encoded["bandRadius"] = float(levels.step * self.scaling.spreads[self.column] / 2)
            encoded["isDiscrete"] = levels.is_discrete
        return encoded

    def label_ticks(self, low: float, high: float) -> tuple[Array, list[str]]:
        """The values in [low, high] at which ticks lie, and their labels: levels, then numbers."""
        numbers = self.compute_ticks(low, high)
        if (levels := self.levels) is None or not levels.has_ticks:
            return numbers, [*map(format_tick, numbers)]
        values = self.scaling.undo(levels.positions, self.column)
        shown = np.flatnonzero((values >= low) & (values <= high))
        shown = shown[:: 1 + (len(shown) - 1) // _MAX_LEVEL_TICKS or 1]
        distances = (self.scaling.apply(numbers, self.column) - levels.positions[0]) / levels.step
        numbers = numbers[(distances > 0.5) & (numbers != 0) & (not levels.is_discrete)]
        labels = [*(shorten_label(levels.labels[j]) for j in shown), *map(format_tick, numbers)]
        return np.append(values[shown], numbers), labels

    def compute_ticks(self, low: float, high: float) -> Array:
        """Round values in [low, high]. On a transformed axis, rounder values take priority."""
        top = math.ceil(math.log10(max(abs(low), abs(high)) or 1.0))
        count = 7 if -2 <= top <= 5 else 5  # fewer if the labels are long
        linear_ticks = compute_linear_ticks(low, high, count)
        start, end = self.to_coordinates(np.array([low, high]))
        slopes = np.diff(self.to_values(np.linspace(start, end, 33)))
        if self.is_linear or slopes.max() <= _MAX_LINEAR_SLOPE_RATIO * slopes.min():
            return linear_ticks
        exponents = range(math.floor(math.log10(low)) if low > 0 else top - _MAX_DECADES, top + 1)
        rounded = [float(f"{s}{m}e{e}") for m in _MANTISSAS for e in exponents for s in "+-"]
        candidates = np.array([0.0, *rounded, *linear_ticks])
        min_gap, ticks = _MIN_GAP_FRACTION * (end - start) / count, dict[float, float]()
        # Candidates just outside the range compete too, so that the pattern holds at its ends.
        for value, position in zip(candidates, self.to_coordinates(candidates), strict=True):
            is_near = start - 2 * min_gap < position < end + 2 * min_gap
            # The label "0" is short, so it needs half the gap.
            gaps = (abs(position - other) * (1 if tick else 2) for tick, other in ticks.items())
            if is_near and all(gap >= min_gap for gap in gaps):
                ticks[value] = position
        return np.sort([value for value in ticks if low <= value <= high])


def format_tick(value: float) -> str:
    return f"{value + 0.0:.12g}".replace("-", "−")
