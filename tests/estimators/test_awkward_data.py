"""Inputs that have broken other clustering tools."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ortho_group
from support import DENSITY_ESTIMATORS, ESTIMATORS, blobs, same_partition, trim_count

from trimwidget import FitWarning, TrimmedGaussianMixture, TrimmedKMeans

each_model = pytest.mark.parametrize("model", ESTIMATORS)


@each_model
def test_infinite_cells_are_named(model):
    frame = pd.DataFrame(blobs(), columns=["a", "b"])
    frame.iloc[[7, 9], 1] = -np.inf
    with pytest.raises(ValueError, match="infinity in row 7, column 'b'"):
        model().fit(frame)


@each_model
@pytest.mark.parametrize("n", [300, 9000])
def test_constant_and_dependent_columns_are_named(model, n):
    frame = pd.DataFrame(blobs(n, 3), columns=["a", "b", "c"])
    for extra, message in [(4.2, "'d' is constant"), (frame.a + frame.b, "'a', 'b', 'd' are line")]:
        with pytest.warns(FitWarning, match=message):
            fit = model(3, random_state=0).fit(frame.assign(d=extra))
        assert np.isfinite(fit.objective_) and np.isfinite(fit.fit_.covariances).all()


@pytest.mark.parametrize("model", DENSITY_ESTIMATORS)
def test_a_point_mass_leaves_covariances_positive_definite(model):
    X = np.vstack([blobs(200, k=2), np.tile([5.0, -6.0], (30, 1))])
    for seed in range(10):
        assert np.linalg.eigvalsh(model(3, random_state=seed).fit(X).fit_.covariances).min() > 1e-3


@pytest.mark.filterwarnings("ignore")
def test_the_constraint_survives_a_collapse_of_scale():
    X = blobs(60, spacing=1e6)[:, :1] * [1, 2]
    for seed in range(10):
        model = TrimmedGaussianMixture(3, c=1e8, random_state=seed).fit(X)
        values = np.linalg.eigvalsh(model.covariances_)
        assert values.max() <= 1.001e8 * values.min()


@each_model
@pytest.mark.parametrize("copies", [20, 20_000])
def test_too_few_distinct_rows(model, copies):
    with pytest.raises(ValueError, match="3 distinct rows, but the data has 2"):
        model(3).fit(np.tile([[0.0, 1], [2, 5]], (copies, 1)))
    with pytest.raises(ValueError, match="2 distinct rows, but the data has 1"):
        model(2).fit(np.ones((copies, 2)))
    with pytest.raises(ValueError, match="keeps 2 of the rows"):
        model(3, alpha=0.8).fit(blobs(10))


@pytest.mark.parametrize("model", DENSITY_ESTIMATORS)
def test_too_few_distinct_rows_after_trimming(model):
    X = np.vstack([np.tile([[0.0, 1], [2, 5]], (48, 1)), blobs(4)])
    with pytest.warns(FitWarning, match=r"Only [23] distinct rows are kept, for 3 clusters"):
        assert np.isfinite(model(3, random_state=0).fit(X).objective_)


@each_model
@pytest.mark.parametrize("n", [100, 30_000])
def test_ties_keep_the_trim_count_exact(model, n):
    X = blobs(n).round()
    for alpha in (0.07, 0.1, 0.34):
        fit = model(3, alpha=alpha, random_state=0).fit(X).fit_
        assert fit.n_trimmed == (fit.labels < 0).sum() == trim_count(n, alpha)
        tied = fit.labels[fit.scores == fit.threshold] < 0
        assert (np.sort(tied) == tied).all() and fit.splits_ties == tied.any()


@each_model
def test_an_empty_cluster_is_reported_and_drawn_nowhere(model):
    X = blobs(k=2) + 100
    with pytest.warns(FitWarning, match="1 of the 3 clusters ended empty"):
        fit = model(3, init=[[100, 100], [1e4, 1e4], [112, 106]]).fit(X)
    assert fit.fit_.weights[2] == 0 and fit.fit_.sizes[2] == 0
    assert not fit.predict_proba(X)[:, 2].any()
    assert len(fit.fit_.region(np.eye(2)).outlines) == 2
    assert fit.predict([[0, 0], [1e4, 1e4]]).tolist() == [-1, -1]


@each_model
def test_shifts_and_scales_change_nothing(model):
    X = blobs().round(2)
    labels = model(3, random_state=0).fit_predict(X)
    for moved in (X + 1e9, (X + 1e4).astype("f4"), X * 1e-8, X * 1e8):
        assert (model(3, random_state=0).fit_predict(moved) == labels).all()


@each_model
@pytest.mark.parametrize("far", [1e12, 1e150])
@pytest.mark.filterwarnings("error")
def test_one_far_row_costs_no_precision(model, far):
    near, moved = (
        model(3, random_state=0).fit(np.vstack([[[position, position]], blobs()]))
        for position in (1e3, far)
    )
    assert moved.labels_[0] == -1 and (moved.labels_ == near.labels_).all()
    assert moved.objective_ == pytest.approx(near.objective_, rel=1e-9)


@each_model
def test_a_kept_row_beyond_reach_is_named(model):
    with pytest.raises(ValueError, match="Row 300 lies too far"):
        model(3, alpha=0).fit(np.vstack([blobs(), [[1e150, 0]]]))


@each_model
def test_column_order_and_rotation_change_nothing(model):
    X = blobs(p=3)
    labels = model(3, alpha=0.01, random_state=0).fit_predict(X)
    for turned in (X[:, ::-1], X @ ortho_group.rvs(3, random_state=0)):
        assert same_partition(labels, model(3, alpha=0.01, random_state=0).fit_predict(turned))


@each_model
def test_extreme_shapes(model):
    with pytest.warns(FitWarning, match="12 distinct rows cannot fill 20 dimensions"):
        assert np.isfinite(model(2, random_state=0).fit(blobs(12, 20, 2)).objective_)
    assert len(set(model(3, alpha=0, random_state=0).fit_predict(blobs(p=1)))) == 3
    assert not model(1, alpha=0).fit_predict(blobs()).any()
    with pytest.raises(ValueError, match="Expected 2D array"):
        model().fit(np.arange(30.0))


@each_model
@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("n_clusters", 0, "from 1 to"),
        ("n_clusters", 2.5, "integer"),
        ("n_clusters", 10**6, "from 1 to"),
        ("alpha", 1, "0 <= alpha < 1"),
        ("alpha", 5, "For 5%, use 0.05"),
        ("alpha", np.nan, "0 <= alpha < 1"),
        ("effort", "hard", "'thorough'"),
        ("n_jobs", 0, "number of threads"),
        ("random_state", "x", "integer"),
    ],
)
def test_bad_settings_give_the_valid_range(model, name, value, message):
    with pytest.raises(ValueError, match=f"{name}=.*{message}"):
        model(**{name: value}).fit(blobs())


@pytest.mark.parametrize("model", DENSITY_ESTIMATORS)
@pytest.mark.parametrize("c", [0.5, np.nan, np.inf])
def test_bad_ratios_give_the_valid_range(model, c):
    with pytest.raises(ValueError, match="c >= 1"):
        model(c=c).fit(blobs())


@each_model
@pytest.mark.filterwarnings("ignore")
def test_weights_count_in_seeding(model):
    X, weights = np.array([[1.0], [1], [5], [5], [100], [100]]), [1e8] * 4 + [1e-8] * 2
    for seed in range(5):
        fit = model(2, alpha=0, random_state=seed).fit(X, sample_weight=weights)
        np.testing.assert_allclose(fit.fit_.centres.ravel(), [1, 5], atol=1e-4)


@each_model
def test_any_array_layout_gives_one_result(model):
    X = (blobs() * 10).round()
    expected = model(3, random_state=0).fit(X)
    frozen = X.copy()
    frozen.flags.writeable = False
    strided = X.repeat(2, axis=1)[:, ::2]
    for variant in (frozen, np.asfortranarray(X), strided, X.astype(int), X.astype("f4")):
        fit = model(3, random_state=0).fit(variant)
        assert fit.objective_ == expected.objective_ and (fit.predict(variant) >= -1).all()
        assert (variant == X).all()


@each_model
@pytest.mark.parametrize(("n", "p"), [(1400, 6), (400_000, 2)])
def test_one_seed_gives_one_result_on_any_number_of_threads(model, n, p):
    X, weights = blobs(n, p, spacing=4), np.random.default_rng(0).random(n)
    one, four = (
        model(3, random_state=3, n_jobs=jobs).fit(X, sample_weight=weights) for jobs in (1, 4)
    )
    assert one.objective_ == four.objective_ and (one.labels_ == four.labels_).all()
    assert (one.fit_.params == four.fit_.params).all()


@each_model
def test_a_fit_stopped_early_describes_its_own_parameters(model, monkeypatch):
    monkeypatch.setattr("trimwidget.search.config.MAX_ITER", 1)
    X = np.random.default_rng(0).random((1400, 3))
    with pytest.warns(match="had not converged"):
        fit = model(5, init=X[:5]).fit(X)
    scores = fit.score_samples(X)[fit.labels_ >= 0]
    assert not fit.converged_ and (fit.predict(X) == fit.labels_).all()
    assert fit.objective_ == pytest.approx(
        -scores.mean() if model is TrimmedKMeans else scores.sum()
    )


def test_fits_in_several_threads_at_once():
    def objective(job):
        return job[0](3, random_state=0).fit(blobs(job[1], spacing=5)).objective_

    jobs = [(model, n) for model in ESTIMATORS for n in (300, 5000)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(objective, jobs)) == [objective(job) for job in jobs]


def test_compiles_without_a_writable_cache():
    # This locator only serves notebook cells, so numba has no cache, as in a read-only install.
    code = (
        "from trimwidget import TrimmedKMeans; from trimwidget._native.tiles import tile_rows;"
        "print(TrimmedKMeans(2, alpha=0).fit([[0], [2], [9], [11]]).objective_,"
        "tile_rows.compiled._cache.cache_path)"
    )
    env = os.environ | {"NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    assert done.stdout.split() == ["1.0", "None"], done.stderr


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
@pytest.mark.parametrize("shape", [(3000, 20), (300_000, 12)])
def test_an_interrupt_stops_a_long_fit(shape):
    code = f"""
import signal, time, numpy as np
from trimwidget import TrimmedGaussianMixture
def interrupt(*_):
    print(time.process_time(), flush=True)
    raise KeyboardInterrupt
X = np.random.default_rng(0).random({shape})
# Loads every kernel first, as LLVM's callbacks swallow an interrupt.
TrimmedGaussianMixture(2, effort="quick").fit(X)
signal.signal(signal.SIGINT, interrupt)
print(flush=True)
try:
    TrimmedGaussianMixture(30, effort="thorough", n_jobs=2).fit(X)
except KeyboardInterrupt:
    print("stopped")
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True) as child:
        child.stdout.readline()
        time.sleep(1)
        child.send_signal(signal.SIGINT)
        try:
            assert child.communicate(timeout=20)[0].split()[-1] == "stopped"
        finally:
            child.kill()
