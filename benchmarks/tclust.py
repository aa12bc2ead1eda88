"""TClust and TrimmedKMeans against R's tclust and tkmeans: defaults, one thread each."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from trimwidget import TClust, TrimmedKMeans, datasets

from . import objectives
from .common import compute_geometric_mean, generate_clusters, measure_time, print_table, run_r

ALPHA = 0.05
GENERATED = [
    (200, 1, 2, "separated"),
    (200, 2, 3, "separated"),
    (200, 2, 3, "overlapping"),
    (200, 6, 3, "overlapping"),
    (200, 10, 2, "separated"),
    (500, 30, 2, "separated"),
    (1000, 2, 10, "separated"),
    (1000, 5, 4, "unbalanced"),
    (2000, 2, 3, "overlapping"),
    (2000, 10, 5, "separated"),
    (5000, 1, 4, "overlapping"),
    (5000, 5, 10, "overlapping"),
    (5000, 30, 3, "overlapping"),
    (20_000, 2, 4, "unbalanced"),
    (20_000, 10, 3, "overlapping"),
    (100_000, 2, 3, "overlapping"),
    (100_000, 5, 4, "unbalanced"),
]
_R = """
suppressMessages(library(tclust))
lapply(1:{runs}, function(seed) {{
  set.seed(seed); start_time <- Sys.time(); fit <- suppressWarnings({call}(x, {k}))
  list(seconds=as.numeric(Sys.time() - start_time, units="secs"), means=t(fit$centers),
       weights=fit$weights, covariances=as.vector(fit$cov))
}})
"""


def generate_cases(seed: int) -> Iterator[tuple[str, np.ndarray, int]]:
    yield "geyser2", datasets.geyser2().to_numpy(), 3
    yield "swissbank", datasets.swissbank().to_numpy(), 2
    yield "wholesale", datasets.wholesale().select_dtypes("number").to_numpy(float), 3
    yield "ais", datasets.ais()[["RCC", "Hg", "BMI", "Bfat", "LBM"]].to_numpy(), 3
    for n, p, k, shape in GENERATED:
        yield shape, generate_clusters(n, p, k, shape, seed), k


def measure_r(call: str, X: np.ndarray, k: int) -> tuple[float, float]:
    """R's median seconds and objective."""
    runs = 5 if X.size <= 5000 else 3 if X.size <= 50_000 else 1
    fits, p = run_r(_R.format(runs=runs, call=call, k=k), X), X.shape[1]
    values = [
        objectives.compute_kmeans_objective(X, np.reshape(fit["means"], (-1, p)), ALPHA)
        if call == "tkmeans"
        else objectives.compute_gaussian_objective(
            X,
            np.ravel(fit["weights"]),
            np.reshape(fit["means"], (-1, p)),
            np.reshape(fit["covariances"], (-1, p, p)),
            ALPHA,
        )
        for fit in fits
    ]
    return float(np.median([fit["seconds"] for fit in fits])), float(np.median(values))


def measure_trimwidget(call: str, X: np.ndarray, k: int) -> tuple[float, float]:
    model = TrimmedKMeans if call == "tkmeans" else TClust
    model(k, n_jobs=1).fit(X)  # compiles
    seconds, fits = measure_time(lambda run: model(k, random_state=run, n_jobs=1).fit(X), 5)
    values = [
        objectives.compute_kmeans_objective(X, fit.cluster_centers_, ALPHA)
        if call == "tkmeans"
        else objectives.compute_gaussian_objective(
            X, fit.weights_, fit.means_, fit.covariances_, ALPHA
        )
        for fit in fits
    ]
    return seconds, float(np.median(values))


def run_cases(call: str, size: str, seed: int) -> None:
    records = []
    for name, X, k in generate_cases(seed):
        if size != ("small" if X.size <= 5000 else "medium" if len(X) <= 20_000 else "large"):
            continue
        peer_seconds, peer_value = measure_r(call, X, k)
        seconds, value = measure_trimwidget(call, X, k)
        gain = (value - peer_value) / abs(peer_value)
        records.append(
            {"data": name, "n": len(X), "p": X.shape[1], "k": k, "R ms": 1e3 * peer_seconds}
            | {"ms": 1e3 * seconds, "speed-up": peer_seconds / seconds}
            | {"objective": value, "gain over R": gain if abs(gain) > 1e-10 else 0.0}
        )
    print_table(f"Against R's {call}, {size} tables", records)
    _records_by_call[call] += records
    table = pd.DataFrame(_records_by_call[call])
    gains, ratios = table["gain over R"], table["speed-up"]
    print(
        f"{len(table)} cases so far: geometric mean {compute_geometric_mean(ratios):.0f}×, minimum "
        f"{ratios.min():.1f}×. Objective: better {(gains > 0).sum()}, "
        f"equal {(gains == 0).sum()}, worse {(gains < 0).sum()}."
    )


_records_by_call: dict[str, list[dict[str, Any]]] = {"tclust": [], "tkmeans": []}
PARTS = {
    f"{call}_{size}": partial(run_cases, call, size)
    for call in _records_by_call
    for size in ("small", "medium", "large")
}
