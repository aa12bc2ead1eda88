"""Row diagnostics with categorical, ordinal and zero-inflated columns."""

import numpy as np
import pandas as pd
import pytest
from mixed_support import GRADES, KINDS, get_arguments, make_table
from scipy.stats import norm
from support import ESTIMATORS

import trimwidget as tw


def fit_table(table, estimator=tw.TClust):
    return estimator(**get_arguments(table), effort="quick", random_state=0).fit(table)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_level_has_its_probability_and_a_normal_surprise(kind, estimator):
    table = make_table(kind)
    table.loc[0, ["colour", "size"]] = "green", None
    model = fit_table(table, estimator)
    columns = tw.standout_columns(model, table, 0)
    probabilities = model.category_probabilities_["colour"].loc[model.fit_.nearest[0]]
    colour, tail = columns.loc["colour"], probabilities[probabilities <= probabilities["green"]]
    assert (colour["value"], colour["expected"]) == ("green", probabilities.idxmax())
    assert colour["probability"] == probabilities["green"] and np.isnan(colour["z"])
    assert colour["surprise"] == pytest.approx(norm.isf(tail.sum() / 2), abs=1e-6)
    assert columns.loc["district", "value"] == table["district"][0]
    assert pd.isna(columns.loc["size", "value"]) and columns.loc["size", "expected"] in "SML"
    clusters = tw.explain_row(model, table, 0)
    assert clusters["posterior"].sum() == pytest.approx(1) and clusters["margin"].notna().all()
    assert clusters["distance"].isna().all() == (kind == "categorical")


def test_the_distance_covers_the_numbers_that_are_not_zeros():
    table = make_table(missing_fraction=0)[["colour", "x", "amount", "y"]]
    model = fit_table(table)
    clusters, used = tw.explain_row(model, table, 1), [0, 2]
    residuals = model.to_data(table).numbers[1, used] - model.means_[:, used]
    precisions = np.linalg.inv(model.covariances_[:, used][:, :, used])
    expected = np.sqrt(np.einsum("ki,kij,kj->k", residuals, precisions, residuals))
    np.testing.assert_allclose(clusters["distance"], expected)
    assert clusters.attrs["cell_count"] == 2


def test_a_zero_is_judged_by_its_probability():
    table = make_table(missing_fraction=0)
    table.loc[[0, 4], "amount"] = 0.0, 85.0
    model = fit_table(table)
    usual_zero, rare_zero, rare_amount = (
        tw.standout_columns(model, table, row).loc["amount"] for row in (1, 0, 4)
    )
    assert usual_zero[["value", "expected"]].tolist() == [0, 0]
    assert usual_zero["surprise"] == pytest.approx(0, abs=1e-6)
    assert rare_zero["value"] == 0 and rare_zero["expected"] == pytest.approx(80, abs=15)
    assert rare_zero["surprise"] == pytest.approx(norm.ppf(rare_zero["probability"] / 2))
    assert rare_amount["expected"] == 0 and rare_amount["surprise"] > 2
    grade = tw.standout_columns(model, table, 0).loc["grade"]
    assert grade["value"] == table["grade"][0] and grade["expected"] in GRADES


@pytest.mark.parametrize("kind", KINDS)
def test_discriminant_factors_of_kmeans_use_one_variance(kind):
    table = make_table(kind, missing_fraction=0).drop(columns="amount", errors="ignore")
    model = fit_table(table, tw.TrimmedKMeans)
    distances_sq, is_trimmed = np.sort(model.transform(table) ** 2), model.labels_ == -1
    kept = distances_sq[~is_trimmed, 0]
    others = np.where(is_trimmed, distances_sq[:, 0], distances_sq[:, 1])
    gaps = np.where(is_trimmed, kept.max(), distances_sq[:, 0]) - others
    expected = gaps / (2 * kept.mean() / table.shape[1])
    np.testing.assert_allclose(tw.discriminant_factors(model, table)["factor"], expected, atol=1e-6)


def test_one_column_of_levels():
    table = make_table()[["grade"]]
    model = tw.TrimmedGaussianMixture(2, random_state=0).fit(table)
    assert tw.posterior_table(model, table)["value"].tolist() == GRADES
    with pytest.raises(ValueError, match="'grade' has levels"):
        tw.allocation_check(model, table)
