"""Likelihood curves and the criterion map against R's `ctlcurves` and `tclustIC`, on one thread.

Both sides get R's default grids, and R its default search. Cells are compared by their TCLUST
objectives: R's mixture objective counts the trimmed rows, so its BIC and ICL are other numbers.
"""

from functools import partial
from typing import Any

import numpy as np

import trimwidget as tw

from .common import generate_clusters, measure_time, print_table, run_r

_CURVES = {"ks": range(1, 5), "alphas": np.arange(6) / 25, "c": 50}
_MAP = {"ks": range(1, 6), "cs": 2.0 ** np.arange(8), "alpha": 0.05}
_R = """
suppressMessages(library(tclust)); set.seed({seed})
seconds <- system.time(found <- {call})[["elapsed"]]
list(seconds = seconds, objectives = as.vector(t({objectives})))
"""
_R_CURVES = {
    "call": "ctlcurves(x, k = 1:4, alpha = (0:5) / 25, restr.fact = 50, trace = 0)",
    "objectives": "found$obj",
}
# R drops empty clusters, and its CLA then charges only for the others.
_R_MAP = {
    "call": 'tclustIC(x, kk = 1:5, cc = 2^(0:7), alpha = 0.05, whichIC = "ALL")',
    "objectives": """{
        k <- matrix(sapply(found$IDXCLA, function(labels) length(setdiff(labels, 0))), 5)
        p <- ncol(x); c <- 2^(col(k) - 1); kept <- sum(found$IDXCLA[[1]] > 0)
        v <- k * p + k - 1 + k * p * (p - 1) / 2 + (k * p - 1) * (1 - 1 / c) + 1
        (v * log(kept) - found$CLACLA) / 2
    }""",
}
_TOLERANCE = 1e-3  # in the log-likelihood
_RUNS = 5


def _run_curves(X: np.ndarray, seed: int, run: int) -> list[float]:
    model = tw.TClust(random_state=seed + run, n_jobs=1)
    return list(tw.likelihood_curves(X, model=model, **_CURVES)["objective"])


def _run_map(X: np.ndarray, seed: int, run: int) -> list[float]:
    model = tw.TClust(random_state=seed + run, n_jobs=1)
    return [
        solution.objective for solution in tw.criterion_map(X, model=model, **_MAP)["partition"]
    ]


def _compare_with_r(name: str, X: np.ndarray, seed: int) -> list[dict[str, Any]]:
    rows = []
    for grid, run_grid, r_code in [("curves", _run_curves, _R_CURVES), ("map", _run_map, _R_MAP)]:
        peer = run_r(_R.format(seed=seed, **r_code), X)
        run_grid(X[:100], seed, 0)  # loads the kernels
        seconds, objectives = measure_time(partial(run_grid, X, seed), _RUNS)
        gains = np.array(objectives) - peer["objectives"]
        rows.append(
            {
                "data": name,
                "grid": grid,
                "R, s": peer["seconds"][0],
                "ours, s": seconds,
                "speed-up": peer["seconds"][0] / seconds,
                f"cells in {_RUNS} runs": gains.size,
                "better": int((gains > _TOLERANCE).sum()),
                "worse": int((gains < -_TOLERANCE).sum()),
                "worst by": max(0.0, -gains.min()),
            }
        )
    return rows


def _time_diagnostics(name: str, X: np.ndarray, seed: int) -> list[dict[str, Any]]:
    """The functions that R has no equivalent of, in units of one fit."""
    model = tw.TClust(3, random_state=seed, n_jobs=1)
    fit_seconds, _ = measure_time(lambda run: model.fit(X), _RUNS)
    calls: dict[str, Any] = {
        "monitor_alpha, 31 values": partial(tw.monitor_alpha, X, model=model),
        "bootstrap_stability, 100": partial(tw.bootstrap_stability, model, X),
        "local_optima, 10": partial(tw.local_optima, model, X),
        "reweight": partial(tw.reweight, model, X),
        "discriminant_factors": partial(tw.discriminant_factors, model, X),
        "suggest": partial(tw.suggest, X),
    }
    times = {label: measure_time(lambda run: call(), 3)[0] for label, call in calls.items()}  # noqa: B023
    return [
        {"data": name, "function": label, "ms": 1000 * seconds, "fits": seconds / fit_seconds}
        for label, seconds in times.items()
    ]


def run_table(name: str, seed: int) -> None:
    if name == "generated":
        X = generate_clusters(5000, 3, 3, "separated", seed)
    else:
        X = getattr(tw.datasets, name)().to_numpy(float)
    print_table("Other diagnostics", _time_diagnostics(name, X, seed))
    print_table("Grids against R", _compare_with_r(name, X, seed))


def run_large_map(seed: int, n: int = 100_000) -> None:
    """The target is 15 times one default fit. `worst gap` compares with a default fit per cell."""
    records = []
    for shape in ("separated", "overlapping"):
        X, model = generate_clusters(n, 4, 3, shape, seed), tw.TClust(random_state=seed, n_jobs=1)
        tw.criterion_map(X[:100], ks=2, cs=4)  # loads the kernels
        fit_seconds, _ = measure_time(lambda _, X=X, model=model: model.fit(X), _RUNS)
        seconds, (cells,) = measure_time(
            lambda _, X=X, model=model: tw.criterion_map(X, model=model), 1
        )
        gaps = [
            tw.TClust(cell.k, c=cell.c, random_state=seed).solve(tw.Data(X)).objective
            - cell.partition.objective
            for cell in cells.query("c in (1, 16)").itertuples()
        ]
        records.append(
            {"data": shape, "fit, s": fit_seconds, "map, s": seconds, "fits": seconds / fit_seconds}
            | {"k by BIC": cells["k"][cells["bic"].idxmin()], "worst gap": max(gaps)}
        )
    print_table(f"criterion_map at {n:,} × 4, with 3 clusters", records)


PARTS = {name: partial(run_table, name) for name in ("geyser2", "swissbank", "generated")}
PARTS["large_map"] = partial(run_large_map)
