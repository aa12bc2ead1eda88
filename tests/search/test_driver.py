"""Whole searches on data that mislead subsamples, Euclidean starts or a fixed budget."""

import gc
import threading
import weakref

import numpy as np
import pytest
from support import blobs, same_partition

from trimwidget import Data, TClust, TrimmedGaussianMixture, TrimmedKMeans, TrimmedSkewNormalMixture
from trimwidget.search import EFFORTS, Problem, Search, config
from trimwidget.search.initialization import find_independent_components
from trimwidget.search.row_parallel import call_cancellably
from trimwidget.search.runner import EMRunner


@pytest.mark.parametrize("estimator", [TrimmedKMeans, TClust, TrimmedGaussianMixture])
@pytest.mark.parametrize(("n", "group_count", "size"), [(100_000, 4, 20), (30_000, 9, 5)])
def test_finds_tiny_distant_groups(estimator, n, group_count, size):
    X, labels = blobs(n, k=1), np.zeros(n, int)
    labels[: group_count * size] = 1 + np.arange(group_count * size) % group_count
    angles = 2 * np.pi * labels / group_count
    X += 300 * (labels > 0)[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    for seed, effort in enumerate(["normal", "quick"]):
        model = estimator(group_count + 1, alpha=0, effort=effort, random_state=seed)
        assert same_partition(model.fit_predict(X), labels)


def make_parallel_groups(p, seed):
    rng, labels = np.random.default_rng(seed), np.arange(450) % 3
    X = rng.standard_normal((450, p)) * np.append([1, 40], rng.uniform(1, 30, p - 2))
    X[:, 0] += 9 * labels
    return X @ np.linalg.qr(rng.standard_normal((p, p)))[0], labels


@pytest.mark.parametrize("estimator", [TClust, TrimmedGaussianMixture])
@pytest.mark.parametrize("p", [2, 5])
def test_finds_parallel_elongated_groups(estimator, p):
    for seed in range(12):
        X, labels = make_parallel_groups(p, seed)
        fit = estimator(3, alpha=0.02, c=3000, random_state=seed).solve(Data(X))
        assert same_partition(fit.nearest, labels)


def test_the_largest_independent_component_separates_the_groups_in_any_units():
    X, labels = make_parallel_groups(4, seed=0)
    rng = np.random.default_rng(0)
    components = find_independent_components(X * [1, 1e4, 1e-3, 7], np.ones(450), rng)
    assert abs(np.corrcoef(components[:, components.std(axis=0).argmax()], labels)[0, 1]) > 0.98


@pytest.mark.parametrize("estimator", [TClust, TrimmedGaussianMixture])
@pytest.mark.parametrize(("n", "p", "k"), [(3000, 60, 4), (500, 120, 3), (6000, 20, 16)])
def test_wide_separated_clusters_take_few_iterations(monkeypatch, estimator, n, p, k):
    rng, labels = np.random.default_rng(0), np.arange(n) % k
    X = rng.standard_normal((n, p)) + (12 / np.sqrt(p) * rng.standard_normal((k, p)))[labels]
    runners, initialize = [], EMRunner.__init__
    monkeypatch.setattr(
        EMRunner, "__init__", lambda self, *args: runners.append(self) or initialize(self, *args)
    )
    assert same_partition(estimator(k, alpha=0, random_state=0).solve(Data(X)).labels, labels)
    assert sum(runner.iteration_count for runner in runners if runner.family.has_density) <= 10


@pytest.mark.filterwarnings("ignore:.*cannot fill")
def test_splits_clusters_of_a_thousand_columns():
    model = TrimmedKMeans(3, alpha=0, random_state=0)
    assert same_partition(model.fit_predict(blobs(90, 1000, spacing=3)), np.arange(90) % 3)


@pytest.mark.parametrize("estimator", [TrimmedGaussianMixture, TrimmedSkewNormalMixture])
def test_streamed_responsibilities_give_the_same_fit(monkeypatch, estimator):
    data = Data(blobs(1001, spacing=4.0))
    start = estimator(3, effort="quick", random_state=0).preview(data)
    expected = estimator(3).refine(data, [start])
    monkeypatch.setattr(config, "MAX_STORED_RESPONSIBILITIES", 0)
    monkeypatch.setattr(config, "STREAMED_BLOCK_TILES", 10)
    fit = estimator(3).refine(data, [start])
    assert fit.objective == pytest.approx(expected.objective, rel=1e-7)
    np.testing.assert_array_equal(fit.labels, expected.labels)


def test_a_search_is_freed_without_the_cycle_collector():
    gc.disable()
    try:
        problem = Problem(TClust().check_settings(), Data(blobs(5000, 12)), 3, 0.05)
        Search(problem, np.random.default_rng(0), lambda _: None).run(EFFORTS["quick"])
        reference = weakref.ref(problem.distinct)
        del problem
        assert reference() is None
    finally:
        gc.enable()


def test_a_cancellation_ends_a_native_em_call(monkeypatch):
    monkeypatch.setattr(config, "CANCELLATION_POLL_SECONDS", 0)
    X = blobs(1000, 12)
    X[np.random.default_rng(0).random(X.shape) < 0.6] = np.nan
    data, model = Data(X), TrimmedGaussianMixture(3, random_state=0)
    problem, checks = model._make_problem(data, (), None), iter([None])
    problem.check_cancelled = lambda: next(checks)
    runner = problem.make_runner(problem.distinct)
    candidates, threads = model.preview(data).params[None].repeat(50, 0), {*threading.enumerate()}
    start = candidates[-1].copy()
    with pytest.raises(StopIteration):
        runner.run(candidates, max_iter=config.MAX_ITER)
    for thread in {*threading.enumerate()} - threads:
        thread.join()
    assert runner._is_cancelled[0] and (candidates[-1] == start).all()


def test_a_cancellation_does_not_wait_for_a_slow_kernel():
    release, checks = threading.Event(), iter([None])
    with pytest.raises(StopIteration):
        call_cancellably(lambda: next(checks), release.wait)
    release.set()
    assert call_cancellably(lambda: None, max, 1, 2) == 2
