"""A kernel density over the histogram, with its modes and critical bandwidths."""

import ipywidgets as w
import numpy as np

from ..._utils.text import format_count
from ...plotting.histogram import Histogram
from ...univariate.smoothing import compute_critical_bandwidths, compute_density_curve
from ..formatting import format_value
from ..palette import TEXT_COLOUR
from ..state import State
from ..widgets.chart import Chart
from ..widgets.helpers import set_dropdown_options, set_traits_silently, set_visible
from ..widgets.markup import render_note
from ..widgets.view import View

_MAX_MODES = 9
_SLIDER_STEPS = 200
_MAX_CURVE_POINTS = 1500
_BANDWIDTH_MARGIN = 1.0005  # at a critical bandwidth itself, a further mode is about to appear


class KernelDensity(View):
    """The overlay's checkbox, its bandwidth slider, and a dropdown of critical bandwidths."""

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-row", "tw-kernel-density")
        self.switch = w.Checkbox(description="Kernel density", indent=False)
        self.slider = w.IntSlider(max=_SLIDER_STEPS, readout=False, tooltip="Bandwidth")
        self.critical_dropdown = w.Dropdown().add_class("tw-critical")
        self.readout = w.Label().add_class("tw-modes")
        self.units = w.HTML()
        self.children = [self.switch, self.slider, self.readout, self.critical_dropdown, self.units]
        self.on_input(self.switch, lambda is_enabled: self._refresh())
        self.on_input(self.slider, lambda step: self.draw(self._bandwidths[step]))
        self.on_input(self.critical_dropdown, self._select_bandwidth)

    def attach_to_chart(self, chart: Chart, histogram: Histogram) -> None:
        """Add the overlay's marks to the chart of a new histogram."""
        self._histogram, self._has_range = histogram, False
        self.curve = chart.add_lines(colors=[TEXT_COLOUR], line_style="dashed", stroke_width=1.6)
        self.modes = chart.add_points(colors=[TEXT_COLOUR], marker="triangle-down")
        self.switch.disabled = len(histogram.distinct_values) < 2 or histogram.levels is not None
        formula = histogram.scaling.format_transforms(self.state.prepared.names)[0]
        self.units.value = render_note(f"Bandwidths of {formula}" * (not histogram.axis.is_linear))
        self._refresh()

    def draw(self, bandwidth: float) -> None:
        histogram = self._histogram
        curve = compute_density_curve(
            histogram.distinct_values, histogram.distinct_weights, bandwidth
        )
        count = int(curve["mode"].sum())
        curve = curve[curve["x"].between(*histogram.axis_limits)]
        x, is_mode = curve["x"].to_numpy(), curve["mode"].to_numpy()
        y = curve["density"].to_numpy() * histogram.distinct_weights.sum() * histogram.width
        stride = 1 + len(x) // _MAX_CURVE_POINTS
        set_traits_silently(self.curve, x=x[::stride], y=y[::stride])
        set_traits_silently(
            self.modes, x=x[is_mode], y=y[is_mode] + 0.025 * self.modes.scales["y"].max
        )
        self.readout.value = (
            f"bandwidth {format_value(bandwidth, 3)}: {format_count(count, 'mode')}"
        )
        set_traits_silently(self.critical_dropdown, index=0)

    def _refresh(self) -> None:
        is_enabled = self.switch.value and not self.switch.disabled
        for control in self.children[1:]:
            set_visible(control, is_enabled)
        self.curve.visible = self.modes.visible = is_enabled
        if is_enabled and not self._has_range:
            self._set_range()
            self._has_range = True

    def _set_range(self) -> None:
        histogram = self._histogram
        bandwidths = compute_critical_bandwidths(
            histogram.distinct_values, histogram.distinct_weights, _MAX_MODES
        )
        options = [
            (f"{format_count(j, 'mode')}: {format_value(bandwidth, 4)}", bandwidth)
            for j, bandwidth in enumerate(bandwidths, 1)
        ]
        set_dropdown_options(self.critical_dropdown, [("Critical bandwidths", 0.0), *options], 0.0)
        span = float(np.ptp(histogram.axis_limits))
        low, high = min(histogram.width / 2, bandwidths[-1] / 1.2), min(1.5 * bandwidths[0], span)
        self._bandwidths = np.geomspace(low, max(high, 10 * low), _SLIDER_STEPS + 1)
        self._select_bandwidth(1.8 * histogram.width)

    def _select_bandwidth(self, bandwidth: float) -> None:
        if bandwidth:
            set_traits_silently(self.slider, value=int(self._bandwidths.searchsorted(bandwidth)))
            self.draw(bandwidth * _BANDWIDTH_MARGIN)
