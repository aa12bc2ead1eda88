"""The plot for one column: histogram, rug and fitted density above the posteriors."""

from functools import partial
from typing import Any

import ipywidgets as w
import numpy as np

from ...plotting.histogram import Histogram
from ...reporting.formatting import join_words
from ...univariate.allocation import find_allocation_intervals
from ..formatting import format_value
from ..palette import PALETTE, TEXT_COLOUR, TRIMMED_COLOUR
from ..state import State
from ..state.picture import Picture, to_fit_indices
from ..state.settings import DEFAULT_SETTINGS
from ..widgets.chart import Chart, make_fixed_scale
from ..widgets.helpers import close_widgets, make_row, set_traits_silently, set_visible
from ..widgets.markup import render_note
from ..widgets.view import View
from .histogram_marks import HistogramMarks
from .kernel_density import KernelDensity

_MAX_LISTED_INTERVALS = 4


class OneColumnView(View):
    """A histogram coloured by cluster, the fitted density, trimmed intervals and posteriors.

    Dragging across the histogram selects rows.
    """

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-one-column", "tw-picture")
        self.equal_variances = w.Checkbox(description="Equal variances", indent=False)
        self.density = KernelDensity(state)
        self.caption, self.allocation = w.HTML(), w.HTML().add_class("tw-allocation")
        self._controls = make_row(
            self.equal_variances.add_class("tw-equal-variances"), self.density
        )
        self._unequal_c = state.c if state.c > 1 else DEFAULT_SETTINGS["c"]
        self._charts: list[Chart] = []
        self._brushed_rows: list[int] | None = None
        self._is_clearing_brush = False
        self.histogram = self._build_charts()
        self.on_input(
            self.equal_variances,
            lambda is_equal: setattr(state, "c", 1.0 if is_equal else self._unequal_c),
        )
        self.watch(self._update_equal_variances, "c", "method", "options", "prepared")
        self.watch(self._draw, "picture", "prepared")
        self.watch(
            self._draw_marked_rows, "selection", "highlighted_rows", "picked_row", "prepared"
        )
        self.watch_settled(self._update_allocation_warning)

    def _build_charts(self) -> Histogram:
        """Create the charts for the state's table, and close the previous ones."""
        prepared = self._prepared = self.state.prepared
        histogram = Histogram.from_data(self.state.data, prepared.original)
        self._marks, old_charts = HistogramMarks(histogram), self._charts
        x_scale = make_fixed_scale(*histogram.axis_limits)
        count_scale = make_fixed_scale(*self._marks.y_limits)
        upper = Chart(x_scale, count_scale, y_label="Rows per bin", height=None)
        upper.add_class("tw-histogram").set_margins(bottom=2)
        upper.x_axis.visible, upper.y_axis.num_ticks = False, None
        add_area = partial(upper.add_lines, fill="inside", stroke_width=0)
        self.trimmed = add_area(fill_colors=[TRIMMED_COLOUR], fill_opacities=[0.16])
        self.bars = add_area()
        self.selected = add_area(
            colors=[TEXT_COLOUR], fill_colors=[TEXT_COLOUR], fill_opacities=[0.45]
        )
        self.rug = upper.add_lines(stroke_width=1.2)
        self.marked = upper.add_lines(colors=[TEXT_COLOUR], stroke_width=2.5)
        self.components = upper.add_lines(stroke_width=2)
        self.centres = upper.add_points(marker="diamond", stroke=TEXT_COLOUR, default_size=70)
        self.density.attach_to_chart(upper, histogram)
        set_visible(self.density, histogram.levels is None)
        self.brush = upper.add_interval_brush(PALETTE[0])
        self.brush.observe(self._on_brush, ["brushing", "selected"])

        lower = Chart(
            x_scale,
            make_fixed_scale(-0.03, 1.03),
            x_label=prepared.names[0],
            y_label="Posterior",
            height=124,
        )
        lower.set_margins(top=6)
        lower.set_x_ticks(histogram.axis, histogram.limits)
        lower.y_axis.tick_values = [0, 0.5, 1]
        self.posteriors = lower.add_lines(stroke_width=2)
        self._charts = [upper, lower]
        self.children = [self._controls, upper, lower, self.caption, self.allocation]
        self.allocation.value = ""
        close_widgets(*old_charts)
        return histogram

    def _synchronize_table(self) -> bool:
        """Rebuild the charts if the table has changed. False if it has several columns."""
        prepared = self.state.prepared
        if len(prepared.names) == 1 and prepared is not self._prepared:
            self.histogram = self._build_charts()
        return len(prepared.names) == 1

    def _update_equal_variances(self) -> None:
        if self.state.c > 1:
            self._unequal_c = self.state.c
        set_traits_silently(self.equal_variances, value=self.state.c == 1)
        has_variances = self.state.family.has_constraint and self.state.data.numeric_count > 0
        set_visible(self.equal_variances, has_variances)

    def _draw(self) -> None:
        if not self._synchronize_table():
            return
        picture = self.state.picture
        if picture is None or picture.prepared is not self._prepared:
            heights = self.histogram.get_heights()[None]
            set_traits_silently(
                self.bars, **self._marks.compute_bars(heights, [TRIMMED_COLOUR], 0.4)
            )
            return
        marks = self._marks.compute_fit_marks(picture)
        for name, traits in marks.items():
            set_traits_silently(getattr(self, name), **traits)
        hint = picture.fit.posterior_note or "Drag across the histogram to select rows."
        self.caption.value = render_note(f"{self._marks.get_caption(marks)} {hint}".strip())

    def _draw_marked_rows(self) -> None:
        if not self._synchronize_table():
            return
        state, marks = self.state, self._marks
        heights = self.histogram.get_heights(to_fit_indices(self._prepared, state.selection))
        set_traits_silently(self.selected, **marks.compute_bars(heights[None], [TEXT_COLOUR], 0.45))
        marked = state.highlighted_rows + ([] if state.picked_row is None else [state.picked_row])
        set_traits_silently(
            self.marked, **marks.compute_highlight(to_fit_indices(self._prepared, marked))
        )
        if state.selection != self._brushed_rows and self.brush.selected is not None:
            self._is_clearing_brush, self.brush.selected = True, None
            self._is_clearing_brush = False

    def _on_brush(self, change: Any) -> None:
        if self.brush.brushing or self._is_clearing_brush:
            return
        with self.state.report_errors():
            bounds, values = self.brush.selected, self.histogram.values
            low, high = (np.inf, np.inf) if bounds is None or not len(bounds) else sorted(bounds)
            self._brushed_rows = self._prepared.rows[(values >= low) & (values <= high)].tolist()
            self.state.selection = self._brushed_rows

    def _update_allocation_warning(self, picture: Picture) -> None:
        if self._synchronize_table() and picture.prepared is self._prepared:
            self.allocation.value = render_note(
                get_allocation_warning(picture, self.histogram), "warning"
            )


def get_allocation_warning(picture: Picture, histogram: Histogram) -> str:
    """A sentence on each cluster whose rows are not one range of values."""
    if histogram.levels and histogram.levels.is_nominal:
        return ""
    order, weights = histogram.order, picture.prepared.weights
    counts = np.ones(len(order), int) if weights is None else weights[order]
    table = find_allocation_intervals(histogram.original[order], counts, picture.fit.labels[order])
    sentences = []

    def format_bound(value: float) -> str:
        return format_value(picture.prepared.schema.decode(0, np.array([value]))[0], 4)

    for cluster, intervals in table[table["disconnected"]].groupby("cluster"):
        ranges = [
            f"{format_bound(low)}{f' to {format_bound(high)}' * (high > low)} "
            f"({format_value(count)} {'row' if count == 1 else 'rows'})"
            for low, high, count in intervals[["low", "high", "count"]].itertuples(index=False)
        ]
        if len(ranges) > _MAX_LISTED_INTERVALS:
            ranges[_MAX_LISTED_INTERVALS - 1 :] = [
                f"{len(ranges) - _MAX_LISTED_INTERVALS + 1} more"
            ]
        listed = join_words(ranges)
        sentences.append(f"{picture.format_cluster(cluster)} owns a disconnected range: {listed}.")
    return " ".join(sentences)
