"""Wide tables against scikit-learn's `GaussianMixture(n_init=10)`, on one thread.

The target is a speed-up of 2 on geometric average, none below 1, and as good a fit. Times are for
the default parameters. Quality is the adjusted Rand index of each row's best cluster with the true
labels, and the untrimmed log-likelihood gain per row of a fit with scikit-learn's objective.
"""

import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from trimwidget import TClust, TrimmedGaussianMixture

from .common import compute_geometric_mean, generate_labelled_clusters, measure_time, print_table

# (n, p, k)
MEDIUM_SHAPES = [(1000, 15, 2), (5000, 15, 8), (2000, 30, 4), (5000, 50, 5)]
WIDE_SHAPES = [(5000, 100, 3), (1000, 200, 3)]
MANY_CLUSTER_SHAPES = [(20_000, 20, 20)]
ESTIMATORS = {"mixture": TrimmedGaussianMixture, "TCLUST": TClust}


def measure_case(n: int, p: int, k: int, layout: str, seed: int) -> dict[str, Any]:
    X, labels = generate_labelled_clusters(n, p, k, layout, seed, outliers=0)
    peer_seconds, (peer,) = measure_time(
        lambda _: GaussianMixture(k, n_init=10, random_state=seed).fit(X), 1
    )
    record = {"n": n, "p": p, "k": k, "scikit-learn s": peer_seconds}
    record["scikit-learn ARI"] = adjusted_rand_score(labels, peer.predict(X))
    for name, estimator in ESTIMATORS.items():
        model = estimator(k, random_state=seed, n_jobs=1)
        estimator(2, n_jobs=1).fit(X[:100, :2])  # loads the kernels
        seconds, _ = measure_time(lambda _, model=model: model.fit(X), 1)
        record[f"{name} speed-up"] = peer_seconds / seconds
        record[f"{name} ARI"] = adjusted_rand_score(labels, model.fit_.nearest)
    untrimmed = TrimmedGaussianMixture(k, alpha=0, c=1e4, random_state=seed, n_jobs=1).fit(X)
    record["gain per row"] = np.mean(untrimmed.score_samples(X)) - peer.score(X)
    return record


def run_cases(shapes: Sequence[tuple[int, int, int]], layout: str, seed: int) -> None:
    with warnings.catch_warnings(action="ignore"):
        records = [measure_case(*shape, layout, seed) for shape in shapes]
    table = print_table(f"Against GaussianMixture(n_init=10), {layout} clusters", records)
    for name in ESTIMATORS:
        ratios = table[f"{name} speed-up"]
        print(
            f"{name}: geometric mean {compute_geometric_mean(ratios):.2f}×, "
            f"minimum {ratios.min():.2f}×."
        )


PARTS = {
    f"{name}_{layout}": partial(run_cases, shapes, layout)
    for name, shapes in {
        "medium": MEDIUM_SHAPES,
        "wide": WIDE_SHAPES,
        "many_clusters": MANY_CLUSTER_SHAPES,
    }.items()
    for layout in ("separated", "overlapping")
}
