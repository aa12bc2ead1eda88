"""Suggest on kinds of tables with a known answer, and what it says about them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.metrics import adjusted_rand_score
from support import blobs

import trimwidget as tw
from trimwidget import datasets
from trimwidget.model_selection import find_proposals
from trimwidget.model_selection.suggestion.agreement import compute_rand_indices
from trimwidget.model_selection.suggestion.columns import find_dependent_columns
from trimwidget.model_selection.suggestion.sample import draw_rows
from trimwidget.model_selection.suggestion.separation import measure_separation
from trimwidget.tables import prepare


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def make_blocks(rng, row_count, column_count):
    """A mask in which each of three classes has a third of the columns, and the classes."""
    classes = rng.integers(0, 3, row_count)
    return np.arange(column_count) * 3 // column_count == classes[:, None], classes


def test_rand_indices_equal_scikit_learns(rng):
    partitions = [rng.integers(0, k, 80) + np.arange(80) // 40 for k in (1, 2, 5)]
    expected = [[adjusted_rand_score(a, b) for a in partitions] for b in partitions]
    assert compute_rand_indices(partitions) == pytest.approx(np.array(expected))


def test_the_geysers_and_the_wines_get_their_known_k():
    assert tw.suggest(datasets.faithful())["k"][0] == 2
    assert tw.suggest(datasets.geyser2())["k"][0] == 3
    assert 3 in [one.fit.k for one in find_proposals(prepare(load_wine().data)).proposals]


def test_the_seed_and_the_order_of_the_rows_change_nothing():
    notes = datasets.swissbank()
    expected = tw.suggest(notes)
    shuffled = tw.suggest(notes.sample(frac=1, random_state=1), random_state=1)
    pd.testing.assert_frame_equal(shuffled[["k", "criterion"]], expected[["k", "criterion"]])


def test_separation_gains_equal_the_estimators(rng):
    tables = np.array([blobs(300, 3, k=2, seed=seed, spacing=4) for seed in range(2)])
    for X, gains in zip(tables, measure_separation(tables, 2, rng), strict=True):
        k_means = tw.TrimmedKMeans(2, alpha=0, random_state=0).fit(X).fit_
        residuals = X - k_means.centres[k_means.nearest]
        ratio = np.linalg.det(np.cov(X.T)) / np.linalg.det(np.cov(residuals.T))
        mixture = tw.TrimmedGaussianMixture(alpha=0, covariance_type="tied", c=100, random_state=0)
        single, split = (mixture.set_params(n_clusters=k).fit(X).objective_ for k in (1, 2))
        assert gains == pytest.approx([np.log(ratio) / 2, (split - single) / len(X)], abs=0.02)


@pytest.mark.parametrize("zero_fraction", [0, 0.25])
def test_a_common_factor_hides_no_groups(rng, zero_fraction):
    mask, classes = make_blocks(rng, 600, 9)
    logarithms = 3 * mask + rng.normal(5, 1.5, (600, 1)) + rng.normal(0, 0.6, mask.shape)
    model = tw.select_model(np.exp(logarithms) * (rng.random(mask.shape) >= zero_fraction))
    assert model.n_clusters == 3 and adjusted_rand_score(classes, model.fit_.nearest) > 0.9


def test_a_flat_group_beside_a_narrow_one_is_not_split(rng):
    prices = np.append(rng.integers(199, 400, 160), np.full(40, 999))
    assert tw.suggest(pd.DataFrame({"price": prices, "kg": rng.normal(3, 0.5, 200)}))["k"][0] == 2


def test_a_rare_level_hides_no_evidence():
    table = pd.DataFrame(blobs(300, 4, k=3)).assign(flag=np.arange(300) % 100 == 0)
    assert tw.suggest(table, columns=table.columns).attrs["evidence"] == "strong"


def test_missing_cells_add_no_evidence(rng):
    X = rng.normal(size=(500, 8)) + 2 * rng.normal(size=(500, 1))
    table = tw.suggest(np.where(rng.random(X.shape) < 0.3, np.nan, X), ks=[1, 2])
    assert table.attrs["evidence"] == "none"


def test_uniform_noise_opens_with_one_group_and_offers_a_segmentation(rng):
    X = rng.random((600, 3))
    table = tw.suggest(X)
    assert table.attrs["evidence"] == "none" and table["k"][0] == 1 < table["k"][1]
    restricted = tw.suggest(X, ks=[3, 4])
    assert set(restricted["k"]) == {3, 4}
    for verdict in (table.attrs["verdict"], restricted.attrs["verdict"]):
        assert "no clear evidence" in verdict and "may be only a segmentation" in verdict


@pytest.mark.parametrize("seed", range(10, 15))
def test_uniform_noise_gives_no_evidence(seed):
    X = np.random.default_rng(seed).random((600, 3))
    assert find_proposals(prepare(X)).evidence == "none"


def test_the_verdict_says_why_a_table_with_groups_gets_one_cluster():
    assert "No given value of k" in tw.suggest(blobs(200, k=2), ks=[1]).attrs["verdict"]
    assert "at least 5 rows" in tw.suggest(blobs(9, 1, k=2, spacing=50)).attrs["verdict"]


@pytest.mark.parametrize("weights", [3, 1000, 0.37])
def test_weights_add_no_groups(weights):
    assert tw.suggest(blobs(60, 3, k=2), sample_weight=weights)["k"][0] == 2


@pytest.mark.parametrize("seed", range(3))
def test_weights_add_no_evidence(seed):
    tables = (prepare(blobs(60, 3, k=1, seed=seed), sample_weight=w) for w in (1, 1000))
    unweighted, weighted = (find_proposals(table, ks=[1]).evidence for table in tables)
    assert weighted == unweighted != "strong"


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("k", [1, 2])
def test_a_row_with_a_large_weight_is_no_group(seed, k):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(300, 3)) + 5 * (np.arange(300) % k)[:, None]
    assert tw.select_model(X, sample_weight=rng.lognormal(3, 2, 300)).n_clusters == k


@pytest.mark.parametrize("size", [150, 300])
def test_a_rare_distant_group_is_a_cluster(rng, size):
    classes = np.repeat([0, 1, 2], [6000, 4000 - size, size])
    X = rng.normal(size=(10_000, 3)) + np.array([[0, 0, 0], [7, 0, 3], [0, 12, 0]])[classes]
    model = tw.select_model(X)
    assert model.n_clusters == 3 and model.alpha <= 0.01 and model.cell_alpha == 0
    assert adjusted_rand_score(classes, model.fit_.nearest) > 0.99


@pytest.mark.parametrize("seed", range(5))
def test_the_sample_holds_a_rare_group_in_proportion(seed):
    X = np.random.default_rng(seed).normal(size=(10_000, 3))
    X[:150, 1] += 12
    assert np.count_nonzero(draw_rows(prepare(X)) < 150) == pytest.approx(15, abs=1)


def test_irrelevant_columns_hide_no_groups_and_are_not_named(rng):
    classes = np.arange(300) % 3
    table = pd.DataFrame(rng.normal(size=(300, 32))).add_prefix("x")
    table[["x4", "x9"]] += np.array([[0, 0], [6, 0], [3, 5.2]])[classes]
    proposal = tw.suggest(table)["proposal"][0]
    assert adjusted_rand_score(classes, proposal.fit.nearest) > 0.9
    assert set(proposal.separating_columns) == {"x4", "x9"} and "x9" in proposal.description


def test_the_dependence_test_of_many_columns_can_be_cancelled(rng):
    X, checks = rng.normal(size=(200, 200)), []
    X[:, 199] += 5 * X[:, 70]
    is_dependent = find_dependent_columns(X, np.zeros(200, bool), lambda: checks.append(None))
    assert is_dependent[[70, 199]].all() and is_dependent.sum() <= 8 and len(checks) > 1


def test_ordinary_negative_readings_are_not_trimmed(rng):
    mask, _ = make_blocks(rng, 1500, 6)
    model = tw.select_model(
        mask * rng.lognormal(7.5, 0.6, mask.shape) + rng.normal(60, 45, mask.shape)
    )
    assert model.n_clusters == 3 and model.cell_alpha == 0 and model.alpha <= 0.03


def test_a_categorical_table_gives_a_model_and_names_the_excluded_columns(rng):
    mask, classes = make_blocks(rng, 400, 12)
    answers = np.where(rng.random(mask.shape) < np.where(mask, 0.9, 0.1), "Yes", "No")
    table = pd.DataFrame(answers).add_prefix("q").assign(id=range(400))
    model = tw.select_model(table)
    assert model.alpha == 0 and adjusted_rand_score(classes, model.predict(table)) > 0.9
    assert [*model.excluded_columns_] == ["id"] and "Left out: id" in model.verdict_
    assert (clone(model).fit(table).labels_ == model.labels_).all()
    with pytest.raises(ValueError, match="needs a continuous column"):
        tw.reweight(model, table)


def test_given_column_types_are_fitted_and_reweighted(rng):
    table = pd.DataFrame(blobs(300, 2, k=2), columns=["a", "b"]).assign(
        c=rng.integers(20, size=300)
    )
    table.loc[:9, ["a", "b"]] += rng.normal(0, 200, (10, 2))
    model = tw.select_model(table, columns=["a", "b", "c"], column_types={"c": "categorical"})
    assert model.n_clusters == 2 and [*model.category_probabilities_] == ["c"]
    rows = tw.reweight(model, table)
    assert (rows["cluster"][:10] == -1).all() and np.shape(rows.attrs["means"]) == (2, 2)


@pytest.mark.parametrize("load_table", [datasets.swissbank, datasets.hawks])
def test_alpha_is_the_estimate_of_reweighting(load_table):
    proposal = tw.suggest(table := load_table())["proposal"][0]
    expected = tw.reweight(proposal.to_model(), table).attrs["contamination"]
    assert proposal.contamination == pytest.approx(expected, abs=0.005)
    assert proposal.estimator.alpha == pytest.approx(expected, abs=0.01)


def test_a_preliminary_proposal_comes_before_the_end():
    reports = []
    suggestion = find_proposals(
        prepare(datasets.geyser2()),
        progress_callback=lambda *report: reports.append(report),
        reports_preliminary=True,
    )
    preliminary = [(fraction, partial) for fraction, partial in reports if partial]
    assert preliminary[0][0] < 0.5
    assert preliminary[-1][1].proposals[0].estimator is suggestion.proposals[0].estimator
