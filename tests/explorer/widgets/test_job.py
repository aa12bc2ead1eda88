import threading
import time

import pytest

from trimwidget.explorer import Job


@pytest.fixture
def state(explore, blobs):
    return explore(blobs).state


def test_a_job_waits_for_the_settled_fit_and_goes_stale_with_it(state):
    results = []
    job = Job(
        state,
        "Run",
        lambda picture, report_progress: picture.fit.k,
        results.append,
        ignored_settings=["alpha"],
    )
    state.k = 2
    job.start()
    assert job.wait() == 2 and not job.running
    state.alpha = 0.2
    assert job.wait() == 2
    state.k = 4
    assert job.wait() is None and results == [2, None]


def test_cancel_stops_the_work_and_keeps_the_partial_result(state):
    reported, ended = threading.Event(), threading.Event()

    def run_until_cancelled(picture, report_progress):
        try:
            while True:
                report_progress(0.5, "half")
                reported.set()
                time.sleep(0.005)
        finally:
            ended.set()

    job = Job(state, "Run", run_until_cancelled, lambda result: None)
    state.wait()
    job.start()
    assert reported.wait(10)
    job._executor._deliver_callback()  # as the kernel's event loop would
    job.cancel()
    assert ended.wait(10) and job.wait() == "half" and not job.running


def test_only_an_interrupted_job_reports_a_change_and_only_until_the_next_one(state):
    can_finish = threading.Event()
    job = Job(state, "Run", lambda picture, report: can_finish.wait(10), lambda result: None)
    message = job.children[1]
    state.wait()
    job.start()
    state.k = 2
    state.wait()
    assert "settings changed" in message.value
    state.k = 4
    can_finish.set()
    assert job.wait() is None and message.value == ""
    job.start()
    assert job.wait()
    state.k = 3
    assert job.wait() is None and message.value == ""


def test_an_error_is_shown_as_text(state):
    def raise_error(picture, report_progress):
        raise ValueError("<b>no</b>")

    job = Job(state, "Run", raise_error, lambda result: None)
    job.start()
    with pytest.raises(ValueError, match="no"):
        job.wait()
    assert "&lt;b&gt;no" in job.children[1].value and not job.running


def test_an_automatic_job_is_paused_while_hidden(state):
    runs = []

    def compute(picture, report_progress):
        runs.append(picture.fit.k)
        return picture.fit.k

    job = Job(state, "Run", compute, lambda result: None, automatic=True)
    job.wait()
    job.visible = False
    for state.k in (2, 4):
        job.wait()
    assert runs == [3]
    job.visible = True
    assert job.wait() == 4 and runs == [3, 4]
