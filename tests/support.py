"""Data and NumPy reference implementations that tests share."""

import math

import numpy as np
from hypothesis import settings, strategies
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from trimwidget import TClust, TrimmedGaussianMixture, TrimmedKMeans, TrimmedSkewNormalMixture

DENSITY_ESTIMATORS = [TClust, TrimmedGaussianMixture, TrimmedSkewNormalMixture]
ESTIMATORS = [TrimmedKMeans, *DENSITY_ESTIMATORS]

quick = settings(derandomize=True, deadline=None, max_examples=150, database=None)
seeds = strategies.integers(0, 2**32)


def blobs(n=300, p=2, k=3, seed=0, spacing=12.0):
    """Unit normal clusters along a diagonal line; row i belongs to cluster i mod k."""
    centres = spacing * np.arange(k)[:, None] * np.linspace(1, 0.5, p)
    return np.random.default_rng(seed).standard_normal((n, p)) + centres[np.arange(n) % k]


def same_partition(first, second):
    pairs = set(zip(first.tolist(), second.tolist(), strict=True))
    one_to_one = len(pairs) == len(set(first.tolist())) == len(set(second.tolist()))
    return one_to_one and np.array_equal(first < 0, second < 0)


def trim_count(n, alpha):
    return math.ceil(round(n * alpha, 9))


def naive_kept(scores, weights, trimmed_weight):
    """Each row's weight after `mass` is taken from the worst; of equal rows, the later first."""
    order = np.lexsort((-np.arange(len(scores)), scores))
    kept = np.empty(len(scores))
    kept[order] = np.clip(np.cumsum(weights[order]) - trimmed_weight, 0, weights[order])
    return kept


def naive_log_components(X, weights, means, covariances):
    with np.errstate(divide="ignore"):
        return np.column_stack(
            [
                np.log(weight) + multivariate_normal(mean, covariance).logpdf(X)
                for weight, mean, covariance in zip(weights, means, covariances, strict=True)
            ]
        )


def naive_clip(values, sizes, c):
    """The eigenvalue constraint by trying the best level of every interval."""
    if values.max() <= c * values.min():
        return values
    cuts = np.unique(np.concatenate([values.ravel(), values.ravel() / c]))
    weights = np.broadcast_to(sizes[:, None], values.shape)
    options = []
    for middle in (cuts[1:] + cuts[:-1]) / 2:
        small, large = weights * (values < middle), weights * (values > c * middle)
        if not (small + large).any():
            continue
        bound = ((small + large / c) * values).sum() / (small + large).sum()
        options.append(np.clip(values, bound, c * bound))
    valid = [new for new in options if (new > 0).all()]
    return min(valid, key=lambda new: (weights * (np.log(new) + values / new)).sum())


def naive_gaussian_step(X, parameters, alpha, c, mixture):
    logs = naive_log_components(X, *parameters.values())
    scores = logsumexp(logs, axis=1) if mixture else logs.max(axis=1)
    responsibilities = (
        np.exp(logs - scores[:, None]) if mixture else np.eye(len(logs.T))[logs.argmax(axis=1)]
    )
    responsibilities = (
        responsibilities * naive_kept(scores, np.ones(len(X)), trim_count(len(X), alpha))[:, None]
    )
    sizes = responsibilities.sum(axis=0)
    scatters = [
        np.atleast_2d(np.cov(X.T, aweights=row_weights, bias=True))
        for row_weights in responsibilities.T
    ]
    values, vectors = np.linalg.eigh(scatters)
    values = naive_clip(np.maximum(values, 0), sizes, c)
    return {
        "weights": sizes / sizes.sum(),
        "means": responsibilities.T @ X / sizes[:, None],
        "covariances": (vectors * values[:, None, :]) @ vectors.transpose(0, 2, 1),
    }
