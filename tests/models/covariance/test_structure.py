"""The 14 covariance structures, against a general optimizer and mclust's values."""

import json
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.mixture import GaussianMixture
from support import blobs, naive_log_components, same_partition

from trimwidget import Data, TClust, TrimmedGaussianMixture, datasets
from trimwidget.models.covariance.structure import CODES

MCLUST = json.loads((Path(__file__).parents[2] / "reference" / "mclust.json").read_text())["cases"]
each_code = pytest.mark.parametrize("code", CODES)


def make_unequal_clusters(n=240, p=3, seed=0):
    rng = np.random.default_rng(seed)
    roots = rng.standard_normal((3, p, p)) * np.array([0.5, 1, 2])[:, None, None]
    return np.vstack(
        [rng.standard_normal((n // 3, p)) @ root + 9 * j for j, root in enumerate(roots)]
    )


def get_log_eigenvalues(code, variables, k, p):
    """(k, p) log eigenvalues with the structure, from free log volumes and log shapes."""
    volumes, shapes = variables[:k], variables[k:].reshape(k, p)
    shapes = shapes - shapes.mean(axis=1, keepdims=True)
    volumes = volumes if code[0] == "V" else np.full(k, volumes[0])
    return volumes[:, None] + {"I": 0 * shapes, "E": shapes[:1], "V": shapes}[code[1]]


def minimize_deviance(code, variances, sizes, c):
    """Σ n·(log e + d/e) for fixed axes, with all eigenvalues within a ratio of c."""
    k, p = variances.shape

    def compute_deviance(variables):
        logs = get_log_eigenvalues(code, variables[1:], k, p)
        return sizes @ (logs + variances * np.exp(-logs)).sum(axis=1) / sizes.sum()

    def compute_slack(variables):
        logs = get_log_eigenvalues(code, variables[1:], k, p).ravel() - variables[0]
        return np.concatenate([logs, np.log(c) - logs])

    constraint = {"type": "ineq", "fun": compute_slack}
    return minimize(
        compute_deviance, np.zeros(1 + k + k * p), constraints=constraint, tol=1e-13
    ).fun


@each_code
@pytest.mark.parametrize("c", [1.5, 8, 1e6])
def test_the_fit_has_the_structure_and_the_best_eigenvalues_for_its_axes(code, c):
    X = make_unequal_clusters()
    model = TClust(3, alpha=0, c=c, covariance_type=code, init=X[[0, 80, 160]]).fit(X)
    covariances, values = model.covariances_, np.linalg.eigvalsh(model.covariances_)
    assert values.max() <= c * values.min() * (1 + 1e-8)
    volumes = values.prod(axis=1) ** (1 / 3)
    shapes = values / volumes[:, None]
    assert code[0] == "V" or np.allclose(volumes, volumes[0])
    assert code[1] == "V" or np.allclose(shapes, 1 if code[1] == "I" else shapes[0])
    assert code[2] != "I" or np.allclose(covariances, covariances * np.eye(3))
    assert code[2] == "V" or np.allclose(covariances @ covariances[0], covariances[0] @ covariances)

    scatters = np.array([np.cov(X[model.labels_ == j].T, bias=True) for j in range(3)])
    sizes = model.fit_.sizes
    pooled = np.tensordot(sizes / volumes, scatters, 1)
    common = pooled if code[1] == "E" else np.tensordot([1, 2.3, 3.7], covariances, 1)
    axes = {"I": np.eye(3), "E": np.linalg.eigh(common)[1], "V": np.linalg.eigh(scatters)[1]}[
        code[2]
    ]
    variances = (axes.mT @ scatters @ axes).diagonal(axis1=1, axis2=2)
    traces = np.linalg.solve(covariances, scatters).trace(axis1=1, axis2=2)
    deviance = sizes @ (np.log(values).sum(axis=1) + traces) / sizes.sum()
    assert deviance == pytest.approx(minimize_deviance(code, variances, sizes, c), abs=1e-6)


@each_code
@pytest.mark.parametrize("options", [{"c": 5}, {"c": 3, "constraint": "determinant", "c_shape": 4}])
@pytest.mark.parametrize("estimator", [TClust, TrimmedGaussianMixture])
def test_no_step_lowers_the_objective_and_scores_follow_the_parameters(estimator, code, options):
    X = make_unequal_clusters(p=4, seed=1) / [1, 1, 2, 3]
    model = estimator(3, alpha=0.1, covariance_type=code, random_state=0, **options)
    fits = list(islice(model.steps(Data(X)), 25))
    assert fits[-1].objective > fits[0].objective
    assert np.diff([fit.objective for fit in fits]).min() >= -1e-9
    expected = naive_log_components(X, *fits[-1].parameters.values())
    np.testing.assert_allclose(fits[-1].log_components(X), expected, rtol=1e-8)
    if "c_shape" in options:
        values = np.linalg.eigvalsh(fits[-1].covariances[fits[-1].weights > 0])
        assert (values[:, -1] / values[:, 0]).max() <= 4 + 1e-8
        assert values.prod(axis=1).max() / values.prod(axis=1).min() <= 3 + 1e-8


@pytest.mark.parametrize("case", MCLUST, ids=lambda case: f"{case['data']}-{case['code']}")
def test_a_loose_fit_reaches_mclusts_likelihood_with_its_parameter_count(case):
    X = getattr(datasets, case["data"])()[case["columns"]]
    model = TrimmedGaussianMixture(
        case["k"], alpha=0, c=1e10, covariance_type=case["code"], random_state=0
    ).fit(X)
    assert model.objective_ >= case["log_likelihood"] - 1e-4
    assert model.fit_.n_parameters == pytest.approx(case["parameter_count"])


@pytest.mark.parametrize("name", ["full", "tied", "diag", "spherical"])
def test_scikit_learns_names_give_its_fits(name):
    X = blobs(600, 7, spacing=2.5)
    expected = GaussianMixture(3, covariance_type=name, tol=1e-12, reg_covar=0, random_state=0).fit(
        X
    )
    model = TrimmedGaussianMixture(3, alpha=0, c=1e10, covariance_type=name, init=expected.means_)
    assert model.fit(X).objective_ == pytest.approx(expected.score(X) * len(X), rel=1e-9)
    assert model.bic(X) == pytest.approx(expected.bic(X))


def test_tied_in_one_column_is_the_equal_variance_model():
    stamps = datasets.hidalgo_stamps()
    model = TrimmedGaussianMixture(7, alpha=0, covariance_type="tied", random_state=0).fit(stamps)
    assert model.objective_ == pytest.approx(1525.4, abs=0.05)
    assert not model.fit_.family.has_constraint and model.fit_.binds is None


@pytest.mark.parametrize("code", ["EEI", "VEI", "EVI", "VVI", "EEE", "VEE", "EVV"])
def test_the_determinant_constraint_does_not_depend_on_units(code):
    X = blobs(p=3, spacing=5)
    model = TClust(3, c=5, constraint="determinant", covariance_type=code, random_state=0)
    assert same_partition(model.fit_predict(X), model.fit_predict(X * [1e6, 1, 1e-4]))


@pytest.mark.filterwarnings("ignore::trimwidget.FitWarning")
@each_code
def test_degenerate_rows_leave_covariances_positive_definite(code):
    X = np.column_stack([np.vstack([blobs(60, k=2), np.tile([5.0, -6.0], (30, 1))]), np.ones(90)])
    model = TClust(3, covariance_type=code, effort="quick", random_state=0).fit(X)
    assert np.isfinite(model.objective_) and np.linalg.eigvalsh(model.covariances_).min() > 1e-4


@pytest.mark.filterwarnings("ignore:.*cannot fill")
@pytest.mark.parametrize(("name", "p"), [("diag", 1000), ("tied", 100)])
def test_more_columns_than_rows(name, p):
    model = TClust(3, alpha=0, covariance_type=name, effort="quick", random_state=0)
    assert same_partition(model.fit_predict(blobs(90, p, spacing=3)), np.arange(90) % 3)


def test_an_unknown_structure_is_refused():
    with pytest.raises(ValueError, match=r"covariance_type='VIV' is not valid: use 'full' or"):
        TClust(covariance_type="VIV").fit(blobs())


@each_code
@pytest.mark.parametrize("missing_fraction", [0, 0.3])
def test_a_loose_constraint_does_not_bind(code, missing_fraction):
    X = blobs(300, 3)
    X[np.random.default_rng(0).random(len(X)) < missing_fraction, 2] = np.nan
    model = TrimmedGaussianMixture(3, c=1000, covariance_type=code, effort="quick", random_state=0)
    assert not model.fit(X).fit_.binds
