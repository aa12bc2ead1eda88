"""Functions that create, update and close ipywidgets."""

from collections.abc import Callable, Iterator
from typing import Any

import ipywidgets as w

_SILENCED_WIDGETS: set[w.Widget] = set()


def make_row(*children: w.Widget) -> w.Box:
    """A horizontal box that wraps in a narrow container."""
    return w.Box(children, _dom_classes=("tw-row",))


def observe_input(control: w.Widget, handler: Callable[[Any], None]) -> None:
    """Call `handler(value)` when `control.value` changes, except in `set_traits_silently`."""

    def on_change(change: Any) -> None:
        if control not in _SILENCED_WIDGETS:
            handler(change.new)

    control.observe(on_change, "value")


def set_traits_silently(widget: w.Widget, **traits: Any) -> None:
    """Set traits in order and in one message, without calling the widget's input handler."""
    _SILENCED_WIDGETS.add(widget)
    try:
        with widget.hold_sync():
            for name, value in traits.items():
                setattr(widget, name, value)
    finally:
        _SILENCED_WIDGETS.discard(widget)


def set_dropdown_options(dropdown: w.Widget, options: list[tuple[str, Any]], value: Any) -> None:
    """Silently set a dropdown's (label, value) options and its selected value."""
    index = [option for _, option in options].index(value)
    if list(dropdown.options) != options:
        set_traits_silently(dropdown, options=options, index=None)
    set_traits_silently(dropdown, index=index)


def set_visible(widget: w.DOMWidget, is_visible: bool) -> None:
    """Show or hide a widget. A hidden `View` defers its redraws."""
    widget.layout.display = None if is_visible else "none"
    if widget.has_trait("visible"):
        widget.visible = is_visible


def toggle_class(widget: w.DOMWidget, css_class: str, is_present: bool) -> None:
    (widget.add_class if is_present else widget.remove_class)(css_class)


def close_widgets(*widgets: w.Widget) -> None:
    """Close widgets recursively; `Widget.close` leaves layouts, children, marks and scales open."""
    for widget in widgets:
        if widget.comm is not None:
            subwidgets = list(iter_subwidgets(widget))
            widget.close()
            close_widgets(*subwidgets)


def iter_subwidgets(widget: w.Widget) -> Iterator[w.Widget]:
    """The widgets to which the synchronized traits of `widget` refer."""
    for name in widget.keys:
        value = getattr(widget, name)
        if isinstance(value, dict):
            value = list(value.values())
        for item in value if isinstance(value, list | tuple) else [value]:
            if isinstance(item, w.Widget):
                yield item
