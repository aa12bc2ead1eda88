"""Heat maps of a criterion over k, c and the covariance structure, and the distinct solutions."""

from collections.abc import Callable
from typing import Any

import ipywidgets as w
import numpy as np
import pandas as pd
from markupsafe import Markup

from ....model_selection import criterion_map, distinct_solutions
from ....model_selection.criteria import CRITERIA, DEFAULT_CS, get_mapped_estimator_classes
from ....models.covariance.structure import CODE_BY_NAME
from ....models.gaussian.options import COVARIANCE_LABELS
from ...formatting import format_compact, format_value
from ...state import State
from ...state.picture import Picture
from ...widgets.buttons import ClickableHTML, render_button, render_heatmap, render_heatmap_cell
from ...widgets.helpers import make_row, set_dropdown_options, set_visible
from ...widgets.job import Job, ProgressReporter
from ...widgets.markup import render_block, render_note, render_table
from ...widgets.view import View
from ..solutions import show_solution, to_solution
from .grid_limits import make_k_limit

_DESCRIPTIONS = {
    "bic": "BIC favours the mixture that describes the data best.",
    "icl": "ICL favours a mixture whose clusters hardly overlap.",
    "cla": "CLA judges TCLUST's own partition.",
}
# How many of `COVARIANCE_LABELS` are mapped besides the present structure.
_STRUCTURE_COUNTS = {"The present one": 0, "The common six": 6, "All 14": 14}
_NAME_BY_CODE = {code: name for name, code in CODE_BY_NAME.items()}


class Criteria(View):
    """A click on a cell or a listed solution displays the fit that was scored, with its method."""

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-criteria")
        self._estimator_classes: tuple[type, ...] = ()
        self._mapped_codes: set[str] | None = None  # of the job's latest run
        self._ranking_cache: tuple[pd.DataFrame, str, pd.DataFrame] | None = None
        self.table = ClickableHTML(state, self.open_fit)
        self.criterion = w.Dropdown().add_class("tw-criterion")
        self.max_k = make_k_limit(self, lambda: self.job.start())
        self.structures = w.Dropdown(description="Shapes", options=_STRUCTURE_COUNTS)
        self.structures.add_class("tw-structures")
        # A click may change the method or the structure, which need not invalidate the map: see
        # `_on_settled_picture`.
        self.job = Job(
            state,
            "Compute",
            self._compute,
            lambda cells: self._draw(),
            ignored_settings=("k", "c", "method", "covariance_type"),
            automatic=True,
        )
        controls = make_row(self.criterion, self.max_k, self.structures, self.job)
        self.children = [controls, self.table]
        self.on_input(self.criterion, lambda criterion: self._draw())
        self.on_input(self.structures, lambda count: self.job.start())
        self.watch_settled(self._on_settled_picture)

    def open_fit(self, row_index: int) -> None:
        """Display the fit that the selected criterion scored in a row of the job's result."""
        cells = self.job.result
        if cells is not None:
            show_solution(self.state, cells[CRITERIA[self.criterion.value]].iloc[row_index])

    def _on_settled_picture(self, picture: Picture) -> None:
        set_visible(self.structures, _has_structures(picture))
        estimator_classes = get_mapped_estimator_classes(picture.estimator)
        is_mapped = self._mapped_codes is None or _get_code(picture) in self._mapped_codes
        if estimator_classes != self._estimator_classes:
            criteria = list(CRITERIA)[: 1 + len(estimator_classes)]
            default_criterion = criteria[0] if picture.fit.family.is_mixture else criteria[-1]
            set_dropdown_options(
                self.criterion, [(name.upper(), name) for name in criteria], default_criterion
            )
            is_mapped &= not self._estimator_classes
            self._estimator_classes = estimator_classes
        if not is_mapped:
            self._mapped_codes = None
            self.job.invalidate()
        self._draw()

    def _compute(self, picture: Picture, report_progress: ProgressReporter) -> pd.DataFrame:
        other_codes = list(COVARIANCE_LABELS)[: self.structures.value * _has_structures(picture)]
        self._mapped_codes = codes = {_get_code(picture), *other_codes}
        return criterion_map(
            picture.data,
            ks=range(1, self.max_k.value + 1),
            cs=DEFAULT_CS if picture.data.numeric_count else [picture.settings["c"]],
            covariance_types=[_NAME_BY_CODE.get(code, code) for code in codes],
            model=picture.estimator,
            known=[to_solution(picture)],
            progress_callback=report_progress,
        )

    def _draw(self) -> None:
        cells, criterion, picture = self.job.result, self.criterion.value, self.state.picture
        if cells is None or criterion is None or picture is None or cells[criterion].isna().all():
            self.table.value = ""
            return
        best, current_code = cells[criterion].min(), _get_code(picture)
        has_numbers = picture.data.numeric_count > 0  # otherwise c has no effect
        scored = pd.DataFrame(
            {
                "code": cells["covariance_type"].replace(CODE_BY_NAME),
                "k": cells["k"],
                "c": cells["c"],
                "gap": cells[criterion] - best,
                "binds": cells[f"{CRITERIA[criterion]}_binds"],
            }
        ).dropna(subset="gap")
        # Only the criteria that score the displayed method have a current cell.
        scores_method = type(cells[CRITERIA[criterion]].iloc[0].model) is type(picture.estimator)
        current = (current_code, self.state.k, self.state.c) if scores_method else ()
        log_max_gap = max(np.log1p(scored["gap"].max() / 4), 1.0)

        def render_cell(cell: Any, is_current: bool) -> Markup:
            return render_heatmap_cell(
                format_compact(round(cell.gap, 1)) if cell.gap else "best",
                cell.Index,
                intensity=(1 - np.log1p(cell.gap / 4) / log_max_gap) ** 2,
                is_current=is_current and (cell.code, cell.k) == current[:2],
                is_constrained=cell.binds,
                tooltip=f"{_format_cell_name(cell, has_numbers)}: "
                f"{criterion.upper()} {format_value(best + cell.gap)}",
            )

        html = Markup()
        if has_many_structures := scored["code"].nunique() > 1:
            html += render_block("heading", "Cluster shapes, each at its best c")
            html += _render_grid(
                scored.loc[scored.groupby(["code", "k"], sort=False)["gap"].idxmin()],
                ("code", "k"),
                lambda code: render_block("wrap", COVARIANCE_LABELS[code]),
                lambda cell: render_cell(cell, True),
            )
            html += render_block("heading", COVARIANCE_LABELS[current_code])
        html += _render_grid(
            scored[scored["code"] == current_code],
            ("k", "c"),
            lambda k: f"k = {k}",
            lambda cell: render_cell(cell, cell.c == self.state.c or not has_numbers),
            None if has_numbers else ["", criterion.upper()],
        )
        self.table.value = (
            html
            + render_note(
                f"{_DESCRIPTIONS[criterion]} Cells show the gap to the best, {format_value(best)}"
                f"{'; a corner mark means that c binds' * has_numbers}. Click one to open its fit."
            )
            + self._render_solutions(cells, criterion, current, has_many_structures)
        )

    def _render_solutions(
        self, cells: pd.DataFrame, criterion: str, current: tuple[Any, ...], shows_structure: bool
    ) -> str:
        cache = self._ranking_cache
        if not (cache and cache[0] is cells and cache[1] == criterion):
            self._ranking_cache = cache = cells, criterion, distinct_solutions(cells, criterion)
        solutions: Any = cache[2].itertuples()
        mapped_solutions = cells[CRITERIA[criterion]].tolist()
        body = []
        for solution in solutions:
            code = CODE_BY_NAME.get(solution.covariance_type, solution.covariance_type)
            button = render_button(
                _format_cell_name(solution, self.state.data.numeric_count > 0),
                mapped_solutions.index(solution.solution),
                is_current=(code, solution.k, solution.c) == current,
            )
            remarks = [f"{COVARIANCE_LABELS[code]}."] * shows_structure
            remarks += [f"Spurious: {solution.reason}"] * solution.spurious
            remark = render_block("wrap", " ".join(remarks))
            body.append((button, f"{solution.gap:,.1f}", len(solution.cells), remark))
        header = ["Best cell", "Gap", "Cells", ""]
        return render_block("heading", "Distinct solutions") + render_table(header, body)


def _has_structures(picture: Picture) -> bool:
    return "covariance_type" in picture.estimator.get_params() and picture.data.numeric_count > 0


def _format_cell_name(cell: Any, includes_c: bool) -> str:
    return f"k = {cell.k}" + f", c = {cell.c:g}" * includes_c


def _get_code(picture: Picture) -> str:
    """The covariance structure of the picture's estimator, as mclust's code."""
    name = picture.estimator.get_params().get("covariance_type", "full")
    return CODE_BY_NAME.get(name, name)


def _render_grid(
    cells: pd.DataFrame,
    axes: tuple[str, str],
    render_label: Callable[[Any], Any],
    render_cell: Callable[[Any], Markup],
    header: list[str] | None = None,
) -> Markup:
    """A heat map with a row and a column for each value of `axes`. An absent cell is blank."""
    row_axis, column_axis = axes
    rendered = {
        (getattr(cell, row_axis), getattr(cell, column_axis)): render_cell(cell)
        for cell in cells.itertuples()
    }
    columns = sorted(cells[column_axis].unique())
    body = [
        [render_label(row), *(rendered.get((row, column), "") for column in columns)]
        for row in cells[row_axis].unique()
    ]
    return render_heatmap(header or [column_axis, *(f"{column:g}" for column in columns)], body)
