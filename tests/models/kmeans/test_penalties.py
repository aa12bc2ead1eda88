"""Trimmed k-means under every penalty (Cuesta-Albertos, Gordaliza and Matrán 1997)."""

import math
import pickle
from functools import cache
from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.stats import ortho_group
from support import blobs, same_partition

from trimwidget import TrimmedKMeans


def smooth_penalty(distance):
    return np.sqrt(1 + distance**2) + 3


PENALTIES = {
    "squared": np.square,
    "absolute": np.abs,
    "huber": lambda d: np.where(d < 1, d * d / 2, d - 0.5),
    1.3: lambda d: d**1.3,
    4: lambda d: d**4,
    "max": None,
    smooth_penalty: smooth_penalty,
}
each_penalty = pytest.mark.parametrize("penalty", PENALTIES)


def compute_cost(rows, centre, penalty):
    distances = np.linalg.norm(rows - centre, axis=1)
    return distances.max() if penalty == "max" else PENALTIES[penalty](distances).sum()


def compute_min_cost(rows, penalty):
    """By a general optimiser; each penalty here is convex."""
    if penalty == "max":
        inside = {"type": "ineq", "fun": lambda v: v[0] - ((rows - v[1:]) ** 2).sum(axis=1)}
        start = np.append(np.ptp(rows) ** 2 * rows.shape[1], rows.mean(axis=0))
        actual = minimize(lambda v: v[0], start, constraints=inside, tol=1e-13).x[1:]
    else:
        actual = minimize(
            lambda centre: compute_cost(rows, centre, penalty), rows.mean(axis=0), tol=1e-9
        ).x
    return min(compute_cost(rows, centre, penalty) for centre in [actual, *rows])


@each_penalty
@pytest.mark.parametrize("seed", range(3))
def test_matches_exhaustive_search(penalty, seed):
    X = 2 * np.random.default_rng(seed).standard_normal((7, 1 + seed))
    best_of = cache(lambda members: compute_min_cost(X[list(members)], penalty))
    combine = max if penalty == "max" else lambda costs: sum(costs) / 5
    optimum = min(
        combine([best_of(first), best_of(tuple(sorted({*kept} - {*first})))])
        for kept in combinations(range(7), 5)
        for size in (1, 2)
        for first in combinations(kept, size)
    )
    model = TrimmedKMeans(2, alpha=2 / 7, penalty=penalty, random_state=seed).fit(X)
    assert model.objective_ == pytest.approx(optimum, rel=1e-6)


@each_penalty
@pytest.mark.parametrize("p", [1, 2, 5])
def test_balls_hold_the_kept_rows_around_their_phi_means(penalty, p):
    X = blobs(150, p, spacing=4)
    model = TrimmedKMeans(3, alpha=0.15, penalty=penalty, random_state=0).fit(X)
    distances, kept = cdist(X, model.cluster_centers_).min(axis=1), model.labels_ >= 0
    assert model.converged_
    assert distances[kept].max() == pytest.approx(model.radius_)
    assert distances[~kept].min() >= model.radius_ * (1 - 1e-12)
    for j, centre in enumerate(model.cluster_centers_):
        rows = X[model.labels_ == j]
        assert compute_cost(rows, centre, penalty) <= compute_min_cost(rows, penalty) * (1 + 1e-8)


@each_penalty
def test_orthogonal_equivariance(penalty):
    X, turn = blobs(45, 3), ortho_group.rvs(3, random_state=0)
    model = TrimmedKMeans(3, alpha=0.04, penalty=penalty, random_state=0)
    labels, centres, objective = model.fit_predict(X), model.cluster_centers_, model.objective_
    model.fit(X @ turn + 7)
    assert model.objective_ == pytest.approx(objective)
    if penalty == "max":  # only the largest ball is unique, so start from the turned centres
        model.set_params(init=centres @ turn + 7).fit(X @ turn + 7)
    assert same_partition(labels, model.labels_)
    assert cdist(centres @ turn + 7, model.cluster_centers_).min(axis=1).max() < 1e-4


@each_penalty
def test_centres_approach_the_population_values(penalty):
    def error(n):
        model = TrimmedKMeans(2, alpha=0.1, penalty=penalty, random_state=0)
        fits = [model.fit(blobs(n, k=2, seed=seed)).cluster_centers_ for seed in range(3)]
        return np.abs(np.array(fits) - [[0, 0], [12, 6]]).mean()

    assert error(20_000) < min(0.06, error(200) / 2)


def test_toy_set():
    rows = np.array([-3, -2, -1, 1, 2, 3, 20, 23, 26.0])[:, None]
    model = TrimmedKMeans(2, alpha=1 / 3, random_state=0).fit(rows)
    assert model.cluster_centers_.ravel() == pytest.approx([-2, 2])
    assert model.objective_ * 6 == pytest.approx(4)
    rows[0] = -100  # the paper's centres −100 and 0.6 are not the optimum
    assert model.fit(rows).objective_ * 6 == pytest.approx(13.25)
    assert model.cluster_centers_.ravel().round(9).tolist() in ([1.25, 21.5], [1.25, 24.5])


@pytest.mark.parametrize("seed", range(5))
def test_a_spatial_median_on_a_row_is_exact(seed):
    rows = np.array([[0.3, 0.1], [5, 0], [-5, 2], [0, -7], [1, 9]])
    model = TrimmedKMeans(1, alpha=0, penalty="absolute", random_state=seed).fit(rows)
    assert model.cluster_centers_[0] == pytest.approx(rows[0], abs=1e-12)


def test_functions_of_one_number_and_bounded_ones_work():
    X = blobs(90)
    scalar = TrimmedKMeans(3, penalty=lambda d: math.pow(d, 3), random_state=0).fit(X)
    named = TrimmedKMeans(3, penalty=3, random_state=0).fit(X)
    assert scalar.objective_ == pytest.approx(named.objective_)
    bounded = TrimmedKMeans(3, alpha=0, penalty=lambda d: min(d, 2.5) ** 2, random_state=0)
    assert same_partition(bounded.fit_predict(X), np.arange(90) % 3)
    restored = pickle.loads(
        pickle.dumps(TrimmedKMeans(3, penalty=smooth_penalty, random_state=0).fit(X))
    )
    assert (restored.predict(X) == restored.labels_).all()


@pytest.mark.parametrize("penalty", [np.sin, lambda d: -d, lambda d: d * np.exp(-d)])
def test_a_decreasing_function_is_refused(penalty):
    with pytest.raises(ValueError, match="must be non-decreasing, but it falls from"):
        TrimmedKMeans(3, penalty=penalty).fit(blobs())


def test_a_failure_in_the_function_reaches_the_caller():
    def failing(distances):
        if next(calls) > 5:
            raise ZeroDivisionError
        return distances

    calls = iter(range(10**6))
    with pytest.raises(ZeroDivisionError):
        TrimmedKMeans(3, penalty=failing).fit(blobs())


@pytest.mark.parametrize("penalty", ["cubic", 0.5, float("nan"), None])
def test_unknown_penalties_are_refused(penalty):
    with pytest.raises(ValueError, match="a power from 1"):
        TrimmedKMeans(penalty=penalty).fit(blobs())
