"""The base class of panels that highlight rows in the main plot."""

from typing import Any

import traitlets as t

from ..state import State
from ..state.picture import Picture
from .view import View


class HighlightingView(View):
    """A view that sets `state.highlighted_rows` while it is visible."""

    def __init__(self, state: State, *classes: str) -> None:
        self._positions: Any = []
        self._applied_highlight: list[int] | None = None
        super().__init__(state, *classes)
        self._prepared = state.prepared

    def highlight_rows(self, picture: Picture, fit_indices: Any) -> None:
        """Highlight rows of the picture's fit, given as indices or as a mask."""
        self._prepared, self._positions = picture.prepared, picture.prepared.rows[fit_indices]
        self._apply_highlight()

    def clear_highlight(self) -> None:
        self._positions = []
        self._apply_highlight()

    def select_highlighted_rows(self) -> None:
        self.state.selection = self.state.highlighted_rows

    @t.observe("visible")
    def _apply_highlight(self, change: Any = None) -> None:
        state = self.state
        if self.visible and len(self._positions) and self._prepared is state.prepared:
            state.highlighted_rows = self._positions
            self._applied_highlight = state.highlighted_rows
        elif state.highlighted_rows is self._applied_highlight:  # not replaced by another view
            state.highlighted_rows = []
