"""Execution of tasks on a background thread, where a new task supersedes the old one."""

import asyncio
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

type Task = Callable[[Callable[[], None]], None]

MESSAGE_TIMEOUT_SECONDS = 10.0
_INTERRUPT_POLL_SECONDS = 0.1  # how often a blocked caller checks for KeyboardInterrupt


class TaskCancelled(Exception):
    """Raised inside a task that has been cancelled or superseded."""


def get_event_loop() -> asyncio.AbstractEventLoop | None:
    """This thread's event loop: a kernel has one, a plain script has none."""
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


def schedule_expiry(clear_message: Callable[[], None]) -> None:
    """Call `clear_message` once a transient message has been readable for long enough."""
    if loop := get_event_loop():
        loop.call_later(MESSAGE_TIMEOUT_SECONDS, clear_message)


class LatestTaskExecutor:
    """Runs one task at a time, and cancels it when a newer one is submitted.

    A task receives `check_cancelled`, which raises `TaskCancelled` once it has been superseded. It
    returns results through `post`. The thread exists only while a task is pending or running.
    """

    def __init__(self, on_error: Callable[[Exception], None]) -> None:
        self._on_error = on_error
        self._condition = threading.Condition()
        self._pending_task: Task | None = None
        self._start_time = 0.0
        self._generation = 0
        self._thread: threading.Thread | None = None
        self._posted_callback: Callable[[], None] | None = None
        self._loop: asyncio.AbstractEventLoop | None = None

    def submit(self, task: Task, delay: float = 0.0) -> None:
        """Run the task after `delay` seconds, unless another is submitted first."""
        # Looked up on every submission, as each JupyterLab subshell has its own loop.
        self._loop = get_event_loop() or self._loop
        with self._condition:
            self._generation += 1
            self._pending_task, self._start_time = task, time.monotonic() + delay
            self._condition.notify_all()
            if self._thread is None:
                self._thread = threading.Thread(
                    target=self._run_worker, name="trimwidget", daemon=True
                )
                self._thread.start()

    def postpone(self, delay: float) -> None:
        """Delay the pending task until `delay` seconds from now."""
        with self._condition:
            self._start_time = time.monotonic() + delay

    def cancel(self) -> None:
        """Cancel the running task, and discard the pending task and the posted callback."""
        with self._condition:
            self._generation += 1
            self._pending_task = self._posted_callback = None
            self._condition.notify_all()

    def post(self, callback: Callable[[], None], *, overwrite: bool = True) -> None:
        """Schedule `callback` on the kernel's thread, replacing any undelivered callback.

        A plain script has no event loop; there `wait` calls it.
        """
        with self._condition:
            if overwrite or self._posted_callback is None:
                self._posted_callback = callback
        if self._loop is not None:
            with suppress(RuntimeError):  # the loop has been closed
                self._loop.call_soon_threadsafe(self._deliver_callback)

    def join(self) -> None:
        """Skip any delay, and block until no task is left."""
        with self._condition:
            self._start_time = 0.0
            self._condition.notify_all()
            while self._thread is not None:
                self._condition.wait(_INTERRUPT_POLL_SECONDS)

    def wait(self) -> None:
        """`join`, then deliver on this thread, since a running cell blocks the event loop."""
        self.join()
        self._deliver_callback()

    def _deliver_callback(self) -> None:
        with self._condition:
            callback, self._posted_callback = self._posted_callback, None
        if callback is not None:
            try:
                callback()
            except TaskCancelled:
                pass
            except Exception as error:
                self._on_error(error)

    def _run_worker(self) -> None:
        while True:
            with self._condition:
                while self._pending_task and (delay := self._start_time - time.monotonic()) > 0:
                    self._condition.wait(delay)
                task, self._pending_task, generation = self._pending_task, None, self._generation
                if task is None:
                    self._thread = None
                    self._condition.notify_all()
                    return
            self._run_task(task, generation)

    def _run_task(self, task: Task, generation: int) -> None:
        def check_cancelled() -> None:
            if generation != self._generation:
                raise TaskCancelled

        def report_error(error: Exception) -> None:
            check_cancelled()
            self._on_error(error)

        try:
            task(check_cancelled)
        except TaskCancelled:
            pass
        except Exception as error:
            self.post(partial(report_error, error))
