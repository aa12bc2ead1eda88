"""The method dropdown with its options, and all controls together."""

from collections.abc import Callable

import ipywidgets as w

from ...models.options import Option
from ..state import State
from ..state.methods import METHODS
from ..widgets.helpers import set_traits_silently, set_visible
from ..widgets.view import View
from .options import make_option_control
from .sliders import Sliders
from .suggest import SuggestControl


class MethodControls(View):
    """The method dropdown, and a control for each option that the method declares."""

    def __init__(self, state: State, open_comparison: Callable[[], None] | None = None) -> None:
        super().__init__(state, "tw-row", "tw-methods")
        methods = [(method.label, name) for name, method in METHODS.items()]
        self.method = w.Dropdown(description="Method", options=methods).add_class("tw-method")
        self.option_controls: dict[str, View] = {}  # those that apply, by label
        self.comparison_button = self.make_button(
            "Compare with Gaussian",
            open_comparison or (lambda: None),
            "Show the Gaussian mixture at the same settings",
        )
        self._can_compare = open_comparison is not None
        self._created_controls: dict[int, View] = {}  # by `id`, as options are not hashable
        self.on_input(self.method, lambda method: state.update(method=method))
        self.watch(self._refresh, "method", "options")

    def _get_or_create_control(self, option: Option) -> View:
        if id(option) not in self._created_controls:
            self._created_controls[id(option)] = make_option_control(self.state, option)
        return self._created_controls[id(option)]

    def _refresh(self) -> None:
        set_traits_silently(self.method, value=self.state.method)
        self.option_controls = {
            option.label: self._get_or_create_control(option)
            for option in self.state.applicable_options
        }
        shown = list(self.option_controls.values())
        hidden = [control for control in self._created_controls.values() if control not in shown]
        for control in (*shown, *hidden):
            set_visible(control, control in shown)
        set_visible(self.comparison_button, self._can_compare and self.state.family.has_skewness)
        self.children = [self.method, *shown, *hidden, self.comparison_button]


class Controls(View):
    """`MethodControls` above `Sliders`. With `open_suggestion`, the Suggest button comes first."""

    def __init__(
        self,
        state: State,
        open_comparison: Callable[[], None] | None = None,
        open_suggestion: Callable[[], object] | None = None,
    ) -> None:
        super().__init__(state, "tw-controls")
        self.methods, self.sliders = MethodControls(state, open_comparison), Sliders(state)
        self.children = [self.methods, self.sliders]
        if open_suggestion is not None:
            self.suggest = SuggestControl(state, open_suggestion)
            # The message comes last: it disappears as a drag starts, which must not move a slider.
            self.children = [self.suggest, *self.children, self.suggest.message]
