"""The base class of every control, plot and panel."""

from collections.abc import Callable, Iterator
from typing import Any

import ipywidgets as w
import traitlets as t

from ..state import State
from ..state.executor import get_event_loop
from ..state.picture import Picture
from .assets import ensure_stylesheet
from .helpers import close_widgets, iter_subwidgets, observe_input
from .lifetime import record_display

_THROTTLE_SECONDS = 0.06  # text cannot be read at a higher update rate


class View(w.Box):
    """A box that observes a `State` while it is `visible`, and closes its children with it."""

    visible = t.Bool(True)
    children: Any

    def __init__(self, state: State, *classes: str) -> None:
        ensure_stylesheet(state)
        super().__init__(_dom_classes=("tw-view", *classes))
        self.state = state
        self._observers: list[tuple[Callable[[Any], None], tuple[str, ...]]] = []
        self._deferred_redraws: dict[Callable[[], None], None] = {}  # an ordered set

    def watch(self, draw: Callable[[], None], *names: str) -> None:
        """Call `draw` now and whenever one of the named traits of the state changes.

        It runs once for traits that change together. While the view is hidden, the call is
        deferred until it is shown. Exceptions are displayed in the status line.
        """
        drawn_values: list[Any] = []

        def redraw() -> None:
            values = [getattr(self.state, name) for name in names]
            if not drawn_values or any(
                old is not new for old, new in zip(drawn_values, values, strict=True)
            ):
                drawn_values[:] = values
                with self.state.report_errors():
                    draw()

        def on_change(change: Any) -> None:
            if self.comm is None:  # closed by an earlier observer of the same change
                return
            if self.visible:
                redraw()
            else:
                self._deferred_redraws[redraw] = None

        self.state.observe(on_change, list(names))
        self._observers.append((on_change, names))
        on_change(None)

    def watch_settled(self, draw: Callable[[Picture], None], *names: str) -> None:
        """Like `watch`, but `draw` receives each settled picture and no previews."""

        def draw_if_settled() -> None:
            picture = self.state.picture
            if picture is not None and picture.settled:
                draw(picture)

        self.watch(draw_if_settled, "picture", *names)

    def watch_throttled(self, draw: Callable[[], None], *names: str) -> None:
        """Like `watch`, but throttled during a slider drag, as text layout would delay the plot."""
        is_scheduled = False

        def draw_scheduled() -> None:
            nonlocal is_scheduled
            is_scheduled = False
            if self.comm is not None:
                with self.state.report_errors():
                    draw()

        def draw_or_schedule() -> None:
            nonlocal is_scheduled
            if not (self.state.is_dragging and (loop := get_event_loop())):
                draw()
            elif not is_scheduled:
                is_scheduled = True
                loop.call_later(_THROTTLE_SECONDS, draw_scheduled)

        self.watch(draw_or_schedule, *names)

    def on_input(self, control: w.Widget, handler: Callable[[Any], None]) -> None:
        """Call `handler(value)` on user input. Exceptions are displayed in the status line."""
        observe_input(control, self.state.report_input_errors()(handler))

    def make_button(self, label: str, handler: Callable[[], object], tooltip: str = "") -> w.Button:
        """A button that calls `handler()`. Exceptions are displayed in the status line."""
        button = w.Button(description=label, tooltip=tooltip)
        button.on_click(self.state.report_input_errors()(lambda button: handler()))
        return button

    def close(self) -> None:
        """Stop observing the state, and close every widget inside."""
        if self.comm is None:
            return
        for on_change, names in self._observers:
            self.state.unobserve(on_change, list(names))
        self._observers.clear()
        subwidgets = list(iter_subwidgets(self))
        super().close()
        close_widgets(*subwidgets)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        if self.children:  # the static preview is an empty view, updated outside any cell
            record_display(self.state)
        return super()._repr_mimebundle_(**options)

    @t.observe("visible")
    def _on_visibility_change(self, change: Any) -> None:
        for view in _iter_displayed_views(self):
            view.visible = self.visible
        while self.visible and self._deferred_redraws:
            redraw = next(iter(self._deferred_redraws))
            del self._deferred_redraws[redraw]
            redraw()


def _iter_displayed_views(box: w.Box) -> Iterator[View]:
    for child in box.children:
        if child.layout.display == "none":
            continue
        if isinstance(child, View):
            yield child
        elif isinstance(child, w.Box):
            yield from _iter_displayed_views(child)
