"""Rows with missing cells, against reference implementations that factorize each pattern."""

import pickle
from itertools import islice, pairwise

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal
from support import ESTIMATORS, blobs, same_partition

from trimwidget import Data, TClust, TrimmedGaussianMixture, TrimmedKMeans, TrimmedSkewNormalMixture

each_estimator = pytest.mark.parametrize("estimator", ESTIMATORS)


def remove_cells(X, fraction=0.15, seed=0):
    is_missing = np.random.default_rng(seed).random(X.shape) < fraction
    is_missing[is_missing.all(axis=1), 0] = False
    return np.where(is_missing, np.nan, X)


def make_correlated(n, p, spacing=3.0):
    mixing = np.eye(p) + 0.4 * np.random.default_rng(p).standard_normal((p, p))
    return blobs(n, p, spacing=spacing) @ mixing * np.geomspace(1, 5, p) + 20


def condition_rows(X, mean, covariance):
    """Each row's marginal log density, completed row and conditional covariance."""
    logs, completed, covariances = np.empty(len(X)), X.copy(), np.zeros((len(X), *covariance.shape))
    for i, row in enumerate(X):
        m, o = np.isnan(row), ~np.isnan(row)
        slopes = np.linalg.solve(covariance[np.ix_(o, o)], covariance[np.ix_(o, m)]).T
        logs[i] = multivariate_normal.logpdf(row[o], mean[o], covariance[np.ix_(o, o)])
        completed[i, m] = mean[m] + slopes @ (row[o] - mean[o])
        covariances[i][np.ix_(m, m)] = covariance[np.ix_(m, m)] - slopes @ covariance[np.ix_(o, m)]
    return logs, completed, covariances


@pytest.mark.parametrize("covariance_type", ["full", "tied", "diag"])
@pytest.mark.parametrize("p", [2, 7])
@pytest.mark.parametrize("estimator", [TClust, TrimmedGaussianMixture])
def test_gaussian_steps_match_the_reference_implementation(estimator, p, covariance_type):
    complete = make_correlated(330, p)
    X, weights = remove_cells(complete, 0.25), np.arange(330) % 3 + 1.0
    model = estimator(3, alpha=0.1, c=1e8, covariance_type=covariance_type)
    before, after = list(pairwise(islice(model.steps(Data(X, weights), complete[:3]), 3)))[-1]
    clusters = zip(before.centres, before.covariances, strict=True)
    parts = [condition_rows(X, mean, covariance) for mean, covariance in clusters]
    logs, completed, covariances = map(np.array, zip(*parts, strict=True))
    logs = logs.T + np.log(before.weights)
    np.testing.assert_allclose(before.log_components(X), logs, rtol=1e-9)
    np.testing.assert_allclose(before.posteriors(X), softmax(logs, axis=1), atol=1e-9)
    is_mixture = estimator is TrimmedGaussianMixture
    scores = logsumexp(logs, axis=1) if is_mixture else logs.max(axis=1)
    np.testing.assert_allclose(before.score_observed(X), scores, rtol=1e-9)
    assert before.objective == pytest.approx(before.kept @ scores)

    responsibilities = softmax(logs, axis=1) if is_mixture else np.eye(3)[logs.argmax(axis=1)]
    np.testing.assert_allclose(
        before.impute(X), np.einsum("ij,jia->ia", responsibilities, completed)
    )
    row_weights = responsibilities.T * before.kept
    sizes = row_weights.sum(axis=1)
    means = np.einsum("ji,jia->ja", row_weights, completed) / sizes[:, None]
    residuals = completed - means[:, None]
    products = residuals[..., None] * residuals[..., None, :] + covariances
    scatters = np.einsum("ji,jiab->jab", row_weights, products) / sizes[:, None, None]
    if covariance_type == "tied":
        scatters[:] = np.average(scatters, axis=0, weights=sizes)
    np.testing.assert_allclose(after.centres, means, rtol=1e-9)
    expected = scatters * np.eye(p) if covariance_type == "diag" else scatters
    np.testing.assert_allclose(after.covariances, expected, rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize("q", [1, 2, 3])
def test_skew_normal_marginals_are_skew_normals_and_the_fit_is_stationary(q):
    rng = np.random.default_rng(q)
    complete = np.abs(rng.standard_normal((90, q))) @ rng.normal(0, 2, (q, 4)) + blobs(90, 4, 1)
    X = remove_cells(complete, 0.2)
    model = TrimmedSkewNormalMixture(1, alpha=0, q=q, c=1e8, effort="quick", random_state=0)
    start = model.preview(Data(complete))

    def score_marginals(parameters):
        scores = np.empty(len(X))
        for is_observed in np.unique(~np.isnan(X), axis=0):
            rows = (np.isnan(X) != is_observed).all(axis=1)
            marginal = {
                "weights": parameters["weights"],
                "locations": parameters["locations"][:, is_observed],
                "scales": parameters["scales"][:, is_observed][:, :, is_observed],
                "skewness": parameters["skewness"][:, is_observed],
            }
            data = Data(complete[:, is_observed])
            fit = next(model._make_search(data).iterate(marginal))
            scores[rows] = fit.scores[rows]
        return scores

    np.testing.assert_allclose(
        start.score_observed(X), score_marginals(start.parameters), rtol=1e-7
    )

    # Fisher's identity: EM moves the location along the gradient of the observed log-likelihood.
    fits = list(islice(model._make_search(Data(X)).iterate(start.parameters), 12))
    assert (np.diff([fit.objective for fit in fits]) > 0).all()
    step, parameters = 1e-5, start.parameters
    gradient = [
        score_marginals(parameters | {"locations": parameters["locations"] + step * axis})
        - score_marginals(parameters | {"locations": parameters["locations"] - step * axis})
        for axis in np.eye(4)
    ]
    completed = start.impute(X)
    # The gradient in μ is Σ⁻¹·E[y − μ − Δu], so Σ·gradient − E[y] + μ lies in the span of Δ.
    residuals = np.transpose(gradient) / (2 * step) @ parameters["scales"][0]
    residuals -= completed - parameters["locations"]
    null_space = np.linalg.svd(parameters["skewness"][0])[0][:, q:]
    np.testing.assert_allclose(residuals @ null_space, 0, atol=1e-4)


def test_a_converged_skew_normal_fit_maximizes_the_observed_likelihood():
    rng = np.random.default_rng(0)
    X = remove_cells(np.abs(rng.standard_normal((400, 1))) * [3, -2, 1] + blobs(400, 3, 1), 0.3)
    model = TrimmedSkewNormalMixture(1, alpha=0, c=1e8, random_state=0)
    fit = model.solve(Data(X))
    for name in ("locations", "scales", "skewness"):
        change = rng.standard_normal(fit.parameters[name].shape) * 1e-3
        change = change + change.mT if name == "scales" else change
        objectives = [
            next(model._make_search(Data(X)).iterate(fit.parameters | {name: moved})).objective
            for moved in (fit.parameters[name] + change, fit.parameters[name] - change)
        ]
        assert max(objectives) < fit.objective


@pytest.mark.parametrize("penalty", ["squared", "absolute", "huber", "max", np.log1p])
def test_kmeans_uses_the_observed_cells(penalty):
    X = remove_cells(blobs(300, 4))
    model = TrimmedKMeans(3, alpha=0.05, penalty=penalty, random_state=0).fit(X)
    is_kept = model.labels_ >= 0
    assert same_partition(model.labels_[is_kept], np.arange(300)[is_kept] % 3)
    assert (model.transform(X).argmin(axis=1) == model.fit_.nearest).all()
    if penalty == "squared":
        means = [np.nanmean(X[model.labels_ == j], axis=0) for j in range(3)]
        np.testing.assert_allclose(model.cluster_centers_, means, atol=1e-4)
        assert model.objective_ == pytest.approx(-model.score_samples(X)[is_kept].mean())
        expected = np.where(np.isnan(X), model.cluster_centers_[model.fit_.nearest], X)
        np.testing.assert_allclose(model.impute(X), expected)


@each_estimator
@pytest.mark.parametrize("units", [[1, 1], [1e-4, 1e-4, 1e-4], [1, 3, 0.4, 1, 2]], ids=str)
def test_incomplete_rows_are_trimmed_about_as_often_as_complete_ones(estimator, units):
    X = remove_cells(blobs(4000, len(units)) * units, 0.1)
    model = estimator(3, alpha=0.1, effort="quick", random_state=0)
    if "c" in model.get_params():
        model.set_params(c=200)
    is_trimmed, is_incomplete = model.fit_predict(X) == -1, np.isnan(X).any(axis=1)
    assert is_trimmed.sum() == 400
    assert is_trimmed[is_incomplete].mean() == pytest.approx(0.1, abs=0.03)
    assert (pickle.loads(pickle.dumps(model)).predict(X[::-1])[::-1] == model.labels_).all()


@each_estimator
@pytest.mark.parametrize("p", [2, 11])
def test_offsets_by_pattern_equal_offsets_by_row(estimator, p):
    data = Data(remove_cells(make_correlated(203, p)))
    fit = estimator(2, random_state=0).preview(data)
    calibration, rows = fit.calibrate(data), data.tile(fit.standardizer)
    expected = calibration.compute_offsets(rows.rows)
    assert expected.any()
    np.testing.assert_allclose(calibration.apply(rows).rows.offsets, expected, atol=1e-9)


@each_estimator
@pytest.mark.parametrize(("previous_k", "previous_alpha"), [(3, 0.0), (2, 0.2)])
def test_a_preview_trims_incomplete_rows_as_often_as_the_settled_fit(
    estimator, previous_k, previous_alpha
):
    data = Data(remove_cells(blobs(6000, 3), 0.1))
    previous = estimator(previous_k, alpha=previous_alpha, random_state=0).preview(data)
    model = estimator(3, alpha=0.2, effort="quick", random_state=0)
    is_incomplete = np.isnan(data.values).any(axis=1)
    fraction, expected = (
        (fit.labels[is_incomplete] == -1).mean()
        for fit in (model.preview(data, previous), model.solve(data))
    )
    assert fraction == pytest.approx(expected, abs=0.025)


@each_estimator
def test_a_fit_of_complete_rows_labels_incomplete_ones(estimator):
    model = estimator(3, alpha=0.1, random_state=0).fit(blobs(2000, 4) * 1000)
    labels = model.predict(remove_cells(blobs(3000, 4, seed=1) * 1000, 0.3))
    assert (labels == -1).mean() == pytest.approx(0.13, abs=0.05)
    assert (labels == np.arange(3000) % 3)[labels >= 0].mean() > 0.995


@each_estimator
def test_a_row_with_no_observed_cell_has_no_cluster(estimator):
    X = blobs(100)
    expected = estimator(3, alpha=0.1, random_state=0).fit(X)
    X = np.vstack([X, [[np.nan, np.nan]]])
    model = estimator(3, alpha=0.1, random_state=0).fit(X)
    assert model.labels_[-1] == model.predict(X)[-1] == -2 and model.fit_.n_trimmed == 10
    assert model.objective_ == pytest.approx(expected.objective_, rel=1e-6)
    assert np.isnan(model.predict_proba(X)[-1]).all() and np.isfinite(model.impute(X)).all()
    assert model.score(X) == pytest.approx(expected.score(X[:-1]), rel=1e-4)


@each_estimator
def test_masked_cells_nullable_frames_and_weights_give_the_same_fit(estimator):
    X, counts = remove_cells(blobs(90, 3)), np.arange(90) % 2 + 1
    expected = estimator(3, random_state=0).fit(X.repeat(counts, axis=0))
    frame = pd.DataFrame(X, columns=list("abc"), index=np.arange(90) + 7).astype("Float64")
    for table in (np.ma.array(np.nan_to_num(X, nan=-999), mask=np.isnan(X)), frame):
        model = estimator(3, random_state=0).fit(table, sample_weight=counts)
        assert model.objective_ == pytest.approx(expected.objective_, rel=1e-4)
    imputed = model.impute(frame)
    assert imputed.index.equals(frame.index) and (imputed.to_numpy() == X)[~np.isnan(X)].all()


@each_estimator
def test_init_reproduces_the_labels(estimator):
    X = remove_cells(blobs(300, 4))
    model = estimator(3, random_state=0).fit(X)
    assert (estimator(3, init=model.fit_.parameters).fit_predict(X) == model.labels_).all()


def test_a_column_with_no_observed_cell_is_named():
    with pytest.raises(ValueError, match="Column 'b' has no observed cell"):
        TClust().fit(pd.DataFrame({"a": np.arange(20.0), "b": np.nan}))
