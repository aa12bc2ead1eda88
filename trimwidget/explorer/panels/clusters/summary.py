"""The summary of the displayed fit."""

import ipywidgets as w

from ...state import State
from ...state.reports import get_share_column, summarize_picture
from .description_view import DescriptionView


class SummaryPanel(DescriptionView):
    """The content of `Explorer.summary`."""

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-summary-panel")
        self.table = w.HTML()
        self.children = [self.table]
        self.watch(self._draw, "picture")

    def _draw(self) -> None:
        picture = self.state.picture
        if picture is None or not picture.settled:
            self._executor.cancel()
            return
        self.describe_in_background(
            picture,
            lambda one: summarize_picture(picture, one, get_share_column(self.state, one)),
            lambda summary: setattr(self.table, "value", summary.html),
        )
