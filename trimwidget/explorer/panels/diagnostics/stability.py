"""Bootstrap stability of each cluster."""

from typing import Any

import ipywidgets as w
import pandas as pd

from ....diagnostics import bootstrap_stability
from ....diagnostics.stability import DISSOLVED_JACCARD, RECOVERED_JACCARD
from ...state import State
from ...state.picture import Picture
from ...widgets.helpers import make_row
from ...widgets.job import Job, ProgressReporter
from ...widgets.markup import Severity, render_bar, render_cluster_label, render_note, render_table
from ...widgets.view import View

_EXPLANATION = (
    "The rows are drawn again with replacement and refitted. Similarity (Jaccard) is the overlap "
    "between a cluster and the refit's most alike one: it is recovered above "
    f"{RECOVERED_JACCARD} and dissolved at {DISSOLVED_JACCARD} or less."
)


class Stability(View):
    """Runs only on request, since each resample costs a search."""

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-stability")
        self.table = w.HTML(render_note(_EXPLANATION))
        self.replicates = w.Dropdown(description="Resamples", options=(20, 100, 500), value=100)
        self.job = Job(state, "Resample", self._compute, self._show_result)
        self.children = [make_row(self.replicates, self.job), self.table]

    def _compute(self, picture: Picture, report_progress: ProgressReporter) -> pd.DataFrame:
        return bootstrap_stability(
            picture.to_model(),
            picture.data,
            replicates=self.replicates.value,
            random_state=picture.settings["random_state"],
            progress_callback=report_progress,
        )

    def _show_result(self, stability: pd.DataFrame | None) -> None:
        picture = self.state.picture
        if stability is None or picture is None:
            self.table.value = render_note(_EXPLANATION)
            return
        order = [j for j in (*picture.clusters, -1) if j in stability.index]
        records: Any = stability.loc[order].dropna().itertuples()
        body = [
            (
                render_cluster_label(picture, record.Index),
                f"{record.rows:,}",
                render_bar(f"{record.jaccard:.2f}", record.jaccard, _get_severity(record.jaccard)),
                f"{record.recovered:.0%}",
                f"{record.dissolved:.0%}",
            )
            for record in records
        ]
        self.table.value = render_table(
            ["", "Rows", "Mean similarity", "Recovered", "Dissolved"], body
        ) + render_note(f"From {stability['replicates'].max():,} resamples. {_EXPLANATION}")


def _get_severity(jaccard: float) -> Severity:
    if jaccard > RECOVERED_JACCARD:
        return "success"
    return "caution" if jaccard > DISSOLVED_JACCARD else "danger"
