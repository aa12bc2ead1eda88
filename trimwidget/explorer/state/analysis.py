"""A whole analysis apart from any state: what a file stores, and what a state can return to."""

from dataclasses import dataclass, field
from typing import Any, Self

from numpy.typing import ArrayLike

from .picture import Picture
from .state import State
from .table import TableState


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    table: TableState  # with its edits and undo history
    settings: dict[str, Any]
    picture: Picture | None = None  # a settled one, which replaces the search
    pin: tuple[TableState | None, Picture | None] = (None, None)
    view: dict[str, Any] = field(default_factory=dict)  # from `ViewState.get_view`
    selection: ArrayLike = ()
    picked_row: int | None = None

    @classmethod
    def from_state(cls, state: State) -> Self:
        pin = state.fit_state.pinned_table, state.pinned_picture
        view, marked_rows = state.view_state.get_view(), (state.selection, state.picked_row)
        return cls(state.table, state.settings, state.settled_picture, pin, view, *marked_rows)

    def apply_to(self, state: State) -> None:
        """Replace everything in `state`."""
        state.set_table(self.table, self.settings, self.picture)
        state.fit_state.pin(*self.pin)
        if self.view:
            state.view_state.set_view(self.view)
        state.selection, state.picked_row = self.selection, self.picked_row

    def make_state(self) -> State:
        state = State(self.table, picture=self.picture, **self.settings)
        self.apply_to(state)
        return state
