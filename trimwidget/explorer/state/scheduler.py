"""Scheduling of fits: previews while the settings change, then the full search."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from typing import Any

from ...fit import Fit
from ...models.options import FractionOption
from .best_fits import BestFits, StoredFit
from .compilation import observe_compilation
from .executor import LatestTaskExecutor, get_event_loop
from .methods import METHODS
from .picture import Picture, PictureCache, match_colour_indices
from .settings import make_cache_key, make_estimator
from .table import TableState
from .warmup import start_warmup

DEBOUNCE_SECONDS = 0.18  # the search starts once the settings have been constant for this long
_PROGRESS_INTERVAL_SECONDS = 0.4
_MAX_INLINE_PREVIEW_SECONDS = 0.01
_MAX_ROWS_WITHOUT_PREVIEW = 50_000  # up to this size, a table's first search is fast enough
_COMPILING_MESSAGE = "Compiling the solver; this happens once…"
_SLIDER_SETTINGS = dict.fromkeys(("alpha", "k", "c")) | {
    option.name: None
    for method in METHODS.values()
    for option in method.estimator.options
    if isinstance(option, FractionOption)
}


@dataclass(frozen=True, eq=False)
class _Request:
    id: int
    table: TableState
    settings: dict[str, Any]
    stored_fit: StoredFit | None


class FitScheduler:
    """Turns fit requests into pictures. The three callbacks run on the kernel's thread.

    Previews and searches have a thread each, so a preview never waits for a cancelled search. A
    request settles on the best of the search's fit and those passed to `show_fit` for its settings.
    """

    def __init__(
        self,
        on_picture: Callable[[Picture], None],
        on_activity: Callable[[str], None],
        on_error: Callable[[Exception], None],
        assign_names: Callable[[Picture], Picture],
    ) -> None:
        self._assign_names = assign_names
        self._on_picture, self._on_activity, self._on_error = on_picture, on_activity, on_error
        # A preview's error is ignored, as the subsequent search reports it.
        self._preview_executor = LatestTaskExecutor(lambda error: None)
        self._search_executor = LatestTaskExecutor(self._on_search_error)
        self._cache = PictureCache()
        self._best_fits = BestFits()
        self._latest_request_id = 0
        self._min_valid_request_id = 0  # results of earlier requests are stale
        self._table: TableState | None = None
        self._displayed: Picture | None = None
        self._last_settled: Picture | None = None
        self._last_fast_request: _Request | None = None
        self._has_compiled = False

    def request_fit(self, table: TableState, settings: dict[str, Any]) -> None:
        request = self._make_request(table, settings)
        if cached := self._cache.get(make_cache_key(settings)):
            self._display_settled(self._assign_colours(replace(cached, settings=settings), cached))
            return
        is_inline = self._can_preview_inline(request)
        if not is_inline and (self._displayed or table.data.n > _MAX_ROWS_WITHOUT_PREVIEW):
            self._preview_executor.submit(lambda _: self._run_background_preview(request))
        self._search_executor.submit(
            lambda check_cancelled: self._run_search(request, check_cancelled),
            delay=DEBOUNCE_SECONDS if self._displayed else 0.0,
        )
        if is_inline:
            self._min_valid_request_id = request.id
            with suppress(ValueError):  # the subsequent search reports it
                self._display(self._assign_colours(self._compute_preview(request)))

    def show_fit(self, table: TableState, settings: dict[str, Any], fit: Fit) -> None:
        """Display a fit that was computed elsewhere as the settled fit."""
        self._make_request(table, settings)
        picture = self._assign_colours(make_picture(table, settings, fit))
        self._best_fits.add(table, settings, _to_stored_fit(picture))
        cached = self._cache.get(key := make_cache_key(settings))
        if cached and _to_stored_fit(picture).is_better_than(_to_stored_fit(cached)):
            self._cache.put(key, picture)
        self._display_settled(picture)

    def show_picture(self, table: TableState, picture: Picture) -> None:
        """Display a settled picture of `table` in its own colours. It replaces the search."""
        request = self._make_request(table, picture.settings)
        if picture.data is not table.data:
            picture = replace(picture, prepared=table.prepared, data=table.data)
        cached = self._cache.get(key := make_cache_key(picture.settings))
        new_fit = _to_stored_fit(picture)
        known_fits = request.stored_fit, cached and _to_stored_fit(cached)
        if not any(fit and fit.is_better_than(new_fit) for fit in known_fits):
            self._best_fits.add(table, picture.settings, new_fit)
            self._cache.put(key, picture)
        self._display_settled(picture)

    def reset(self) -> None:
        """Cancel all requests and discard every picture."""
        self._cancel_requests()
        self._cache.clear()
        self._displayed = self._last_settled = self._table = self._last_fast_request = None

    def wait(self) -> None:
        self._search_executor.wait()

    def _make_request(self, table: TableState, settings: dict[str, Any]) -> _Request:
        if table is not self._table:
            self._cache.clear()
            self._table = table
        self._latest_request_id += 1
        stored_fit = self._best_fits.get(table, settings)
        return _Request(self._latest_request_id, table, settings, stored_fit)

    def _cancel_requests(self) -> None:
        self._min_valid_request_id = self._latest_request_id + 1
        self._preview_executor.cancel()
        self._search_executor.cancel()

    def _can_preview_inline(self, request: _Request) -> bool:
        """Whether to preview on the kernel's thread, which sends the frame about 5 ms sooner.

        This requires that the last preview was fast and that only sliders have changed since.
        """
        last = self._last_fast_request
        return (
            last is not None
            and last.table is request.table
            and last.settings | _SLIDER_SETTINGS == request.settings | _SLIDER_SETTINGS
            and get_event_loop() is not None
        )

    def _compute_preview(self, request: _Request) -> Picture:
        estimator, previous = make_estimator(request.settings), self._displayed
        start_time = time.perf_counter()
        fit = estimator.preview(request.table.data, previous.fit if previous else None)
        seconds = time.perf_counter() - start_time
        picture = make_picture(request.table, request.settings, fit, estimator, False, seconds)
        is_fast = time.perf_counter() - start_time < _MAX_INLINE_PREVIEW_SECONDS
        self._last_fast_request = request if is_fast else None
        return picture

    def _run_background_preview(self, request: _Request) -> None:
        def display_preview() -> None:
            if request.id >= self._min_valid_request_id:
                self._display(self._assign_colours(picture))
                # Restart the debounce timer once the preview is displayed.
                self._search_executor.postpone(DEBOUNCE_SECONDS)

        with self._report_compilation(self._preview_executor, request):
            picture = self._compute_preview(request)
        self._preview_executor.post(display_preview)

    def _run_search(self, request: _Request, check_cancelled: Callable[[], None]) -> None:
        last_report_time = time.perf_counter()

        def report_progress(fraction: float) -> None:
            nonlocal last_report_time
            check_cancelled()
            if time.perf_counter() - last_report_time > _PROGRESS_INTERVAL_SECONDS:
                last_report_time = time.perf_counter()
                message = f"Searching… {fraction:.0%}"
                self._search_executor.post(lambda: self._report_activity(request, message))

        def display_result() -> None:
            if request.id == self._latest_request_id >= self._min_valid_request_id:
                settled = self._assign_colours(picture)
                self._cache.put(make_cache_key(request.settings), settled)
                self._display_settled(settled)
                if self._has_compiled and get_event_loop():  # a script needs no other method
                    start_warmup(request.table.data.has_missing_cells)

        self._preview_executor.join()
        check_cancelled()
        estimator = make_estimator(request.settings)
        data, stored_fit = request.table.data, request.stored_fit
        with self._report_compilation(self._search_executor, request):
            start_time = time.perf_counter()
            fit = estimator.solve(data, progress_callback=report_progress)
            if stored_fit and stored_fit.is_better_than(StoredFit.from_fit(fit, data)):
                estimator.set_params(init=stored_fit.parameters)
                fit = estimator.solve(data, progress_callback=report_progress)
            seconds = time.perf_counter() - start_time
            picture = make_picture(request.table, request.settings, fit, estimator, True, seconds)
        check_cancelled()
        self._search_executor.post(display_result)

    def _assign_colours(self, picture: Picture, cached: Picture | None = None) -> Picture:
        """Call immediately before display, when the preceding picture is known.

        A settled fit is matched to the last settled one, as a preview may group rows differently
        from both. Its new clusters take their colours from `cached`, or else from the preview.
        """
        previous, fallback = self._displayed, None
        if picture.settled:
            previous, fallback = self._last_settled, cached or self._displayed
        colour_indices = match_colour_indices(previous, picture.fit, picture.data, fallback)
        return replace(picture, colour_indices=colour_indices)

    def _display_settled(self, picture: Picture) -> None:
        self._cancel_requests()
        self._display(picture)

    def _display(self, picture: Picture) -> None:
        self._displayed = picture = self._assign_names(picture)
        if picture.settled:
            self._last_settled = picture
        self._on_picture(picture)

    def _on_search_error(self, error: Exception) -> None:
        self._cancel_requests()
        self._on_error(error)

    def _report_activity(self, request: _Request, activity: str) -> None:
        if request.id >= self._min_valid_request_id:
            self._on_activity(activity)

    def _report_compilation(
        self, executor: LatestTaskExecutor, request: _Request
    ) -> AbstractContextManager[None]:
        def on_compilation() -> None:
            self._has_compiled = True
            # This message must not overwrite the undelivered result of an earlier task.
            executor.post(
                lambda: self._report_activity(request, _COMPILING_MESSAGE), overwrite=False
            )

        return observe_compilation(on_compilation)


def _to_stored_fit(picture: Picture) -> StoredFit:
    return StoredFit.from_fit(picture.fit, picture.data)


def make_picture(
    table: TableState,
    settings: dict[str, Any],
    fit: Fit,
    estimator: Any = None,
    settled: bool = True,
    elapsed_seconds: float = 0.0,
) -> Picture:
    """The picture of a fit of `table`. The default `estimator` is initialized at that fit."""
    if estimator is None:
        estimator = make_estimator(settings).set_params(init=fit.parameters)
    return Picture(
        prepared=table.prepared,
        data=table.data,
        settings=settings,
        estimator=estimator,
        fit=fit,
        settled=settled,
        elapsed_seconds=elapsed_seconds,
        max_posteriors=fit.compute_certainty(table.data),
        colour_indices=tuple(range(fit.k)),
    )
