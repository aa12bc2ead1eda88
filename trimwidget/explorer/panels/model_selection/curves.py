"""The objective against alpha, with a curve for each k."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import to_hex

from ....model_selection import likelihood_curves
from ...formatting import format_compact, format_value
from ...state import State
from ...state.picture import Picture
from ...widgets.buttons import ClickableHTML, render_heatmap, render_heatmap_cell
from ...widgets.helpers import make_row
from ...widgets.job import Job, ProgressReporter
from ...widgets.markup import render_block, render_note, render_swatch
from ...widgets.view import View
from ..solutions import show_solution, to_solution
from .alpha_plot import AlphaPlot
from .grid_limits import make_alpha_limit, make_k_limit

_ALPHA_STEPS = 8


class Curves(View):
    """Likelihood curves above a heat map of each additional cluster's gain. Both are clickable."""

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-curves")
        self.plot = AlphaPlot(state, self._open_point, height=270)
        self.table = ClickableHTML(state, self.open_fit)
        self.max_k = make_k_limit(self, lambda: self.job.start())
        self.max_alpha = make_alpha_limit(self, lambda: self.job.start(), 0.2)
        self.job = Job(
            state,
            "Compute",
            self._compute,
            self._show_result,
            ignored_settings=("k", "alpha"),
            automatic=True,
        )
        self.children = [
            make_row(self.max_k, self.max_alpha, self.job),
            self.plot.chart,
            self.table,
        ]
        self.watch_settled(lambda picture: self._draw_current())

    def open_fit(self, k: int, alpha_index: int) -> None:
        """Open the fit at a curve's point."""
        curves = self.job.result
        if curves is not None:
            show_solution(self.state, curves["solution"][curves["k"] == k].iloc[alpha_index])

    def _open_point(self, point_index: int) -> None:
        if self.job.result is not None:
            show_solution(self.state, self.job.result["solution"].iloc[point_index])

    def _compute(self, picture: Picture, report_progress: ProgressReporter) -> pd.DataFrame:
        max_alpha = self.max_alpha.value
        return likelihood_curves(
            picture.data,
            ks=range(1, self.max_k.value + 1),
            alphas=np.linspace(0, max_alpha, _ALPHA_STEPS + 1).round(6),
            model=picture.estimator,
            known=[to_solution(picture)],
            progress_callback=report_progress,
        )

    def _show_result(self, curves: pd.DataFrame | None) -> None:
        if curves is None:
            self.plot.draw([], [], [], self._get_line_colours())
        else:
            self.plot.draw(
                curves["alpha"], curves["objective"], curves["k"] - 1, self._get_line_colours()
            )
        self._draw_current()

    def _get_line_colours(self) -> list[str]:
        """One colour per k, distinct from the clusters' colours."""
        return list(map(to_hex, colormaps["plasma"](np.linspace(0.25, 0.85, self.max_k.value))))

    def _draw_current(self) -> None:
        curves, picture = self.job.result, self.state.picture
        if curves is None or picture is None:
            self.plot.set_marker()
            self.table.value = ""
            return
        fit, colours = picture.fit, self._get_line_colours()
        self.plot.set_marker(fit.alpha, fit.objective, line_index=fit.k - 1)
        self.plot.chart.y_axis.label = fit.objective_name.capitalize()
        alphas, max_gain = curves["alpha"].unique(), curves["gain"].max()
        body = []
        for k, curve in curves.groupby("k"):
            cells = [
                render_heatmap_cell(
                    "·"
                    if np.isnan(cell.gain)
                    else format_compact(cell.gain * (abs(cell.gain) > 1e-6 * max_gain)),
                    cell.k,
                    alpha_index,
                    intensity=np.sqrt(cell.gain / max_gain) if cell.gain > 0 else 0.0,
                    is_current=(cell.k, cell.alpha) == (fit.k, fit.alpha),
                    is_constrained=cell.binds,
                    tooltip=f"k = {cell.k}, alpha = {cell.alpha:g}: {format_value(cell.objective)}",
                )
                for alpha_index, cell in enumerate(curve.itertuples())
            ]
            body.append([render_swatch(colours[(k - 1) % len(colours)], f"k = {k}"), *cells])
        self.table.value = (
            render_block("heading", "What each further cluster gains")
            + render_heatmap(["alpha", *(f"{alpha:g}" for alpha in alphas)], body)
            + render_note(
                "Take the last k that gains much, at the alpha where the next k stops gaining. "
                "Click a point or a cell to open its fit."
                + ("" if fit.binds is None else " A corner mark means that c binds.")
            )
        )
