"""The bootstrap likelihood-ratio test of the number of components."""

import ipywidgets as w
import pandas as pd

from ....model_selection.bootstrap import bootstrap_test
from ...formatting import format_p_value
from ...state import State
from ...state.picture import Picture
from ...state.settings import make_estimator
from ...widgets.helpers import make_row, set_visible
from ...widgets.job import Job, ProgressReporter
from ...widgets.markup import render_note, render_table
from ...widgets.view import View

_SIGNIFICANCE_LEVEL = 0.05
_REFUSAL = (
    "The bootstrap test needs every column to be continuous, and this fit has categorical, ordinal "
    "or zero-inflated ones. Compare values of k in Curves or, for a method with a likelihood, in "
    "Criteria."
)


class BootstrapTest(View):
    """Tests k against k + 1 with the explorer's mixture, or else with the Gaussian one."""

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-bootstrap")
        self.max_k = w.Dropdown(description="Test k up to", options=range(1, 11), value=5)
        self.replicates = w.Dropdown(description="Replicates", options=(99, 199, 999), value=199)
        self.table = w.HTML()
        self._ks = range(0)  # of the job's latest run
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
        self._hint, self.note = hint, w.HTML()
        self._controls = make_row(self.max_k, self.replicates)
        self.children = [self.note, self._controls, self.job, self.table]
        self.watch(self._update_controls, "prepared")

    def _update_controls(self) -> None:
        is_continuous = self.state.data.encoding is None
        self.note.value = render_note(self._hint if is_continuous else _REFUSAL)
        for widget in (self._controls, self.job):
            set_visible(widget, is_continuous)

    def _compute(self, picture: Picture, report_progress: ProgressReporter) -> pd.DataFrame:
        method = {} if picture.fit.family.is_mixture else {"method": "gaussian_mixture"}
        self._ks = ks = range(1, self.max_k.value + 1)
        return bootstrap_test(
            picture.data,
            ks=ks,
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
        is_rejected = table["p_value"] <= _SIGNIFICANCE_LEVEL
        ks_by_outcome = {
            f"Rejected at {_SIGNIFICANCE_LEVEL:.0%}": table["k"][is_rejected].tolist(),
            f"Not rejected at {_SIGNIFICANCE_LEVEL:.0%}": table["k"][~is_rejected].tolist(),
            "Not tested": sorted(set(self._ks) - set(table["k"])),
        }
        sentences = [
            f"{outcome}: k = {', '.join(map(str, ks))}."
            for outcome, ks in ks_by_outcome.items()
            if ks
        ]
        verdict = " ".join([*sentences, *table.attrs.get("skipped", ())])
        header = ["k", "2 × gain in log-likelihood", "P-value"]
        self.table.value = render_table(header, body) + render_note(verdict)
