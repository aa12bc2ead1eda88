"""The Suggest button, with the progress and the outcome of its search."""

from collections.abc import Callable

import ipywidgets as w

from ..state import State
from ..widgets.helpers import make_row, set_visible
from ..widgets.markup import render_note
from ..widgets.view import View


class SuggestControl(View):
    """Starts the search for proposals. Its parent displays `message`.

    With `open_panel`, the button also calls that, and a note names the displayed proposal. Without
    it, the control is part of that panel, and the button is hidden once there are proposals.
    """

    def __init__(self, state: State, open_panel: Callable[[], object] | None = None) -> None:
        super().__init__(state, "tw-job", "tw-suggest")
        self._open_panel = open_panel
        self.button = self.make_button(
            "Suggest", self._on_click, "Find the settings that describe this table best"
        ).add_class("tw-start")
        self.button.button_style = "primary"
        self._cancel_button = self.make_button("Cancel", state.suggestion_state.cancel)
        self._cancel_button.add_class("tw-cancel")
        self._progress_bar, self.message = w.FloatProgress(min=0, max=1), w.HTML()
        self.children = [make_row(self.button, self._progress_bar, self._cancel_button)]
        self.watch(self._update_progress, "suggestion", "suggestion_progress")
        self.watch(self._update_message, "suggestion", "suggestion_error", "picture")

    def _on_click(self) -> None:
        self.state.request_suggestion()
        if self._open_panel is not None:
            self._open_panel()

    def _update_progress(self) -> None:
        progress = self.state.suggestion_progress
        self._progress_bar.value = progress or 0.0
        set_visible(self._progress_bar, progress is not None)
        set_visible(self._cancel_button, progress is not None)
        is_idle = progress is None and self.state.suggestion is None
        set_visible(self.button, is_idle or self._open_panel is not None)

    def _update_message(self) -> None:
        suggestion, rank, note = self.state.suggestion, self.state.proposal_rank, ""
        if suggestion and rank is not None and self._open_panel is not None:
            note = f"Showing proposal {rank + 1} of {len(suggestion.proposals)}."
            if suggestion.is_doubtful:
                note += f" {suggestion.verdict}"
        self.message.value = render_note(self.state.suggestion_error, "error") + render_note(note)
