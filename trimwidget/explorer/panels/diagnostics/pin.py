"""A pinned fit, and the rows that have changed since."""

from dataclasses import replace

import ipywidgets as w
import numpy as np

from ...._utils.text import format_count
from ....diagnostics import compare_fits
from ....diagnostics.partitions import compute_contingency_matrix, find_changed_rows
from ...state import State
from ...state.methods import METHODS
from ...state.picture import Picture
from ...state.table import TableState
from ...widgets.helpers import make_row, set_visible
from ...widgets.highlighting import HighlightingView
from ...widgets.markup import (
    render_block,
    render_cluster_label,
    render_note,
    render_swatch,
    render_table,
)


class Pin(HighlightingView):
    """Highlights the rows that have changed since `state.pinned_picture`."""

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-pin")
        self.table = w.HTML()
        self._restore_button = self.make_button("Go back to it", self.restore_pinned_fit)
        self._actions = make_row(
            self._restore_button,
            self.make_button("Select the changed rows", self.select_highlighted_rows),
            self.make_button("Unpin", self.unpin_fit),
        )
        self.children = [
            make_row(self.make_button("Pin this fit", self.pin_fit)),
            self.table,
            self._actions,
        ]
        self.watch(self._draw, "picture", "pinned_picture")

    def pin_fit(self) -> None:
        if self.state.settled_picture is None:
            raise ValueError("There is no settled fit to pin yet.")
        self.state.pinned_picture = self.state.settled_picture

    def unpin_fit(self) -> None:
        self.state.pinned_picture = None

    def restore_pinned_fit(self) -> None:
        """Return to the pinned fit, with its columns and scaling."""
        pinned, table = self.state.pinned_picture, self._get_restorable_table()
        if pinned is not None and table is not None:
            self.state.set_table(table, pinned.settings, pinned)

    def _get_restorable_table(self) -> TableState | None:
        """The pinned fit's table, unless returning to it would discard edits."""
        table, current = self.state.fit_state.pinned_table, self.state.table
        if table is None or table.revision is not current.revision:
            return None
        is_same_history = table.undo_stack == current.undo_stack
        return table if is_same_history else replace(table, undo_stack=current.undo_stack)

    def _draw(self) -> None:
        pinned, picture = self.state.pinned_picture, self.state.picture
        set_visible(self._actions, pinned is not None)
        set_visible(self._restore_button, self._get_restorable_table() is not None)
        if pinned is None or picture is None:
            self.table.value = render_note(
                "Pin a fit, then move the sliders to see which rows change."
            )
            self.clear_highlight()
        elif not _have_same_rows(pinned, picture):
            self.table.value = render_note(
                f"{_describe_pin(pinned)} It was fitted to other rows than the present fit, so "
                "the two cannot be compared."
            )
            self.clear_highlight()
        elif picture.settled or picture.fit.sampled is None:  # skipped for previews of large tables
            self._draw_comparison(pinned, picture)

    def _draw_comparison(self, pinned: Picture, picture: Picture) -> None:
        changes = compare_fits(pinned.fit, picture.fit)
        self.highlight_rows(picture, find_changed_rows(pinned.fit.labels, picture.fit.labels))
        counts = changes["change"].value_counts()
        contingency = np.zeros((pinned.fit.k + 1, picture.fit.k + 1), int)
        observed = compute_contingency_matrix(pinned.fit.labels, picture.fit.labels)
        contingency[: observed.shape[0], : observed.shape[1]] = observed
        body = [
            (
                render_cluster_label(pinned, i),
                *(f"{contingency[i + 1, j + 1]:,}" for j in (*picture.clusters, -1)),
            )
            for i in (*pinned.clusters, -1)
        ]
        header = [*(render_swatch(picture.colours[j], j) for j in picture.clusters), "× Trimmed"]
        self.table.value = (
            render_note(_describe_pin(pinned))
            + render_block(
                "lead",
                f"Changed, and ringed: {format_count(len(changes))}. {counts['moved']:,} moved to "
                f"another cluster, {counts['trimmed']:,} newly trimmed, "
                f"{counts['restored']:,} no longer trimmed.",
            )
            + render_table(["Pinned ↓  Now →", *header], body)
        )


def _describe_pin(pinned: Picture) -> str:
    names = ["k", "alpha", "c"] if pinned.fit.family.has_constraint else ["k", "alpha"]
    settings = ", ".join(f"{name} = {pinned.settings[name]:g}" for name in names)
    return f"Pinned: {METHODS[pinned.settings['method']].label}, {settings}."


def _have_same_rows(first: Picture, second: Picture) -> bool:
    before, after = first.prepared, second.prepared
    return before is after or (
        before.frame.index.equals(after.frame.index) and np.array_equal(before.rows, after.rows)
    )
