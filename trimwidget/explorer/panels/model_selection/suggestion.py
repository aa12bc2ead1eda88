"""The proposals of Suggest, each as a small picture with a sentence."""

from typing import Any

from markupsafe import Markup

from ...controls.suggest import SuggestControl
from ...state import State
from ...state.suggestion import make_proposal_picture
from ...widgets.buttons import ClickableHTML, render_button
from ...widgets.markup import render_block, render_note
from ...widgets.view import View
from .thumbnail import render_thumbnail

_INTRODUCTION = (
    "Suggest compares many models of these rows and columns: the number of clusters and their "
    "shapes, logarithms, and how many rows and cells to trim. It shows up to three that differ."
)


class Suggestion(View):
    """A click on a proposal displays exactly the fit that was scored."""

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-suggestion")
        self.control = SuggestControl(state)
        self.table = ClickableHTML(state, state.apply_suggestion)
        self.children = [self.control, self.control.message, self.table]
        self._cards: list[Markup] = []
        self._rendered_suggestion: Any = None  # the source of `_cards`
        self.watch(self._draw, "suggestion", "picture")

    def _render_card(self, rank: int, proposal: Any) -> Markup:
        _, picture = make_proposal_picture(self.state.table, self.state.settings, proposal)
        return Markup("{}<span><b>{}</b> {}</span>").format(
            render_thumbnail(picture), "Alternative." if rank else "Best.", proposal.description
        )

    def _draw(self) -> None:
        suggestion = self.state.suggestion
        if suggestion is not self._rendered_suggestion:
            proposals = suggestion.proposals if suggestion else ()
            self._cards = [self._render_card(rank, one) for rank, one in enumerate(proposals)]
            self._rendered_suggestion = suggestion
        if suggestion is None:
            self.table.value = render_note(_INTRODUCTION)
            return
        is_doubtful = suggestion.is_close_call or not suggestion.has_groups
        verdict = suggestion.verdict
        buttons = (
            render_button(card, rank, is_current=rank == self.state.proposal_rank)
            for rank, card in enumerate(self._cards)
        )
        self.table.value = (
            (render_note(verdict, "warning") if is_doubtful else render_block("lead", verdict))
            + Markup('<div class="tw-proposals">{}</div>').format(Markup().join(buttons))
            + render_note("Click a proposal to open its fit.")
        )
