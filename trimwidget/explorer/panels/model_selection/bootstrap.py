"""The bootstrap likelihood-ratio test of the number of components."""

import ipywidgets as w
import pandas as pd

from ....model_selection.bootstrap import bootstrap_test
from ...formatting import format_p_value
from ...state import State
from ...state.picture import Picture
from ...state.settings import make_estimator
from ...widgets.helpers import make_row
from ...widgets.job import Job, ProgressReporter
from ...widgets.markup import render_note, render_table
from ...widgets.view import View

_SIGNIFICANCE_LEVEL = 0.05


class BootstrapTest(View):
    """Tests k against k + 1 with the explorer's mixture, or else with the Gaussian one."""

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-bootstrap")
        self.max_k = w.Dropdown(description="Test k up to", options=range(1, 11), value=5)
        self.replicates = w.Dropdown(description="Replicates", options=(99, 199, 999), value=199)
        self.table = w.HTML()
        self.job = Job(
            state,
            "Run the test",
            self._compute,
            self._show_result,
            ignored_settings=("k", "effort"),
        )
        hint = (
            "Does a further component gain more likelihood than it would by chance? The test uses "
            "the present alpha and c, and the Gaussian mixture unless the method is a mixture "
            "itself. Outliers that alpha does not cover count as evidence for more components."
        )
        self.children = [
            w.HTML(render_note(hint)),
            make_row(self.max_k, self.replicates),
            self.job,
            self.table,
        ]

    def _compute(self, picture: Picture, report_progress: ProgressReporter) -> pd.DataFrame:
        method = {} if picture.fit.family.is_mixture else {"method": "gaussian_mixture"}
        return bootstrap_test(
            picture.data,
            ks=range(1, self.max_k.value + 1),
            model=make_estimator(picture.settings | method),
            replicates=self.replicates.value,
            random_state=picture.settings["random_state"],
            progress_callback=report_progress,
        )

    def _show_result(self, table: pd.DataFrame | None) -> None:
        if table is None or table.empty:
            self.table.value = ""
            return
        body = [
            [f"{row.k} against {row.k + 1}", f"{row.statistic:.1f}", format_p_value(row.p_value)]
            for row in table.itertuples()
        ]
        unrejected_ks = table["k"][table["p_value"] > _SIGNIFICANCE_LEVEL].tolist()
        level = f"{_SIGNIFICANCE_LEVEL:.0%}"
        verdict = f"Every k in the table is rejected at {level}."
        if unrejected_ks:
            verdict = f"Not rejected at {level}: k = {', '.join(map(str, unrejected_ks))}."
        header = ["k", "2 × gain in log-likelihood", "P-value"]
        self.table.value = render_table(header, body) + render_note(verdict)
