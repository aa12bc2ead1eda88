"""Grids and tests of k with missing cells, trimmed cells and covariance structures."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp
from selection_support import EMPTY_ROWS, assert_refits_to_solution, delete_cells
from support import blobs, naive_log_components, trim_count

import trimwidget as tw
from trimwidget.model_selection.null_model import NullModel

COMPLETE = blobs(200, p=3, k=2, spacing=4)
X = delete_cells(COMPLETE)
CORRUPT = X.copy()
CORRUPT[10:16] = COMPLETE[10:16] + np.tile(np.eye(3), (2, 1)) * [
    [-15],
    [20],
    [30],
    [25],
    [-40],
    [-18],
]


def compute_marginal_log_components(row, weights, means, covariances):
    used = ~np.isnan(row)
    marginals = means[:, used], covariances[:, used][:, :, used]
    return naive_log_components(row[None, used], weights, *marginals)[0]


@pytest.mark.parametrize(
    ("rows", "cell_alpha"), [(X, 0), (CORRUPT, 0.05)], ids=["missing", "trimmed"]
)
def test_criteria_use_the_observed_cells(rows, cell_alpha):
    model = tw.TClust(alpha=0, cell_alpha=cell_alpha, random_state=0)
    cells = tw.criterion_map(rows, ks=[1, 2, 3], cs=4, model=model).set_index("k", drop=False)
    assert cells[["bic", "icl", "cla"]].idxmin().tolist() == [2, 2, 2]
    cell = cells.loc[2]
    mixture = cell["mixture"].estimator.fit(rows)
    fit, is_kept = mixture.fit_, mixture.labels_ >= 0
    logs = np.array(
        [
            compute_marginal_log_components(row, *fit.parameters.values())
            for row in np.where(fit.cell_mask, np.nan, rows)[is_kept]
        ]
    )
    prices = (
        (fit.cell_mask[is_kept] @ fit.family.get_trimmed_cell_scores()).sum() if cell_alpha else 0
    )
    constant = fit.n_parameters * np.log(is_kept.sum()) - 2 * prices
    assert cell["bic"] == pytest.approx(constant - 2 * logsumexp(logs, axis=1).sum(), abs=0.05)
    assert cell["bic"] == pytest.approx(mixture.bic(rows), abs=0.05)
    assert cell["icl"] == pytest.approx(constant - 2 * logs.max(axis=1).sum(), abs=0.05)
    assert tw.distinct_solutions(cells)["k"][0] == 2


def test_criteria_of_trimmed_incomplete_rows_do_not_depend_on_the_units():
    rows, criteria = delete_cells(blobs(300, p=3, k=2), 0.2), ["bic", "icl", "cla"]
    small, large = (
        tw.criterion_map(rows * scale, ks=[1, 2, 3], cs=4, alpha=0.1)[criteria]
        for scale in (2.0**-10, 2.0**10)
    )
    pd.testing.assert_frame_equal(small - small.min(), large - large.min(), atol=0.05)


def test_criteria_of_trimmed_incomplete_rows_equal_the_estimators():
    rows = 1000 * X
    cell = tw.criterion_map(rows, ks=2, cs=4, alpha=0.1).iloc[0]
    for criterion, column in [("bic", "mixture"), ("cla", "partition")]:
        assert cell[criterion] == pytest.approx(cell[column].estimator.fit(rows).bic(rows), abs=0.1)


def test_empty_rows_are_not_counted_as_trimmed():
    path = tw.monitor_alpha(X, k=2, alphas=[0, 0.05, 0.1])
    row_count = (~np.isnan(X)).any(axis=1).sum()
    assert path["trimmed"].tolist() == [trim_count(row_count, alpha) for alpha in path["alpha"]]
    assert (path["agreement"][1:] > 0.9).all()
    assert tw.first_trimmed(path).loc[EMPTY_ROWS, "alpha"].isna().all()


@pytest.mark.parametrize("model", [tw.TClust(random_state=0), tw.TrimmedKMeans(random_state=0)])
def test_likelihood_curves_equal_direct_fits(model):
    curves = tw.likelihood_curves(X, ks=[1, 2], alphas=[0], model=model)
    expected = [model.set_params(n_clusters=k, alpha=0).fit(X).objective_ for k in (1, 2)]
    assert curves["objective"].tolist() == pytest.approx(expected)


def test_map_ranges_over_structures():
    types = ["full", "EII", "tied", "EEE", "diag"]
    cells = tw.criterion_map(COMPLETE, ks=[1, 2, 3], cs=[1, 16], covariance_types=types)
    assert (
        cells["covariance_type"].tolist() == np.repeat(["EII", "diag", "tied", "full"], 6).tolist()
    )
    for cell in cells.query("k == 2").itertuples():
        expected = tw.TClust(2, c=cell.c, covariance_type=cell.covariance_type, random_state=0)
        assert cell.cla <= expected.fit(COMPLETE).bic(COMPLETE) + 1e-6
        assert cell.partition.n_parameters == expected.fit_.n_parameters
    for solution in cells["partition"]:
        assert_refits_to_solution(solution, COMPLETE)
    best = tw.distinct_solutions(cells).iloc[0]
    assert (best["k"], best["solution"].model.covariance_type) == (2, best["covariance_type"])
    assert best["solution"].n_parameters == 8  # round clusters of one size
    assert {("tied", (2, 16)), ("EII", (2, 1))} <= set(
        zip(best["covariance_types"], best["cells"], strict=True)
    )


def test_default_structure_is_the_models_and_invalid_ones_raise():
    cells = tw.criterion_map(COMPLETE, ks=2, cs=4, model=tw.TClust(covariance_type="VEE"))
    assert cells["covariance_type"].tolist() == ["VEE"]
    with pytest.raises(ValueError, match="covariance_type='round'"):
        tw.criterion_map(COMPLETE, covariance_types=["round"])
    with pytest.raises(ValueError, match="only full covariances"):
        tw.criterion_map(COMPLETE, covariance_types="tied", model=tw.TrimmedSkewNormalMixture())


def test_a_tied_cluster_needs_fewer_rows_than_a_full_one():
    cells = tw.criterion_map(blobs(40, p=10, k=2), ks=2, cs=4, covariance_types=["tied", "full"])
    assert [solution.has_small_cluster for solution in cells["mixture"]] == [False, True]


@pytest.mark.parametrize("alpha", [0, 0.1])
def test_replicates_have_the_missing_and_trimmed_cells_of_the_data(alpha):
    rng, data = np.random.default_rng(0), tw.Data(CORRUPT)
    estimator = tw.TrimmedGaussianMixture(2, alpha=alpha, cell_alpha=0.05, random_state=0)
    fit = estimator.solve(data)
    replicate = NullModel(estimator, data, fit, rng).draw_replicates(1, rng)[0]
    patterns, expected = (
        pd.DataFrame(np.isnan(rows)).value_counts().to_dict()
        for rows in (replicate.values, np.delete(CORRUPT, data.empty_rows, axis=0))
    )
    assert patterns == expected
    assert fit.cell_mask.sum() >= 6 and np.isin(CORRUPT[fit.cell_mask], replicate.values).all()
    assert np.isin(replicate.values, CORRUPT).mean() < alpha + 0.04
    assert (fit.predict(replicate) == -1).sum() <= fit.n_trimmed or not alpha


@pytest.mark.parametrize("parameters", [{}, {"alpha": 0.05}, {"covariance_type": "tied"}])
def test_bootstrap_test_finds_two_clusters(parameters):
    model = tw.TrimmedGaussianMixture(**{"alpha": 0} | parameters)
    table = tw.bootstrap_test(X, ks=[1, 2], model=model, replicates=39, random_state=0)
    assert (table["p_value"] <= 0.05).tolist() == [True, False]


@pytest.mark.parametrize("is_masked", [False, True])
def test_one_column_functions_ignore_missing_values(is_masked):
    observed = tw.datasets.hidalgo_stamps().to_numpy()[:, 0]
    x = np.insert(observed, [0, 100, 485], np.nan)
    model = tw.TrimmedGaussianMixture(3, c=128, random_state=0).fit(x[:, None])
    x = np.ma.array(np.nan_to_num(x), mask=np.isnan(x)) if is_masked else x
    for function in (
        tw.critical_bandwidths,
        lambda x: tw.kernel_density(x, 0.002),
        lambda x: tw.silverman_test(x, max_modes=2, replicates=20, random_state=0),
        lambda x: tw.posterior_table(model, x),
        lambda x: tw.allocation_check(model, x),
        lambda x: tw.likelihood_by_k(x, ks=[1, 2, 3], alpha=0.05, random_state=0).iloc[:, :-1],
        lambda x: tw.bootstrap_test(x, ks=2, c=1, replicates=19, random_state=0),
    ):
        pd.testing.assert_frame_equal(function(x), function(observed))
    with pytest.raises(ValueError, match="no observed value"):
        tw.kernel_density([np.nan, np.nan], 1)


def test_equal_variances_are_the_tied_model():
    table = tw.likelihood_by_k(tw.datasets.hidalgo_stamps(), ks=3, random_state=0)
    assert [solution.model.covariance_type for solution in table["solution"]] == ["tied", "full"]
    assert table["parameters"][0] == 6
