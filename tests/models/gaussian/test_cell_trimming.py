"""Trimmed cells."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.metrics import adjusted_rand_score
from support import blobs

from trimwidget import Data, TClust, TrimmedGaussianMixture

each_estimator = pytest.mark.parametrize("estimator", [TClust, TrimmedGaussianMixture])


def corrupt_cells(X, fraction, seed=0):
    rng = np.random.default_rng(seed)
    is_corrupt = rng.random(X.shape) < fraction
    return X + is_corrupt * rng.choice([-1, 1], X.shape) * rng.uniform(6, 12, X.shape), is_corrupt


def trim_greedily(row, fit):
    """The reference implementation: a row's trimmed cells and its score."""
    prices, is_used = fit.family.get_trimmed_cell_scores(), ~np.isnan(row)

    def score(used):
        return prices[~used & ~np.isnan(row)].sum() + max(
            np.log(weight)
            + multivariate_normal.logpdf(row[used], mean[used], covariance[used][:, used])
            for weight, mean, covariance in zip(*fit.parameters.values(), strict=True)
        )

    for _ in range(is_used.sum() // 2):
        options = [is_used & (np.arange(len(row)) != a) for a in np.flatnonzero(is_used)]
        best = max(options, key=score)
        if score(best) <= score(is_used):
            break
        is_used = best
    return ~is_used & ~np.isnan(row), score(is_used)


@pytest.mark.parametrize("covariance_type", ["full", "diag"])
def test_cells_and_scores_match_the_reference_implementation(covariance_type):
    X, _ = corrupt_cells(blobs(120, 5, k=2) @ (np.eye(5) + 0.3), 0.08)
    X[::3, 1] = X[::4, 3] = np.nan
    fit = TClust(2, c=100, cell_alpha=0.3, covariance_type=covariance_type, random_state=0).solve(
        Data(X)
    )
    masks, scores = zip(*(trim_greedily(row, fit) for row in X), strict=True)
    assert fit.cell_mask.sum() > 20 and (fit.cell_mask == masks).all()
    np.testing.assert_allclose(fit.score_observed(X), scores, rtol=1e-9)
    assert fit.objective == pytest.approx(fit.kept @ scores)


@each_estimator
@pytest.mark.parametrize("fraction", [0.01, 0.1])
@pytest.mark.parametrize("covariance_type", ["full", "tied", "diag"])
def test_moved_cells_are_found_and_their_rows_keep_their_labels(
    estimator, covariance_type, fraction
):
    X, is_corrupt = corrupt_cells(blobs(600, 8, spacing=4), fraction)
    model = estimator(3, alpha=0, cell_alpha=0.15, covariance_type=covariance_type, random_state=0)
    labels = model.fit_predict(X)
    assert model.cell_mask_[is_corrupt].mean() > 0.9 and model.cell_mask_[~is_corrupt].mean() < 0.02
    assert adjusted_rand_score(np.arange(600) % 3, labels) > 0.95
    assert (model.predict(X) == labels).all()
    imputed = model.impute(X)
    assert ((imputed != X) == model.cell_mask_).all()
    assert np.abs(imputed - blobs(600, 8, spacing=4))[is_corrupt].mean() < 1.5


@each_estimator
def test_clean_rows_lose_almost_no_cells(estimator):
    assert estimator(3, cell_alpha=0.1, random_state=0).fit(blobs(900, 6)).cell_mask_.mean() < 0.002
    assert not estimator(3, random_state=0).fit(blobs()).cell_mask_.any()


@each_estimator
def test_a_value_that_is_ordinary_in_its_column_but_wrong_for_its_row_is_found(estimator):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((300, 1)) + 0.1 * rng.standard_normal((300, 4))
    X[7] = [1, 1, -1, 1]
    model = estimator(1, alpha=0, c=1e4, cell_alpha=0.05, random_state=0).fit(X)
    assert model.cell_mask_[7].tolist() == [False, False, True, False]
    assert model.impute(X)[7, 2] == pytest.approx(1, abs=0.1)


@each_estimator
def test_cell_alpha_limits_each_column_and_the_worst_cells_go_first(estimator):
    X, weights = blobs(200, 4, k=2), np.arange(200) % 2 + 1
    X[:30, 2] += np.geomspace(1e12, 10, 30)
    model = estimator(2, alpha=0.1, cell_alpha=0.05, random_state=0).fit(X, sample_weight=weights)
    assert np.flatnonzero(model.cell_mask_[:, 2]).tolist() == list(range(10))
    assert (model.labels_[10:30] == -1).all()
    assert (model.fit_.find_trimmed_cells(X) == model.cell_mask_).all()


def test_the_result_does_not_depend_on_the_thread_count():
    data = Data(corrupt_cells(blobs(40_000, 6), 0.02)[0])
    one, two = (
        TClust(3, cell_alpha=0.05, effort="quick", random_state=0, n_jobs=n_jobs).solve(data)
        for n_jobs in (1, 2)
    )
    assert one.objective == two.objective and (one.cell_mask == two.cell_mask).all()
