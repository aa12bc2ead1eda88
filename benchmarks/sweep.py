"""A seeded sweep of size, imbalance, elongation and dimension against scikit-learn's defaults.

With alpha=0 both sides optimize the same objective, and trimwidget's must never be worse. Both
objectives are recomputed from the fitted parameters.
"""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture

from trimwidget import TrimmedGaussianMixture, TrimmedKMeans

from .common import print_table
from .objectives import compute_gaussian_objective, compute_kmeans_objective

CASE_COUNT = 60
_TOLERANCE = 1e-4  # relative for k-means, and per row for the log-likelihood


def generate_case(seed: int, case: int) -> tuple[np.ndarray, dict[str, float]]:
    """Log-uniform designs. Half have one covariance for all clusters, which are then parallel."""
    rng = np.random.default_rng([seed, case])

    def draw_log_uniform(low: float, high: float) -> float:
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    n, p, k = int(draw_log_uniform(300, 1e5)), int(draw_log_uniform(1, 21)), int(rng.integers(2, 9))
    imbalance, elongation = draw_log_uniform(1, 5000), draw_log_uniform(1, 50)
    separation = draw_log_uniform(3, 300)
    fractions = imbalance ** np.append([0, 1], rng.random(k - 2))
    sizes = np.maximum(n * fractions / fractions.sum(), max(20, 3 * p)).astype(int)
    rotations = np.linalg.qr(rng.standard_normal((1 if case % 2 else k, p, p)))[0]
    roots = np.broadcast_to(rotations * np.geomspace(1, elongation, p), (k, p, p))
    means = separation * k ** (1 / p) * rng.standard_normal((k, p)) / np.sqrt(2 * p)
    groups = [means[j] + rng.standard_normal((sizes[j], p)) @ roots[j].T for j in range(k)]
    design = {"case": case, "n": sizes.sum(), "p": p, "k": k, "smallest cluster": sizes.min()}
    design |= {"elongation": elongation, "separation": separation}
    return rng.permutation(np.concatenate(groups)), design


def compute_kmeans_gain(X: np.ndarray, k: int, seed: int) -> float:
    models = TrimmedKMeans(k, alpha=0, random_state=seed, n_jobs=1), KMeans(k, random_state=seed)
    value, peer = (compute_kmeans_objective(X, m.fit(X).cluster_centers_, 0) for m in models)
    return (value - peer) / abs(peer)


def compute_mixture_gain(X: np.ndarray, k: int, seed: int) -> float:
    """c admits scikit-learn's solution, so that a worse objective is a failure of the search."""
    peer_model = GaussianMixture(k, random_state=seed).fit(X)
    eigenvalues = np.linalg.eigvalsh(peer_model.covariances_)
    c = max(12.0, float(2 * eigenvalues.max() / eigenvalues.min()))
    model = TrimmedGaussianMixture(k, alpha=0, c=c, random_state=seed, n_jobs=1).fit(X)
    value, peer = (
        compute_gaussian_objective(X, m.weights_, m.means_, m.covariances_, 0, mixture=True)
        for m in (model, peer_model)
    )
    return (value - peer) / len(X)


def run_sweep(
    peer_name: str,
    compute_gain: Callable[[np.ndarray, int, int], float],
    seed: int,
    case_count: int = CASE_COUNT,
) -> None:
    records = []
    for case in range(case_count):
        X, design = generate_case(seed, case)
        with warnings.catch_warnings(action="ignore"):
            records.append(design | {"gain": compute_gain(X, int(design["k"]), seed + case)})
    worse = [record for record in records if record["gain"] < -_TOLERANCE]
    better_count = sum(record["gain"] > _TOLERANCE for record in records)
    print_table(f"Cases with a worse objective than the default {peer_name}", worse)
    print(f"Of {case_count} cases: better {better_count}, worse {len(worse)}.")


PARTS = {
    "kmeans": partial(run_sweep, "KMeans", compute_kmeans_gain),
    "mixture": partial(run_sweep, "GaussianMixture", compute_mixture_gain),
}
