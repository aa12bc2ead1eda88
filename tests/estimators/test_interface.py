"""The estimators' interface."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from matplotlib.path import Path
from scipy.special import logsumexp, softmax
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import RobustScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import DENSITY_ESTIMATORS, ESTIMATORS, blobs, naive_log_components, same_partition

from trimwidget import Data, TClust, TrimmedGaussianMixture, TrimmedKMeans, datasets

each_model = pytest.mark.parametrize("model", ESTIMATORS)


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks([model(2) for model in ESTIMATORS])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("model", [TClust, TrimmedGaussianMixture])
@pytest.mark.parametrize("options", [{}, {"equal_weights": True}, {"constraint": "determinant"}])
def test_scores_and_posteriors_follow_the_definitions(model, options):
    X = datasets.swissbank().to_numpy()
    fit = model(3, alpha=0.07, random_state=0, **options).fit(X)
    logs = naive_log_components(X, fit.weights_, fit.means_, fit.covariances_)
    scores = logs.max(axis=1) if model is TClust else logsumexp(logs, axis=1)
    np.testing.assert_allclose(fit.score_samples(X), scores, rtol=1e-9)
    np.testing.assert_allclose(fit.fit_.log_components(X), logs, rtol=1e-9)
    np.testing.assert_allclose(fit.predict_proba(X), softmax(logs, axis=1), atol=1e-9)
    assert fit.objective_ == pytest.approx(np.sort(scores)[14:].sum())
    assert (fit.labels_ == np.where(scores < np.sort(scores)[14], -1, logs.argmax(axis=1))).all()
    assert "equal_weights" not in options or np.allclose(fit.weights_, 1 / 3)


def test_kmeans_posteriors_are_those_of_equal_spheres():
    X = blobs(spacing=3)
    fit = TrimmedKMeans(3, random_state=0).fit(X)
    spheres = [fit.objective_ / 2 * np.eye(2)] * 3
    logs = naive_log_components(X, [1 / 3] * 3, fit.cluster_centers_, spheres)
    np.testing.assert_allclose(fit.fit_.log_components(X), logs)
    np.testing.assert_allclose(fit.predict_proba(X), softmax(logs, axis=1), atol=1e-12)
    np.testing.assert_allclose(
        fit.fit_.compute_certainty(X), softmax(logs, axis=1).max(axis=1), rtol=1e-6
    )


@each_model
@pytest.mark.parametrize("n", [100, 40_000])
def test_prediction_repeats_the_labels_and_trims_far_rows(model, n):
    X = blobs(n)
    fit = model(3, alpha=0.07, random_state=0).fit(X)
    assert (fit.labels_ < 0).sum() == 7 * n // 100
    assert (fit.predict(X) == fit.labels_).all()
    far = [[500.0, -500.0], [1e200, 0.0]]
    assert (fit.predict(far) == -1).all()
    np.testing.assert_allclose(fit.predict_proba(far).sum(axis=1), 1)


@each_model
def test_whole_weights_equal_repeated_rows(model):
    X, counts = blobs(120, spacing=4), np.random.default_rng(0).integers(0, 4, 120)
    weighted = model(3, alpha=0.1, random_state=0).fit(X, sample_weight=counts)
    repeated = model(3, alpha=0.1, random_state=0).fit(X.repeat(counts, axis=0))
    assert weighted.objective_ == pytest.approx(repeated.objective_)
    np.testing.assert_allclose(weighted.fit_.centres, repeated.fit_.centres)


@each_model
@pytest.mark.parametrize("n", [200, 20_000])
def test_other_weights_lose_exactly_the_share_alpha(model, n):
    weights = np.random.default_rng(0).dirichlet(np.ones(n))
    fit = model(3, alpha=0.1, random_state=0).fit(blobs(n), sample_weight=weights).fit_
    assert fit.kept.sum() == pytest.approx(0.9, abs=1e-12)
    assert ((fit.kept > 0) & (fit.kept < weights)).sum() == 1
    np.testing.assert_allclose(fit.centres, [[0, 0], [12, 6], [24, 12]], atol=0.7)


@each_model
def test_fractional_trimming_keeps_part_of_the_boundary_row(model):
    fit = model(3, alpha=0.053, fractional=True, random_state=0).fit(blobs(100)).fit_
    np.testing.assert_allclose(np.sort(fit.kept)[:7], [0, 0, 0, 0, 0, 0.7, 1])
    assert fit.kept[fit.scores.argsort()[5]] == pytest.approx(0.7)


def test_determinant_constraint_is_affine_equivariant():
    X = blobs(spacing=6)
    model = TClust(3, c=2, constraint="determinant", random_state=0)
    assert same_partition(model.fit_predict(X), model.fit_predict(X @ [[1e6, 0], [3e6, 1e-5]]))


@each_model
def test_a_small_cluster_is_found_among_many_rows(model):
    rng = np.random.default_rng(1)
    X = np.vstack([blobs(59_400, 3), rng.standard_normal((600, 3)) + np.array([0, 30, 0])])
    labels = model(4, alpha=0.002, random_state=0).fit_predict(rng.permutation(X))
    assert 550 < np.bincount(labels[labels >= 0]).min() <= 600


@pytest.mark.parametrize("n", [3000, 300_000])
def test_one_far_row_among_many_gets_its_cluster_when_nothing_is_trimmed(n):
    X = blobs(n)
    X[n // 3] = 1e5
    for seed in range(3):
        assert TrimmedKMeans(3, alpha=0, random_state=seed).fit(X).fit_.sizes[2] == 1


@each_model
def test_outliers_that_alpha_just_covers_do_not_mislead_the_subsamples(model):
    X = blobs(40_000)
    X[:2000] = np.random.default_rng(0).uniform(-1e4, 1e4, (2000, 2))
    for seed in range(5):
        assert (model(3, alpha=0.05, random_state=seed).fit_predict(X)[:2000] < 0).all()


@each_model
def test_pickles_and_works_in_a_pipeline(model):
    X = datasets.faithful()
    pipeline = make_pipeline(RobustScaler(), model(2, random_state=0)).fit(X)
    assert (pickle.loads(pickle.dumps(pipeline)).predict(X) == pipeline.predict(X)).all()


@each_model
def test_init_reproduces_a_fit_and_bad_ones_are_refused(model):
    X = datasets.geyser2()
    first = model(4, random_state=0).fit(X)
    init = {name: value.tolist() for name, value in first.fit_.parameters.items()}
    assert (model(4, init=init).fit(X).labels_ == first.labels_).all()
    with pytest.raises(ValueError, match=r"init must be centres of shape \(3, 2\)"):
        model(3, init=init).fit(X)


@each_model
@pytest.mark.parametrize("k", [1, 3, 6])
def test_previews_follow_any_earlier_fit(model, k):
    data = Data(blobs(20_000))
    for earlier in (None, TClust(3, random_state=0).solve(data)):
        fit = model(k, alpha=0.1, random_state=0).preview(data, earlier)
        assert (fit.k, fit.n_trimmed, len(fit.labels)) == (k, 2000, 20_000)
        assert fit.sampled < 20_000


@each_model
@pytest.mark.parametrize("n", [300, 20_000])
def test_a_search_can_be_abandoned(model, n):
    def progress_callback(fraction):
        if next(calls) == 2:
            raise TimeoutError

    calls = iter(range(100))
    with pytest.raises(TimeoutError):
        model(3).solve(Data(blobs(n)), progress_callback=progress_callback)


@pytest.mark.parametrize("model", DENSITY_ESTIMATORS)
def test_samples_have_the_fitted_moments(model):
    fit = model(2, random_state=0).fit(datasets.geyser2())
    rows, clusters = fit.sample(60_000)
    np.testing.assert_allclose(np.bincount(clusters) / 60_000, fit.weights_, atol=0.01)
    np.testing.assert_allclose(np.cov(rows[clusters == 1].T), fit.fit_.covariances[1], atol=0.03)


@each_model
@pytest.mark.parametrize("alpha", [0.0, 0.05, 0.3])
@pytest.mark.parametrize("data", ["geyser2", "faithful"])
def test_the_outline_holds_the_kept_rows_and_no_others(model, alpha, data):
    X = getattr(datasets, data)().to_numpy()
    fit = model(3, alpha=alpha, random_state=0).fit(X).fit_
    outlines = fit.region(np.eye(2)).outlines
    crossings = sum(Path(line).contains_points(X).astype(int) for _, line in outlines)
    inside = crossings % 2 == 1 if fit.family.is_mixture else crossings > 0
    tied = (fit.scores == fit.threshold) & fit.splits_ties
    assert (inside == (fit.labels >= 0))[~tied].all()


def test_fitting_imports_no_widget_library():
    code = (
        "import sys, trimwidget; trimwidget.TClust(2).fit(trimwidget.datasets.faithful());"
        "assert not {'ipywidgets', 'bqplot', 'anywidget'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
