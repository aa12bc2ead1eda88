"""The 14 covariance structures against R's mclust, and the cost of missing and trimmed cells.

Each structure is fitted to standardized real data at its number of classes, with alpha=0 and a
loose c, on one thread: our whole search against mclust's single hierarchical start.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from sklearn.preprocessing import scale

import trimwidget as tw
from trimwidget.models.covariance.structure import CODES

from .common import compute_geometric_mean, measure_time, print_table, run_r

# Each table's loader and number of classes.
TABLES: dict[str, tuple[Callable[[], Any], int]] = {
    "iris": (lambda: load_iris().data, 3),
    "hawks": (lambda: tw.datasets.hawks().select_dtypes("number").dropna(), 3),
    "swissbank": (tw.datasets.swissbank, 2),
    "wholesale": (lambda: tw.datasets.wholesale().select_dtypes("number"), 2),
    "ais": (lambda: tw.datasets.ais().select_dtypes("number"), 2),
    "wine": (lambda: load_wine().data, 3),
    "wdbc": (lambda: load_breast_cancer().data, 2),
}
_R = """
suppressMessages(library(mclust))
invisible(Mclust(x[1:50, 1:2], G = 2, modelNames = "EII", verbose = FALSE))
lapply(strsplit("{codes}", " ")[[1]], function(code) {{
    seconds <- system.time(
        found <- Mclust(x, G = {k}, modelNames = code, verbose = FALSE))[["elapsed"]]
    list(seconds = seconds, log_likelihood = if (is.null(found)) "nan" else found$loglik)
}})
"""
_TOLERANCE = 1e-2  # in the log-likelihood
_RUNS = 3


def _load_table(name: str) -> tuple[np.ndarray, int]:
    load, k = TABLES[name]
    return scale(np.asarray(load(), dtype=float)), k


def _time_fit(
    estimator: type, X: np.ndarray, seed: int, **parameters: Any
) -> tuple[float, list[float]]:
    """The median seconds of a fit, and each run's objective."""

    def fit(run: int) -> float:
        return (
            estimator(random_state=seed + run, n_jobs=1, **parameters).solve(tw.Data(X)).objective
        )

    estimator(**parameters).preview(tw.Data(X))  # loads the kernels
    return measure_time(fit, _RUNS)


def compare_with_mclust(names: list[str], seed: int) -> None:
    records = []
    for name in names:
        X, k = _load_table(name)
        peers = run_r(_R.format(k=k, codes=" ".join(CODES)), X)
        for code, peer in zip(CODES, peers, strict=True):
            parameters = {"n_clusters": k, "alpha": 0, "c": 1e10, "covariance_type": code}
            seconds, objectives = _time_fit(tw.TrimmedGaussianMixture, X, seed, **parameters)
            records.append(
                {"data": name, "structure": code, "R, ms": 1000 * peer["seconds"][0]}
                | {"ours, ms": 1000 * seconds, "speed-up": peer["seconds"][0] / seconds}
                | {"worst gain": min(objectives) - float(peer["log_likelihood"][0])}
            )
    table = print_table(
        "Against Mclust; the gain is in log-likelihood, NaN if mclust failed", records
    )
    print(
        f"\nSpeed-up {compute_geometric_mean(table['speed-up']):.2f}× "
        "on geometric average (target 2×). "
        f"{(table['worst gain'] < -_TOLERANCE).sum()} of {len(table)} have a run below mclust's."
    )


def time_cell_options(seed: int) -> None:
    records = []
    for name in TABLES:
        X, k = _load_table(name)
        incomplete = np.where(np.random.default_rng(seed).random(X.shape) < 0.1, np.nan, X)
        for estimator in (tw.TClust, tw.TrimmedGaussianMixture):
            plain, missing, trimmed = (
                _time_fit(estimator, rows, seed, n_clusters=k, cell_alpha=cell_alpha)[0]
                for rows, cell_alpha in [(X, 0.0), (incomplete, 0.0), (X, 0.1)]
            )
            records.append(
                {"data": name, "model": estimator.__name__, "plain, ms": 1000 * plain}
                | {"10% missing": missing / plain, "cell_alpha=0.1": trimmed / plain}
            )
    print_table(
        "Time over the plain fit's (targets: 3× for missing cells, 5× for trimmed)", records
    )


PARTS = {
    "mclust": partial(compare_with_mclust, [name for name in TABLES if name != "wdbc"]),
    "mclust_wide": partial(compare_with_mclust, ["wdbc"]),  # mclust's EVE and VVE take minutes
    "cells": time_cell_options,
}
