"""Discriminant factors: a silhouette of each cluster, and the ambiguous rows."""

import math
from typing import NamedTuple

import numpy as np

from ...._utils.text import format_count
from ....diagnostics import discriminant_factors
from ....plotting.ticks import compute_linear_ticks
from ...palette import TEXT_COLOUR, TRIMMED_COLOUR
from ...state import State
from ...state.picture import Picture
from ...widgets.buttons import ClickableHTML, render_row_button
from ...widgets.chart import Chart, make_fixed_scale
from ...widgets.highlighting import HighlightingView
from ...widgets.job import Job, ProgressReporter
from ...widgets.markup import render_block, render_cluster_label, render_note, render_table

_DOUBT_THRESHOLD = math.log(0.1)
_MIN_FACTOR = -60.0  # smaller factors are clipped
_QUANTILE_COUNT = 120  # per silhouette
_MIN_HEIGHT, _GAP = 0.06, 0.03
_MAX_LISTED_ROWS = 50
_LEGEND = "Each row is a bar in its cluster's colour, grey if trimmed. Longer is clearer."


class FactorSummary(NamedTuple):
    doubtful: np.ndarray  # rows of the fit, the most doubtful first
    factors: np.ndarray  # of those rows
    alternatives: np.ndarray  # second-best labels of those rows
    silhouettes: dict[int, tuple[int, np.ndarray]]  # by label: rows, and quantiles of the factor


class DoubtfulRows(HighlightingView):
    """Highlights and lists the doubtful rows."""

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-doubt")
        self.chart = Chart(
            make_fixed_scale(_MIN_FACTOR, 0),
            make_fixed_scale(0, 1, reverse=True),
            x_label="Discriminant factor (doubtful past the line)",
            height=200,
        )
        self.chart.y_axis.visible = False
        self.chart.set_margins(left=14)
        self.silhouette_mark = self.chart.add_lines(fill="inside", close_path=True, stroke_width=1)
        self.chart.add_lines(
            x=[_DOUBT_THRESHOLD] * 2, y=[0, 1], colors=[TEXT_COLOUR], line_style="dashed"
        )
        self.table = ClickableHTML(state, lambda position: setattr(state, "picked_row", position))
        self.job = Job(state, "Compute", _summarize_factors, self._show_result, automatic=True)
        self.children = [self.chart, self.table, self.job]
        self.watch(self._update_table, "picked_row")

    def _show_result(self, summary: FactorSummary | None) -> None:
        picture = self.state.picture
        self._update_table()
        if summary is None or picture is None:
            self.chart.add_class("tw-stale")
            self.clear_highlight()
            return
        self.chart.remove_class("tw-stale")
        self.highlight_rows(picture, summary.doubtful)
        labels = list(summary.silhouettes)
        sizes, factors = zip(*summary.silhouettes.values(), strict=True)
        heights = np.maximum(np.array(sizes) / sum(sizes), _MIN_HEIGHT) + _GAP
        tops = (heights.cumsum() - heights) / heights.sum()
        heights = (heights - _GAP) / heights.sum()
        quantiles = np.concatenate([[0], np.linspace(0, 1, _QUANTILE_COUNT), [1]])
        colours = [picture.colours[j] if j >= 0 else TRIMMED_COLOUR for j in labels]
        left = min(float(np.quantile(factors, 0.25)), 2 * _DOUBT_THRESHOLD)
        self.chart.x_axis.tick_values = compute_linear_ticks(left, 0.0)
        self.silhouette_mark.scales["x"].min = left
        with self.silhouette_mark.hold_sync():
            self.silhouette_mark.x = np.pad(np.clip(factors, left, 0), ((0, 0), (1, 1)))
            self.silhouette_mark.y = tops[:, None] + heights[:, None] * quantiles
            self.silhouette_mark.colors = self.silhouette_mark.fill_colors = colours
            self.silhouette_mark.fill_opacities = [0.7] * len(labels)

    def _update_table(self) -> None:
        summary, picture = self.job.result, self.state.picture
        if summary is None or picture is None:
            self.table.value = ""
            return
        body = [
            (
                render_row_button(picture, fit_index, self.state.picked_row),
                render_cluster_label(picture, picture.fit.labels[fit_index]),
                render_cluster_label(picture, alternative),
                f"{math.exp(factor):.2f}",
            )
            for fit_index, factor, alternative in zip(
                summary.doubtful[:_MAX_LISTED_ROWS],
                summary.factors,
                summary.alternatives,
                strict=False,
            )
        ]
        self.table.value = (
            render_block(
                "lead",
                f"Doubtful, and ringed: {format_count(len(summary.doubtful))} of "
                f"{picture.data.n:,}. For these "
                "the other decision is at least a tenth as likely as the one taken.",
            )
            + render_note(f"{_LEGEND} {picture.fit.posterior_note or ''}")
            + (render_table(["Row", "Is", "Could be", "Ratio"], body) if body else "")
        )


def _summarize_factors(picture: Picture, report_progress: ProgressReporter) -> FactorSummary:
    table = discriminant_factors(picture.fit, picture.data)
    factors, labels = table["factor"].to_numpy(), picture.fit.labels
    doubtful = np.flatnonzero(table["doubtful"])
    doubtful = doubtful[np.argsort(-factors[doubtful], kind="stable")]
    silhouettes = {}
    for label in (*picture.clusters, -1):
        sorted_factors = np.sort(
            np.nan_to_num(factors[labels == label], nan=_MIN_FACTOR).clip(min=_MIN_FACTOR)
        )
        if len(sorted_factors):
            silhouettes[label] = (
                len(sorted_factors),
                sorted_factors[
                    np.linspace(0, len(sorted_factors) - 1, _QUANTILE_COUNT).round().astype(int)
                ],
            )
    return FactorSummary(
        doubtful, factors[doubtful], table["alternative"].to_numpy()[doubtful], silhouettes
    )
