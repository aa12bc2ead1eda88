"""The background executor's delay."""

import threading

from trimwidget.explorer.state.executor import LatestTaskExecutor


def test_a_postponed_task_waits_until_it_is_joined():
    has_run, errors = threading.Event(), []
    executor = LatestTaskExecutor(errors.append)
    executor.submit(lambda check_cancelled: has_run.set(), delay=0.5)
    executor.postpone(3600)
    assert not has_run.wait(0.8)
    executor.wait()
    assert has_run.is_set()
    assert not errors
