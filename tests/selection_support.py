"""Data generators and assertions shared by the diagnostics and model selection tests."""

import numpy as np
import pytest
from support import blobs

from trimwidget import Data

EMPTY_ROWS = [0, 7]


def delete_cells(X, fraction=0.1):
    """A copy with cells missing at random, and with no observed cell in `EMPTY_ROWS`."""
    X = np.where(np.random.default_rng(1).random(X.shape) < fraction, np.nan, X)
    X[EMPTY_ROWS] = np.nan
    return X


def make_heavy_tailed_rows(seed, n=90):
    """Rows without clear clusters, which have many local optima."""
    return np.random.default_rng(seed).standard_t(3, (n, 2))


def assert_refits_to_solution(solution, X):
    fit = solution.estimator.solve(Data(X))
    assert fit.objective == pytest.approx(solution.objective, rel=1e-7)
    assert np.array_equal(fit.labels, solution.labels)


def make_contaminated_blobs(n, p, k, fraction, seed, one_sided=False):
    """Blobs, followed by outliers all around them or to one side."""
    rng, outlier_count = np.random.default_rng(seed), round(n * fraction)
    directions = rng.standard_normal((outlier_count, p))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    inliers = blobs(n - outlier_count, p, k, seed)
    radii = np.linalg.norm(np.ptp(inliers, axis=0)) * rng.uniform(0.7, 2, (outlier_count, 1))
    return np.vstack(
        [inliers, inliers.mean(axis=0) + radii * (abs(directions) if one_sided else directions)]
    )


# From bw.crit of the R package multimode.
STAMPS_CRITICAL_BANDWIDTHS = np.array([6726, 3232, 3008, 2830, 2625, 2412, 1484, 1365, 1067]) * 1e-6


def count_modes_directly(x, bandwidth, points=2000):
    grid = np.linspace(x.min() - bandwidth, x.max() + bandwidth, points)
    rising = np.diff(np.exp(-0.5 * ((grid[:, None] - x) / bandwidth) ** 2).sum(axis=1)) > 0
    return (rising[:-1] & ~rising[1:]).sum()
