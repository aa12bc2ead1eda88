"""Objectives recomputed from parameters with SciPy alone, for our fits and the peers' alike."""

import math
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from scipy.stats import multivariate_normal


def _trim_scores(scores: np.ndarray, alpha: float) -> np.ndarray:
    return np.sort(scores)[math.ceil(round(len(scores) * alpha, 9)) :]


def compute_kmeans_objective(X: np.ndarray, centres: Any, alpha: float) -> float:
    """Minus the mean squared distance, so that higher is better here too."""
    return float(_trim_scores(-cdist(X, centres, "sqeuclidean").min(axis=1), alpha).mean())


def compute_gaussian_objective(
    X: np.ndarray, weights: Any, means: Any, covariances: Any, alpha: float, mixture: bool = False
) -> float:
    log_densities = [
        np.log(weight) + multivariate_normal(mean, covariance).logpdf(X)
        for weight, mean, covariance in zip(weights, means, covariances, strict=True)
        if weight > 0
    ]
    return float(
        _trim_scores(
            logsumexp(log_densities, axis=0) if mixture else np.max(log_densities, axis=0), alpha
        ).sum()
    )
