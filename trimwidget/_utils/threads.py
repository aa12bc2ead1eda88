"""The threads that kernels run on."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache

from joblib import cpu_count
from joblib.parallel import get_active_backend

_get_core_count = cache(cpu_count)


@cache
def _get_executor() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(_get_core_count(), 4), thread_name_prefix="trimwidget-kernel")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_get_executor.cache_clear)


def get_thread_count(n_jobs: int | None) -> int:
    """−1 means every core, −2 all but one, and so on.

    None means the `n_jobs` of an enclosing `joblib.parallel_config`, and otherwise every core.
    """
    n_jobs = n_jobs or get_active_backend()[1] or -1
    return n_jobs if n_jobs > 0 else max(1, _get_core_count() + 1 + n_jobs)


def parallel_map[Result](
    task: Callable[[int, int], Result], task_count: int, thread_count: int
) -> list[Result]:
    """Call `task(task_index, thread_index)` for each task. The calling thread has index 0."""
    results: dict[int, Result] = {}
    pending = list(reversed(range(task_count)))

    def run_tasks(thread_index: int) -> None:
        while True:
            try:
                task_index = pending.pop()
            except IndexError:
                return
            results[task_index] = task(task_index, thread_index)

    indices = range(1, min(thread_count, task_count))
    futures = [_get_executor().submit(run_tasks, index) for index in indices]
    try:
        run_tasks(0)
    finally:
        pending.clear()
        started = [future for future in futures if not future.cancel()]
        if started:
            wait(started)
    for future in started:
        future.result()
    return [results[index] for index in range(task_count)]
