"""Fits against published values, R tclust's and scikit-learn's."""

import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture
from support import blobs, same_partition

from trimwidget import TClust, TrimmedGaussianMixture, TrimmedKMeans, datasets

CASES = json.loads((Path(__file__).parents[1] / "reference" / "fits.json").read_text())["cases"]
MODELS = {
    "trimmed_kmeans": TrimmedKMeans,
    "tclust": TClust,
    "gaussian_mixture": TrimmedGaussianMixture,
}
each_case = pytest.mark.parametrize(
    "case", CASES, ids=lambda case: "{data}-{method}-{k}-{alpha}".format(**case)
)


def fit_case(case, **settings):
    X = getattr(datasets, case["data"])()[case["columns"]]
    given = {name: case[name] for name in ("alpha", "c", "equal_weights") if name in case}
    return MODELS[case["method"]](case["k"], **given, **settings).fit(X)


def reaches_objective(case, objective, target):
    gain = target - objective if case["method"] == "trimmed_kmeans" else objective - target
    return gain >= -1e-9 * abs(target)  # the values have ten digits


@pytest.mark.parametrize("case", [case for case in CASES if "r_tclust_default_5_seeds" in case])
def test_default_fit_is_as_good_as_r(case):
    objective = np.median([fit_case(case, random_state=seed).objective_ for seed in range(5)])
    assert reaches_objective(case, objective, np.median(case["r_tclust_default_5_seeds"]))


@each_case
def test_thorough_fit_reaches_the_best_known(case):
    model = fit_case(case, effort="thorough", random_state=0)
    assert reaches_objective(case, model.objective_, case["best_known"])
    assert (model.labels_ >= 0).sum() == case["n_kept"]


def test_default_fit_mostly_reaches_the_best_known():
    """The target is 97% of runs, and 70% on each. The bounds allow for sampling error."""
    hits = np.array(
        [
            [
                reaches_objective(
                    case, fit_case(case, random_state=seed).objective_, case["best_known"]
                )
                for seed in range(10)
            ]
            for case in CASES
        ]
    )
    assert hits.mean() >= 0.95 and hits.mean(axis=1).min() >= 0.5


def test_determinant_check_value():
    model = TClust(2, alpha=0.1, c=1, constraint="determinant", random_state=0)
    assert model.fit(datasets.swissbank()).objective_ == pytest.approx(-500.96007, abs=1e-5)


def test_banknotes_check_values():
    notes = datasets.swissbank()
    assert TClust(2, alpha=0.1, c=12, random_state=0).fit(notes).fit_.binds
    model = TClust(2, alpha=0.1, c=50, random_state=0).fit(notes)
    genuine, forged = model.labels_[:100], model.labels_[100:]
    assert not model.fit_.binds
    assert ((genuine < 0).sum(), (forged < 0).sum()) == (5, 15)
    assert {*genuine} & {*forged} == {-1}


def test_geyser_check_values():
    X = datasets.geyser2()
    model = TClust(3, alpha=0.05, c=4, random_state=0).fit(X)
    assert model.objective_ == pytest.approx(-412.2808, abs=1e-4)
    assert model.fit_.n_parameters == 15.75
    assert model.bic(X) == pytest.approx(911.9595, abs=1e-4)


@pytest.mark.parametrize("n", [600, 30_000])
def test_untrimmed_fits_agree_with_scikit_learn(n):
    X = blobs(n, 3, spacing=3.5)
    expected = KMeans(3, n_init=5, tol=0, random_state=0).fit(X)
    model = TrimmedKMeans(3, alpha=0, random_state=0).fit(X)
    assert model.objective_ * n == pytest.approx(expected.inertia_, rel=1e-6)
    assert n > 600 or same_partition(model.labels_, expected.labels_)

    expected = GaussianMixture(3, tol=1e-11, reg_covar=0, max_iter=1000, random_state=0).fit(X)
    model = TrimmedGaussianMixture(3, alpha=0, c=1e6, random_state=0).fit(X)
    order = expected.means_[:, 0].argsort()
    assert model.objective_ == pytest.approx(expected.score(X) * n, rel=1e-9)
    np.testing.assert_allclose(model.covariances_, expected.covariances_[order], atol=1e-3)
    np.testing.assert_allclose(
        model.predict_proba(X), expected.predict_proba(X)[:, order], atol=1e-3
    )


def test_an_untrimmed_mixture_of_separated_clusters_converges_on_all_rows():
    centres = np.array([[0.0, 0.0], [8.0, 1.0], [17.0, -2.0]])
    rng = np.random.default_rng(3)
    X = centres.repeat([20_000, 9_700, 300], axis=0) + rng.standard_normal((30_000, 2))
    expected = GaussianMixture(3, tol=1e-12, reg_covar=0, means_init=centres, random_state=0).fit(X)
    for seed in range(3):
        model = TrimmedGaussianMixture(3, alpha=0, c=1e6, random_state=seed).fit(X)
        assert model.objective_ == pytest.approx(expected.score(X) * len(X), rel=1e-9)
