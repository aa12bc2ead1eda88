"""Detection of numba compilation, during which the interface must stay responsive."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from numba.core import event

# The compiler is pure Python and holds the GIL. At the default switch interval of 5 ms, each widget
# message would wait for the GIL several times, delaying the page by seconds.
_SWITCH_INTERVAL_SECONDS = 2e-4


class _CompilationListener(event.Listener):
    def __init__(self, callback: Callable[[], None]) -> None:
        self._callback = callback
        self._thread = threading.current_thread()
        self.original_interval: float | None = None

    def on_start(self, event: event.Event) -> None:
        if threading.current_thread() is not self._thread:
            return
        if sys.getswitchinterval() > 2 * _SWITCH_INTERVAL_SECONDS:
            self.original_interval = sys.getswitchinterval()
            sys.setswitchinterval(_SWITCH_INTERVAL_SECONDS)
        self._callback()

    def on_end(self, event: event.Event) -> None:
        pass


@contextmanager
def observe_compilation(callback: Callable[[], None]) -> Iterator[None]:
    """Call `callback` whenever the block compiles a kernel, as opposed to loading a cached one."""
    listener = _CompilationListener(callback)
    try:
        with event.install_listener("numba:run_pass", listener):
            yield
    finally:
        if listener.original_interval is not None:
            sys.setswitchinterval(listener.original_interval)
