"""The panels for one column: likelihoods by k, modes, and posteriors."""

from typing import Any

import ipywidgets as w
import numpy as np
import pandas as pd
from markupsafe import Markup

from ...model_selection.components import FREE_VARIANCE_C, likelihood_by_k
from ...plotting.ticks import ColumnAxis
from ...univariate.allocation import posterior_table
from ...univariate.silverman import silverman_test
from ..formatting import format_number, format_p_value, format_value
from ..palette import TEXT_COLOUR
from ..state import State
from ..state.picture import Picture
from ..widgets.chart import Chart, make_scale
from ..widgets.helpers import make_row, set_traits_silently
from ..widgets.job import Job, ProgressReporter
from ..widgets.markup import render_note, render_swatch, render_table
from ..widgets.view import View
from .solutions import show_solution

_CRITERIA = {
    "Tukey's plot": "tukey",
    "Log-likelihood": "log_likelihood",
    "AIC (lower is better)": "aic",
    "BIC (lower is better)": "bic",
}
_VARIANCES = {"equal": (1.0, "#8a63d2"), "free": (FREE_VARIANCE_C, "#d55e00")}
_MAX_K = 8
_X_OFFSETS = {"equal": -0.15, "free": 0.15}  # in units of k, so that no dot covers another
_STOPPING_P_VALUE = 0.4
_MAX_TABLE_ROWS = 300


class LikelihoodByK(View):
    """Normal mixtures with equal and with free variances; a click on a point loads that one."""

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-by-k")
        self.criterion = w.Dropdown(options=_CRITERIA).add_class("tw-criterion")
        self.table = w.HTML()
        colours = [colour for _, colour in _VARIANCES.values()]
        self.chart = Chart(
            make_scale(min=0.6, max=_MAX_K + 0.4),
            x_label="Components, k",
            height=200,
            padding_y=0.03,
        )
        self.lines = self.chart.add_lines(colors=colours)
        self.points = self.chart.add_points(
            self.open_fit, default_size=90, stroke=TEXT_COLOUR, stroke_width=0.5
        )
        self.chart.x_axis.tick_values = list(range(1, _MAX_K + 1))
        self.chart.x_axis.tick_format, self.chart.y_axis.num_ticks = "d", None
        legend = Markup("{} &ensp;{}").format(
            render_swatch(colours[0], "equal variances"),
            render_swatch(colours[1], f"free (c = {FREE_VARIANCE_C:g})"),
        )
        ignored_settings = {*state.settings, *state.parameters} - {"alpha", "random_state"}
        self.job = Job(
            state,
            "Compute",
            self._compute,
            self._show_result,
            ignored_settings=ignored_settings,
            automatic=True,
        )
        hint = (
            "Gaussian mixtures at the present alpha; click a point to load one. Tukey's plot is "
            "the log-likelihood less the number of parameters. Wolfe's P, for k "
            "against k + 1, is only an approximation, and is left out with trimming: prefer the "
            "bootstrap test. † marks a fit in which a component owns a disconnected range."
        )
        self.children = [
            make_row(self.criterion, w.HTML(legend)),
            *(self.chart, self.job, self.table, w.HTML(render_note(hint))),
        ]
        self.on_input(self.criterion, lambda _: self._show_result(self.job.result))

    def open_fit(self, row_index: int) -> None:
        """Display the fit in row `row_index` of the table."""
        with self.state.report_errors():
            show_solution(self.state, self.job.result["solution"].iloc[row_index])

    def _compute(self, picture: Picture, report_progress: ProgressReporter) -> pd.DataFrame:
        settings = picture.settings
        kept = picture.data.values[picture.fit.kept > 0]
        return likelihood_by_k(
            picture.data,
            ks=range(1, 1 + min(_MAX_K, max(1, len(np.unique(kept)) // 2))),
            alpha=settings["alpha"],
            random_state=settings["random_state"],
            progress_callback=report_progress,
        )

    def _show_result(self, table: pd.DataFrame | None) -> None:
        if table is None or table.empty:
            for mark in self.chart.marks:
                set_traits_silently(mark, x=[], y=[])
            self.table.value = ""
            return
        x = (table["k"] + table["variances"].map(_X_OFFSETS)).to_numpy(float)
        curves = table.pivot(index="variances", columns="k", values=self.criterion.value)
        curves = curves.reindex(list(_VARIANCES))  # NaN where a k could not be fitted
        line_x = np.add.outer(curves.index.map(_X_OFFSETS).to_numpy(), curves.columns.to_numpy())
        set_traits_silently(self.lines, x=line_x, y=curves.to_numpy())
        colours = [_VARIANCES[name][1] for name in table["variances"]]
        set_traits_silently(
            self.points, x=x, y=table[self.criterion.value].to_numpy(), colors=colours
        )
        self.table.value = render_table(
            ["Variances", "k", "Log-lik.", "Tukey", "AIC", "BIC", "Wolfe P ≈"],
            [
                [
                    render_swatch(colour, record["variances"] + " †" * record["disconnected"]),
                    record["k"],
                    *(
                        format_number(record[name], ".1f")
                        for name in ("log_likelihood", "tukey", "aic", "bic")
                    ),
                    format_p_value(record["wolfe_p_approximate"]),
                ]
                for colour, record in zip(colours, table.to_dict("records"), strict=True)
            ],
        )


class Modes(View):
    """Silverman's test, which uses all rows and is independent of the fit."""

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-silverman")
        self.table = w.HTML()
        ignored_settings = {*state.settings, *state.parameters} - {"random_state"}
        self.job = Job(
            state,
            "Test",
            self._compute,
            self._show_result,
            ignored_settings=ignored_settings,
            automatic=True,
        )
        hint = (
            "Silverman's test of “at most this many modes”, from 500 smoothed bootstrap samples of "
            "all rows. It is conservative, so Izenman and Sommer (1988) stop at a P-value of "
            f"{_STOPPING_P_VALUE:.2f} (in bold), not 0.05. Read the whole column, as P need "
            "not rise with the modes. An isolated outlier counts as a mode."
        )
        self.children = [w.HTML(render_note(hint)), self.job, self.table]

    def _compute(self, picture: Picture, report_progress: ProgressReporter) -> pd.DataFrame:
        prepared = picture.prepared
        return silverman_test(
            ColumnAxis(prepared.scaling).to_coordinates(prepared.original),
            sample_weight=prepared.weights,
            random_state=picture.settings["random_state"],
            progress_callback=report_progress,
        )

    def _show_result(self, table: pd.DataFrame | None) -> None:
        def format_row(modes: int, bandwidth: float, p_value: float) -> list[Any]:
            p_value_cell = (
                Markup("<b>{:.2f}</b>").format(p_value)
                if p_value >= _STOPPING_P_VALUE
                else f"{p_value:.2f}"
            )
            return [modes, format_value(bandwidth, 4), p_value_cell]

        scaling, names = self.state.prepared.scaling, self.state.prepared.names
        units = "" if scaling.is_linear[0] else f" of {scaling.format_transforms(names)[0]}"
        header = ["Modes", f"Critical bandwidth{units}", "P-value"]
        body = (
            []
            if table is None
            else [format_row(*record) for record in table.itertuples(index=False)]
        )
        self.table.value = render_table(header, body) if body else ""


class PosteriorTable(View):
    """Posteriors by distinct value. Adjacent values with equal rounded posteriors share a row."""

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-posterior-table")
        self.table = w.HTML()
        self.children = [self.table]
        self.watch_settled(self._draw)

    def _draw(self, picture: Picture) -> None:
        fit, clusters = picture.fit, sorted(picture.clusters)
        if fit.p != 1:
            return
        table = posterior_table(fit, picture.data)
        values = table["value"].to_numpy()
        labels, posteriors = table["cluster"].to_numpy(), table.iloc[:, 3:].to_numpy()[:, clusters]
        for digits in (2, 1):
            rounded = posteriors.round(digits)
            changes = np.diff(rounded, axis=0).any(axis=1) | (np.diff(labels) != 0)
            changes |= picture.prepared.schema.is_indexed(0)  # levels form no ranges
            run_starts = np.flatnonzero(np.append(True, changes))
            if len(run_starts) <= _MAX_TABLE_ROWS:
                break
        run_ends = np.append(run_starts[1:], len(table)) - 1
        counts = np.add.reduceat(table["count"].to_numpy(), run_starts)
        body = [
            [
                format_value(values[first], 5)
                + f" to {format_value(values[last], 5)}" * int(last > first),
                count,
                "trimmed" if labels[first] < 0 else labels[first],
                *(f"{posterior:.{digits}f}" if posterior else "" for posterior in rounded[first]),
            ]
            for first, last, count in zip(run_starts, run_ends, counts, strict=True)
        ]
        header = [picture.prepared.names[0], "Rows", "Cluster"]
        header += [render_swatch(picture.colours[j], j) for j in clusters]
        self.table.value = render_table(header, body) + render_note(fit.posterior_note or "")
