"""The image that a saved notebook shows where no kernel runs."""

import os
from collections.abc import Callable
from typing import Any

import ipywidgets as w
from IPython import get_ipython
from IPython.display import DisplayHandle, display

from ..state import State
from ..state.executor import LatestTaskExecutor
from ..widgets.view import View
from .figure import VIEW_TRAITS, draw_figure, encode_figure, get_view_options, to_figure

_DPI = 90
_DEBOUNCE_SECONDS = 1.5  # rendering competes with the sliders for CPU time


def add_static_preview(bundle: dict[str, Any], state: State) -> dict[str, Any]:
    """A widget's MIME bundle with an image of the settled fit, or with the fit's error."""
    try:
        return bundle | {"image/png": encode_figure(to_figure(state), "png", _DPI)}
    except (ValueError, RuntimeError) as error:
        return bundle | {"text/plain": f"{bundle['text/plain']}: {error}"}


class StaticPreview(View):
    """A second output below the widget: this empty view on a live page, and otherwise the image.

    The widget's own output cannot be updated, because the page would then rebuild the widget.
    """

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-static-preview")
        self._output: DisplayHandle | None = None
        self._executor = LatestTaskExecutor(self._on_error)
        self.watch(self._redraw, "picture", "busy", *VIEW_TRAITS)

    def show(self, widget: w.Widget) -> None:
        """Display `widget` and, unless the host is Voila, its static preview."""
        bundle = w.Widget._repr_mimebundle_(widget)
        display(bundle, raw=True)
        if "VOILA_BASE_URL" in os.environ:  # nothing is saved
            return
        request = getattr(get_ipython(), "parent_header", {}).get("content", {})
        if not request.get("allow_stdin"):
            # Non-interactive execution, as in nbconvert, does not wait for a later update.
            # The image is a separate output, as an HTML export prefers a bundle's widget.
            display(add_static_preview({"text/plain": bundle["text/plain"]}, self.state), raw=True)
        else:
            self._output = display(self._make_bundle(), raw=True, display_id=True)
            self._redraw()

    def close(self) -> None:
        if self.comm is not None:
            self._executor.cancel()
        super().close()

    def _make_bundle(self) -> dict[str, Any]:
        return self._repr_mimebundle_() | {"text/plain": ""}

    def _redraw(self) -> None:
        self._executor.cancel()
        state, output = self.state, self._output
        if output is None or (picture := state.settled_picture) is None:
            return
        view_options = get_view_options(state)

        def render(check_cancelled: Callable[[], None]) -> None:
            figure = draw_figure(picture, **view_options)
            check_cancelled()
            image = {"image/png": encode_figure(figure, "png", _DPI)}
            check_cancelled()
            self._executor.post(lambda: output.update(self._make_bundle() | image, raw=True))

        self._executor.submit(render, _DEBOUNCE_SECONDS)

    def _on_error(self, error: Exception) -> None:
        self.state.error = f"The notebook's static preview could not be drawn: {error}"
