"""The search for proposals, which runs in the background and outlives a change of settings."""

import time
from collections.abc import Callable, Mapping
from typing import Any

import traitlets as t

from ... import model_selection
from ..formatting import format_error
from .executor import LatestTaskExecutor
from .picture import Picture
from .scheduler import make_picture
from .settings import merge_model_settings
from .table import TableState

_PROGRESS_INTERVAL_SECONDS = 0.15  # the frontend cannot render updates faster
# With more rows, converging a preliminary proposal takes longer than the rest of the search.
_MAX_PRELIMINARY_ROWS = 100_000


class SuggestionState(t.HasTraits):
    """The proposals for a table's rows and columns, and for its `scale` if it is a dictionary."""

    suggestion: Any = t.Any(None)  # a `model_selection.Suggestion`, or None
    preliminary_suggestion: Any = t.Any(None)  # the best proposal so far, while the search runs
    suggestion_progress = t.Float(None, allow_none=True)  # None unless the search is running
    suggestion_error = t.Unicode()
    # Whether a newly loaded table moves to its first proposal. A change of a setting clears it.
    auto_suggest = t.Bool(False)

    def __init__(self) -> None:
        super().__init__()
        self._executor = LatestTaskExecutor(self._on_error)
        self._input_key: tuple[Any, ...] | None = None
        self._exception: Exception | None = None

    def request(self, table: TableState, random_state: int) -> None:
        """Start the search, unless it is running or has finished for these arguments."""
        self.discard_if_stale(table, random_state)
        if self.suggestion is not None or self.suggestion_progress is not None:
            return
        self._input_key, self._exception = _make_key(table, random_state), None
        self._set_result(None, 0.0)
        self._executor.submit(
            lambda check_cancelled: self._run_search(table, random_state, check_cancelled)
        )

    def wait(self) -> Any:
        """Block until the search has ended, and return the suggestion or raise its exception."""
        try:
            self._executor.wait()
        except KeyboardInterrupt:
            self.cancel()
            raise
        if self._exception is not None:
            raise self._exception
        return self.suggestion

    def cancel(self) -> None:
        """Stop the search, and discard its result."""
        self._executor.cancel()
        self._input_key = self._exception = None
        self._set_result(None, None)

    def discard_if_stale(self, table: TableState, random_state: int) -> None:
        if self._input_key not in (None, _make_key(table, random_state)):
            self.cancel()

    def _run_search(
        self, table: TableState, random_state: int, check_cancelled: Callable[[], None]
    ) -> None:
        last_report_time, preliminary = 0.0, None

        def converge(suggestion: Any) -> None:
            """A fit is computed on first use, which must not block the kernel's thread."""
            for proposal in suggestion.proposals:
                proposal.converge(lambda _: check_cancelled())

        def publish(suggestion: Any, progress: float | None) -> None:
            check_cancelled()
            self._set_result(suggestion, progress, preliminary=preliminary if progress else None)

        def report_progress(fraction: float, partial: Any = None) -> None:
            nonlocal last_report_time, preliminary
            check_cancelled()
            if partial is not None:
                converge(partial)
                preliminary = partial
            if (
                partial is not None
                or time.monotonic() - last_report_time > _PROGRESS_INTERVAL_SECONDS
            ):
                last_report_time = time.monotonic()
                self._executor.post(lambda: publish(None, fraction))

        suggestion = model_selection.find_proposals(
            table.prepared,
            scale=_make_key(table, random_state)[-1],
            random_state=random_state,
            progress_callback=report_progress,
            reports_preliminary=table.data.n <= _MAX_PRELIMINARY_ROWS,
        )
        converge(suggestion)
        check_cancelled()
        self._executor.post(lambda: publish(suggestion, None))

    def _set_result(
        self, suggestion: Any, progress: float | None, error: str = "", preliminary: Any = None
    ) -> None:
        with self.hold_trait_notifications():
            self.preliminary_suggestion = preliminary
            self.suggestion, self.suggestion_progress = suggestion, progress
            self.suggestion_error = error

    def _on_error(self, error: Exception) -> None:
        self._exception = error
        self._set_result(None, None, format_error(error))


def make_proposal_picture(
    table: TableState, settings: dict[str, Any], proposal: Any
) -> tuple[TableState, Picture]:
    """`table` in the proposal's scaling, and the picture of the fit that was scored."""
    table = table.rescale(proposal.prepared.scaling)
    settings = merge_model_settings(settings, proposal.estimator)
    return table, make_picture(table, settings, proposal.fit)


def _make_key(table: TableState, random_state: int) -> tuple[Any, ...]:
    scale = table.scale if isinstance(table.scale, Mapping) else None
    return table.revision, table.selection_key, random_state, scale
