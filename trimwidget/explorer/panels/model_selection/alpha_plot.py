"""Lines over alpha, whose points open their fits."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ....plotting.ticks import compute_linear_ticks
from ...palette import TEXT_COLOUR
from ...state import State
from ...widgets.chart import Chart
from ...widgets.helpers import set_traits_silently

_MAX_DIAMETER_PIXELS = 9.0
_MIN_PLOT_WIDTH_PIXELS = 300
_VERTICAL_MARGIN_PIXELS = 70
_TICK_COUNT = 5  # bqplot's automatic ticks are too many or not round


class AlphaPlot:
    """`chart` is the widget. A click on a point calls `on_click` with the point's index."""

    def __init__(self, state: State, on_click: Callable[[int], None], height: int) -> None:
        self._plot_height = height - _VERTICAL_MARGIN_PIXELS
        self._x_by_position: dict[tuple[float, int], float] = {}
        self.chart = Chart(x_label="Trimming, alpha", height=height, padding_y=0.04)
        self.marker = self.chart.add_points(
            default_size=260, fill=False, colors=[TEXT_COLOUR], stroke_width=2
        )
        self.lines = self.chart.add_lines(stroke_width=1.5)
        self.points = self.chart.add_points(state.report_input_errors()(on_click))

    def draw(self, alphas: Any, values: Any, line_indices: Any, colours: Sequence[str]) -> None:
        """Draw points at (alphas, values); `line_indices` gives each one's line and colour."""
        alphas, values = np.array(alphas, float), np.array(values, float)
        line_indices = np.array(line_indices, int)
        x, x_indices = np.unique(alphas, return_inverse=True)
        y = np.full((line_indices.max(initial=0) + 1, len(x)), np.nan)
        y[line_indices, x_indices] = values
        if y.size == 1:  # bqplot would squeeze it to a scalar, and then reject it
            y = y[0]
        set_traits_silently(self.lines, x=x, y=y, colors=list(colours))
        point_x, diameter = _dodge_points(alphas, values, self._plot_height)
        set_traits_silently(
            self.points,
            x=point_x,
            y=values,
            colors=[colours[index] for index in line_indices] or [TEXT_COLOUR],
            default_size=max(4, int(np.pi * diameter**2 / 4)),
        )
        positions = zip(alphas, line_indices, strict=True)
        self._x_by_position = dict(zip(positions, point_x, strict=True))
        if (finite := values[np.isfinite(values)]).size:
            x_axis, y_axis = self.chart.axes
            low = min(finite.min(), y_axis.scale.min or np.inf)
            x_axis.tick_values = compute_linear_ticks(0.0, alphas.max(), _TICK_COUNT)
            y_axis.tick_values = compute_linear_ticks(low, finite.max(), _TICK_COUNT)

    def set_marker(self, *point: float, line_index: int = 0) -> None:
        """Circle the point (alpha, value) of a line. Without arguments, remove the marker."""
        if point:
            point = self._x_by_position.get((point[0], line_index), point[0]), point[1]
        set_traits_silently(self.marker, x=np.array(point[:1]), y=np.array(point[1:]))


def _dodge_points(alphas: np.ndarray, values: np.ndarray, height: int) -> tuple[np.ndarray, float]:
    """x positions that set overlapping points side by side, and the diameter at which they fit."""
    distinct_alphas = np.unique(alphas)
    if not len(alphas):
        return alphas, _MAX_DIAMETER_PIXELS
    min_gap = _MAX_DIAMETER_PIXELS * np.ptp(values) / height
    offsets, max_group_size = np.zeros(len(alphas)), 1
    for alpha in distinct_alphas:
        indices = np.flatnonzero(alphas == alpha)
        indices = indices[values[indices].argsort(kind="stable")]
        for group in np.split(indices, np.flatnonzero(np.diff(values[indices]) > min_gap) + 1):
            offsets[np.sort(group)] = np.arange(len(group)) - (len(group) - 1) / 2
            max_group_size = max(max_group_size, len(group))
    column_width = _MIN_PLOT_WIDTH_PIXELS / len(distinct_alphas)
    diameter = min(_MAX_DIAMETER_PIXELS, column_width / max_group_size)
    alpha_step = np.diff(distinct_alphas).min() if len(distinct_alphas) > 1 else 0.01
    return alphas + offsets * alpha_step * diameter / column_width, diameter
