"""Diagnostics of fits with missing cells, trimmed cells and covariance structures."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2
from selection_support import EMPTY_ROWS, delete_cells
from support import ESTIMATORS, blobs

import trimwidget as tw
from trimwidget.diagnostics.distances import compute_squared_distances
from trimwidget.models.covariance.structure import CODES

COVARIANCE = np.array([[4.0, 1.5, 1.0], [1.5, 1.0, 0.3], [1.0, 0.3, 1.0]])
X = delete_cells(blobs(300, p=3, k=2))


@pytest.fixture(scope="module", params=ESTIMATORS)
def model(request):
    return request.param(2, alpha=0.1, random_state=0).fit(X)


def compute_reference_distance(row, centre, covariance):
    used = ~np.isnan(row)
    residual = (row - centre)[used]
    return residual @ np.linalg.solve(covariance[used][:, used], residual) if used.any() else np.nan


def assert_conditional_moments(table, row, is_used, centre, covariance):
    for column in range(len(row)):
        given = is_used & (np.arange(len(row)) != column)
        slope = np.linalg.solve(covariance[given][:, given], covariance[given, column])
        mean = centre[column] + slope @ (row - centre)[given]
        std = np.sqrt(covariance[column, column] - slope @ covariance[given, column])
        assert table.loc[column, "expected"] == pytest.approx(mean)
        assert table.loc[column, "surprise"] == pytest.approx(
            (row[column] - mean) / std, nan_ok=True
        )


def test_distances_are_marginal():
    rows = delete_cells(blobs(100, p=3), 0.4)
    expected = [compute_reference_distance(row, 1.0, COVARIANCE) for row in rows]
    distances = compute_squared_distances(rows, np.ones((1, 3)), COVARIANCE[None])
    np.testing.assert_allclose(distances[0], expected)


def test_discriminant_factors_rank_trimmed_rows_by_their_calibrated_scores(model):
    table, fit = tw.discriminant_factors(model, X), model.fit_
    empty = table.loc[EMPTY_ROWS]
    assert (empty[["cluster", "alternative"]] == -2).all(axis=None)
    assert empty["factor"].isna().all() and not empty["doubtful"].any()
    trimmed = table["factor"][fit.labels == -1]
    assert (trimmed < 0).all()
    assert np.array_equal(trimmed.argsort(), fit.scores[fit.labels == -1].argsort())
    posteriors = np.sort(model.predict_proba(X)[fit.labels >= 0])
    odds = posteriors[:, 0] / posteriors[:, 1]
    np.testing.assert_allclose(np.exp(table["factor"][fit.labels >= 0]), odds, 1e-5, 1e-12)


def test_row_explanations_use_the_observed_cells(model):
    fit, position = model.fit_, int(np.flatnonzero(np.isnan(X).sum(axis=1) == 1)[0])
    row, j = X[position], fit.nearest[position]
    clusters, columns = tw.explain_row(model, X, position), tw.standout_columns(model, X, position)
    expected = compute_reference_distance(row, fit.centres[j], fit.covariances[j])
    assert clusters.loc[j, "distance"] ** 2 == pytest.approx(expected)
    assert clusters.attrs["cell_count"] == 2
    assert columns["value"].isna().tolist() == [False, False, True]
    assert_conditional_moments(columns, row, ~np.isnan(row), fit.centres[j], fit.covariances[j])


def test_an_empty_row_has_no_explanation(model):
    clusters = tw.explain_row(model, X, EMPTY_ROWS[1])
    assert clusters.drop(columns="assigned").isna().all(axis=None)
    assert not clusters["assigned"].any()
    columns = tw.standout_columns(model, X, EMPTY_ROWS[1])
    assert columns.drop(columns="trimmed").isna().all(axis=None)


def test_empty_rows_do_not_change_stability_optima_or_comparisons(model):
    stability = tw.bootstrap_stability(model, X, replicates=3)
    assert stability["rows"].to_dict() == pd.Series(model.labels_).value_counts().drop(-2).to_dict()
    assert (stability.loc[[0, 1], "jaccard"] > 0.85).all()
    optima = tw.local_optima(model, X, searches=2)
    for optimum in optima.itertuples():
        assert optimum.rows_differ == np.count_nonzero(optimum.solution.labels != model.labels_)
    assert optima["gap"].min() > -1
    assert tw.compare_fits(model, model).empty
    changes = tw.compare_fits(model, tw.TClust(2, alpha=0, random_state=0).fit(np.nan_to_num(X)))
    assert changes.index[changes["change"] == "restored"].tolist() == list(
        np.flatnonzero(model.labels_ == -1)
    )
    assert not changes.index.isin(EMPTY_ROWS).any()


def test_stability_skips_a_resample_with_an_unobserved_column():
    rows = blobs(60, p=3, k=2)
    rows[2:, 2] = np.nan
    model = tw.TrimmedKMeans(2, alpha=0, random_state=0).fit(rows)
    assert 0 < tw.bootstrap_stability(model, rows, replicates=30)["replicates"].max() < 30


def test_reweighting_is_consistent_and_fair_to_incomplete_rows():
    rows = np.random.default_rng(0).multivariate_normal(np.zeros(3), COVARIANCE, 20_000)
    rows = delete_cells(rows, 0.3)
    table = tw.reweight(tw.TClust(1, alpha=0.3, c=100, random_state=0).fit(rows), rows, level=0.1)
    assert np.array(table.attrs["covariances"][0]) == pytest.approx(COVARIANCE, rel=0.08)
    cell_counts = 3 - np.isnan(rows).sum(axis=1)
    rates = (table["cluster"] == -1).groupby(cell_counts).mean()
    assert rates.tolist() == pytest.approx([0, 0.1, 0.1, 0.1], abs=0.015)
    assert np.array_equal(table["cluster"] == -2, cell_counts == 0)
    assert np.array_equal(
        table["cluster"] == -1, table["distance"] ** 2 > chi2.isf(0.1, cell_counts)
    )


def test_a_trimmed_cell_is_reported_and_not_conditioned_on():
    rows = X.copy()
    rows[10] = [0.2, 40.0, -0.1]
    model = tw.TClust(2, alpha=0, cell_alpha=0.05, random_state=0).fit(rows)
    centre, covariance = model.means_[0], model.covariances_[0]
    columns = tw.standout_columns(model, rows, 10)
    assert (columns.index[0], columns["trimmed"].iloc[0]) == (1, True)
    assert_conditional_moments(columns, rows[10], ~model.cell_mask_[10], centre, covariance)
    expected = compute_reference_distance(rows[10] * [1, np.nan, 1], centre, covariance)
    assert tw.explain_row(model, rows, 10).loc[0, "distance"] ** 2 == pytest.approx(expected)
    assert tw.reweight(model, rows).loc[10, "cluster"] == 0
    assert not tw.discriminant_factors(model, rows).loc[10, "doubtful"]
    assert tw.bootstrap_stability(model, rows, replicates=2).loc[0, "jaccard"] > 0.9
    assert tw.local_optima(model, rows, searches=1)["own"].sum() == 1


@pytest.mark.parametrize("code", CODES)
def test_diagnostics_keep_the_covariance_structure(code):
    model = tw.TClust(2, alpha=0.2, covariance_type=code, random_state=0).fit(X)
    table = tw.reweight(model, X)
    assert table.attrs["alpha"] < 0.05
    first, second = np.array(table.attrs["covariances"])
    assert np.isclose(np.linalg.det(first), np.linalg.det(second)) == (code[0] == "E")
    assert np.allclose(first, np.diag(first.diagonal())) == (code[2] == "I")
    assert np.allclose(first @ second, second @ first) == (code[2] != "V")
    assert tw.bootstrap_stability(model, X, replicates=1).loc[0, "jaccard"] > 0.7


def test_a_diagonal_fit_with_more_columns_than_rows_is_reweighted():
    rows = blobs(60, p=80, k=2)
    model = tw.TClust(2, alpha=0.2, covariance_type="EII", random_state=0)
    model.adopt(model.solve(data := tw.Data(rows)), data)
    assert tw.reweight(model, rows)["restored"].sum() >= 6
