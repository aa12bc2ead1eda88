"""With alpha=0, against scikit-learn's KMeans and GaussianMixture and R's mclust. One thread."""

import warnings
from functools import partial
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture

from trimwidget import TrimmedGaussianMixture, TrimmedKMeans

from . import objectives
from .common import compute_geometric_mean, generate_clusters, measure_time, print_table, run_r

CASES = [
    (2000, 1, 3, "separated"),
    (2000, 2, 3, "overlapping"),
    (2000, 10, 5, "separated"),
    (5000, 5, 4, "unbalanced"),
    (20_000, 2, 10, "separated"),
    (20_000, 5, 3, "overlapping"),
    (100_000, 10, 4, "separated"),
    (1_000_000, 2, 3, "overlapping"),
]
_MCLUST = """
suppressMessages(library(mclust))
start_time <- Sys.time()
fit <- Mclust(x, G={k}, modelNames=if (ncol(x) == 1) "V" else "VVV", verbose=FALSE)
seconds <- as.numeric(Sys.time() - start_time, units="secs")
variance <- fit$parameters$variance
list(seconds=seconds, weights=fit$parameters$pro, means=as.vector(fit$parameters$mean),
     covariances=as.vector(if (ncol(x) == 1) variance$sigmasq else variance$sigma))
"""


def _compare_kmeans(X: np.ndarray, k: int, runs: int) -> dict[str, float]:
    peer_seconds, peer_models = measure_time(
        lambda run: KMeans(k, n_init=10, random_state=run).fit(X), runs
    )
    seconds, models = measure_time(
        lambda run: TrimmedKMeans(k, alpha=0, random_state=run, n_jobs=1).fit(X), 3
    )
    value, peer_value = (
        np.median([objectives.compute_kmeans_objective(X, fit.cluster_centers_, 0) for fit in fits])
        for fits in (models, peer_models)
    )
    return {
        "ms": 1e3 * seconds,
        "speed-up": peer_seconds / seconds,
        "inertia above, %": 100 * (value / peer_value - 1),
    }


def _compare_mixture(X: np.ndarray, k: int, runs: int) -> dict[str, float]:
    def compute_median_likelihood(fits: list[Any]) -> float:
        parts = [(fit.weights_, fit.means_, fit.covariances_) for fit in fits]
        return float(
            np.median(
                [
                    objectives.compute_gaussian_objective(X, *parameters, 0, mixture=True)
                    for parameters in parts
                ]
            )
        )

    make_model = partial(TrimmedGaussianMixture, k, alpha=0, c=1e4, n_jobs=1)
    seconds, models = measure_time(lambda run: make_model(random_state=run).fit(X), 3)
    peer = partial(GaussianMixture, k, n_init=10)
    peer_seconds, peer_models = measure_time(lambda run: peer(random_state=run).fit(X), runs)
    value, p = compute_median_likelihood(models), X.shape[1]
    row = {
        "ms": 1e3 * seconds,
        "× scikit-learn": peer_seconds / seconds,
        "gain": value - compute_median_likelihood(peer_models),
    }
    if len(X) <= 100_000:
        fit = run_r(_MCLUST.format(k=k), X)
        shapes = np.reshape(fit["means"], (k, p)), np.reshape(fit["covariances"], (k, p, p))
        peer_value = objectives.compute_gaussian_objective(
            X, fit["weights"], *shapes, 0, mixture=True
        )
        row |= {"× mclust": fit["seconds"][0] / seconds, "gain over mclust": value - peer_value}
    return row


def run_cases(title: str, compare: Any, ratio_column: str, seed: int) -> None:
    records = []
    for n, p, k, shape in CASES:
        with warnings.catch_warnings(action="ignore"):
            record = compare(
                generate_clusters(n, p, k, shape, seed, outliers=0), k, 3 if n < 100_000 else 1
            )
        records.append({"data": shape, "n": n, "p": p, "k": k} | record)
    ratios = print_table(title, records)[ratio_column]
    print(f"Geometric mean {compute_geometric_mean(ratios):.1f}×, minimum {ratios.min():.1f}×.")


PARTS = {
    "kmeans": partial(run_cases, "Against KMeans(n_init=10)", _compare_kmeans, "speed-up"),
    "mixture": partial(
        run_cases, "Against GaussianMixture(n_init=10), mclust", _compare_mixture, "× scikit-learn"
    ),
}
