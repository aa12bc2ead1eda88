"""Whether the search found the best fit: a badge, a thorough search, and other local optima."""

from typing import NamedTuple

import ipywidgets as w
import pandas as pd
from markupsafe import Markup

from ....diagnostics import local_optima
from ....diagnostics.optima import is_same_optimum
from ....diagnostics.partitions import find_changed_rows
from ....fit import Fit
from ....inputs import make_search_estimator
from ....model_selection import Solution
from ...formatting import format_value
from ...state import State
from ...state.picture import Picture
from ...widgets.buttons import ClickableHTML, render_button
from ...widgets.helpers import make_row
from ...widgets.highlighting import HighlightingView
from ...widgets.job import Job, ProgressReporter
from ...widgets.markup import render_badge, render_block, render_note, render_table
from ..solutions import show_solution, to_solution

_SEARCH_COUNT = 10
_MIN_RELIABLE_COUNT = 8  # searches that must reach the fit


class ThoroughResult(NamedTuple):
    fit: Fit  # the better of the search's fit and the displayed one
    gain: float
    start_count: int


class Reliability(HighlightingView):
    """While another optimum is displayed, highlights the rows that differ from the first fit."""

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-reliability")
        self._displayed_solution: Solution | None = None
        self._outcome_fit: Fit | None = None  # the fit that `outcome` describes
        self.table = ClickableHTML(state, self.open_fit)
        self.verdict, self.outcome = w.HTML(), w.HTML()
        self.job = Job(
            state,
            "Check",
            _find_optima,
            lambda optima: self._draw(),
            ignored_settings=(),
            automatic=True,
        )
        self.thorough_job = Job(
            state,
            "Search harder",
            _run_thorough_search,
            self._apply_thorough_result,
            ignored_settings=(),
        )
        buttons = make_row(self.thorough_job.add_class("tw-thorough-search"), self.job)
        self.children = [self.verdict, buttons, self.outcome, self.table]
        self.watch_settled(self._on_settled_picture)

    def open_fit(self, rank: int) -> None:
        """Display the optimum in row `rank` of the table."""
        if self.job.result is not None:
            show_solution(self.state, self.job.result["solution"].iloc[rank])

    def _on_settled_picture(self, picture: Picture) -> None:
        self._displayed_solution = to_solution(picture)
        if picture.fit is not self._outcome_fit:
            self.outcome.value = ""
        optima = self.job.result
        if optima is not None and self._find_displayed_rank(optima) is None:
            self.job.invalidate()
        self._draw()

    def _find_displayed_rank(self, optima: pd.DataFrame) -> int | None:
        for rank, solution in enumerate(optima["solution"]):
            if self._displayed_solution and is_same_optimum(solution, self._displayed_solution):
                return rank
        return None

    def _apply_thorough_result(self, result: ThoroughResult | None) -> None:
        if result is None:
            self.outcome.value = ""
            return
        outcome = "no better fit"
        self._outcome_fit = result.fit
        if result.gain:
            outcome = f"a fit that is better by {format_value(result.gain, 3)}, which is now shown"
        self.outcome.value = render_note(
            f"A search with {result.start_count:,} starts found {outcome}."
        )
        if result.gain:
            self.state.show_fit(result.fit)
            self.job.invalidate()

    def _draw(self) -> None:
        optima, picture = self.job.result, self.state.settled_picture
        if optima is None or picture is None:
            self.verdict.value = render_block("lead", render_badge("Not checked", "neutral"))
            self.table.value = ""
            self.clear_highlight()
            return
        displayed, first_fit = self._find_displayed_rank(optima), optima[optima["own"]].iloc[0]
        body = [
            (
                render_button(
                    "First fit" if optimum.own else "Rival", rank, is_current=rank == displayed
                ),
                format_value(optimum.objective, 7),
                "" if optimum.own else _format_gap(optimum.gap),
                "" if optimum.own else f"{optimum.rows_differ:,}",
                optimum.searches,
            )
            for rank, optimum in enumerate(optima.itertuples())
        ]
        displayed_optimum = first_fit if displayed is None else optima.iloc[displayed]
        if displayed_optimum["own"]:
            self.clear_highlight()
        else:
            self.highlight_rows(
                picture, find_changed_rows(first_fit["solution"].labels, picture.fit.labels)
            )
        objective_name = picture.fit.objective_name.capitalize()
        header = ["Optimum", objective_name, "Gap", "Rows differ", "Searches"]
        self.verdict.value = _render_verdict(optima, displayed_optimum)
        self.table.value = render_table(header, body) + render_note(
            "Click a rival to see it, with the rows that differ ringed." * (len(body) > 1)
        )


def _format_gap(gap: float) -> str:
    return f"{format_value(abs(gap), 3)} {'worse' if gap >= 0 else 'better'}"


def _render_verdict(optima: pd.DataFrame, displayed: pd.Series) -> Markup:
    """The badge and the evidence for `displayed`, a row of `optima`."""
    searches = optima["searches"].sum()
    if optima["gap"].min() < displayed["gap"]:
        badge = render_badge("A better fit exists", "danger")
    elif searches < _SEARCH_COUNT:
        badge = render_badge("Not fully checked", "neutral")
    elif displayed["searches"] >= _MIN_RELIABLE_COUNT:
        badge = render_badge("Reliable", "success")
    else:
        badge = render_badge("Uncertain", "caution")
    ending = "also ended at the first fit" if displayed["own"] else "ended at this rival"
    evidence = f"{displayed['searches']} of {searches} further searches {ending}."
    if displayed["own"] and displayed["starts_run"]:
        evidence += (
            f" In its own search, {displayed['starts_reached']:,} of "
            f"{displayed['starts_run']:,} independent starts reached it unaided."
        )
    return render_block("lead", badge, evidence)


def _find_optima(picture: Picture, report_progress: ProgressReporter) -> pd.DataFrame:
    return local_optima(
        picture.to_model(),
        picture.data,
        searches=_SEARCH_COUNT,
        random_state=picture.settings["random_state"],
        progress_callback=report_progress,
    )


def _run_thorough_search(picture: Picture, report_progress: ProgressReporter) -> ThoroughResult:
    model = make_search_estimator(picture.estimator, effort="thorough")
    fit = model.solve(picture.data, [picture.fit], report_progress)
    old, new = to_solution(picture), Solution.from_fit(model, fit, picture.data)
    if new.is_better_than(old) and not is_same_optimum(new, old):
        return ThoroughResult(fit, new.signed_objective - old.signed_objective, fit.agreement[1])
    return ThoroughResult(picture.fit, 0.0, fit.agreement[1])
