"""The adapter around bqplot. No other module imports bqplot."""

from collections.abc import Callable
from functools import partial
from typing import Any

import bqplot as bq
import numpy as np
import traitlets as t

from ...plotting.levels import shorten_label
from ...plotting.ticks import ColumnAxis

_AXIS_CHARACTERS = 110  # the width of an x axis, which the kernel cannot measure
_MIN_LABEL_LENGTH = 8  # with less room, only some levels are labelled

type Scale = bq.Scale
type Mark = bq.Mark

_DEFAULT_MARGINS = {"top": 10, "bottom": 42, "left": 64, "right": 14}


def make_scale(**traits: Any) -> Scale:
    return bq.LinearScale(**traits)


def make_fixed_scale(low: float, high: float, **options: Any) -> Scale:
    """A scale that spans exactly [low, high]."""
    return make_scale(min=low, max=high, allow_padding=False, **options)


class FrontendScale(bq.LinearScale):
    """A scale whose range is set by JavaScript."""

    # The kernel's echo of a range could arrive during a pan, and undo part of it.
    min = t.Float(0.0, allow_none=True).tag(sync=True, echo_update=False)
    max = t.Float(1.0, allow_none=True).tag(sync=True, echo_update=False)


def _serialize_line_values(values: np.ndarray, widget: Any) -> Any:
    """Append two values to each line: its last one again, and then a finite one."""
    if values.size:
        last = values[..., -1:]
        finite_value = np.nan_to_num(values.flat[np.isfinite(values).argmax()])
        padding = [last, np.where(np.isfinite(last), last, finite_value)]
        values = np.concatenate([values, *padding], axis=-1)
    return bq.Lines.x.metadata["to_json"](values, widget)


class _Lines(bq.Lines):
    """Lines that may end in a gap, for which bqplot would write invalid SVG attributes.

    The frontend receives two more points. They repeat the last one or, after a gap, form an
    isolated point, which is not drawn.
    """

    _x_metadata = _y_metadata = frozendict(to_json=_serialize_line_values)


def _format_like_javascript(value: float) -> str:
    """The key under which bqplot looks up the label of a tick value."""
    if not value or 1e-6 <= abs(value) < 1e21:
        return np.format_float_positional(value + 0.0, trim="-")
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
        make_axis = partial(bq.Axis, grid_lines="none")
        super().__init__(
            axes=[
                make_axis(scale=x_scale or make_scale(), label_offset="34px"),
                make_axis(scale=y_scale or make_scale(), label_offset="48px", side="left"),
            ],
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

    def set_x_ticks(self, axis: ColumnAxis, limits: np.ndarray) -> None:
        """Label an x scale in the coordinates of `axis` with its ticks between `limits`."""
        ticks, labels = axis.label_ticks(*limits)
        if axis.levels and axis.levels.is_discrete:
            length = min(max(map(len, labels)), _MIN_LABEL_LENGTH) + 1
            stride = 1 + len(labels) * length // _AXIS_CHARACTERS
            ticks, length = ticks[::stride], max(length, _AXIS_CHARACTERS * stride // len(labels))
            labels = [shorten_label(label, length - 1) for label in labels[::stride]]
        self.x_axis.tick_values = positions = axis.to_coordinates(ticks)
        keys = map(_format_like_javascript, positions)
        self.x_axis.tick_labels = dict(zip(keys, labels, strict=True))

    def add_lines(self, **traits: Any) -> Mark:
        return self._add_mark(_Lines, traits)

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
