"""Controls generated from the estimators' option declarations."""

from typing import Any

import ipywidgets as w

from ...models.options import Choice, ChoiceOption, FlagOption, FractionOption, NumberOption, Option
from ..state import State
from ..widgets.helpers import set_dropdown_options, set_traits_silently
from ..widgets.view import View
from .sliders import SettingSlider, make_fraction_spec

_ARROW_STEP = 0.1  # of a number box


def make_option_control(state: State, option: Option) -> View:
    """The control for `option`. It must be hidden while the option does not apply."""
    match option:
        case ChoiceOption():
            return ChoiceControl(state, option)
        case FlagOption():
            return ValueControl(state, option, w.Checkbox(indent=False))
        case NumberOption():
            return ValueControl(state, option, w.FloatText(step=_ARROW_STEP))
        case FractionOption():
            spec = make_fraction_spec(option.name, option.label, "", option.slider_max)
            return SettingSlider(state, spec)
    raise TypeError(f"Option {option.name!r} has the unsupported type {type(option).__name__}.")


class ValueControl(View):
    """A checkbox or number box that holds the value of one estimator parameter."""

    def __init__(self, state: State, option: Option, widget: Any) -> None:
        super().__init__(state, "tw-option", f"tw-{option.name.replace('_', '-')}")
        self.widget, widget.description = widget, option.label
        self.children = [widget]
        self._option = option
        self.on_input(widget, self._on_input)
        self.watch(self._refresh, "method", "options")

    def _get_updates(self, value: Any) -> dict[str, Any]:
        return {self._option.name: value}

    def _display_value(self, parameters: dict[str, Any]) -> None:
        set_traits_silently(self.widget, value=parameters[self._option.name])

    def _on_input(self, value: Any) -> None:
        try:
            self.state.update(**self._get_updates(value))
        finally:  # reverts a rejected value
            self._refresh()

    def _refresh(self) -> None:
        if self._option in self.state.applicable_options:
            self._display_value(self.state.parameters)


class ChoiceControl(ValueControl):
    """A dropdown of an option's choices. One without updates is listed only while selected."""

    def __init__(self, state: State, option: ChoiceOption) -> None:
        self._choices = option.choices
        super().__init__(state, option, w.Dropdown())

    def _get_updates(self, value: Choice) -> dict[str, Any]:
        return dict(value.updates)

    def _display_value(self, parameters: dict[str, Any]) -> None:
        selected = next(
            (choice for choice in self._choices if choice.is_selected(parameters)),
            Choice("Set in code", {}),
        )
        choices = [choice for choice in self._choices if choice.updates]
        if not selected.updates:
            choices.append(selected)
        set_dropdown_options(self.widget, [(choice.label, choice) for choice in choices], selected)
