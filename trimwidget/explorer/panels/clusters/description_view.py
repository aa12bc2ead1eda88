"""The base class of the panels that describe the settled fit."""

from collections.abc import Callable
from typing import Any

from ....reporting.description import Description
from ...formatting import format_error
from ...state import State
from ...state.executor import LatestTaskExecutor, get_event_loop
from ...state.picture import Picture
from ...state.reports import describe_picture
from ...widgets.view import View


class DescriptionView(View):
    """Describes in the background, since a large table would block the sliders for seconds."""

    def __init__(self, state: State, *classes: str) -> None:
        super().__init__(state, *classes)
        self._executor = LatestTaskExecutor(self._show_error)

    def describe_in_background(
        self,
        picture: Picture,
        render: Callable[[Description], Any],
        show_result: Callable[[Any], None],
    ) -> None:
        """Call `show_result(render(description))`, unless a newer request supersedes this one."""
        table = self.state.table

        def run_task(check_cancelled: Callable[[], None]) -> None:
            result = render(describe_picture(picture, table, check_cancelled=check_cancelled))

            def deliver_result() -> None:
                check_cancelled()
                show_result(result)

            self._executor.post(deliver_result)

        self._executor.submit(run_task)
        if get_event_loop() is None:  # a plain script has no later moment for the delivery
            self.wait()

    def wait(self) -> None:
        """Block until the pending description is displayed."""
        self._executor.wait()

    def close(self) -> None:
        self._executor.cancel()
        super().close()

    def _show_error(self, error: Exception) -> None:
        self.state.error = format_error(error)
