"""Runs independent tasks through joblib, with results that do not depend on the backend.

By default tasks run sequentially in the calling thread, which is fastest for millisecond tasks.
Inside `joblib.parallel_config(n_jobs=4)` they run on that configuration's workers.
"""

import warnings
from collections.abc import Callable, Generator, Iterable
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from itertools import batched
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend

from .validation import make_generator

# For backends that return only complete lists. Progress and cancellation act between batches.
_TASKS_PER_WORKER = 8
_shared_pool: ContextVar[Parallel | None] = ContextVar("shared_pool", default=None)


def spawn_seeds(random_state: Any, count: int) -> list[int]:
    """One seed per task. For an integer `random_state`, a shorter list is a prefix of a longer."""
    return make_generator(random_state).integers(2**62, size=count).tolist()


def is_parallel() -> bool:
    """Whether the active joblib configuration has more than one worker."""
    return effective_n_jobs(None) != 1


def get_task_n_jobs(n_jobs: int | None = None) -> int | None:
    """The `n_jobs` for an estimator inside a task: 1 if the tasks themselves run in parallel."""
    return 1 if is_parallel() else n_jobs


def _supports_generator() -> bool:
    return bool(get_active_backend()[0].supports_return_generator)


@contextmanager
def share_workers() -> Generator[None]:
    """Share one pool between `map_tasks` calls. The multiprocessing backend starts one per call."""
    if _supports_generator() or _shared_pool.get() is not None:
        yield
        return
    with Parallel() as parallel, _shared_pool.set(parallel):
        yield


def map_tasks[Item, Result](
    task: Callable[..., Result], items: Iterable[Item], *shared: Any
) -> Generator[Result]:
    """Yield `task(item, *shared)` for each item, in order.

    Closing the generator cancels the remaining tasks. A task must take its seed from its item.

    >>> list(map_tasks(pow, [1, 2, 3], 2))
    [1, 4, 9]
    """
    calls = (delayed(task)(item, *shared) for item in items)
    if not _supports_generator():
        pool = _shared_pool.get()
        with Parallel() if pool is None else nullcontext(pool) as parallel:
            for batch in batched(calls, _TASKS_PER_WORKER * effective_n_jobs(None), strict=False):
                yield from parallel(batch)
        return
    results = Parallel(return_as="generator")(calls)
    try:
        for result in results:  # noqa: UP028 (`yield from` would close it outside the filter)
            yield result
    finally:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*adjusting the input task iterator")
            results.close()
