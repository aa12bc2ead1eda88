"""The sliders for alpha, k, c and fractional options."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import anywidget
import ipywidgets as w
import traitlets as t

from ..state import State
from ..widgets.assets import make_module_trait
from ..widgets.helpers import close_widgets, set_traits_silently, set_visible
from ..widgets.markup import render_text
from ..widgets.view import View

_STEPS_PER_UNIT = 200
_STEPS_PER_DECADE = 20


class SliderSpec(NamedTuple):
    name: str  # of the setting or option
    label: str
    hint: str
    initial_range: tuple[float, float]  # extended when a larger value is set
    to_step: Callable[[float], int]
    from_step: Callable[[int], float]
    arrow_step: float  # of the number box
    is_enabled: Callable[[State], bool] = lambda state: True


def make_fraction_spec(name: str, label: str, hint: str, maximum: float) -> SliderSpec:
    """The specification of a linear slider for a value in [0, 1)."""
    return SliderSpec(
        name,
        label,
        hint,
        (0, maximum),
        lambda value: min(_STEPS_PER_UNIT - 1, round(_STEPS_PER_UNIT * value)),
        lambda step: step / _STEPS_PER_UNIT,
        1 / _STEPS_PER_UNIT,
    )


ALPHA = make_fraction_spec("alpha", "Trimming, alpha", "The share set aside as outliers.", 0.5)
K = SliderSpec("k", "Clusters, k", "How many groups to look for.", (1, 10), int, int, 1)
C = SliderSpec(
    "c",
    "Constraint, c",
    "How much spreads may differ.",
    (1, 1000),
    lambda c: round(_STEPS_PER_DECADE * math.log10(c)),
    lambda step: float(f"{10 ** (step / _STEPS_PER_DECADE):.2g}"),
    1,
    is_enabled=lambda state: state.family.has_constraint,
)


class _StepSlider(w.IntSlider):
    # An echo of each move would be sent ahead of the frame that the move requests.
    value = t.CInt(0).tag(sync=True, echo_update=False)


class _SliderRelay(anywidget.AnyWidget):
    """Forwards the moves that ipywidgets' throttling would drop. It need not be displayed."""

    _esm = make_module_trait("slider.js")
    slider: Any = t.Instance(_StepSlider).tag(sync=True, **w.widget_serialization)

    def __init__(self, slider: _StepSlider) -> None:
        super().__init__(slider=slider)
        self.on_msg(lambda relay, step, buffers: slider.set_state({"value": step}))


class SettingSlider(View):
    """A slider with a number box.

    The slider holds integer steps, because a browser rounds any other value and reports it as a
    move. The last value between steps is restored on returning to its step, except at the ends.
    """

    def __init__(self, state: State, spec: SliderSpec) -> None:
        super().__init__(state, "tw-slider", f"tw-{spec.name.replace('_', '-')}")
        self._spec = spec
        self._exact_value_by_step: dict[int, float] = {}
        low, high = map(spec.to_step, spec.initial_range)
        self.slider = _StepSlider(min=low, max=high, readout=False, tooltip=spec.label)
        self._relay = _SliderRelay(self.slider)
        # Also for integers, as `IntText` ignores a typed decimal point and so reads 2.5 as 25.
        self.box = w.FloatText(description=spec.label, step=spec.arrow_step)
        self._hint = w.HTML(_dom_classes=("tw-hint",))
        self.children = [self.box, self.slider, self._hint]
        self.on_input(self.slider, self._on_slider_input)
        self.on_input(self.box, self._on_box_input)
        self.watch(self._update_slider, spec.name)
        self.watch_throttled(self._update_box, spec.name)
        self.watch(self._update_enabled, "method", "options", "prepared")

    def close(self) -> None:
        close_widgets(self._relay)
        super().close()

    def _on_slider_input(self, step: int) -> None:
        value = self._spec.from_step(step)
        if self.slider.min < step < self.slider.max:
            value = self._exact_value_by_step.get(step, value)
        self.state.is_dragging = True
        try:
            setattr(self.state, self._spec.name, value)
        finally:
            self.state.is_dragging = False

    def _on_box_input(self, value: float) -> None:
        if isinstance(getattr(self.state, self._spec.name), int) and value.is_integer():
            value = int(value)
        try:
            setattr(self.state, self._spec.name, value)
        finally:  # reverts a rejected value
            self._update_box()

    def _update_slider(self) -> None:
        value = getattr(self.state, self._spec.name)
        step = self._spec.to_step(value)
        if not self.state.is_dragging:
            self._exact_value_by_step = {step: value}
        # Two messages: in one, the browser would clamp the step to the old range.
        set_traits_silently(self.slider, max=max(self.slider.max, step))
        set_traits_silently(self.slider, value=step)

    def _update_box(self) -> None:
        set_traits_silently(self.box, value=getattr(self.state, self._spec.name))

    def _update_enabled(self) -> None:
        is_enabled = self._spec.is_enabled(self.state)
        self.slider.disabled = self.box.disabled = not is_enabled
        disabled_hint = "This model has nothing for it to bound."
        if not self.state.data.numeric_count:
            disabled_hint = "Categorical columns have no spread."
        self._hint.value = render_text(self._spec.hint if is_enabled else disabled_hint)
        set_visible(self._hint, bool(self._hint.value))


class Sliders(View):
    """The sliders for alpha, k and c."""

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-sliders")
        self.children = [SettingSlider(state, spec) for spec in (ALPHA, K, C)]
        self.alpha, self.k, self.c = self.children
