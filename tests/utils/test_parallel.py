import operator
import os
import sys
import time

import joblib
import pandas as pd
import pytest

import trimwidget as tw
from trimwidget import TClust, datasets
from trimwidget._utils.parallel import get_task_n_jobs, map_tasks, share_workers, spawn_seeds

GEYSER = datasets.geyser2()


def run_parallel_functions():
    """The numeric results of every function that runs joblib tasks."""
    model = TClust(4, random_state=0).fit(GEYSER)
    tables = [
        tw.likelihood_curves(GEYSER, ks=[2, 3, 4], alphas=[0, 0.05, 0.1]),
        tw.criterion_map(GEYSER, ks=[3, 4], cs=[1, 8]),
        tw.monitor_alpha(
            GEYSER, k=3, alphas=[0, 0.05], progress_callback=lambda fraction, table: None
        ),
        tw.bootstrap_stability(model, GEYSER, replicates=12),
        tw.local_optima(model, GEYSER, searches=4),
        tw.suggest(GEYSER, ks=[2, 3]),
        tw.bootstrap_test(GEYSER, ks=3, alpha=0.05, replicates=40, random_state=0),
        tw.silverman_test(datasets.hidalgo_stamps(), random_state=0),
    ]
    return [table.select_dtypes(["number", "bool"]) for table in tables]


def assert_all_equal(first, second):
    for item, other in zip(first, second, strict=True):
        pd.testing.assert_frame_equal(item, other, check_exact=True)


def test_shorter_seed_list_is_a_prefix():
    assert spawn_seeds(7, 50)[:5] == spawn_seeds(7, 5) != spawn_seeds(8, 5)
    assert len(set(spawn_seeds(7, 50))) == 50


def test_tasks_run_lazily_in_the_calling_thread_by_default():
    started = []
    results = map_tasks(lambda item, offset: started.append(item) or item + offset, range(100), 10)
    assert [next(results), next(results)] == [10, 11]
    results.close()
    assert started == [0, 1] and get_task_n_jobs() is None


@pytest.mark.filterwarnings("error")
def test_parallel_tasks_keep_order_and_can_be_cancelled():
    started = []

    def task(item):
        started.append(item)
        time.sleep(0.02 * (item == 0))
        time.sleep(0.01)
        return item

    with joblib.parallel_config(backend="threading", n_jobs=2):
        results = map_tasks(task, range(1000))
        assert [next(results) for _ in range(3)] == [0, 1, 2]
        results.close()
        assert get_task_n_jobs() == 1
    assert len(started) < 1000


def test_dask_backend_gives_identical_results(sequential):
    distributed = pytest.importorskip("distributed")
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard": False},
    }
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, processes=True, **options
        ) as cluster,
        distributed.Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        assert_all_equal(run_parallel_functions(), sequential)
        loaded = client.run(lambda: "trimwidget.model_selection.grid" in sys.modules)
        assert list(loaded.values()) == [True, True]
        assert os.getpid() not in set(map_tasks(lambda _: os.getpid(), range(4)))


@pytest.fixture(scope="module")
def sequential():
    return run_parallel_functions()


@pytest.mark.parametrize("backend", ["threading", "multiprocessing", None])
def test_backend_gives_identical_results(backend, sequential):
    options = {} if backend is None else {"backend": backend}
    with joblib.parallel_config(n_jobs=2, **options), share_workers():
        assert_all_equal(run_parallel_functions(), sequential)
        worker_ids = set(map_tasks(operator.call, [os.getpid] * 4))
    assert (os.getpid() in worker_ids) == (backend == "threading")
