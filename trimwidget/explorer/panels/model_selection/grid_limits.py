"""Dropdowns that set the upper limits of a grid."""

from collections.abc import Callable, Sequence

import ipywidgets as w

from ...widgets.view import View

_K_LIMITS = (3, 4, 5, 6, 8, 10, 12, 15, 20)
_ALPHA_LIMITS = (0.08, 0.2, 0.4, 0.6)


def make_k_limit(view: View, on_change: Callable[[], None]) -> w.Dropdown:
    return _make_limit_dropdown(view, "k up to", _K_LIMITS, max(5, view.state.k + 1), on_change)


def make_alpha_limit(view: View, on_change: Callable[[], None], minimum: float) -> w.Dropdown:
    return _make_limit_dropdown(
        view, "alpha up to", _ALPHA_LIMITS, max(minimum, view.state.alpha), on_change
    )


def _make_limit_dropdown(
    view: View, label: str, values: Sequence[float], minimum: float, on_change: Callable[[], None]
) -> w.Dropdown:
    initial_value = next((value for value in values if value >= minimum), values[-1])
    control = w.Dropdown(description=label, options=values, value=initial_value)
    view.on_input(control, lambda value: on_change())
    return control.add_class(f"tw-{label.split()[0]}-limit")
