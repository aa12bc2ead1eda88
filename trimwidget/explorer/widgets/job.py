"""A cancellable background computation with a progress bar."""

import time
from collections.abc import Callable, Iterable
from typing import Any, Protocol

import ipywidgets as w
import traitlets as t

from ..formatting import format_error
from ..state import State
from ..state.executor import LatestTaskExecutor
from ..state.picture import Picture
from .helpers import make_row, set_visible
from .markup import NoteKind, render_note
from .view import View

_PROGRESS_INTERVAL_SECONDS = 0.15  # the frontend cannot render updates faster
_INTERRUPTED_MESSAGE = "Stopped, as the data or the settings changed."


class ProgressReporter(Protocol):
    def __call__(self, fraction: float, partial: Any = None) -> None:
        """Report the completed fraction and the result so far. Raises once cancelled."""


class Job(View):
    """A button that runs `compute(picture, report_progress)` on a background thread.

    `show_result(result)` runs on the kernel's thread for each partial result, for the final one,
    and with None when the result is stale. It becomes stale when the table changes, or a setting
    that is not in `ignored_settings`; if that is None, whenever the fit changes. An `automatic` job
    starts whenever it is visible and stale, and shows its button only after it was cancelled or
    failed.
    """

    running = t.Bool(False)

    def __init__(
        self,
        state: State,
        label: str,
        compute: Callable[[Picture, ProgressReporter], Any],
        show_result: Callable[[Any], None],
        *,
        ignored_settings: Iterable[str] | None = None,
        automatic: bool = False,
    ) -> None:
        super().__init__(state, "tw-job")
        self.result: Any = None
        self._compute, self._show_result, self._automatic = compute, show_result, automatic
        self._ignored_settings = None if ignored_settings is None else set(ignored_settings)
        self._executor = LatestTaskExecutor(self._on_error)
        self._input_picture: Picture | None = None  # the input of the result or of the running task
        self._is_requested = self._has_transient_message = False
        self._exception: Exception | None = None
        self._start_button = self.make_button(label, self.start).add_class("tw-start")
        self._cancel_button = self.make_button("Cancel", self.cancel).add_class("tw-cancel")
        self._progress_bar = w.FloatProgress(min=0, max=1)
        self._message = w.HTML()
        self.children = [
            make_row(self._start_button, self._progress_bar, self._cancel_button),
            self._message,
        ]
        self._update_buttons(None)
        self.watch(self._clear_transient_message, "busy")
        self.watch(self._on_state_change, "picture", "prepared", "busy")

    def start(self) -> None:
        """Restart as soon as the fit has settled."""
        self._executor.cancel()
        self._is_requested, self._input_picture, self._exception = True, None, None
        self._message.value, self._progress_bar.value, self.running = "", 0.0, True
        self._on_state_change()

    def invalidate(self) -> None:
        """Discard the result and restart."""
        self.result = None
        self.start()

    def cancel(self) -> None:
        """Stop, and keep the partial result."""
        if self.running:
            self._stop_task("Cancelled.")

    def wait(self) -> Any:
        """Block until the job has ended, and return its result or raise its exception."""
        self.state.wait()
        self._executor.wait()
        if self._exception is not None:
            raise self._exception
        return self.result

    def close(self) -> None:
        if self.comm is not None:
            self._executor.cancel()
            self._input_picture = None
        super().close()

    def _on_state_change(self) -> None:
        if self._input_picture is not None and self._is_stale(self._input_picture):
            was_interrupted = self.running and not self._automatic
            self._stop_with_transient_message(_INTERRUPTED_MESSAGE if was_interrupted else "")
            self._input_picture = None
            self._set_result(None)
        picture = self.state.settled_picture
        if picture is None:
            if self._is_requested and not self.state.busy:
                self._stop_with_transient_message("There is no fit to work from.")
        elif self._input_picture is None and (self._is_requested or self._automatic):
            self._is_requested, self._input_picture, self._exception = False, picture, None
            self._message.value, self._progress_bar.value, self.running = "", 0.0, True
            self._executor.submit(lambda check_cancelled: self._run_task(picture, check_cancelled))

    def _is_stale(self, input_picture: Picture) -> bool:
        picture = self.state.picture
        if picture is None or input_picture.prepared is not self.state.prepared:
            return True
        if self._ignored_settings is None:
            return picture.fit is not input_picture.fit
        old, new = input_picture.settings, picture.settings
        return any(old.get(name) != new.get(name) for name in {*old, *new} - self._ignored_settings)

    def _run_task(self, picture: Picture, check_cancelled: Callable[[], None]) -> None:
        last_report_time, latest_result = 0.0, None

        def apply_progress(fraction: float, result: Any, is_final: bool) -> None:
            check_cancelled()
            self._progress_bar.value = fraction
            if is_final or (result is not None and result is not self.result):
                self._set_result(result)
                check_cancelled()  # showing a result may have restarted the job
            self.running = not is_final

        def report_progress(fraction: float, partial: Any = None) -> None:
            nonlocal last_report_time, latest_result
            check_cancelled()
            result = latest_result = latest_result if partial is None else partial
            if time.monotonic() - last_report_time > _PROGRESS_INTERVAL_SECONDS:
                last_report_time = time.monotonic()
                self._executor.post(lambda: apply_progress(fraction, result, False))

        result = self._compute(picture, report_progress)
        check_cancelled()
        self._executor.post(lambda: apply_progress(1.0, result, True))

    def _set_result(self, result: Any) -> None:
        self.result = result
        self._show_result(result)

    def _stop_with_transient_message(self, message: str) -> None:
        """Stop with a message that is cleared when the next search starts."""
        self._stop_task(message)
        self._has_transient_message = True

    def _clear_transient_message(self) -> None:
        if self._has_transient_message and self.state.busy:
            self._message.value = ""

    def _stop_task(self, message: str, kind: NoteKind = "note") -> None:
        self._executor.cancel()
        self._is_requested = self._has_transient_message = False
        self.running = False
        self._message.value = render_note(message, kind)
        set_visible(self._start_button, bool(message) or not self._automatic)

    def _on_error(self, error: Exception) -> None:
        self._exception = error
        self._stop_task(format_error(error), "error")

    @t.observe("running")
    def _update_buttons(self, change: Any) -> None:
        self._start_button.disabled = self.running
        set_visible(self._start_button, not self._automatic)
        set_visible(self._progress_bar, self.running)
        set_visible(self._cancel_button, self.running)

    @t.observe("visible")
    def _pause_while_hidden(self, change: Any) -> None:
        if self._automatic and self.visible:
            self._on_state_change()
        elif self._automatic and self.running:
            self._stop_task("")
            self._input_picture = None
