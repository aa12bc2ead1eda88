"""Clusters against a column of known labels."""

import ipywidgets as w
import numpy as np

from ....preprocessing.columns import to_text
from ....tables import Prepared, column_names
from ...plots.colouring import encode_categories
from ...state import State
from ...state.picture import Picture
from ...widgets.helpers import set_dropdown_options
from ...widgets.markup import render_note, render_swatch, render_table
from ...widgets.view import View

_MAX_LABELS = 30
_SAMPLE_SIZE = 1_000


class CrossTable(View):
    """How many rows of each label fall in each cluster, and how well the two agree."""

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-cross-table")
        self.column = w.Dropdown(description="Label column").add_class("tw-label-column")
        self.table = w.HTML()
        self.children = [self.column, self.table]
        self.on_input(self.column, lambda position: self._draw(state.picture))
        self.watch(self._update_columns, "prepared")
        self.watch_settled(self._draw)

    def _update_columns(self) -> None:
        prepared = self.state.prepared
        options = [(name, j) for j, name in enumerate(column_names(prepared.frame))]
        selected = dict(options).get(self.column.label, _guess_label_column(prepared))
        set_dropdown_options(self.column, [("Choose…", None), *options], selected)

    def _draw(self, picture: Picture | None) -> None:
        if picture is None or self.column.value is None:
            self.table.value = render_note(
                "Choose a column of known groups to compare the clusters with."
            )
            return
        fit, prepared = picture.fit, picture.prepared
        column = prepared.frame.iloc[prepared.rows, self.column.value]
        codes, labels = encode_categories(column, _MAX_LABELS)
        cells = codes.astype(np.intp) * (fit.k + 1) + fit.labels % (fit.k + 1)
        counts = np.bincount(cells, minlength=len(labels) * (fit.k + 1)).reshape(len(labels), -1)
        clusters = [render_swatch(picture.colours[j], j) for j in picture.clusters]
        body = [
            (
                label,
                *(
                    f"{count:,}"
                    for count in (*row_counts[[*picture.clusters, fit.k]], row_counts.sum())
                ),
            )
            for label, row_counts in zip(labels, counts, strict=True)
            if row_counts.any()
        ]
        table = render_table([self.column.label, *clusters, "× trimmed", "All"], body)
        is_compared = (fit.labels >= 0) & (codes < len(labels) - 1)
        if is_compared.any():
            from sklearn.metrics import adjusted_rand_score  # slow to import

            rand_index = adjusted_rand_score(codes[is_compared], fit.labels[is_compared])
            table += render_note(
                f"Adjusted Rand index {rand_index:.3f}, over the {is_compared.sum():,} kept "
                "rows with a listed label. 1 is full agreement, and 0 is chance."
            )
        self.table.value = table


def _guess_label_column(prepared: Prepared) -> int | None:
    """The index of the first unclustered column with few distinct values, if any."""
    step = 1 + len(prepared.frame) // _SAMPLE_SIZE
    for j in range(prepared.frame.shape[1]):
        if j not in prepared.positions:
            column = prepared.frame.iloc[::step, j]
            if 1 < to_text(column).nunique() <= min(_MAX_LABELS, len(column) // 2):
                return j
    return None
