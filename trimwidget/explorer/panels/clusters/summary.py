"""The summary of the displayed fit."""

import ipywidgets as w

from ...state import State
from ...state.picture import Picture
from ...state.reports import summarize_picture
from ...widgets.view import View


class SummaryPanel(View):
    """The content of `Explorer.summary`."""

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-summary-panel")
        self.table = w.HTML()
        self.children = [self.table]
        self.watch_settled(self._draw)

    def _draw(self, picture: Picture) -> None:
        self.table.value = summarize_picture(picture).html
