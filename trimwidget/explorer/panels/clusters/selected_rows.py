"""The selected rows as a table."""

import ipywidgets as w
import numpy as np

from ....tables import column_names
from ...state import State
from ...state.picture import Picture, to_fit_indices
from ...widgets.helpers import make_row
from ...widgets.markup import render_note, render_swatch, render_table
from ...widgets.view import View

_MAX_ROWS = 200
_MAX_CELLS = 10_000  # a wide table lists fewer rows, with all of its columns


class SelectedRows(View):
    """The rows of `state.selection`, each with its cluster."""

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-selected-rows")
        self.table = w.HTML()
        self.children = [
            make_row(
                self.make_button("Select the trimmed rows", self._select_trimmed),
                self.make_button("Clear", lambda: setattr(state, "selection", [])),
            ),
            self.table,
        ]
        self.watch_settled(self._draw, "selection")

    def _select_trimmed(self) -> None:
        picture = self.state.picture
        if picture is not None:
            self.state.selection = picture.prepared.rows[picture.fit.labels < 0]

    def _draw(self, picture: Picture) -> None:
        selection, prepared = self.state.selection, picture.prepared
        if prepared is not self.state.prepared:
            return
        if not selection:
            self.table.value = render_note(
                "Choose Lasso above the scatter and draw around some rows."
            )
            return
        listed_positions = selection[: np.clip(_MAX_CELLS // prepared.frame.shape[1], 1, _MAX_ROWS)]
        rows = to_fit_indices(prepared, listed_positions)
        labels = dict(zip(prepared.rows[rows], picture.fit.labels[rows], strict=True))
        swatches = {j: render_swatch(colour, j) for j, colour in enumerate(picture.colours)}
        cells = prepared.frame.iloc[listed_positions].itertuples(name=None)
        body = [
            (
                index,
                swatches.get(labels[position], "× trimmed") if position in labels else "left out",
                *values,
            )
            for position, (index, *values) in zip(listed_positions, cells, strict=True)
        ]
        trimmed_count = np.count_nonzero(
            picture.fit.labels[to_fit_indices(prepared, selection)] < 0
        )
        summary = f"{len(selection):,} selected, of which {trimmed_count:,} trimmed."
        if len(selection) > len(listed_positions):
            summary += f" The first {len(listed_positions)} are listed."
        header = ["Row", "Cluster", *column_names(prepared.frame)]
        self.table.value = render_note(summary) + render_table(header, body)
