"""The adapter around bqplot. No other module imports bqplot."""

from collections.abc import Callable
from typing import Any

import bqplot as bq
import numpy as np
import traitlets as t

from ...plotting.ticks import compute_log_ticks, format_tick, to_log_axis
from ...tables import Scaling
from .helpers import close_widgets

type Scale = bq.Scale
type Mark = bq.Mark

_DEFAULT_MARGINS = {"top": 10, "bottom": 42, "left": 64, "right": 14}


def make_scale(*, is_log: bool = False, **traits: Any) -> Scale:
    return (bq.LogScale if is_log else bq.LinearScale)(**traits)


def make_fixed_scale(low: float, high: float, **options: Any) -> Scale:
    """A scale that spans exactly [low, high]."""
    return make_scale(min=low, max=high, allow_padding=False, **options)


class _UnechoedRange(t.HasTraits):
    # The kernel's echo of a range could arrive during a pan, and undo part of it.
    min = t.Float(None, allow_none=True).tag(sync=True, echo_update=False)
    max = t.Float(None, allow_none=True).tag(sync=True, echo_update=False)


class _FrontendLinearScale(_UnechoedRange, bq.LinearScale):
    pass


class _FrontendLogScale(_UnechoedRange, bq.LogScale):
    pass


def make_frontend_scale(*, is_log: bool) -> Scale:
    """A scale whose range is set by JavaScript."""
    scale_class = _FrontendLogScale if is_log else _FrontendLinearScale
    return scale_class(min=1.0, max=2.0, allow_padding=False)


def set_log_ticks(axis: bq.Axis, limits: np.ndarray, scaling: Scaling, column: int) -> None:
    """Give a column's logarithmic axis round ticks between `limits`, in the original units."""
    ticks = compute_log_ticks(limits[0], limits[1], scaling.log_offsets[column])
    positions = to_log_axis(ticks, scaling, column)
    # Two messages, labels first: bqplot formats new ticks with the labels that it had before.
    axis.tick_labels = {
        _format_like_javascript(position): format_tick(tick)
        for position, tick in zip(positions, ticks, strict=True)
    }
    axis.tick_values = positions


def _format_like_javascript(value: float) -> str:
    """The key under which bqplot looks up the label of a positive tick value."""
    if 1e-6 <= value < 1e21:
        return np.format_float_positional(value, trim="-")
    return np.format_float_scientific(value, trim="-", exp_digits=1)


class Chart(bq.Figure):
    """A figure with two axes in the explorer's style, as wide as its container.

    Marks are drawn in the order in which they are added. With `height=None`, CSS sets the height.
    """

    def __init__(
        self,
        x_scale: Scale | None = None,
        y_scale: Scale | None = None,
        *,
        x_label: str = "",
        y_label: str = "",
        height: int | None = 260,
        padding_y: float = 0.0,
    ) -> None:
        super().__init__(
            axes=_make_axes(x_scale or make_scale(), y_scale or make_scale()),
            fig_margin=_DEFAULT_MARGINS,
            padding_y=padding_y,
            display_toolbar=False,
            layout={"width": "auto", "min_width": "0", "height": height and f"{height}px"},
            _dom_classes=("tw-figure",),
        )
        self.x_axis.label, self.y_axis.label = x_label, y_label

    @property
    def x_axis(self) -> bq.Axis:
        return self.axes[0]

    @property
    def y_axis(self) -> bq.Axis:
        return self.axes[1]

    def set_margins(self, **pixels: int) -> None:
        self.fig_margin: dict[str, int] = self.fig_margin | pixels

    def replace_scales(self, x_scale: Scale, y_scale: Scale) -> None:
        """Replace both axes, since a rendered axis ignores a change of its scale."""
        old_axes = list(self.axes)
        self.axes: list[bq.Axis] = _make_axes(x_scale, y_scale)
        close_widgets(*old_axes)

    def add_lines(self, **traits: Any) -> Mark:
        return self._add_mark(bq.Lines, traits)

    def add_points(self, on_click: Callable[[int], None] | None = None, **traits: Any) -> Mark:
        """Add a scatter mark. `on_click` receives the index of the clicked point."""
        points = self._add_mark(bq.Scatter, traits)
        if on_click is not None:
            points.on_element_click(lambda mark, event: on_click(event["data"]["index"]))
        return points

    def add_interval_brush(self, colour: str) -> bq.interacts.BrushIntervalSelector:
        """Let a drag select an interval of the x axis."""
        self.interaction = bq.interacts.BrushIntervalSelector(scale=self.x_axis.scale, color=colour)
        return self.interaction

    def _add_mark(self, mark_class: type[bq.Mark], traits: dict[str, Any]) -> Mark:
        mark = mark_class(scales={"x": self.x_axis.scale, "y": self.y_axis.scale}, **traits)
        self.marks: list[Mark] = [*self.marks, mark]
        return mark


def _make_axes(x_scale: Scale, y_scale: Scale) -> list[bq.Axis]:
    return [
        bq.Axis(scale=x_scale, grid_lines="none", label_offset="34px"),
        bq.Axis(scale=y_scale, grid_lines="none", label_offset="48px", side="left"),
    ]
