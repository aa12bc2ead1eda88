"""Bins and curves of the histogram, independent of any widget."""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ..data import Data
from ..fit import Fit
from ..tables import Scaling
from ..univariate.column import count_distinct_values, find_rounding_step
from .framing import find_bulk_range
from .levels import BAND_RADIUS, LevelAxis, get_level_axis, locate_centres
from .ticks import ColumnAxis

_MARGIN = 0.04
_RUG_CELLS = 500
_CURVE_POINTS = 240
_CENTRE_OFFSETS_SD = np.linspace(-3.5, 3.5, 21)


class Curves(NamedTuple):
    x: np.ndarray  # (m,) in the user's units
    components: np.ndarray  # (k, m) in rows per bin
    posteriors: np.ndarray  # (k, m)
    trimmed: np.ndarray  # (intervals, 2) in the user's units


class Histogram:
    """Bins over the bulk of one column, of equal width in its axis coordinate.

    On rounded data each bin holds the same number of possible values, which avoids aliasing.
    Each of the `levels` has one bin, between empty ones.
    `values`, `width` and `axis_limits` are coordinates; `edges` and `limits` are original values.
    """

    def __init__(
        self,
        original: np.ndarray,
        scaling: Scaling,
        weights: np.ndarray | None,
        levels: LevelAxis | None = None,
    ) -> None:
        self.original, self.scaling, self.weights = original, scaling, weights
        self.levels = levels = levels if levels and levels.has_ticks else None
        self.axis = ColumnAxis(scaling, 0, levels)
        displayed = original
        if levels and not levels.is_discrete:
            displayed = np.where(original == 0, scaling.undo(levels.positions, 0), original)
        self.values = self.axis.to_coordinates(displayed)
        is_observed = ~np.isnan(original)
        self.distinct_values, self.distinct_weights = count_distinct_values(
            self.values[is_observed], None if weights is None else weights[is_observed]
        )
        self.edges, self.width = (
            self._compute_level_bins(levels)
            if levels
            else self._compute_bins(*find_bulk_range(self.values))
        )
        outer_edges = self.axis.to_coordinates(self.edges[[0, -1]])
        self.axis_limits = outer_edges + _MARGIN * np.diff(outer_edges) * [-1, 1]
        self.limits = self.axis.to_values(self.axis_limits)
        self._width_correction = self.width / np.diff(self.axis.to_coordinates(self.edges))
        if levels:
            self._width_correction[: None if levels.is_discrete else 1] = 1.0
        # Bin 0 and the last one hold the rows that are off screen.
        self._bin_indices = np.searchsorted(self.edges, displayed, side="right")
        is_off_screen = is_observed & (self._bin_indices % len(self.edges) == 0)
        self.off_screen_count = int(np.count_nonzero(is_off_screen))

    @classmethod
    def from_data(cls, data: Data, original: np.ndarray | None = None) -> Self:
        """The histogram of one column. `original` is (n, 1), and avoids rounding error."""
        levels = get_level_axis(data, 0)
        if original is None:
            original = data.scaling.undo(data.values)
            if levels and not levels.is_discrete:
                original[np.isnan(data.numbers) & ~np.isnan(data.values)] = 0.0
        return cls(original[:, 0], data.scaling, data.weights, levels)

    def locate_centres(self, fit: Fit) -> np.ndarray:
        """(k,) in the user's units."""
        return self.scaling.undo(locate_centres(fit, 0, self.levels), 0)

    def get_heights(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """(bins,): the weight of these rows in each bin."""
        return self._sum_weights(self._bin_indices[rows], rows, 1)[0]

    def get_heights_by_label(self, fit: Fit) -> np.ndarray:
        """(k + 1, bins), with the trimmed rows last."""
        cells = np.maximum(fit.labels + 1, 0)
        cells *= len(self.edges) + 1
        cells += self._bin_indices
        return np.roll(self._sum_weights(cells, slice(None), fit.k + 1), -1, axis=0)

    def subsample_rows(self, rows: np.ndarray) -> np.ndarray:
        """A subsample of `rows` for the rug, with at most one row per rug cell."""
        low, high = self.axis_limits
        fractions = (self.values[rows].clip(low, high) - low) / (high - low)
        row_by_cell = np.full(_RUG_CELLS + 1, -1)
        row_by_cell[(fractions * _RUG_CELLS).astype(np.intp)] = rows
        return row_by_cell[row_by_cell >= 0]

    @cached_property
    def rug_rows(self) -> np.ndarray:
        return self.subsample_rows(np.arange(len(self.values)))

    @cached_property
    def order(self) -> np.ndarray:
        """The rows of positive weight, in ascending order of value."""
        order, weights = self.values.argsort(), self.weights
        return order if weights is None else order[weights[order] > 0]

    def compute_curves(self, fit: Fit) -> Curves:
        low, high = self.scaling.apply(self.limits[:, None])[:, 0]
        around_centres = fit.centres + np.sqrt(fit.covariances[:, 0]) * _CENTRE_OFFSETS_SD
        grid = np.unique(
            np.append(np.linspace(low, high, _CURVE_POINTS), around_centres.clip(low, high))
        )
        rows_per_bin = fit.kept_weight * self.width * (high - low) / np.diff(self.axis_limits)
        values, is_gap = grid, np.zeros(len(grid), bool)
        if (levels := self.levels) and fit.level_probabilities:
            # A level has a probability, which is constant over its bin.
            radii = levels.step * np.outer([-1, 1], [BAND_RADIUS - 1e-6, BAND_RADIUS + 1e-6, 0.5])
            bounds = (levels.positions[:, None] + radii.ravel()).ravel()
            grid = np.unique(np.append(grid, bounds.clip(low, high)))
            values, is_in_bin = levels.to_values(grid), levels.is_in_band(grid)
            is_gap = ~is_in_bin & (levels.is_nominal | (grid < levels.positions[0] + levels.step))
            rows_per_bin = np.where(is_in_bin, fit.kept_weight, rows_per_bin)
        x, values = self.scaling.undo(grid, 0), values[:, None]
        components = np.exp(fit.log_components(values).T) * rows_per_bin
        posteriors = fit.posteriors(values).T
        components[:, is_gap] = posteriors[:, is_gap] = np.nan
        trimmed = np.empty((0, 2))
        if fit.alpha:
            margins = np.where(is_gap, 0.0, fit.score(values) - fit.threshold)
            trimmed = _find_negative_intervals(x, margins)
        return Curves(x, components, posteriors, trimmed)

    def _sum_weights(self, cells: np.ndarray, rows: np.ndarray | slice, layers: int) -> np.ndarray:
        weights = None if self.weights is None else self.weights[rows]
        counts = np.bincount(cells, weights, layers * (len(self.edges) + 1))
        return counts.reshape(layers, -1)[:, 1:-1] * self._width_correction

    def _compute_level_bins(self, levels: LevelAxis) -> tuple[np.ndarray, float]:
        bounds = levels.positions[:, None] + BAND_RADIUS * levels.step * np.array([-1, 1])
        edges, step = self.scaling.undo(bounds.ravel(), 0), levels.step * self.scaling.spreads[0]
        others = self.values[np.abs(self.original) > 0]
        if levels.is_discrete or not len(others):
            return edges, step
        other_edges, width = self._compute_bins(*find_bulk_range(others))
        other_edges[0] = max(
            other_edges[0], *self.scaling.undo(levels.positions + levels.step / 2, 0)
        )
        return np.append(edges, other_edges), width

    def _compute_bins(self, low: float, high: float) -> tuple[np.ndarray, float]:
        rows = max(self.distinct_weights.sum(), len(self.distinct_values))
        width = (high - low) / np.clip(2.4 * np.sqrt(rows), 20, 140) or abs(low) / 10 or 1.0
        bulk = self.distinct_values[(self.distinct_values >= low) & (self.distinct_values <= high)]
        step = find_rounding_step(self.axis.to_values(bulk))
        if step and self.axis.is_linear:
            width = step * max(1, round(width / step))
        first = low - (step if step and self.axis.is_linear else width) / 2
        edges = self.axis.to_values(first + width * np.arange(int((high - first) / width) + 2))
        if step and not self.axis.is_linear:
            # `min_edge` keeps the first edge within the domain of a logarithm.
            origin, min_edge = self.axis.to_values(low - np.log([1, 2]))
            step_indices = np.round((edges - origin) / step - 0.5)
            step_indices[0], step_indices[-1] = -1, step_indices[-1] + 1
            edges = (origin + step * (np.unique(step_indices) + 0.5)).clip(min=min_edge)
        return edges, width


def _find_negative_intervals(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The (intervals, 2) in which the polyline is negative."""
    is_negative = y < 0
    crossing_indices = np.flatnonzero(is_negative[1:] != is_negative[:-1])
    fractions = np.nan_to_num(y[crossing_indices] / (y[crossing_indices] - y[crossing_indices + 1]))
    crossings = x[crossing_indices] + fractions * (x[crossing_indices + 1] - x[crossing_indices])
    return np.concatenate([x[:1][is_negative[:1]], crossings, x[-1:][is_negative[-1:]]]).reshape(
        -1, 2
    )
