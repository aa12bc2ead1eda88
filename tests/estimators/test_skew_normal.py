"""`TrimmedSkewNormalMixture`: reference fits, guarantees and refusals."""

import json
import pickle
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from matplotlib.path import Path as Polygon
from scipy.special import logsumexp, softmax
from scipy.stats import median_abs_deviation
from support import blobs, same_partition

from trimwidget import Data, FitWarning, TrimmedGaussianMixture, datasets
from trimwidget import TrimmedSkewNormalMixture as Skew

CASES = json.loads((Path(__file__).parents[1] / "reference/skew_fits.json").read_text())["cases"]
NAMES = ("weights", "locations", "scales", "skewness")

each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: str(case["best_known"]))
each_shape = pytest.mark.parametrize(
    "shape", [{"q": 1}, {"q": 2}, {"q": 3}, {"skewness": "diagonal"}], ids=str
)


def solve(case, **settings):
    model = Skew(case["k"], alpha=case["alpha"], c=case["c"], q=case["q"], **settings)
    return model.solve(Data(datasets.ais()[case["columns"]]))


def load_athletes(*more):
    return datasets.ais()[["BMI", "Bfat", *more]].to_numpy()


@each_case
def test_the_stored_parameters_are_an_optimum_with_the_stored_likelihood(case):
    fit = solve(case, init={name: case[name] for name in NAMES})
    assert fit.objective == pytest.approx(case["best_known"], abs=1e-5)
    assert fit.sizes.sum() == case["n_kept"] and fit.converged and not fit.notes


@each_case
def test_default_fits_come_close_to_the_best_known(case):
    objectives = [solve(case, random_state=seed).objective for seed in range(5)]
    assert np.median(objectives) > case["best_known"] - 0.5


@each_case
def test_thorough_fits_reach_the_best_known(case):
    assert solve(case, effort="thorough", random_state=0).objective > case["best_known"] - 0.02


@pytest.mark.parametrize("q", [1, 2])
@pytest.mark.parametrize("seed", range(12))
def test_it_never_ends_below_the_gaussian_mixture(seed, q):
    rng = np.random.default_rng(seed)
    n, p, k = rng.choice([40, 300, 2500]), rng.integers(1, 4), rng.integers(1, 5)
    data = Data(blobs(n, p, 3, seed, spacing=rng.choice([2.0, 8.0, 1e4])))
    settings = {"alpha": rng.choice([0, 0.1]), "c": rng.choice([1, 12, 1e4]), "effort": "quick"}
    normal = TrimmedGaussianMixture(k, random_state=seed, **settings).solve(data).objective
    skewed = Skew(k, q=q, random_state=seed, **settings).solve(data).objective
    assert skewed >= normal - 1e-9 * abs(normal)


@each_shape
def test_steps_climb_within_the_constraint(shape):
    fits = list(islice(Skew(2, c=5, random_state=1, **shape).steps(Data(load_athletes("LBM"))), 40))
    assert (np.diff([fit.objective for fit in fits]) > 0).all()
    for fit in fits:
        sizes = np.linalg.eigvalsh(fit.parameters["scales"])
        assert sizes.max() <= 5 * (1 + 1e-9) * sizes.min() and fit.n_trimmed == 11


@each_shape
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")  # q > p can crawl
def test_the_fitted_model_is_consistent(shape):
    X = load_athletes()
    model = Skew(2, effort="quick", random_state=0, **shape).fit(X)
    logs, scores = model.fit_.log_components(X), model.score_samples(X)
    np.testing.assert_allclose(scores, logsumexp(logs, axis=1), rtol=1e-10)
    np.testing.assert_allclose(model.predict_proba(X), softmax(logs, axis=1), atol=1e-10)
    assert model.objective_ == pytest.approx(np.sort(scores)[11:].sum())
    assert (pickle.loads(pickle.dumps(model)).predict(X[::-1])[::-1] == model.labels_).all()
    again = Skew(2, init=model.fit_.parameters, **shape).fit(X)
    gain = again.objective_ - model.objective_
    assert gain > -1e-9 and (gain < 1e-4 or not model.converged_)

    rows, clusters = model.sample(200_000)
    np.testing.assert_allclose(rows[clusters == 0].mean(axis=0), model.means_[0], atol=0.06)
    np.testing.assert_allclose(np.cov(rows[clusters == 0].T), model.covariances_[0], atol=0.6)
    assert np.abs(model.means_ - model.locations_).max() > 1

    slopes = 2 if "skewness" in shape else 2 * shape["q"]
    free = model.gaussian().fit(X).fit_.n_parameters + 2 * slopes
    assert model.bic(X) == pytest.approx(-2 * model.objective_ + free * np.log(191))


def test_diagonal_skewness_recovers_each_columns_own():
    rng = np.random.default_rng(0)
    X = np.abs(rng.standard_normal((3000, 2))) * [4, -3] + rng.standard_normal((3000, 2))
    model = Skew(1, alpha=0, skewness="diagonal", random_state=0).fit(X)
    np.testing.assert_allclose(model.skewness_[0], np.diag([4, -3]), atol=0.25)
    assert not model.skewness_[0, [0, 1], [1, 0]].any()


def test_one_skewed_group_stays_whole_where_the_gaussian_mixture_splits_it():
    rng = np.random.default_rng(0)
    X = np.abs(rng.standard_normal((800, 1))) * [6, 3] + rng.standard_normal((800, 2))

    def best_k(model):
        return min((1, 2, 3), key=lambda k: model(k, alpha=0, random_state=0).fit(X).bic(X))

    assert best_k(Skew) == 1 < best_k(TrimmedGaussianMixture)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_one_column_can_rest_on_the_floor_and_says_so():
    x = np.random.default_rng(0).exponential(size=(200, 1))
    with pytest.warns(FitWarning, match="rests on the floor"):
        model = Skew(1, alpha=0, random_state=0).fit(x)
    floor = 1e-4 * median_abs_deviation(x.ravel(), scale="normal") ** 2
    assert model.scales_.item() == pytest.approx(floor, rel=0.05)


@pytest.mark.filterwarnings("error::trimwidget.FitWarning")
def test_the_floor_does_not_inflate_tight_clusters_far_apart():
    X = blobs(600, spacing=1e4)
    model = Skew(3, alpha=0, random_state=0).fit(X)
    np.testing.assert_allclose(model.covariances_, [np.eye(2)] * 3, atol=0.35)
    again = Skew(3, alpha=0, init=model.fit_.parameters).fit(X)
    assert again.objective_ == pytest.approx(model.objective_)


@pytest.mark.parametrize("shape", [{"q": 2}, {"q": 3}, {"skewness": "diagonal"}], ids=str)
def test_far_rows_are_trimmed_at_no_cost_for_any_q(shape):
    near, far = (
        Skew(2, effort="quick", random_state=0, **shape).solve(
            Data(np.vstack([[[position, -position]], blobs(100, k=2)]))
        )
        for position in (1e3, 1e150)
    )
    assert far.labels[0] == -1 and np.isfinite(far.scores).all()
    assert same_partition(near.labels, far.labels)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"q": 4}, "q=4 is not valid: use an integer from 1 to 3"),
        ({"q": 0}, "from 1 to 3"),
        ({"skewness": "none"}, "'full' or 'diagonal'"),
        ({"skewness": "diagonal"}, "each of the 4 columns, and q is at most 3"),
        ({"init": {"scales": "x"}}, "could not convert|init must be"),
        ({"init": {"weights": [1, 1, 1]}}, "init must be"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(ValueError, match=message):
        Skew(**settings).fit(blobs(p=4))


def test_diagonal_refuses_a_contradictory_q():
    with pytest.raises(ValueError, match="takes q=2, one for each column, not q=3"):
        Skew(q=3, skewness="diagonal").fit(blobs())


@each_shape
def test_a_preview_from_another_model_takes_on_skewness(shape):
    data = Data(load_athletes())
    normal = TrimmedGaussianMixture(2, random_state=0).solve(data)
    assert Skew(2, **shape).preview(data, normal).objective > normal.objective + 1


@each_shape
@pytest.mark.parametrize("basis", [np.eye(2), [[0.0, 3.0], [0.5, 1.0]]])
def test_the_contour_is_the_kept_region(shape, basis):
    X = load_athletes()
    fit = Skew(2, alpha=0.1, effort="quick", random_state=0, **shape).solve(Data(X))
    region = fit.region(basis)
    crossings = sum(Polygon(line).contains_points(X @ basis) * 1 for _, line in region.outlines)
    assert ((crossings % 2 == 1) == (fit.labels >= 0)).all() and region.caption is None
    j, tail, head = region.arrows[0]
    np.testing.assert_allclose(tail, fit.parameters["locations"][j] @ basis)
    np.testing.assert_allclose(head - tail, fit.parameters["skewness"][j, :, 0] @ basis)


def test_beyond_two_columns_the_contour_is_the_marginals():
    X = load_athletes("LBM")
    fit = Skew(2, random_state=0).solve(Data(X))
    region = fit.region(np.eye(3)[:, :2])
    assert "marginal" in region.caption
    corners = np.vstack([line[::10] for _, line in region.outlines])
    hidden = np.linspace(-50, 200, 2001)
    rows = np.column_stack([corners.repeat(len(hidden), axis=0), np.tile(hidden, len(corners))])
    marginal = logsumexp(fit.score(rows).reshape(len(corners), -1), axis=1)
    assert np.ptp(marginal) < 1e-3
    inside = sum(Polygon(line).contains_points(X[:, :2]) for _, line in region.outlines)
    assert inside[fit.labels >= 0].mean() > 0.97


def test_a_region_survives_a_kept_outlier_and_a_column_against_itself():
    fit = Skew(1, alpha=0, q=2, random_state=0).solve(Data(np.vstack([blobs(60), [[1e12, 1e12]]])))
    assert all(np.isfinite(line).all() for _, line in fit.region(np.eye(2)).outlines)
    assert not fit.region([[1, 1], [0, 0]]).outlines
