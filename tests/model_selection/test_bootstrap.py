import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import trimwidget as tw
from trimwidget.model_selection import bootstrap
from trimwidget.model_selection.likelihood_ratio import LikelihoodRatio
from trimwidget.model_selection.null_model import NullModel

STAMPS = tw.datasets.hidalgo_stamps()


def draw_normal(rng, n=150, separation=0.0, outliers=0):
    x = rng.standard_normal(n) + separation * rng.choice([-0.5, 0.5], n)
    x[:outliers] = rng.choice([-1, 1], outliers) * rng.uniform(6, 14, outliers)
    return x


def compute_p_values(draw, dataset_count, **parameters):
    rng = np.random.default_rng(0)
    tables = [
        tw.bootstrap_test(draw(rng), replicates=9, random_state=rng, **parameters)
        for _ in range(dataset_count)
    ]
    return pd.concat(tables)["p_value"]


@pytest.mark.parametrize(
    ("draw", "k", "alpha"),
    [
        (draw_normal, 1, 0),
        (lambda rng: draw_normal(rng, 2000).round(), 1, 0),
        (draw_normal, 1, 0.1),
        (lambda rng: draw_normal(rng, outliers=12), 1, 0.1),
        (lambda rng: np.c_[draw_normal(rng, separation=4, outliers=6), draw_normal(rng)], 2, 0.1),
    ],
    ids=["clean", "rounded", "trimmed", "outliers", "two clusters in two columns"],
)
def test_rejection_rate_of_true_k_is_at_most_the_level(draw, k, alpha):
    p = compute_p_values(draw, 80, ks=k, alpha=alpha)
    assert (p <= 0.1).sum() <= binom.ppf(0.99, 80, 0.1)
    assert 0.45 < p.mean() < 0.68  # 0.55 for an exact test with nine replicates


@pytest.mark.parametrize(("alpha", "outliers"), [(0, 0), (0.1, 8)])
def test_additional_cluster_is_detected(alpha, outliers):
    p = compute_p_values(
        lambda rng: draw_normal(rng, separation=4, outliers=outliers), 20, ks=1, alpha=alpha
    )
    assert (p <= 0.1).mean() >= 0.9


def test_stamps_statistics_match_table_1():
    table = tw.bootstrap_test(STAMPS, ks=range(1, 5), c=1, replicates=99, random_state=0)
    gains = np.diff([1350.338, 1442.625, 1475.687, 1487.457, 1489.581])
    np.testing.assert_allclose(table["statistic"], 2 * gains, atol=0.01)
    assert table["p_value"][:3].tolist() == [0.01] * 3 and table["p_value"][3] > 0.05


@pytest.mark.parametrize(("k", "c", "gain"), [(6, 1, 12.411), (7, 1, 9.810), (2, 128, 34.098)])
def test_statistic_does_not_depend_on_the_seed(k, c, gain):
    for seed in range(10):
        table = tw.bootstrap_test(STAMPS, ks=k, c=c, replicates=1, random_state=seed)
        assert table["statistic"].item() == pytest.approx(2 * gain, abs=0.01)


def test_replicates_keep_the_trimmed_rows_and_the_scatter():
    rng = np.random.default_rng(0)
    data = tw.Data(draw_normal(rng, 5000, outliers=100)[:, None])
    estimator = tw.TrimmedGaussianMixture(1, alpha=0.1, random_state=0)
    fit = estimator.solve(data)
    replicate = NullModel(estimator, data, fit, rng).draw_replicates(1, rng)[0]
    assert (
        replicate.total_weight == 5000
        and np.isin(data.values[fit.labels < 0], replicate.values).all()
    )
    assert fit.covariances.item() < 0.75
    assert estimator.solve(replicate).covariances == pytest.approx(fit.covariances, rel=0.05)


def test_progress_callback_can_cancel():
    def progress_callback(fraction, table):
        if len(table):
            raise KeyboardInterrupt(fraction)

    with pytest.raises(KeyboardInterrupt, match=r"0\.25"):
        tw.bootstrap_test(STAMPS, replicates=19, progress_callback=progress_callback)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"model": tw.TClust()}, "would not hold its level"),
        ({"model": tw.TrimmedKMeans()}, "would not hold its level"),
        ({"model": "mixture"}, "use an estimator"),
        ({"alpha": 0.3}, "trims too much"),
        ({"sample_weight": np.full(485, 0.5)}, "no sample size"),
        ({"ks": []}, "ks must contain"),
        ({"ks": 62}, "distinct rows"),
        ({"replicates": 0}, "replicates=0"),
    ],
)
def test_invalid_arguments_raise(parameters, message):
    with pytest.raises(ValueError, match=message):
        tw.bootstrap_test(STAMPS, **parameters)


def test_sampling_stops_early_only_for_large_p_values():
    table = tw.bootstrap_test(STAMPS, ks=[3, 4], c=1, random_state=0)
    assert table["p_value"][0] == 0.005 and table["replicates"][0] == 199
    assert table["p_value"][1] == 20 / table["replicates"][1] > 0.1


@pytest.mark.parametrize("separation", [0, 2, 2.5, 3, 5])
def test_screening_does_not_change_the_decision(separation, monkeypatch):
    """Every replicate that screening settles is also searched."""
    x = draw_normal(np.random.default_rng(1), separation=separation)
    run_replicates, missed = bootstrap._run_replicates, []

    def search_all(seeds, estimator, null_model, observed, threshold, is_brief):
        arguments = seeds, estimator, null_model
        screened = run_replicates(*arguments, observed, threshold, is_brief)
        searched = np.array(run_replicates(*arguments, np.inf, -np.inf, True))
        missed.extend((np.array(screened) < threshold) & (searched >= observed))
        return screened

    monkeypatch.setattr(bootstrap, "_run_replicates", search_all)
    tw.bootstrap_test(x, ks=1, replicates=99, random_state=0)
    assert missed and not any(missed)


@pytest.mark.parametrize(
    ("model", "missing_fraction"),
    [
        (tw.TrimmedGaussianMixture(1, alpha=0), 0),
        (tw.TrimmedGaussianMixture(1, alpha=0.05), 0.1),
        (tw.TrimmedGaussianMixture(1, alpha=0, equal_weights=True, covariance_type="tied"), 0),
        (tw.TrimmedSkewNormalMixture(1, alpha=0), 0),
    ],
    ids=["plain", "trimmed and incomplete", "equal weights", "skew-normal"],
)
def test_screening_gives_the_searched_statistic_of_two_plain_clusters(model, missing_fraction):
    rng = np.random.default_rng(0)
    X = 1000 * np.c_[draw_normal(rng, separation=8), draw_normal(rng)]
    data = tw.Data(np.where(rng.random(X.shape) < missing_fraction, np.nan, X))
    ratio = LikelihoodRatio(model, model.set_params(random_state=0).solve(data), rng)
    expected = ratio.compute_statistic(data)
    assert ratio.screen_statistic(data, 0) == pytest.approx(
        expected, rel=0.1 if missing_fraction else 0.03
    )
    assert ratio.screen_statistic(data, expected, is_brief=True) > 15  # rare for one cluster
