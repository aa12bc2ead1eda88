"""The cells that `cell_alpha` trims, as a list or as a map of rows by columns."""

from itertools import islice

import ipywidgets as w
import numpy as np
from markupsafe import Markup

from ...._utils.text import format_count
from ...formatting import format_estimate, format_value
from ...state import State
from ...state.picture import Picture
from ...state.reports import TrimmedCells, find_trimmed_cells
from ...widgets.buttons import ClickableHTML, render_row_button
from ...widgets.helpers import make_row, set_visible
from ...widgets.markup import render_block, render_note, render_swatch, render_table
from ...widgets.view import View

_MAX_LISTED_CELLS = 1_000
_MAX_ROWS, _MAX_COLUMNS = 100, 30  # of the map
_INITIAL_CELL_ALPHA = 0.05
_FULL_TINT_RESIDUAL = 10.0  # in standard deviations
_INTRODUCTION = (
    "A cell that disagrees with the rest of its row, such as a typing error, can be set aside "
    "while the row keeps its cluster."
)
_LIST_LEGEND = (
    "The expected value is the one that the rest of the row predicts. The worst cells come first, "
    "and × marks a row that is trimmed too."
)
_MAP_LEGEND = (
    "A tinted cell is trimmed: red if too high, blue if too low. Under its value is the one that "
    "the rest of its row predicts. A dash is a missing cell, and × marks a row that is trimmed too."
)


class TrimmedCellMap(View):
    """The trimmed cells, the most deviant first. A click picks a row."""

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-cells")
        self.table = ClickableHTML(state, lambda position: setattr(state, "picked_row", position))
        self.enable_button = self.make_button(
            "Look for such cells", lambda: state.update(cell_alpha=_INITIAL_CELL_ALPHA)
        )
        self._select_button = self.make_button("Select these rows", self.select_rows)
        self.display_mode = w.Dropdown(description="Show as", options=("List", "Map"))
        self.display_mode.add_class("tw-display-mode")
        controls = make_row(self.enable_button, self.display_mode, self._select_button)
        self.children = [self.table, controls]
        self.on_input(self.display_mode, self._on_display_mode_change)
        self.watch_settled(self._draw, "picked_row")

    def select_rows(self) -> None:
        """Select the rows that have a trimmed cell."""
        if picture := self.state.picture:
            self.state.selection = picture.prepared.rows[picture.find_rows_with_trimmed_cells()]

    def _on_display_mode_change(self, mode: str) -> None:
        if picture := self.state.picture:
            self._draw(picture)

    def _draw(self, picture: Picture) -> None:
        cells = find_trimmed_cells(picture)
        is_enabled = picture.fit.family.trims_cells
        set_visible(self.enable_button, not is_enabled)
        for control in (self.display_mode, self._select_button):
            set_visible(control, len(cells.rows) > 0)
        if len(cells.rows):
            row_count = len(picture.find_rows_with_trimmed_cells())
            lead = f"{format_count(len(cells.rows), 'cell')} trimmed, in {format_count(row_count)}."
            render = self._render_list if self.display_mode.value == "List" else self._render_map
            self.table.value = render_block("lead", lead) + render(picture, cells)
        else:
            message = "No cell disagrees with its row." if is_enabled else _INTRODUCTION
            self.table.value = render_block("lead", message)

    def _render_row_label(self, picture: Picture, row: int) -> Markup:
        label = picture.fit.labels[row]
        marker = render_swatch(picture.colours[label]) if label >= 0 else Markup("× ")
        return marker + render_row_button(picture, row, self.state.picked_row)

    def _render_list(self, picture: Picture, cells: TrimmedCells) -> Markup:
        records = zip(cells.rows, cells.columns, cells.expected, strict=True)
        body = [
            (
                self._render_row_label(picture, row),
                picture.names[column],
                picture.prepared.original[row, column],
                format_estimate(expected, 4),
            )
            for row, column, expected in islice(records, _MAX_LISTED_CELLS)
        ]
        note = f"The list has the worst {len(body):,} cells. " * (len(body) < len(cells.rows))
        header = ["Row", "Column", "Value", "Expected value"]
        return render_table(header, body) + render_note(note + _LIST_LEGEND)

    def _render_map(self, picture: Picture, cells: TrimmedCells) -> Markup:
        prepared, fit = picture.prepared, picture.fit
        _, first_indices = np.unique(cells.rows, return_index=True)
        rows = cells.rows[np.sort(first_indices)[:_MAX_ROWS]]
        counts = np.bincount(cells.columns, minlength=fit.p)
        listed = np.flatnonzero(np.isin(cells.rows, rows))
        listed_counts = np.bincount(cells.columns[listed], minlength=fit.p)
        columns = np.sort(np.argsort(-listed_counts, kind="stable")[:_MAX_COLUMNS])
        index_by_cell = {(cells.rows[i], cells.columns[i]): i for i in listed}

        def render_cell(row: int, column: int) -> Markup | str:
            observed, index = prepared.original[row, column], index_by_cell.get((row, column))
            if index is None:
                return format_value(prepared.schema.decode(column, np.array([observed]))[0]) or "–"
            residual = cells.residuals[index]
            return Markup(
                '<div class="tw-cell tw-{}" style="--tw-intensity:{:.2f}" title="{}: observed '
                '{observed}, expected {expected}"><b>{observed}</b><br>{expected}</div>'
            ).format(
                "high" if residual > 0 else "low",
                min(1.0, abs(residual) / _FULL_TINT_RESIDUAL),
                prepared.names[column],
                observed=format_value(observed),
                expected=format_estimate(cells.expected[index], 4),
            )

        body = [
            (self._render_row_label(picture, row), *(render_cell(row, j) for j in columns))
            for row in rows
        ]
        header = [Markup("{}<br>({:,})").format(prepared.names[j], counts[j]) for j in columns]
        note = _MAP_LEGEND
        if len(rows) < len(first_indices) or len(columns) < fit.p:
            note = f"The map has the worst {len(rows)} rows, in {len(columns)} columns. {note}"
        return render_table(["Row", *header], body) + render_note(note)
