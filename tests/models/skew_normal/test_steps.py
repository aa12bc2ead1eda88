"""The density, the latent moments and an EM step, against reference values and implementations."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import log_ndtr, logsumexp
from scipy.stats import multivariate_normal, norm
from support import naive_clip, naive_kept, trim_count

from trimwidget import Data, datasets
from trimwidget.data import Standardizer, TiledData
from trimwidget.models.scoring import run_e_step
from trimwidget.models.skew_normal.family import SkewNormal
from trimwidget.search import Problem

CASES = json.loads((Path(__file__).parents[2] / "reference/cfusn_density.json").read_text())[
    "cases"
]


def compute_latent_covariance(scale, skewness):
    return np.linalg.inv(np.eye(skewness.shape[1]) + skewness.T @ np.linalg.solve(scale, skewness))


def run_expectation(location, scale, skewness, rows):
    """The kernels' log f(y), E[U|y] and E[UU'|y] for one cluster."""
    (n, p), q = rows.shape, skewness.shape[1]
    family, standardizer = SkewNormal(c=1, q=q), Standardizer(np.zeros(p), np.ones(p), np.ones(p))
    parameters = {
        "weights": [1.0],
        "locations": [location],
        "scales": [scale],
        "skewness": [skewness],
    }
    params = family.pack(
        {name: np.array(value) for name, value in parameters.items()}, standardizer
    )
    tiles = TiledData.from_values(rows, standardizer).rows
    workspace = run_e_step(family, standardizer, params, tiles)
    channels = workspace.latents.mT.reshape(-1, workspace.latent_count)[:n]
    means, covariance = channels[:, :q], np.zeros((n, q, q))
    lower, upper = np.tril_indices(q)
    covariance[:, lower, upper] = covariance[:, upper, lower] = channels[:, q:]
    units = np.sqrt(compute_latent_covariance(scale, skewness).diagonal())
    squares = (covariance + means[:, None] * means[:, :, None]) * np.outer(units, units)
    return workspace.scores[:n], means * units, squares


@pytest.mark.parametrize("case", CASES, ids=lambda c: f"{c['label']}-p{c['p']}-q{c['q']}")
def test_density_and_moments_match_numerical_integration(case):
    parameters = (np.array(case[name], dtype=float) for name in ("mu", "Sigma", "Delta"))
    log_density, mean, square = run_expectation(*parameters, np.array([case["y"]]))
    assert log_density[0] == pytest.approx(case["logpdf"], rel=1e-9, abs=1e-9)
    np.testing.assert_allclose(mean[0], case["E_u"], rtol=1e-6)
    far = case["q"] > 1 and case["logpdf"] < -300
    np.testing.assert_allclose(square[0], case["E_uu"], rtol=1e-3 if far else 1e-6)


@pytest.mark.parametrize("q", [1, 2, 3])
def test_independent_columns_multiply_in_every_tail(q):
    rng = np.random.default_rng(q)
    rows = rng.standard_normal((4000, q)) * 10 ** rng.uniform(-2, 3, (4000, q))
    slopes = np.array([3.0, -0.5, 20.0])[:q]
    widths = np.sqrt(1 + slopes**2)
    expected = np.log(2) + norm.logpdf(rows, scale=widths) + log_ndtr(rows * slopes / widths)
    log_density = run_expectation(np.zeros(q), np.eye(q), np.diag(slopes), rows)[0]
    np.testing.assert_allclose(log_density, expected.sum(axis=1), rtol=1e-10, atol=1e-10)


def integrate_last_direction(location, scale, skewness, row):
    """log f by integrating the last latent coordinate out of the model with one fewer."""

    def joint(u):
        rows = row - np.multiply.outer(np.atleast_1d(u), skewness[:, -1])
        return (
            np.log(2) + norm.logpdf(u) + run_expectation(location, scale, skewness[:, :-1], rows)[0]
        )

    grid = np.append(0, np.geomspace(1e-6, 1e3, 4000))
    heights = joint(grid)
    cuts = np.unique(grid[np.flatnonzero(heights > heights.max() - 40)[[0, -1]]])
    edges = np.linspace(cuts[0], cuts[1], 401)
    nodes, weights = np.polynomial.legendre.leggauss(10)
    points = edges[:-1, None] + (nodes + 1) / 2 * np.diff(edges)[:, None]
    return logsumexp(joint(points.ravel()), b=np.tile(weights, 400) * (edges[1] - edges[0]) / 2)


@pytest.mark.parametrize("q", [2, 3])
@pytest.mark.parametrize("p", [1, 2, 3])
def test_each_model_is_the_integral_of_the_one_before(p, q):
    rng = np.random.default_rng([p, q])
    for _ in range(25):
        root = rng.standard_normal((p, p + 2))
        shape = np.zeros(p), root @ root.T, rng.standard_normal((p, q)) * 10 ** rng.uniform(-1, 2)
        row = shape[2] @ rng.standard_normal(q) * 0.5 + rng.standard_normal(p) * rng.uniform(0, 15)
        expected = integrate_last_direction(*shape, row)
        assert run_expectation(*shape, row[None])[0][0] == pytest.approx(
            expected, rel=1e-9, abs=1e-9
        )


@pytest.mark.parametrize("q", [1, 2, 3])
def test_scores_keep_falling_and_stay_finite_however_far_the_row(q):
    rng = np.random.default_rng(q)
    skewness = rng.standard_normal((2, q)) * 3
    for direction in rng.standard_normal((30, 2)):
        rows = np.geomspace(1e2, 1e95, 64)[:, None] * direction
        log_density, *moments = run_expectation(np.zeros(2), np.eye(2), skewness, rows)
        assert np.isfinite(log_density).all() and (np.diff(log_density) < 0).all()
        assert all(np.isfinite(moment).all() for moment in moments)


def test_the_restricted_density_is_the_textbook_one():
    scale, skewness = np.array([[2.0, 0.5], [0.5, 1.0]]), np.array([[3.0], [-1.0]])
    rows = np.random.default_rng(0).standard_normal((5, 2)) * 3
    normal = multivariate_normal(cov=scale)
    for row, actual in zip(
        rows, run_expectation(np.zeros(2), scale, skewness, rows)[0], strict=True
    ):
        area = quad(lambda u, y=row: 2 * norm.pdf(u) * normal.pdf(y - u * skewness[:, 0]), 0, 20)[0]
        assert actual == pytest.approx(np.log(area), abs=1e-6)


def compute_reference_step(X, parameters, alpha, c, diagonal):
    weights, *shapes = parameters.values()
    parts = [run_expectation(*shape, X) for shape in zip(*shapes, strict=True)]
    logs = np.log(weights) + np.column_stack([part[0] for part in parts])
    scores = logsumexp(logs, axis=1)
    responsibilities = np.exp(logs.T - scores) * naive_kept(
        scores, np.ones(len(X)), trim_count(len(X), alpha)
    )
    locations, scatters, slopes = [], [], []
    for row_weights, (_, means, squares), scale in zip(
        responsibilities, parts, shapes[1], strict=True
    ):
        row_weights = row_weights / row_weights.sum()
        gaps, square = X - row_weights @ X, np.tensordot(row_weights, squares, 1)
        across, latent = (
            (gaps.T * row_weights) @ means,
            square - np.outer(row_weights @ means, row_weights @ means),
        )
        slope = across @ np.linalg.inv(latent)
        if diagonal:
            precision = np.linalg.inv(scale)
            slope = np.diag(np.linalg.solve(precision * latent, (precision @ across).diagonal()))
        explained = slope @ across.T
        scatters.append(
            (gaps.T * row_weights) @ gaps - explained - explained.T + slope @ latent @ slope.T
        )
        locations.append(row_weights @ X - slope @ (row_weights @ means))
        slopes.append(slope * np.sqrt(square.diagonal()))
    values, vectors = np.linalg.eigh(scatters)
    values = naive_clip(values, responsibilities.sum(axis=1), c)
    return {
        "weights": responsibilities.sum(axis=1) / responsibilities.sum(),
        "locations": np.array(locations),
        "scales": (vectors * values[:, None, :]) @ vectors.transpose(0, 2, 1),
        "skewness": np.array(slopes),
    }


@pytest.mark.parametrize(("q", "diagonal"), [(1, False), (2, False), (3, False), (3, True)])
def test_a_step_matches_the_reference_implementation(q, diagonal):
    X = datasets.ais()[["BMI", "LBM", "Bfat"]].to_numpy()
    skewness = np.random.default_rng(q).normal(0, 4, (2, 3, q)) * (np.eye(3) if diagonal else 1)
    start = {
        "weights": np.array([0.4, 0.6]),
        "locations": np.array([[21.0, 55, 18], [24, 75, 9]]),
        "scales": np.array([np.diag([9.0, 40, 20]) + 1, np.diag([12.0, 30, 10]) - 1]),
        "skewness": skewness,
    }
    family = SkewNormal(c=6, q=q, is_diagonal=diagonal)
    problem = Problem(family, Data(X), 2, 0.05, False, 1)
    batch = family.pack(start, problem.standardizer)[None]
    problem.make_runner(problem.original).run(batch, max_iter=1)
    expected = family.pack(
        compute_reference_step(X, start, 0.05, 6, diagonal), problem.standardizer
    )
    np.testing.assert_allclose(batch[0], expected, rtol=1e-7, atol=1e-11)
