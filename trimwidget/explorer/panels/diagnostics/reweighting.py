"""Reweighting: the trimmed rows that are consistent with their clusters."""

import math

import ipywidgets as w
import numpy as np
import pandas as pd

from ...._utils.text import format_count
from ....diagnostics import reweight
from ....diagnostics.reweighting import DEFAULT_LEVEL
from ...state import State
from ...widgets.helpers import make_row, set_visible
from ...widgets.highlighting import HighlightingView
from ...widgets.job import Job
from ...widgets.markup import render_block, render_cluster_label, render_note, render_table


class Reweighting(HighlightingView):
    """Reweights the displayed fit, and highlights the restored rows."""

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-reweighting")
        self.table = w.HTML()
        self.apply_button = self.make_button("", self._apply_alpha).add_class("tw-use-alpha")
        self._actions = make_row(
            self.apply_button,
            self.make_button("Select the ringed rows", self.select_highlighted_rows),
        )
        set_visible(self._actions, False)
        self.job = Job(
            state,
            "Reweight",
            lambda picture, report_progress: reweight(
                picture.fit, picture.data, progress_callback=report_progress
            ),
            self._show_result,
            automatic=True,
        )
        self.children = [self.job, self.table, self._actions]

    def _get_alpha(self) -> float:
        """The reweighted alpha, rounded down because the trimmed row count is rounded up."""
        digits = 1 + math.ceil(math.log10(self.state.data.n))
        return math.floor(round(self.job.result.attrs["alpha"] * 10**digits, 6)) / 10**digits

    def _apply_alpha(self) -> None:
        self.state.alpha = self._get_alpha()

    def _show_result(self, rows: pd.DataFrame | None) -> None:
        picture = self.state.picture
        set_visible(self._actions, rows is not None)
        if rows is None or picture is None:
            self.table.value = ""
            self.clear_highlight()
            return
        fit, labels, restored = picture.fit, rows["cluster"].to_numpy(), rows["restored"].to_numpy()
        self.highlight_rows(picture, restored)
        newly_trimmed_count = int(((labels < 0) & (fit.labels >= 0)).sum())
        old_counts, new_counts = (
            np.bincount(row_labels + 1, minlength=fit.k + 1) for row_labels in (fit.labels, labels)
        )
        body = [
            (render_cluster_label(picture, j), f"{old_counts[j + 1]:,}", f"{new_counts[j + 1]:,}")
            for j in (*picture.clusters, -1)
        ]
        self.apply_button.description = f"Set alpha to {self._get_alpha():g}"
        self.table.value = (
            render_block(
                "lead",
                f"Of the {format_count(fit.n_trimmed)} trimmed, {restored.sum():,} (ringed) "
                f"would come back, and {format_count(newly_trimmed_count)} now kept would go. "
                f"The share of outliers is estimated at {rows.attrs['contamination']:.1%}.",
            )
            + render_table(["Rows", "Now", "Reweighted"], body)
            + render_note(
                "Start from more trimming than you need. Each cluster then grows step by step to "
                f"the ellipsoid that holds {1 - DEFAULT_LEVEL:.0%} of a normal cluster."
            )
        )
