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
    "Suggest tests whether these rows have groups, and proposes the split that best keeps similar "
    "rows together, with a finer and a coarser one. It also chooses logarithms and trimming."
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
        self.watch(self._draw, "suggestion", "preliminary_suggestion", "picture")

    def _render_card(self, title: str, proposal: Any) -> Markup:
        _, picture = make_proposal_picture(self.state.table, self.state.settings, proposal)
        return Markup("{}<span><b>{}.</b> {}</span>").format(
            render_thumbnail(picture), title, proposal.description
        )

    def _get_title(self, proposal: Any) -> str:
        if (suggestion := self.state.suggestion) is None:
            return "Best so far"
        k, best_k = proposal.fit.k, suggestion.proposals[0].fit.k
        if k > 1 and not suggestion.has_groups:
            return "Segmentation"
        return "Best" if k == best_k else "Finer" if k > best_k else "Coarser"

    def _draw(self) -> None:
        suggestion = self.state.suggestion or self.state.preliminary_suggestion
        if suggestion is not self._rendered_suggestion:
            proposals = suggestion.proposals if suggestion else ()
            self._cards = [self._render_card(self._get_title(one), one) for one in proposals]
            self._rendered_suggestion = suggestion
        if suggestion is None:
            self.table.value = render_note(_INTRODUCTION)
            return
        if self.state.suggestion is None:
            template = '<div class="tw-proposals"><button disabled>{}</button></div>'
            self.table.value = Markup(template).format(self._cards[0])
            return
        is_doubtful, verdict = suggestion.is_doubtful, suggestion.verdict
        buttons = (
            render_button(card, rank, is_current=rank == self.state.proposal_rank)
            for rank, card in enumerate(self._cards)
        )
        self.table.value = (
            (render_note(verdict, "warning") if is_doubtful else render_block("lead", verdict))
            + Markup('<div class="tw-proposals">{}</div>').format(Markup().join(buttons))
            + render_note("Click a proposal to open its fit.")
        )
