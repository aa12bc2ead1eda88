"""How the solution changes as alpha grows, and the order in which rows are trimmed."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ...._utils.text import format_count
from ....model_selection import first_trimmed, monitor_alpha
from ...palette import PALETTE
from ...state import State
from ...state.picture import Picture
from ...widgets.buttons import ClickableHTML, render_row_button
from ...widgets.helpers import make_row
from ...widgets.highlighting import HighlightingView
from ...widgets.job import Job, ProgressReporter
from ...widgets.markup import render_block, render_note, render_table
from ..solutions import show_solution, to_solution
from .alpha_plot import AlphaPlot
from .grid_limits import make_alpha_limit

_ALPHA_STEPS = 40
_JUMP_THRESHOLD = 0.9  # an adjusted Rand index below this is reported as a jump
_RESTORED_THRESHOLD = 0.03  # restoring a larger fraction of the rows is reported
_MAX_LISTED_ROWS = 50


class AlphaPath(NamedTuple):
    fits: pd.DataFrame
    rows: pd.DataFrame | None  # None until the last fit is computed


class Monitor(HighlightingView):
    """The agreement between consecutive fits. The rows that are trimmed next are highlighted."""

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-monitor")
        self.plot = AlphaPlot(state, self.open_fit, height=190)
        self.plot.chart.y_axis.label = "Agreement (ARI)"
        self.plot.chart.y_axis.scale.max = 1.0
        self.table = ClickableHTML(state, lambda position: setattr(state, "picked_row", position))
        self.max_alpha = make_alpha_limit(self, lambda: self.job.start(), 0.4)
        self.job = Job(
            state,
            "Compute",
            self._compute,
            self._show_result,
            ignored_settings=("alpha",),
            automatic=True,
        )
        self.children = [make_row(self.max_alpha, self.job), self.plot.chart, self.table]
        self.watch_settled(lambda picture: self._draw_current(), "picked_row")

    def open_fit(self, alpha_index: int) -> None:
        if self.job.result is not None:
            show_solution(self.state, self.job.result.fits["solution"].iloc[alpha_index])

    def _compute(self, picture: Picture, report_progress: ProgressReporter) -> AlphaPath:
        fits = monitor_alpha(
            picture.data,
            alphas=np.linspace(0, self.max_alpha.value, _ALPHA_STEPS + 1).round(6),
            model=picture.estimator,
            known=[to_solution(picture)],
            progress_callback=lambda fraction, fits: report_progress(
                fraction, None if fits is None else AlphaPath(fits, None)
            ),
        )
        return AlphaPath(fits, first_trimmed(fits))

    def _show_result(self, path: AlphaPath | None) -> None:
        alphas = agreement = np.empty(0)
        if path is not None:
            alphas, agreement = path.fits[["alpha", "agreement"]].fillna(1.0).to_numpy().T
        # A fixed lower limit, so that small fluctuations do not look like jumps.
        self.plot.chart.y_axis.scale.min = float(np.floor(agreement.min(initial=0.6) * 5) / 5)
        self.plot.draw(alphas, agreement, np.zeros(len(alphas)), PALETTE[:1])
        self._draw_current()

    def _draw_current(self) -> None:
        path, picture = self.job.result, self.state.picture
        if path is None or picture is None or path.rows is None:
            self.plot.set_marker()
            self.table.value = ""
            self.clear_highlight()
            return
        fits, alpha = path.fits, picture.fit.alpha
        self.plot.set_marker(alpha, np.interp(alpha, fits["alpha"], fits["agreement"].fillna(1.0)))
        first_alphas = path.rows["alpha"].to_numpy()
        stays_trimmed = path.rows["stays_trimmed"].to_numpy()
        next_fits = fits[fits["alpha"] > alpha].head(1)
        highlight_note = ""
        self.clear_highlight()
        for solution in next_fits["solution"]:
            is_trimmed_next = (solution.labels < 0) & (picture.fit.labels >= 0)
            self.highlight_rows(picture, is_trimmed_next)
            next_alpha = solution.model.alpha
            highlight_note = (
                f" Ringed: the {format_count(is_trimmed_next.sum())} "
                f"that alpha = {next_alpha:g} would add."
            )
        trimmed = np.flatnonzero(~np.isnan(first_alphas))
        earliest = trimmed[first_alphas[trimmed].argsort(kind="stable")[:_MAX_LISTED_ROWS]]
        body = [
            (
                render_row_button(picture, index, self.state.picked_row),
                first_alphas[index],
                "yes" if stays_trimmed[index] else "no",
            )
            for index in earliest
        ]
        self.table.value = (
            render_block("lead", _describe_jumps(fits, picture.data.n))
            + render_note(
                "Each fit is compared with the one before. "
                f"Click a point to open it.{highlight_note}"
            )
            + render_block("heading", "The first rows to go")
            + render_table(["Row", "First trimmed at alpha", "Stays trimmed"], body)
        )


def _describe_jumps(fits: pd.DataFrame, row_count: int) -> str:
    has_jump = fits["agreement"] < _JUMP_THRESHOLD
    restores_rows = ~has_jump & (fits["restored"] > max(3, _RESTORED_THRESHOLD * row_count))
    events = {"The clusters jump": has_jump, "Many trimmed rows come back": restores_rows}
    sentences = [
        f"{event} on reaching alpha = {', '.join(f'{alpha:g}' for alpha in fits['alpha'][mask])}."
        for event, mask in events.items()
        if mask.any()
    ]
    return " ".join(sentences) or "No jumps: the same clusters only shrink as alpha grows."
