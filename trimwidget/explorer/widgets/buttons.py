"""HTML that contains buttons, such as clickable tables and heat maps."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import anywidget
import traitlets as t
from markupsafe import Markup

from ..state import State
from ..state.picture import Picture
from .assets import make_module_trait
from .markup import render_table, render_text

_NO_ATTRIBUTES = Markup()


class ClickableHTML(anywidget.AnyWidget):
    """HTML in which a click on a `render_button` button calls `on_click(*key)`."""

    _esm = make_module_trait("clickable-html.js")
    value = t.Unicode().tag(sync=True)

    def __init__(self, state: State, on_click: Callable[..., object]) -> None:
        super().__init__()

        def on_message(widget: Any, key: str, buffers: Any) -> None:
            with state.report_input_errors():
                on_click(*map(int, key.split()))

        self.on_msg(on_message)


def render_button(
    label: Any, *key: int, is_current: bool = False, attributes: Markup = _NO_ATTRIBUTES
) -> Markup:
    """A button for `ClickableHTML`, identified by the integers in `key`."""
    return Markup('<button data-key="{}" aria-pressed="{}" {}>{}</button>').format(
        " ".join(map(str, key)), "true" if is_current else "false", attributes, render_text(label)
    )


def render_row_button(picture: Picture, fit_index: int, picked_row: int | None) -> Markup:
    """A button with a fitted row's index label. Its key is the row's position in the frame."""
    position = picture.prepared.rows[fit_index]
    label = picture.prepared.frame.index[position]
    return render_button(label, position, is_current=position == picked_row)


def render_heatmap_cell(
    label: str, *key: int, intensity: float, is_current: bool, is_constrained: bool, tooltip: str
) -> Markup:
    """A button for `render_heatmap`, tinted by `intensity` in [0, 1]."""
    attributes = Markup(
        'style="--tw-intensity:{0:.2f}" title="{1}" aria-label="{1}" class="{2}"'
    ).format(intensity, tooltip, "tw-constrained" if is_constrained else "")
    return render_button(label, *key, is_current=is_current, attributes=attributes)


def render_heatmap(header: Sequence[Any], rows: Iterable[Sequence[Any]]) -> Markup:
    return Markup('<div class="tw-heatmap">{}</div>').format(render_table(header, rows))
